#include "conformance/run/known_failures.h"

#include "conformance/generate/model_runtime.h"
#include "conformance/reports/terminal.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using enum Verdict;
using testing::HasSubstr;
using testing::Not;

bool Expects(std::string_view list, Verdict verdict) {
  return Must(KnownFailures::Parse(list)).Expects({.entry = {{"matmul-a"}}, .verdict = verdict});
}

TEST(KnownFailures, ACaseMayFailAsListedOrByRefusing) {
  EXPECT_TRUE(Expects("matmul-a wrong", kWrong));
  EXPECT_TRUE(Expects("matmul-a wrong", kUnsupported));
  EXPECT_FALSE(Expects("matmul-a wrong", kPass));
  EXPECT_FALSE(Expects("matmul-a wrong", kCrashed));
  EXPECT_FALSE(Expects("matmul-a unsupported varies", kWrong));
  EXPECT_TRUE(Expects("matmul-a wrong|crashed", kCrashed));
  EXPECT_TRUE(Expects("matmul-a wrong varies", kPass));
  EXPECT_FALSE(Expects("matmul-b wrong", kWrong));
}

TEST(KnownFailures, AnIdComesBeforePatternsAndThoseInOrder) {
  EXPECT_TRUE(Expects("* unsupported\nmatmul-a wrong", kWrong));
  EXPECT_FALSE(Expects("* unsupported\nmatmul-* wrong", kWrong));
}

TEST(KnownFailures, ReadsAListAsEditorsSaveIt) {
  for (const char* text :
       {"\xef\xbb\xbfmatmul-a wrong # why\r\n", "# note\r\r  matmul-a\twrong\t#why\r"}) {
    EXPECT_EQ(Must(KnownFailures::Parse(text)).Find("matmul-a")->reason, "why");
  }
}

TEST(KnownFailures, TakesItsOwnWordsInAnyLetterCase) {
  EXPECT_TRUE(Expects("Format 1\nmatmul-a Unsupported|WRONG Varies", kWrong));
  EXPECT_TRUE(Expects("Format 1\nmatmul-a Unsupported|WRONG Varies", kPass));
}

TEST(KnownFailures, NamesTheLineOfAMistake) {
  const auto complaint = [](std::string_view text) {
    return Complaint(KnownFailures::Parse(text));
  };
  EXPECT_THAT(complaint("\na pass"),
              HasSubstr("line 2: the verdict is 'pass', expected one of wrong"));
  EXPECT_THAT(complaint("a wrong because"), HasSubstr("line 1: found 'a wrong because'"));
  EXPECT_THAT(complaint("a wrong\na crashed"), HasSubstr("line 2: a is on line 1 too"));
  EXPECT_THAT(complaint("format 2"), HasSubstr("a newer nbits"));
  EXPECT_THAT(complaint(std::string_view("a\0 \0", 4)), HasSubstr("UTF-16"));
}

Report Refusing(const std::string& pattern) {
  return RunScript(Golden(), [&](const Case& c) -> Result<std::vector<Outcome>> {
    if (Matches(pattern, c.info.id)) return std::vector<Outcome>{{Outcome::Kind::kRefused}};
    return model::ModelRuntime().Run(c);
  });
}

TEST(KnownFailures, AnUpdateKeepsWhatPeopleWroteAndThenHolds) {
  const auto assess = [](const Report& report, const std::string& text) {
    return Assessment(report, "golden", Must(KnownFailures::Parse(text)), Golden());
  };
  const std::string before =
      "# ours\nmatmul*-bf16-* unsupported # no kernel yet\nnothing-* wrong\n";
  const Report report = Refusing("matmul-bf16-b[238]-*");
  const Assessment stale = assess(report, before);
  EXPECT_FALSE(stale.AsExpected());
  EXPECT_THAT(Summary(stale, ""), HasSubstr("line 2: matmul-bf16-b4-"));

  const std::string after = stale.known.Updated(report, stale.findings);
  EXPECT_THAT(after, testing::StartsWith("# ours\n"));
  EXPECT_THAT(after, HasSubstr("matmul*-bf16-b8-* unsupported  # no kernel yet\n"));
  EXPECT_THAT(after, Not(HasSubstr("nothing")));
  const Assessment fresh = assess(report, after);
  EXPECT_TRUE(fresh.AsExpected()) << Summary(fresh, "");
  EXPECT_EQ(fresh.known.Updated(report, fresh.findings), after);
  EXPECT_THAT(Summary(assess(report, after + "nothing-* wrong"), ""),
              HasSubstr("nothing-* matches no case"));
}

}  // namespace
}  // namespace nbits::conformance
