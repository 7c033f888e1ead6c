#include <set>

#include "conformance/generate/entries.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/run/adapter.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using enum Outcome::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Result<std::vector<Outcome>> Correctly(const Case& c) { return model::ModelRuntime().Run(c); }

TEST(Runner, ARuntimeThatRefusesEverythingPassesNothing) {
  const Report report =
      RunScript(Golden(), [](const Case&) { return std::vector<Outcome>{{kRefused}}; });
  EXPECT_EQ(report.Count(Verdict::kUnsupported), report.results.size());
}

TEST(Runner, RunsATwinThatWasFilteredOutAndDoesNotReportIt) {
  const Report report = RunScript(Golden(), Correctly, {"matmul-malformed-no-K"});
  EXPECT_EQ(report.results.size(), 1);
  EXPECT_THAT(Failures(report), IsEmpty());
}

TEST(Runner, RunningIsAFaultOnAMalformedCaseAndNotOnAnOutsideOne) {
  const Report report =
      RunScript(Golden(), [](const Case&) { return std::vector<Outcome>{{kUnreadable}}; },
                {"matmul-malformed-no-K", "matmul-outside-g-idx"});
  EXPECT_THAT(
      Failures(report),
      ElementsAre("matmul-malformed-no-K: accepted: ran it, expected a refusal: K is absent."));
}

TEST(Runner, AnotherRuntimeMayRefuseAnIndexOutOfRange) {
  const Report report =
      RunScript(Golden(),
                [](const Case& c) {
                  return c.info.twin.empty() ? Correctly(c) : std::vector<Outcome>{{kRefused}};
                },
                {"gather-f*outside"});
  EXPECT_THAT(Failures(report), IsEmpty());
}

TEST(Runner, ShardsDivideTheSuiteAndEachBringsItsTwins) {
  std::multiset<std::string> ids;
  for (int shard = 0; shard < 3; ++shard) {
    const auto runtime = [] { return std::make_unique<Scripted>(Correctly); };
    const Report report = Must(RunSuite(Golden(), {}, runtime, {.shard = {shard, 3}}));
    EXPECT_THAT(Failures(report), IsEmpty());
    for (const CaseResult& result : report.results) ids.insert(result.entry.info.id);
  }
  EXPECT_EQ(ids.size(), Golden().size());
  for (const Entry& entry : Golden()) EXPECT_EQ(ids.count(entry.info.id), 1);
}

TEST(Runner, RepeatingCatchesAFaultThatComesAndGoes) {
  int calls = 0;
  Scripted flaky([&](const Case& c) {
    return ++calls == 3 ? std::vector<Outcome>{{kCrashed, {}, "race"}} : Correctly(c);
  });
  const CaseResult result = Must(RunEntry(EntryOf(MatMulRecipe{}, ""), flaky, Profile::kStrict, 5));
  EXPECT_EQ(result.verdict, Verdict::kCrashed);
  EXPECT_TRUE(result.varies);
  EXPECT_EQ(result.message, "in 1 of 5 runs: race");
}

TEST(Runner, ARefusalInOneRunDoesNotHideACrashInAnother) {
  int calls = 0;
  Scripted flaky(
      [&](const Case&) { return std::vector<Outcome>{{++calls == 2 ? kCrashed : kRefused}}; });
  EXPECT_EQ(Must(RunEntry(Golden()[0], flaky, Profile::kStrict, 3)).verdict, Verdict::kCrashed);
}

TEST(Runner, ADataSetWithoutAnOutcomeIsNoPass) {
  Case c = Must(Golden()[0].make());
  c.data_sets = {c.data_sets[0], c.data_sets[0]};
  for (const size_t answered : {0, 1}) {
    Scripted mute([&](const Case& asked) {
      std::vector<Outcome> outcomes = Must(Correctly(asked));
      outcomes.resize(answered);
      return outcomes;
    });
    EXPECT_THAT(Complaint(Judge(c, mute)), HasSubstr("expected one for each of its 2 data sets"));
  }
}

TEST(Runner, ShowsThePositionBothValuesAndTheTolerance) {
  const Tensor expected = Floats({2, 2}, {1, 2, 3, 4});
  const Expectation within = {
      {"Y", expected}, Tensor::Of(ElementType::kDouble, {2, 2}, std::vector{0.5, 0.5, 0.25, 0.0})};
  const auto message = [](const Tensor& got, const Expectation& expectation) {
    return Compare(std::array{got}, std::array{expectation}).value_or(Mismatch{}).message;
  };
  EXPECT_EQ(message(Floats({2, 2}, {1.5, 2, 3.25, 4}), within), "");
  EXPECT_EQ(message(Floats({2, 2}, {1.5, 2, 3.5, NAN}), within),
            "Y at [1, 0] got 3.5, expected 3, tolerance 0.25 (2 of 4 elements are wrong)");
  EXPECT_EQ(message(Floats({4}, {1, 2, 3, 4}), within), "Y is FLOAT [4], expected FLOAT [2, 2]");
  EXPECT_THAT(message(Floats({2}, {-NAN, -0.0}), {{"Y", Floats({2}, {NAN, 0})}}),
              HasSubstr("at [1] got -0, expected 0, bit for bit"));
}

// Adapters as shell scripts. `good` answers a request for the case below, and $out is its
// directory.
std::string Verdicts(const std::string& script, double timeout = 60) {
  Case c = Must(EntryOf(MatMulRecipe{}, "").make());
  const Path answer = Path(testing::TempDir()) / "answer";
  Must(WriteCase(c, answer, Contents::kEverything));
  const std::string prelude = "answer='" + answer.string() + R"sh(/test_data_set_0/output_0.pb'
      next() { read -r line && out=${line##*'"output_dir":"'} && out=${out%%'"'*}; }
      ok() { echo '{"status": "ok"}'; }
      good() { cp "$answer" "$out"; ok; }
      )sh";
  Adapter adapter("test", {"/bin/sh", "-c", prelude + script},
                  std::chrono::duration<double>(timeout));
  std::vector<std::string> verdicts;
  for (int i = 0; i < 3; ++i) {
    const Result<CaseResult> result = Judge(c, adapter);
    if (!result) return Complaint(result);
    verdicts.push_back(result->verdict == Verdict::kPass
                           ? "pass"
                           : Format("{} ({})", Name(result->verdict), result->message));
  }
  return Join(verdicts, ", ");
}

TEST(Adapter, SkipsWhatIsNoReply) {
  EXPECT_EQ(Verdicts(R"(while next; do
      echo 'loading'; echo '{"status": "warming up"}'; echo '[{"status"'; head -c 3000000 /dev/zero >&2
      head -c 3000000 /dev/zero; good; done)"),
            "pass, pass, pass");
}

TEST(Adapter, BlamesTheCaseThatItDiedOnAndRestarts) {
  EXPECT_EQ(Verdicts("next; good; next; echo oops >&2; kill -SEGV $$"),
            "pass, crashed (died of signal 11 (Segmentation fault): oops), pass");
  // This one dies of the very first case, but shows on a simpler model that it can start.
  EXPECT_THAT(Verdicts(R"(next; case "$line" in *handshake*) ok;; *) sleep 600 & exit 3;; esac)"),
              testing::StartsWith("crashed (exited with status 3), crashed"));
}

TEST(Adapter, GivesUpOnOneThatHangsOrFloods) {
  for (const char* script : {"exec sleep 600", "exec yes"}) {
    EXPECT_THAT(Verdicts(script, 0.05),
                testing::StartsWith("the adapter cannot start: no reply within 0.05 s"));
  }
  EXPECT_EQ(Verdicts("next; good; next; printf half; sleep 600", 1),
            "pass, timeout (no reply within 1 s, after the line 'half'), pass");
}

// With a timeout of a year, only failing at once lets this test end.
TEST(Adapter, ShowsAMalformedReplyAtOnce) {
  constexpr double kYear = 3e7;
  EXPECT_THAT(Verdicts(R"(while next; do echo '{"status": "error"}'; done)", kYear),
              HasSubstr(R"(cannot start: it answered '{"status": "error"}', expected)"));
  EXPECT_THAT(Verdicts(R"(while next; do printf '{\n  "status": "ok"\n}\n'; done)", kYear),
              HasSubstr(R"(cannot start: it answered '  "status": "ok"', expected)"));
  EXPECT_THAT(Verdicts(R"(next; good; while next; do echo "{'status': 'ok'}"; done)", kYear),
              testing::StartsWith("pass, crashed (it answered '{'status': 'ok'}', expected"));
}

TEST(Adapter, CountsAMissingOrTruncatedOutputAsWrong) {
  EXPECT_THAT(
      Verdicts(R"(next; ok; next; head -c 20 "$answer" >"$out/output_0.pb"; ok; next; good)"),
      testing::MatchesRegex(
          "wrong .cannot read output_0.pb.*, wrong .output_0.pb: found 20 bytes.*, pass"));
}

TEST(Adapter, PassesOnARefusalsMessage) {
  EXPECT_THAT(
      Verdicts(R"(while next; do printf '{"status": "refused", "message": "caf\351"}\r\n'; done)"),
      testing::StartsWith("unsupported (caf?)"));
}

TEST(Adapter, OneThatCannotStartIsAnErrorAndNoVerdict) {
  EXPECT_THAT(Verdicts("no-such-program"),
              testing::MatchesRegex("the adapter cannot start: .*not found"));
  for (const char* script : {"exit 0", "exit 2", "kill -SEGV $$"}) {
    EXPECT_THAT(Verdicts(script), testing::StartsWith("the adapter cannot start"));
  }
}

}  // namespace
}  // namespace nbits::conformance
