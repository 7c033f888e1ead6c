#include "conformance/operators/matmul/family.h"

#include "conformance/generate/sizes.h"
#include "conformance/operators/matmul/equalities.h"
#include "conformance/operators/matmul/mutants.h"
#include "conformance/operators/matmul/probes.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/suites.h"
#include "conformance/operators/matmul/threshold_faults.h"
#include "judge/matmul_expect.h"

namespace nbits::conformance {
namespace {

using namespace feature;  // NOLINT(google-build-using-namespace): this file is about features.

std::vector<Domain> Domains() {
  using enum Source;
  return {Domain(kOperator, {matmul::kName}),
          Domain(kType),
          Domain(kBits, {2, 3, 4, 8}),
          Domain(kLevel, {0, 4}).Extended(kLevel, {1, 2, 3}),
          Domain(kHasGIdx).OnlyExtended(),
          Domain(kDequantizedFrom).OnlyExtended(),
          Domain(kMixedZeroPoints).OnlyExtended(),
          Domain(kZeroPointForm),
          Domain(kBlockSize, PowersOfTwo(4, 31)),
          Domain(kM),
          Domain(kASource, {kConstant, kInput}),
          Domain(kBSource, {kConstant, kInput, kEncoded}),
          Domain(kK),
          Domain(kN),
          Domain(kMatMulAttributes),
          Domain(kBiasSource, {kAbsent, kEmptySlot, kConstant, kInput}),
          Domain(kBlocks),
          Domain(kGraph),
          Domain(kLastBlock),
          Domain(kRank),
          Domain(kScalesShape),
          Domain(kScalesSource, {kConstant, kInput, kEncoded}),
          Domain(kUse),
          Domain(kMatMulValues),
          Domain(kZeroPointsShape),
          Domain(kZeroPointsSource, {kConstant, kInput, kEncoded}),
          Domain(kGroups).OnlyExtended(),
          Domain(kGIdxLength).OnlyExtended(),
          Domain(kGIdxSource, {kConstant, kInput}).OnlyExtended(),
          Domain(kDialect, {Dialect::kOnnxRuntime}).OnlyExtended()};
}

// Returns the combinations that golden has beyond every pair of features. They are asked of cases
// that have nothing unusual besides, so that any runtime can run them.
std::vector<std::string> Goals(const Features& f, int unusual) {
  const bool one = f.Get(kM) == 1 && f.Get(kUse) != Use::kResized;
  const bool plain_data =
      f.Get(kMatMulValues) == MatMulValues::kExact || f.Get(kMatMulValues) == MatMulValues::kDense;
  const bool whole = f.Get(kLastBlock) == LastBlock::kWhole;
  const bool floating = f.Get(kZeroPointForm) == ZeroPoints::kFloating;
  const bool usual_kernel = f.Get(kBits) == 4 && f.Get(kType) == ElementType::kFloat;
  std::vector<std::string> goals;
  if (plain_data && unusual <= (f.Get(kBits) == 3) + (f.Get(kType) == ElementType::kBfloat16)) {
    goals.push_back(GoalOf(f, one, {&kType, &kBits, &kLevel}) + (whole ? " whole" : " ragged"));
  }
  if (plain_data && unusual == floating && f.Get(kBlocks) > 1) {
    goals.push_back(GoalOf(f, one, {&kType, &kBits, &kLevel, &kZeroPointForm}));
  }
  if (unusual == 0) goals.push_back(GoalOf(f, one, {&kLevel, &kMatMulValues}));
  // Real models have 4 bits in whole blocks of 32, so runtimes have paths of their own for that.
  if (usual_kernel && f.Get(kBlockSize) == 32 && whole && unusual <= 1) {
    goals.push_back(GoalOf(f, one, {&kBlockSize, &kLevel, &kMatMulValues}));
  }
  // What a runtime may prepare depends on which of the weights are constant.
  if (plain_data && usual_kernel && !floating && unusual <= 1) {
    goals.push_back(
        GoalOf(f, std::nullopt, {&kLevel, &kBSource, &kScalesSource, &kZeroPointsSource}));
  }
  return goals;
}

// Returns the combinations that golden-extended has beyond every value of each feature.
std::vector<std::string> ExtendedGoals(const Features& f, int unusual) {
  const bool floating = f.Get(kZeroPointForm) == ZeroPoints::kFloating;
  const bool brain = f.Get(kType) == ElementType::kBfloat16;
  if (f.Get(kMatMulValues) > MatMulValues::kDense || unusual > floating + brain) return {};
  if (f.Get(kK) == 0 || f.Get(kN) == 0) {
    return {
        Format("empty {} {} {}", f.Get(kK) == 0, f.Get(kN) == 0, GoalOf(f, {}, {&kBiasSource}))};
  }
  const bool one = f.Get(kM) == 1;
  std::vector<std::string> goals = {GoalOf(f, {}, {&kType, &kMixedZeroPoints}),
                                    GoalOf(f, {}, {&kType, &kLevel, &kHasGIdx})};
  if (brain || f.Get(kBlocks) == 1) return goals;
  if (f.Get(kDequantizedFrom) != ElementType::kUnknown) {
    goals.push_back(GoalOf(f, {}, {&kType, &kDequantizedFrom, &kZeroPointForm}));
  }
  if (f.Get(kGroups) > Groups::kOrdered) {
    goals.push_back(GoalOf(f, one, {&kHasGIdx, &kBits, &kZeroPointForm}));
  }
  return goals;
}

Coverage CoverageOf(const Features& f) {
  Coverage coverage = CommonCoverage(f, *f.Get(kM));
  coverage.classes.Erase(kK);
  for (const NumberFeature* size : {&kM, &kN}) {
    coverage.classes.Set(size->name, SizeClass(*f.Get(*size)));
  }
  const bool fed_weights = f.Get(kBSource) == Source::kInput ||
                           f.Get(kScalesSource) == Source::kInput ||
                           f.Get(kZeroPointsSource) == Source::kInput;
  coverage.unusual += fed_weights + (f.Get(kBSource) == Source::kEncoded) +
                      (f.Get(kZeroPointForm) == ZeroPoints::kFloating) +
                      (f.Get(kMatMulAttributes) == MatMulAttributes::kPrepacked);
  if (f.Get(kM) > 0)
    coverage.goals = (f.Get(kDialect) ? ExtendedGoals : Goals)(f, coverage.unusual);
  return coverage;
}

Result<std::vector<judge::Expectation>> Expect(std::span<const Node> calls,
                                               const judge::LibertiesOf& liberties) {
  std::vector<Checked<MatMulProblem>> problems;
  problems.reserve(calls.size());
  for (const Node& call : calls) problems.push_back(NBITS_TRY(CheckMatMul(call)));
  return judge::ExpectAll(problems, liberties(problems[0]->output_type()));
}

std::vector<model::Mutant> Mutants() {
  model::MatMulMutantList add(matmul::kName, "matmul");
  AddMatMulLayoutMutants(add);
  AddMatMulArithmeticMutants(add);
  add.Unchecked({Rule::kBlockSize, Rule::kBufferSize, Rule::kBShape, Rule::kScalesShape,
                 Rule::kZeroPointsShape, Rule::kBiasShape});
  std::vector<model::Mutant> mutants = add.Take();
  mutants.append_range(model::ExtendedMatMulMutants());
  return mutants;
}

}  // namespace

const Family& MatMulFamily() {
  static const Family kFamily = {
      .schema = matmul::kSchema,
      .id_prefix = "matmul",
      .features = Domains(),
      .rows = kM,
      .weight_sizes = {&kK, &kN},
      .depth = &kK,
      .plan = PlanMatMul,
      .draw = [](Random& random) -> Recipe { return MatMulRecipe::Draw(random); },
      .draw_extended = [](Random& random) -> Recipe { return MatMulRecipe::DrawExtended(random); },
      .draw_weight = 3,
      .parse = MatMulRecipe::Parse,
      .coverage = CoverageOf,
      .expect = Expect,
      .probes = MatMulProbes,
      .model_kernel = model::MatMulStages(),
      .mutants = Mutants,
      .correct_kernels = model::CorrectMatMulKernels,
      .draw_threshold_mutant =
          [](Random& random) { return model::ThresholdFault::Draw(random).AsMutant(); },
      .equalities = MatMulEqualities,
      .input_at_level4 = ActivationsAtLevel4,
  };
  return kFamily;
}

}  // namespace nbits::conformance
