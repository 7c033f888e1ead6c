#include "conformance/generate/suites.h"

#include <map>
#include <set>

#include "conformance/generate/entries.h"
#include "conformance/generate/hunt.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/operators/families.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/stages.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::HasSubstr;

Result<Subset> Where(const std::vector<std::string>& conditions) {
  return Subset::Parse(conditions, KnownFeatures());
}

std::map<std::string, std::string> GroupsById(const Suite& suite) {
  std::map<std::string, std::string> groups;
  for (const Entry& entry : suite) groups[entry.info.id] = entry.info.group;
  return groups;
}

// The digests show that these cases are those of 0.1.0, byte for byte.
TEST(Release, TheCasesOf010KeepTheirIdsAndGroupsWhateverIsAdded) {
  Plan released = PlanOf(SuiteName::kFull);
  std::erase_if(released.cases, [](const PlannedCase& c) { return c.release != Release::k010; });
  const auto before = GroupsById(SuiteOf(released));
  EXPECT_EQ(before.size(), 46'975);

  // A new group comes first in the plan. It has a value pattern and a feature that 0.1.0 lacked,
  // and also cases that released groups have.
  Plan grown;
  grown.Add("new", MatMulRecipe{.values = MatMulValues::kLayer});
  grown.Add("new", MatMulRecipe{.graph = Surroundings::kRelu});
  for (size_t i = 0; i < released.cases.size(); i += 7) grown.Add("new", released.cases[i].recipe);
  grown.cases.append_range(PlanOf(SuiteName::kFull).cases);
  const auto after = GroupsById(SuiteOf(grown));
  EXPECT_TRUE(std::ranges::includes(after, before));
  EXPECT_GT(after.size(), before.size() + 1);
}

TEST(Release, HuntDrawsWhatTheFrozenStreamDoesNot) {
  const auto patterns = [](Recipe (*draw)(Random&)) {
    std::set<MatMulValues> drawn;
    Random random("patterns");
    for (int i = 0; i < 1000; ++i) {
      const Recipe recipe = draw(random);
      if (const auto* r = recipe.As<MatMulRecipe>()) drawn.insert(r->values);
    }
    return drawn.size();
  };
  EXPECT_EQ(patterns(DrawReleasedRecipe), 17);
  EXPECT_EQ(patterns(DrawRecipe), MatMulValueWords().size());
}

TEST(Ids, EachValidCaseOfEachSuiteIsMadeAgainFromItsIdAndHasKnownFeatures) {
  using enum SuiteName;
  for (const Entry& entry :
       GeneratedSuite(std::array{kFull, kLayers, kGraphs, kLarge, kExtended})) {
    if (entry.info.kind != CaseClass::kValid) continue;
    ASSERT_TRUE(Must(ParseId(entry.info.id)).Info().features == entry.info.features)
        << entry.info.id;
    for (const auto& [name, value] : entry.info.features.all()) {
      const Domain* domain = FindFamily(entry.info.op())->FindDomain(name);
      ASSERT_TRUE(domain) << name;
      const auto known =
          entry.info.dialect() == Dialect::kCore ? domain->values : domain->AllValues();
      ASSERT_TRUE(domain->AllValues().empty() || std::ranges::contains(known, value))
          << name << " of " << entry.info.id;
    }
  }
}

TEST(Extended, HasNoCaseOfTheCoreDialect) {
  for (const Entry& entry : GeneratedSuite(SuiteName::kExtended)) {
    ASSERT_EQ(entry.info.dialect(), Dialect::kOnnxRuntime) << entry.info.id;
  }
}

TEST(Extended, ItsRandomRecipesShrinkToAnEndThroughValidCases) {
  Random random("shrink");
  for (int i = 0; i < 100; ++i) {
    Recipe recipe = DrawExtendedRecipe(random);
    std::set<std::string> seen;
    for (std::vector<Recipe> simpler; !(simpler = recipe.Simpler()).empty();) {
      ASSERT_TRUE(seen.insert(recipe.Id()).second) << recipe.Id();
      ASSERT_EQ(Complaint(ParseId(recipe.Id())), "ok");
      ASSERT_EQ(Complaint(EntryOf(recipe, "").make()), "ok");
      recipe = random.Pick(simpler);
    }
  }
}

TEST(Ids, AFaultyOneIsNamed) {
  const auto complaint = [](const char* id) { return Complaint(ParseId(id)); };
  EXPECT_EQ(complaint("matmul-f16-b8-bs64-l4-m7x3-k999-n11-fzp-bias-probe-v3"), "ok");
  EXPECT_THAT(complaint(""), HasSubstr("such as matmul-"));
  EXPECT_THAT(complaint("matmul-f32-b5-bs32-l0-m1-k32-n1-exact"), HasSubstr("such as"));
  EXPECT_THAT(complaint("matmul-f32-b4-bs0-l0-m1-k32-n1-exact"), HasSubstr("such as"));
  EXPECT_THAT(complaint("matmul-f32-b4-bs32-l0-m1-k-n1-exact"), HasSubstr("such as"));
  EXPECT_THAT(complaint("matmul-f32-b4-bs32-l0-m1-k32-n1"),
              HasSubstr("it spells matmul-f32-b4-bs32-l0-m1-k32-n1-exact"));
  EXPECT_THAT(complaint("matmul-f32-b4-bs32-l0-m99999-k999999-n999999-layer"),
              HasSubstr("at most"));
  EXPECT_THAT(complaint("gather-f32-b4-bs32-t9999999999x9999999999-i64-x1-inrange"),
              HasSubstr("such as"));
}

TEST(Ids, OneThatWouldExhaustMemoryOrTheRankIsRefused) {
  std::string high_rank = "1";
  for (int i = 1; i < kMaxRank; ++i) high_rank += "x1";
  for (const std::string& id : std::vector<std::string>{
           "matmul-f32-b4-bs32-l0-m" + high_rank + "-k32-n1-repeated-exact-relu",
           "matmul-f32-b4-bs32-l0-m0x72057594037927936-k8-n1-resized-exact",
           "matmul-f32-b4-bs32-l0-m0x20000000-k64-n1-resized-exact",
           "matmul-f32-b4-bs32-l0-m400000-k4096-n1-dense",
           "matmul-f32-b4-bs32-l4-m1000-k65536-n1-layer",
           "gather-f32-b2-bs16-t2000000000x4-i64-x1-inrange"}) {
    EXPECT_THAT(Complaint(ParseId(id)), HasSubstr("expected")) << id;
  }
}

TEST(Graphs, AFactorWithoutABoundLeavesTheProductWithoutOne) {
  Case c = Must(
      EntryOf(Must(ParseId("matmul-f16-b4-bs32-l0-m1-k65536-n8-repeated-exact-gated")), "").make());
  Must(Loosen(c, Liberties::Relaxed));
  EXPECT_EQ(CountElements(c).not_judged, CountElements(c).all);
}

TEST(Subset, HoldsForASecondNodeToo) {
  const auto inside = [](const MatMulRecipe& recipe, const std::string& condition) {
    return IsInside(recipe, Must(Where({condition})));
  };
  const Slots fed = Only(matmul::kA) | Only(matmul::kScales);
  EXPECT_TRUE(inside({.fed = fed}, "scales_source=input"));
  EXPECT_FALSE(inside({.fed = fed, .use = Use::kShared}, "scales_source=input"));
  EXPECT_FALSE(inside({.graph = Surroundings::kOtherLevel}, "level=0"));
  EXPECT_TRUE(inside({.graph = Surroundings::kTiedTable}, "index_type=INT64"));
  EXPECT_FALSE(inside({.graph = Surroundings::kTiedTable}, "index_type=INT32"));
  EXPECT_FALSE(inside({.values = MatMulValues::kLayer}, "use=once"));
}

TEST(Subset, ReadsConditionsInAnyCaseAndNamesTheFaultyOnes) {
  const Subset subset =
      Must(Where({"TYPE=float, Float16", "k >= 64", "K<=256", "K%32=0", "k%48=0"}));
  EXPECT_TRUE(subset.Admits(feature::kType, ElementType::kFloat16));
  EXPECT_FALSE(subset.Admits(feature::kType, ElementType::kBfloat16));
  for (int64_t K = 0; K < 400; ++K) EXPECT_EQ(subset.Admits(feature::kK, K), K == 96 || K == 192);
  EXPECT_TRUE(subset.Admits(Features()));

  EXPECT_THAT(Complaint(Where({"width=4"})),
              HasSubstr("key 'width', expected one of op, type, bits"));
  EXPECT_THAT(Complaint(Where({"bits=5"})), HasSubstr("value '5', expected one of 2, 3, 4, 8"));
  EXPECT_THAT(Complaint(Where({"bits=4", "bits=8"})), HasSubstr("a second list"));
  EXPECT_THAT(Complaint(Where({"type>=4"})), HasSubstr("type is no number"));
  for (const char* text : {"", "K", "K>4", "K%4=1", "K%0=0", "K=", "K=-1", "K=1e3"}) {
    EXPECT_THAT(Complaint(Where({text})), HasSubstr("expected")) << text;
  }
}

TEST(Subset, ItsSuitesStayInsideAndCoverItsOwnCombinations) {
  const Subset subset = Must(Where({"op=MatMulNBits", "type=FLOAT", "bits=4",
                                    "block_size=32,64,128", "K%128=0", "N%64=0", "M<=64"}));
  for (const SuiteName name : {SuiteName::kFull, SuiteName::kLayers, SuiteName::kGraphs}) {
    std::set<std::string> combinations;
    for (const Entry& entry : GeneratedSuite({&name, 1}, subset)) {
      const Recipe recipe =
          Must(ParseId(entry.info.twin.empty() ? entry.info.id : entry.info.twin));
      ASSERT_TRUE(IsInside(recipe, subset)) << entry.info.id;
      const MatMulRecipe& r = *recipe.As<MatMulRecipe>();
      EXPECT_LE(ElementCount(r.RowsOfRun(1)), 64);
      if (r.format.zero_points == ZeroPoints::kFloating) continue;
      combinations.insert(
          GoalOf(entry.info.features, ElementCount(r.rows) == 1,
                 {&feature::kLevel, &feature::kBlockSize, &feature::kZeroPointForm}));
    }
    EXPECT_EQ(combinations.size(), 2 * 2 * 3 * 2) << kSuiteNames[std::to_underlying(name)];
  }
}

TEST(Subset, AStoredSuiteKeepsNoCaseWhoseLaterRunsOrTwinAreOutside) {
  for (const Entry& entry : Restricted(Golden(), Must(Where({"M=1", "op=MatMulNBits"})))) {
    EXPECT_EQ(entry.info.kind, CaseClass::kValid) << "the twins have two rows";
    for (const DataSet& data : Must(entry.make()).data_sets) {
      EXPECT_EQ(data.expected[0].output.tensor.size(), entry.info.features.Get(feature::kN));
    }
  }
}

TEST(Subset, HuntAndItsShrinkingStayInside) {
  const HuntOptions options = {
      .budget = std::chrono::hours(1),
      .most_cases = 30,
      .subset = Must(Where({"op=MatMulNBits", "bits=4", "block_size=32,64", "N%16=0", "K%64=0"}))};
  model::MatMulStages faulty;
  faulty.depth = [](const model::MatMul& p) { return p.block_size == 64 ? 0 : p.K; };
  Scripted runtime([&](const Case& c) {
    EXPECT_TRUE(options.subset.Admits(c.info.features)) << c.info.id;
    return model::ModelRuntime(matmul::kName, faulty).Run(c);
  });
  std::vector<std::string> ids;
  Must(Hunt(runtime, options, [&](const CaseResult& result, const Suite&) -> Status {
    ids.push_back(result.entry.info.id);
    return {};
  }));
  EXPECT_THAT(ids, testing::Contains(HasSubstr("b4-bs64-l0-m1-k64-n16")));
}

}  // namespace
}  // namespace nbits::conformance
