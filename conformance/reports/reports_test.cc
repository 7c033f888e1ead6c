#include "conformance/generate/model_runtime.h"
#include "conformance/reports/difference.h"
#include "conformance/reports/html.h"
#include "conformance/reports/json_report.h"
#include "conformance/reports/junit.h"
#include "conformance/reports/terminal.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr char kTwin[] = "matmul-f32-b4-bs32-l0-m2-k128-n6-zp-bias-exact";

// One wrong element in the twin, and a hostile refusal for all else.
Result<std::vector<Outcome>> Hostile(const Case& c) {
  if (c.info.id != kTwin) {
    return std::vector<Outcome>{
        {Outcome::Kind::kRefused, {}, "<script>\"&\x01\xff" + c.info.purpose}};
  }
  std::vector<float> y = Elements<float>(c.data_sets[0].expected[0].output.tensor.bytes);
  y[10] += 1;
  return std::vector<Outcome>{{.outputs = {Floats({2, 6}, y)}}};
}

TEST(Reports, TextFromARuntimeStaysText) {
  const Assessment assessment(RunScript(Golden(), Hostile, {kTwin, "gather-f16-b8-*"}), "<b>");
  const Scorecard card = Must(Scorecard::Parse(JsonReport(assessment)));
  for (const std::string& page :
       {HtmlReport({&card, 1}), HtmlReport(std::vector{card, card}), JUnitReport(assessment)}) {
    EXPECT_THAT(page, AllOf(HasSubstr("&#60;script&#62;&#34;&#38;\\x01\ufffd"),
                            Not(HasSubstr("<script")), HasSubstr("&#60;b&#62;")));
  }
}

TEST(Reports, ShowWhereTheErrorsLieAndCountByFeature) {
  const Scorecard card =
      Must(Scorecard::Parse(JsonReport({RunScript(Golden(), Hostile, {kTwin}), ""})));
  EXPECT_THAT(card.cases.at(kTwin).map, ElementsAre("......", "....#."));
  EXPECT_THAT(ScoreboardTable(std::vector{card, card}),
              Contains(ElementsAre("MatMulNBits zero_points=packed", "1 wrong", "1 wrong")));
}

TEST(Reports, JUnitSkipsKnownFailuresAndFailsStaleEntries) {
  const Assessment assessment(RunScript(Golden(), Hostile, {kTwin, "matmul-malformed-no-K"}), "",
                              Must(KnownFailures::Parse("*-no-K unsupported\ngone wrong")),
                              Golden());
  EXPECT_THAT(JUnitReport(assessment),
              HasSubstr(R"(tests="3" failures="2" errors="0" skipped="1")"));
}

TEST(Reports, ThePageHasNewFailuresAboveTheMatrixAndKnownOnesBelow) {
  const auto page = [](const char* list) {
    Assessment assessment(RunScript(Golden(), Hostile, {kTwin, "gather-f16-b8-*"}), "",
                          Must(KnownFailures::Parse(list)), Golden());
    assessment.rerun = "again";
    const Scorecard card = Must(Scorecard::Parse(JsonReport(assessment)));
    return HtmlReport({&card, 1});
  };
  const std::string command = Format("again --filter {}", kTwin);
  const std::string fresh = page("gather-* unsupported");
  EXPECT_THAT(fresh, AllOf(HasSubstr("1 new failure;"), HasSubstr("Known refusals")));
  EXPECT_LT(fresh.find(command), fresh.find("<table>"));

  const std::string known = page("matmul-* wrong\ngone wrong");
  EXPECT_THAT(known, AllOf(HasSubstr(command), HasSubstr("New refusals"),
                           HasSubstr("gone matches no case"), Not(HasSubstr("new failure"))));
  EXPECT_GT(known.find(command), known.rfind("</table>"));
}

TEST(Reports, JUnitHasTimesAndCommands) {
  Assessment assessment(RunScript(Golden(), Hostile, {kTwin}), "");
  assessment.report.results[0].seconds = 1.5;
  assessment.rerun = "again";
  EXPECT_THAT(JUnitReport(assessment),
              AllOf(HasSubstr(R"(<testcase time="1.500000")"), HasSubstr(R"(time="1.500000">)"),
                    HasSubstr(Format("again --filter {}</failure>", kTwin))));
}

// Returns the card of a run in which the twin has this verdict, and the other cases are refused.
Scorecard CardWith(Verdict verdict, const char* others = "matmul-malformed-no-K") {
  Report report = RunScript(Golden(), Hostile, {kTwin, others});
  for (CaseResult& result : report.results) {
    if (result.entry.info.id == kTwin && verdict != Verdict::kWrong)
      result = {result.entry, verdict, "why"};
  }
  return Must(Scorecard::Parse(JsonReport({std::move(report), ""})));
}

TEST(Difference, IsWorseOnlyIfAVerdictIsGraver) {
  using enum Verdict;
  for (const auto& [from, to, counts] : {std::tuple(kPass, kWrong, "1 worse, 0 better, 0 f"),
                                         {kPass, kUnsupported, "1 worse, 0 better, 0 f"},
                                         {kUnsupported, kCrashed, "1 worse, 0 better, 0 f"},
                                         {kWrong, kPass, "0 worse, 1 better, 0 f"},
                                         {kWrong, kUnsupported, "0 worse, 1 better, 0 f"},
                                         {kWrong, kCrashed, "0 worse, 0 better, 1 f"}}) {
    const Difference difference = Must(Differ(CardWith(from), CardWith(to)));
    EXPECT_EQ(difference.any_worse, counts[0] == '1');
    EXPECT_THAT(difference.text,
                AllOf(HasSubstr(counts), HasSubstr("1 unchanged"), HasSubstr(kTwin),
                      HasSubstr(Format("{} -> {}, 1 case", Name(from), Name(to)))));
  }
}

TEST(Difference, CountsTheCasesThatOneReportLacks) {
  const Scorecard before = CardWith(Verdict::kWrong);
  EXPECT_THAT(Must(Differ(before, CardWith(Verdict::kWrong, kTwin))).text,
              HasSubstr("1 unchanged\nOnly in the old report: 1 unsupported"));
  EXPECT_THAT(Complaint(Differ(before, {})), HasSubstr("no case in common"));
}

TEST(Reports, TheSummaryFitsAScreenWhateverFails) {
  EXPECT_LE(std::ranges::count(Summary({RunScript(Golden(), Hostile), ""}, ""), '\n'), 40);
}

TEST(Reports, AnotherFileIsNoReport) {
  EXPECT_THAT(Complaint(Scorecard::Parse(R"({"format": 1, "points": []})")),
              HasSubstr("key 'runtime' not found; expected a report"));
  EXPECT_THAT(Complaint(Scorecard::Parse(std::string(100'000, '['))), HasSubstr("nesting"));
}

}  // namespace
}  // namespace nbits::conformance
