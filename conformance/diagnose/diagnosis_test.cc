#include "conformance/diagnose/diagnosis.h"

#include "conformance/generate/entries.h"
#include "conformance/generate/hunt.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/stages.h"
#include "conformance/reports/terminal.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

model::ModelRuntime MutantNamed(std::string_view name) {
  std::vector<model::Mutant> all = model::Mutants();
  return model::ModelRuntime(*std::ranges::find(all, name, &model::Mutant::name));
}

bool Has(const Case& c, const char* name, const char* value) {
  const FeatureValue* found = c.info.features.Find(name);
  return found && TextOf(*found) == value;
}

// Three faults, two of them confined to a path.
Result<std::vector<Outcome>> Faulty(const Case& c) {
  static model::ModelRuntime zero_points = MutantNamed("gather/zero-points-unbroken");
  static model::ModelRuntime blocks = MutantNamed("matmul/no-large-blocks");
  static model::ModelRuntime bias = MutantNamed("matmul/no-bias");
  if (Has(c, "op", "GatherBlockQuantized"))
    return Has(c, "bits", "4") ? zero_points.Run(c) : blocks.Run(c);
  return Has(c, "bits", "2") && Has(c, "block_size", "32") ? bias.Run(c) : blocks.Run(c);
}

TEST(Diagnose, SeparatesFaultsAndNamesEach) {
  const Report report = RunScript(Golden(), Faulty);
  const auto finding = [](const char* mutant, const std::vector<std::string>& traits) {
    return AllOf(Field(&Finding::mutant, mutant), Field(&Finding::traits, IsSupersetOf(traits)));
  };
  const std::vector<Finding> findings = Diagnose(report);
  EXPECT_THAT(findings,
              UnorderedElementsAre(finding("gather/zero-points-unbroken", {"bits=4", "blocks odd"}),
                                   finding("matmul/no-large-blocks", {"block_size>=512"}),
                                   finding("matmul/no-bias", {"bits=2", "block_size=32"})))
      << Summary({report, "golden"}, "nbits check");
}

TEST(Diagnose, DescribesAFaultThatIsOnNoList) {
  model::MatMulStages odd;
  odd.finish = [](const model::MatMul& p, float product, float bias, float) {
    return product * (p.bits == 8 && p.M == 1 ? -3 : 1) + bias;
  };
  const Report report = RunScript(
      Golden(), [&](const Case& c) { return model::ModelRuntime(matmul::kName, odd).Run(c); });
  const std::vector<Finding> findings = Diagnose(report);
  EXPECT_EQ(findings[0].cause, "");
  EXPECT_THAT(findings[0].traits, IsSupersetOf({"bits=8", "M=1"})) << Summary({report, ""}, "");
}

// Returns the findings on a kernel that repeats the row before in its last row, from 23 rows on.
std::vector<Finding> LastRowLost(double probing_seconds) {
  const auto run = [](const Case& c) -> Result<std::vector<Outcome>> {
    std::vector<Outcome> outcomes = NBITS_TRY(model::ModelRuntime().Run(c));
    for (Outcome& outcome : outcomes) {
      Tensor& y = outcome.outputs[0];
      std::vector<uint8_t> bytes(std::from_range, y.bytes);
      const int64_t rows = y.size() / y.dims.back();
      const int64_t length = std::ssize(bytes) / rows;
      if (rows >= 23) std::copy_n(bytes.end() - 2 * length, length, bytes.end() - length);
      y = Tensor::Of(y.type, y.dims, std::move(bytes));
    }
    return outcomes;
  };
  Suite suite;
  for (const int64_t M : {1, 4, 9, 40, 67, 130}) {
    for (const int64_t N : {19, 32}) {
      MatMulRecipe recipe = {.rows = {M}, .values = MatMulValues::kDense};
      recipe.format.N = N;
      suite.push_back(EntryOf(recipe, ""));
    }
  }
  return Diagnose(
      RunScript(suite, run),
      {.make_runtime = [&](const CaseResult&) { return std::make_unique<Scripted>(run); },
       .seconds = probing_seconds});
}

TEST(Diagnose, SaysWhereTheErrorsLieAndWhatTheyEqual) {
  const std::vector<Finding> findings = LastRowLost(0);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].cause,
              AllOf(HasSubstr("of the row before"), HasSubstr("only in the last row")));
  EXPECT_THAT(findings[0].thresholds, testing::IsEmpty());
}

TEST(Diagnose, FindsAThresholdThatNoCaseHasByProbing) {
  const std::vector<Finding> findings = LastRowLost(3600);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].cause, HasSubstr("it appears from M = 23"));
  EXPECT_THAT(findings[0].traits, testing::ElementsAre("M>=23"));
}

TEST(Diagnose, TellsLowerPrecisionFromWrongLogic) {
  model::MatMulStages coarse;
  coarse.move = [](const model::MatMul&, std::span<float> a) {
    for (float& x : a) x = model::Round(ElementType::kBfloat16, x);
  };
  coarse.finish = [](const model::MatMul&, float product, float bias, float) {
    return model::Round(ElementType::kBfloat16, product + bias);
  };
  const auto cause = [](model::ModelRuntime kernel) {
    return Diagnose(RunScript(Golden(), [&](const Case& c) { return kernel.Run(c); }))[0].cause;
  };
  EXPECT_THAT(cause({matmul::kName, coarse}), HasSubstr("consistent with computing in BFLOAT16"));
  const model::ModelRuntime narrow = MutantNamed("matmul/sum-in-own-type");
  EXPECT_THAT(cause(narrow), HasSubstr("would pass under --profile relaxed"));
}

TEST(Diagnose, GroupsRefusalsByTheirMessageWithoutItsNumbers) {
  const Report report = RunScript(Golden(), [](const Case& c) -> Result<std::vector<Outcome>> {
    if (Has(c, "type", "BFLOAT16"))
      return std::vector<Outcome>{{Outcome::Kind::kRefused, {}, "no kernel for /tmp/" + c.info.id}};
    if (Has(c, "bits", "2"))
      return std::vector<Outcome>{{Outcome::Kind::kRefused, {}, "\x1b[2Jtoo narrow"}};
    return model::ModelRuntime().Run(c);
  });
  const std::vector<Finding> findings = Diagnose(report);
  EXPECT_EQ(findings.size(), 2);
  const std::string summary = Summary({report, "golden"}, "nbits check");
  EXPECT_THAT(summary, HasSubstr("have type=BFLOAT16; no passing case does"));
  EXPECT_THAT(summary, HasSubstr("\\x1b[2Jtoo narrow\n  nbits check --filter "));
}

TEST(Diagnose, DoesNotTakeAValueBeyondFloat16ForLowerPrecision) {
  const Suite suite = {EntryOf(MatMulRecipe{.values = MatMulValues::kLarge}, "")};
  const Report report = RunScript(suite, [](const Case& c) {
    const Tensor& y = c.data_sets[0].expected[0].output.tensor;
    return std::vector<Outcome>{
        {.outputs = {Tensor::Of(y.type, y.dims, std::vector<float>(y.size(), 12345))}}};
  });
  EXPECT_THAT(Diagnose(report)[0].cause, testing::Not(HasSubstr("lower precision")));
}

TEST(Hunt, ShrinksEachFaultToAMinimalCase) {
  Scripted runtime(Faulty);
  std::vector<std::string> ids;
  const HuntCounts counts =
      Must(Hunt(runtime, {.budget = std::chrono::hours(1), .most_cases = 400, .seed = 1},
                [&](const CaseResult& result, const Suite& cases) -> Status {
                  ids.push_back(cases[0].info.id);
                  EXPECT_LE(result.elements.all, 4) << ids.back();
                  return {};
                }));
  EXPECT_EQ(counts.tried, 400);
  EXPECT_THAT(ids, Contains(HasSubstr("matmul-f32-b4-bs512-l0-m1-k1-n1-exact")));
  EXPECT_THAT(ids, Contains(HasSubstr("matmul-f32-b2-bs32-l0-m1-k1-n1-bias-exact")));
  EXPECT_THAT(ids, Contains(HasSubstr("gather-f32-b4-bs16-t2x2-i64-x1-zp-inrange")));
}

TEST(Hunt, GroupsWhatMalformedCasesDoByTheRuleBroken) {
  // It lacks the check on the bias, and dies of a short buffer.
  const auto ours = Must(OwnRuntime::Create("reference", {}));
  Scripted runtime([&](const Case& c) -> Result<std::vector<Outcome>> {
    std::vector<Outcome> outcomes = NBITS_TRY(ours->Run(c));
    if (outcomes[0].rule == "bias-shape") outcomes[0].kind = Outcome::Kind::kRan;
    if (outcomes[0].rule == "buffer-size") outcomes[0].kind = Outcome::Kind::kCrashed;
    return outcomes;
  });
  const HuntOptions options = {
      .budget = std::chrono::hours(1), .most_cases = 1500, .seed = 1, .malformed = true};
  const HuntCounts counts =
      Must(Hunt(runtime, options, [&](const CaseResult& result, const Suite& cases) -> Status {
        EXPECT_EQ(cases[1].info.id, result.entry.info.twin);
        EXPECT_LE(CountElements(Must(cases[1].make())).all, 4) << cases[1].info.id;
        return {};
      }));
  using testing::Key;
  EXPECT_THAT(counts.by_rule,
              testing::ElementsAre(
                  Key(BrokenRule{"GatherBlockQuantized", "buffer-size", Verdict::kCrashed}),
                  Key(BrokenRule{"MatMulNBits", "bias-shape", Verdict::kAccepted}),
                  Key(BrokenRule{"MatMulNBits", "buffer-size", Verdict::kCrashed})));
  EXPECT_EQ(counts.distinct, 3);
}

}  // namespace
}  // namespace nbits::conformance
