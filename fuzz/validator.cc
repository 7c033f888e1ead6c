// The validator on raw operands. Every refusal names a rule, shape inference agrees with the full
// check, and what is accepted can be read to its last byte.

#include "fuzz/edited_node.h"
#include "fuzz/target.h"
#include "reference/gather_block_quantized.h"
#include "reference/matmul_nbits.h"

namespace nbits::fuzz {
namespace {

template <class Inferred, class Problem>
void Examine(const Result<Inferred>& inferred, const Result<Checked<Problem>>& checked,
             Bytes an_input) {
  if (!inferred) Require(!inferred.error().rule.empty() && !checked, inferred.error().message);
  if (!checked)
    return Require(!checked.error().rule.empty() && checked.error().message.contains("expected"),
                   checked.error().message);

  const Problem& problem = **checked;
  Require(inferred->output == TensorType{problem.output_type(), ToShape(problem.output_dims)});
  if (problem.output_bytes() > kMostOutputBytes) return;
  std::vector<uint8_t> output(problem.output_bytes());
  Require(reference::Run(*checked, output));
  output.push_back(0);
  Require(!CheckOutput(problem, output), "a long output");
  if (!an_input.empty())
    Require(!CheckOutput(problem, an_input.first(
                                      std::min<size_t>(an_input.size(), problem.output_bytes()))) ||
                problem.output_bytes() == 0,
            "an output in an input");
}

}  // namespace

void Try(Bytes input) {
  const EditedNode edited(input, /*mostly_values=*/false);
  const Node& node = edited.node;
  const Bytes first = node.input(0) ? node.input(0)->bytes.value_or(Bytes()) : Bytes();
  if (!edited.is_matmul) return Examine(InferGather(node), CheckGather(node), first);

  const auto whole = CheckMatMul(node);
  Examine(InferMatMul(node), whole, first);
  const auto in_two_steps = CheckMatMulWeights(node).and_then([&](const auto& weights) {
    return CheckMatMulCall(weights, *node.input(matmul::kA), node.input(matmul::kBias));
  });
  Require(in_two_steps.has_value() == whole.has_value());
}

}  // namespace nbits::fuzz
