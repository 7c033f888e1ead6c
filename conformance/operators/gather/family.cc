#include "conformance/operators/gather/family.h"

#include <algorithm>

#include "conformance/generate/sizes.h"
#include "conformance/operators/gather/graphs.h"
#include "conformance/operators/gather/mutants.h"
#include "conformance/operators/gather/probes.h"
#include "conformance/operators/gather/recipe.h"
#include "conformance/operators/gather/suites.h"
#include "judge/expect.h"

namespace nbits::conformance {
namespace {

using namespace feature;  // NOLINT(google-build-using-namespace): this file is about features.

std::vector<Domain> Domains() {
  const std::vector<Source> sources = {Source::kConstant, Source::kInput};
  return {Domain(kOperator, {gather::kName}),
          Domain(kType).Extended(kType, {ElementType::kBfloat16}),
          Domain(kDataType).OnlyExtended(),
          Domain(kBits, {2, 4, 8}),
          Domain(kGatherAxis).OnlyExtended(),
          Domain(kQuantizeAxis).OnlyExtended(),
          Domain(kAxes).OnlyExtended(),
          Domain(kGatherScales).OnlyExtended(),
          Domain(kGatherZeroPoints),
          Domain(kBlockSize, PowersOfTwo(4, 62)).Extended(kBlockSize, {0}),
          Domain(kGatherAttributes),
          Domain(kBlocks),
          Domain(kDataSource, sources),
          Domain(kGraph, GatherSurroundings()),
          Domain(kIndexCount),
          Domain(kIndexRank),
          Domain(kIndexType),
          Domain(kIndexValues),
          Domain(kIndicesSource, sources),
          Domain(kLastBlock, {LastBlock::kWhole, LastBlock::kPartial}),
          Domain(kRank),
          Domain(kRowLength),
          Domain(kScalesSource, sources),
          Domain(kSlices),
          Domain(kTable),
          Domain(kUse, {Use::kOnce, Use::kRepeated}),
          Domain(kGatherValues),
          Domain(kZeroPointsSource, sources),
          Domain(kDialect, {Dialect::kOnnxRuntime}).OnlyExtended()};
}

// Returns the combinations that golden has beyond every pair of features. They are asked of cases
// that have nothing unusual besides, so that any runtime can run them.
std::vector<std::string> Goals(const Features& f, int unusual) {
  const bool one = f.Get(kIndexCount) == 1;
  const bool plain_data = f.Get(kGatherValues) == GatherValues::kDense;
  std::vector<std::string> goals;
  if (unusual == 0) goals.push_back(GoalOf(f, one, {&kGatherValues}));
  if (unusual == 0 && plain_data) {
    goals.push_back(GoalOf(f, one, {&kType, &kBits, &kLastBlock}));
    if (f.Get(kBlocks) > 1) goals.push_back(GoalOf(f, one, {&kType, &kBits, &kGatherZeroPoints}));
  }
  // Real models have 4 bits in whole blocks of 32, so runtimes have paths of their own for that.
  if (f.Get(kBits) == 4 && f.Get(kType) == ElementType::kFloat && f.Get(kBlockSize) == 32 &&
      f.Get(kLastBlock) == LastBlock::kWhole && unusual <= 1) {
    goals.push_back(GoalOf(f, one, {&kBlockSize, &kGatherValues}));
    goals.push_back(GoalOf(f, one, {&kBlockSize, &kIndexValues}));
  }
  return goals;
}

// Returns the combinations that golden-extended has beyond every value of each feature.
std::vector<std::string> ExtendedGoals(const Features& f, int unusual) {
  if (unusual > 0) return {};
  std::vector<std::string> goals = {GoalOf(f, {}, {&kDataType, &kGatherValues})};
  if (f.Get(kGatherValues) != GatherValues::kDense || f.Get(kIndexCount) == 1) return goals;
  goals.push_back(GoalOf(f, {}, {&kBits, &kGatherAxis, &kQuantizeAxis, &kAxes}));
  if (f.Get(kGatherAxis) == AxisPlace::kFirst && f.Get(kQuantizeAxis) == AxisPlace::kLast &&
      f.Get(kBlocks) > 1) {
    goals.push_back(GoalOf(f, {}, {&kDataType, &kType, &kGatherZeroPoints}));
  }
  return goals;
}

Coverage CoverageOf(const Features& f) {
  const int64_t count = *f.Get(kIndexCount);
  Coverage coverage = CommonCoverage(f, count);
  coverage.classes.Erase(kSlices);
  coverage.classes.Erase(kRowLength);
  coverage.classes.Set(kIndexCount.name, SizeClass(std::min<int64_t>(count, 2)));
  const bool fed_weights = f.Get(kDataSource) == Source::kInput ||
                           f.Get(kScalesSource) == Source::kInput ||
                           f.Get(kZeroPointsSource) == Source::kInput;
  coverage.unusual += fed_weights + (f.Get(kTable) == GatherTable::kEmpty) +
                      (f.Get(kIndexValues) >= GatherIndices::kJustOutside);
  if (count > 0) coverage.goals = (f.Get(kDialect) ? ExtendedGoals : Goals)(f, coverage.unusual);
  return coverage;
}

Result<std::vector<judge::Expectation>> Expect(std::span<const Node> calls,
                                               const judge::LibertiesOf& liberties) {
  std::vector<judge::Expectation> expected;
  for (const Node& call : calls) {
    const auto problem = NBITS_TRY(CheckGather(call));
    expected.push_back(NBITS_TRY(judge::Expect(problem, liberties(problem->output_type()))));
  }
  return expected;
}

}  // namespace

const Family& GatherFamily() {
  static const Family kFamily = {
      .schema = gather::kSchema,
      .id_prefix = "gather",
      .features = Domains(),
      .rows = kIndexCount,
      .weight_sizes = {&kSlices, &kRowLength},
      .plan = PlanGather,
      .draw = [](Random& random) -> Recipe { return GatherRecipe::Draw(random); },
      .draw_extended = [](Random& random) -> Recipe { return GatherRecipe::DrawExtended(random); },
      .draw_weight = 1,
      .parse = GatherRecipe::Parse,
      .coverage = CoverageOf,
      .expect = Expect,
      .probes = GatherProbes,
      .model_kernel = model::GatherStages(),
      .mutants = model::GatherMutants,
      // Each element has one right value, so there are no other correct kernels.
      .correct_kernels = [] { return std::vector<model::CorrectKernel>(); },
  };
  return kFamily;
}

}  // namespace nbits::conformance
