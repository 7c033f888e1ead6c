#include "bindings/judging.h"

#include <utility>

#include "bindings/arguments.h"
#include "judge/expect.h"

namespace nbits::bindings {
namespace {

Result<judge::Expectation> ExpectationOf(const TypedNode& n, nbits_profile profile) {
  const int64_t number = profile;
  if (number != NBITS_STRICT && number != NBITS_RELAXED) {
    return Fail("profile is {}, expected NBITS_STRICT or NBITS_RELAXED", number);
  }
  const auto chosen = profile == NBITS_STRICT ? judge::Profile::kStrict : judge::Profile::kRelaxed;
  const auto expect = [&](const auto& problem) {
    return judge::Expect(problem, judge::Liberties::Of(chosen, problem->output_type()));
  };
  return n.is_matmul() ? CheckMatMul(n.node).and_then(expect)
                       : CheckGather(n.node).and_then(expect);
}

double ToleranceAt(const judge::Expectation& expectation, int64_t i) {
  return expectation.tolerance ? LoadElement<double>(expectation.tolerance->bytes, i) : 0;
}

Result<Tensor> OutputTensor(std::string_view name, const nbits_tensor* output) {
  const Operand operand = NBITS_TRY(FromC(name, output));
  if (!operand.bytes || !operand.type.shape) {
    return Fail("{} has no data or no rank, expected a whole tensor", name);
  }
  Tensor tensor = {operand.type.element, *KnownDims(*operand.type.shape), *operand.bytes};
  NBITS_TRY(CheckTensor(name, tensor));
  return tensor;
}

}  // namespace

Status WriteTolerances(const nbits_node* node, nbits_profile profile, double* tolerances,
                       size_t count) {
  const judge::Expectation expectation = NBITS_TRY(ExpectationOf(NBITS_TRY(FromC(node)), profile));
  const int64_t elements = expectation.value.size();
  if (std::cmp_not_equal(count, elements)) {
    return Fail("count is {}, expected the output's {} elements", count, elements);
  }
  if (elements > 0) NBITS_TRY(NotNull("tolerances", tolerances));
  for (int64_t i = 0; i < elements; ++i) tolerances[i] = ToleranceAt(expectation, i);
  return {};
}

Result<std::optional<std::string>> CompareOutput(const nbits_node* node, nbits_profile profile,
                                                 const nbits_tensor* output,
                                                 nbits_comparison& counts) {
  const TypedNode n = NBITS_TRY(FromC(node));
  const std::string_view name = n.schema->output;
  const Tensor got = NBITS_TRY(OutputTensor(name, output));
  const judge::Expectation expectation = NBITS_TRY(ExpectationOf(n, profile));
  counts.elements = expectation.value.size();
  counts.not_judged = judge::CountNotJudged(expectation);

  if (const std::optional<judge::Mismatch> mismatch = judge::Compare(got, expectation)) {
    counts.wrong = mismatch->element ? mismatch->wrong_elements : counts.elements;
    std::string message = Format("{} {}", name, mismatch->message);
    if (mismatch->map.empty()) return message;
    return Format("{}\nWhere the errors (#) lie, with the last axis across:\n  {}", message,
                  Join(mismatch->map, "\n  "));
  }
  if (counts.elements > 0 && counts.not_judged == counts.elements) {
    return Fail(
        "on this data the tolerance of every element of {} is too wide to judge it, expected "
        "sharper data, such as small whole numbers or rows with few nonzeros",
        name);
  }
  return std::nullopt;
}

}  // namespace nbits::bindings
