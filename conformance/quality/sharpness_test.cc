// On the golden suite. `measure` does the same on the full and the large one.

#include "conformance/quality/sharpness.h"

#include "conformance/generate/entries.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::IsEmpty;

std::vector<model::Mutant> SmallMutants(bool extended) {
  std::vector<model::Mutant> mutants = model::Mutants();
  std::erase_if(mutants, [&](const model::Mutant& mutant) {
    return !mutant.needs_large.empty() || mutant.extended != extended;
  });
  return mutants;
}

TEST(Golden, CatchesEveryMutantThatASmallCaseCanShow) {
  EXPECT_THAT(Must(Survivors(Golden(), SmallMutants(false))), IsEmpty());
}

TEST(GoldenExtended, CatchesEveryMutantOfItsDialectAndBlamesNoCorrectKernel) {
  EXPECT_THAT(Must(Survivors(GoldenExtended(), SmallMutants(true))), IsEmpty());
  EXPECT_THAT(Must(FalseBlame(GoldenExtended())), IsEmpty());
}

// The diagnosis tries every mutant on a failing case, whatever its dialect.
TEST(GoldenExtended, CanBeGivenToAnyMutant) {
  const std::vector<model::Mutant> mutants = SmallMutants(false);
  for (const Entry& entry : GoldenExtended()) {
    const Case c = Must(entry.make());
    for (const model::Mutant& mutant : mutants)
      EXPECT_EQ(Complaint(Catches(c, mutant)), "ok") << mutant.name;
  }
}

TEST(Golden, ShowsNoMutantOfTheWiderDialect) {
  const std::vector<model::Mutant> mutants = SmallMutants(true);
  EXPECT_EQ(Must(Survivors(Golden(), mutants)).size(), mutants.size());
}

TEST(Golden, BlamesNoCorrectKernel) { EXPECT_THAT(Must(FalseBlame(Golden())), IsEmpty()); }

// A kernel may cast zero points to the node's type, and then multiply without rounding the weights.
TEST(Extended, BlamesNoKernelThatCastsZeroPoints) {
  const char* id = "matmul-f16-b2-bs16-l0-m1-k48-n8-fzp-zpfloat-probe";
  EXPECT_THAT(Must(FalseBlame({EntryOf(Must(ParseId(id)), "")})), IsEmpty());
}

TEST(Golden, TheKernelsOfTheRelaxedProfileNeedIt) {
  Suite stored = Golden();
  stored.append_range(GoldenExtended());
  for (model::CorrectKernel& correct : model::CorrectKernels()) {
    if (correct.profile == Profile::kStrict) continue;
    const Report report = RunScript(stored, [&](const Case& c) {
      return model::ModelRuntime(correct.op, correct.kernel).Run(c);
    });
    EXPECT_GT(report.Count(Verdict::kWrong), 0) << correct.name;
  }
}

TEST(Survivors, ReportsAKernelThatIsNotWrong) {
  const model::CorrectKernel correct = model::CorrectKernels()[0];
  EXPECT_THAT(
      Must(Survivors(Golden(), {{.op = correct.op, .name = "harmless", .kernel = correct.kernel}})),
      testing::ElementsAre("harmless"));
}

}  // namespace
}  // namespace nbits::conformance
