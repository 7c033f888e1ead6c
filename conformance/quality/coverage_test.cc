#include "conformance/quality/coverage.h"

#include <set>

#include "conformance/quality/testing.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::IsEmpty;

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
      return entry.info.kind != CaseClass::kValid || CoverageOf(entry.info).unusual <= 1;
    });
    EXPECT_GT(2 * plain, std::ssize(suite));
  }
}

}  // namespace
}  // namespace nbits::conformance
