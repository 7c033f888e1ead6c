#include "conformance/quality/coverage.h"

#include <map>
#include <set>

#include "conformance/cases/suites.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::IsEmpty;
using Values = std::vector<std::string>;
using Axes = std::map<std::string, Values>;

const Values kBlocks = {"16", "32", "64", "128", "256", "512", "1024", "2048", "4096"};
const Values kTypes = {"FLOAT", "FLOAT16", "BFLOAT16"};
const Values kSources = {"constant", "input"};

const Suite& Full() {
  static const Suite suite = FullSuite();
  return suite;
}

// The combinations that no valid case of `op` has. A feature is looked up before a parameter.
Values Missing(const Suite& suite, const std::string& op, const Axes& axes) {
  std::set<std::string> missing = {""};
  for (const auto& [name, values] : axes) {
    std::set<std::string> longer;
    for (const std::string& start : missing) {
      for (const std::string& value : values) longer.insert(Format("{} {}={}", start, name, value));
    }
    missing = longer;
  }
  for (const Entry& entry : suite) {
    if (entry.info.parameters.at("op") != op) continue;
    Parameters features = Features(entry.info);
    Parameters exact = entry.info.parameters;
    std::string key;
    for (const auto& [name, values] : axes) {
      key += Format(" {}={}", name,
                    std::ranges::contains(values, features[name]) ? features[name] : exact[name]);
    }
    missing.erase(key);
  }
  return {missing.begin(), missing.end()};
}

TEST(Full, CrossesTheFormatsOfMatMul) {
  Axes axes = {{"type", kTypes},
               {"bits", {"2", "4", "8"}},
               {"block_size", kBlocks},
               {"level", {"0", "4"}},
               {"zero_points", {"absent", "packed", "floating"}},
               {"bias", {"absent", "constant"}},
               {"scales_shape", {"matrix", "flat"}},
               {"B_source", {"constant"}}};
  EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
  axes["scales_shape"] = {"matrix"};
  axes["B_source"] = {"encoded"};
  EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
  axes["bits"] = {"3"};
  axes["block_size"] = {"32"};
  axes["zero_points"] = {"absent", "packed"};
  EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
}

TEST(Full, CrossesEachKernelOfMatMulWithOperandFormsAndEdgeShapes) {
  const Values edges = {"3",  "4",  "5",  "7",  "8",   "9",   "15",  "16",  "17",  "31", "32",
                        "33", "63", "64", "65", "127", "128", "129", "255", "256", "257"};
  for (Axes axes :
       std::vector<Axes>{{{"A_source", kSources},
                          {"B_source", kSources},
                          {"scales_source", kSources},
                          {"zero_points_source", kSources},
                          {"bias", {"input"}}},
                         {{"M", edges}},
                         {{"N", edges}},
                         {{"M", {"0", "1"}}},
                         {{"N", {"1"}}},
                         {{"K", {"1"}}},
                         {{"blocks", {"0mod4", "1mod4", "2mod4", "3mod4"}},
                          {"last_block", {"whole", "one-code", "partial", "one-short"}}},
                         {{"rank", {"1", "2", "3", "high"}}},
                         {{"use", {"repeated", "resized", "shared"}}}}) {
    axes.insert({{"type", kTypes}, {"bits", {"2", "4", "8"}}, {"level", {"0", "4"}}});
    EXPECT_THAT(Missing(Full(), "MatMulNBits", axes), IsEmpty());
  }
}

TEST(Full, CrossesEachKernelOfGather) {
  for (Axes axes : std::vector<Axes>{
           {{"block_size", kBlocks},
            {"last_block", {"whole", "partial"}},
            {"blocks", {"0mod4", "1mod4", "2mod4", "3mod4"}}},
           {{"block_size", {"4294967296", "4611686018427387904"}}},
           {{"index_type", {"INT32", "INT64"}},
            {"index_rank", {"0", "1", "2", "3"}},
            {"rank", {"2", "3"}},
            {"indices", {"inrange", "negative", "outside", "faroutside"}}},
           {{"rank", {"2", "3", "high"}}, {"attributes", {"explicit", "defaults", "negativeaxes"}}},
           {{"data_source", kSources}, {"indices_source", kSources}, {"scales_source", kSources}},
           {{"index_count", {"0"}}},
           {{"table", {"empty"}}}}) {
    axes.insert({{"type", {"FLOAT", "FLOAT16"}},
                 {"bits", {"2", "4", "8"}},
                 {"zero_points", {"absent", "packed"}}});
    EXPECT_THAT(Missing(Full(), "GatherBlockQuantized", axes), IsEmpty());
  }
}

TEST(Large, HasTheRemainingBlockSizes) {
  Values blocks;
  for (int exponent = 13; exponent <= 31; ++exponent)
    blocks.push_back(std::to_string(int64_t{1} << exponent));
  EXPECT_THAT(Missing(LargeSuite(), "MatMulNBits",
                      {{"block_size", blocks}, {"bits", {"2", "4", "8"}}, {"level", {"0", "4"}}}),
              IsEmpty());
}

TEST(Golden, HasEveryPairOfFeaturesThatFullHas) {
  std::set<std::string> pairs;
  for (const Entry& entry : Full()) pairs.insert_range(FeaturePairs(entry.info));
  for (const Entry& entry : Golden()) {
    for (const std::string& pair : FeaturePairs(entry.info)) pairs.erase(pair);
  }
  EXPECT_THAT(pairs, IsEmpty());
}

TEST(Golden, HasARefusedCaseForEveryRuleThatAModelCanBreak) {
  std::set<std::string> rules;
  for (int i = 0; i < kRuleCount; ++i) rules.emplace(Name(static_cast<Rule>(i)));
  for (const Entry& entry : Golden()) rules.erase(entry.info.rule);
  EXPECT_THAT(rules, testing::ElementsAre("output-buffer"));
}

TEST(Suites, KeepMostCasesToOneUnusualFeature) {
  for (const Suite& suite : {Golden(), Full()}) {
    const auto plain = std::ranges::count_if(suite, [](const Entry& entry) {
      return entry.info.kind != CaseClass::kValid || UnusualFeatures(entry.info) <= 1;
    });
    EXPECT_GT(2 * plain, std::ssize(suite));
  }
}

}  // namespace
}  // namespace nbits::conformance
