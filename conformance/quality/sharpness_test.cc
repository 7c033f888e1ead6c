// On the golden suite. `measure` does the same on the full and the large one.

#include "conformance/quality/sharpness.h"

#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

using testing::IsEmpty;

std::vector<model::Mutant> SmallMutants() {
  std::vector<model::Mutant> mutants = model::Mutants();
  std::erase_if(mutants, [](const model::Mutant& mutant) { return !mutant.needs_large.empty(); });
  return mutants;
}

TEST(Golden, CatchesEveryMutantThatASmallCaseCanShow) {
  EXPECT_THAT(Must(Survivors(Golden(), SmallMutants())), IsEmpty());
}

TEST(Golden, BlamesNoCorrectKernel) { EXPECT_THAT(Must(FalseBlame(Golden())), IsEmpty()); }

TEST(Golden, TheKernelsOfTheRelaxedProfileNeedIt) {
  for (model::CorrectKernel& correct : model::CorrectKernels()) {
    if (correct.profile == Profile::kStrict) continue;
    const Report report = RunScript(Golden(), [&](const Case& c) {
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
