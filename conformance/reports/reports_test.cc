#include "conformance/generate/model_runtime.h"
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
  EXPECT_THAT(card.groups[0].map, ElementsAre("......", "....#."));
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
