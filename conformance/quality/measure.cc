// Prints the figures of docs/suite-quality.md, and fails if the full or the large suite blames a
// correct kernel or misses a mutant.
//
//   tools/bazel run //conformance/quality:measure -- [soundness] [sharpness] [large] [mutants]

#include <algorithm>
#include <iostream>
#include <map>
#include <string_view>

#include "conformance/generate/suites.h"
#include "conformance/quality/sharpness.h"

namespace nbits::conformance {
namespace {

using model::Mutant;

Status ExpectNone(std::string_view what, const std::vector<std::string>& faults) {
  for (const std::string& fault : faults) std::cout << "  " << fault << "\n";
  std::cout << Format("{} {}\n", faults.size(), what);
  if (faults.empty()) return {};
  return Fail("found {} {}, expected none", faults.size(), what);
}

Status Soundness() {
  const Suite full = GeneratedSuite(SuiteName::kFull);
  std::cout << Format("{} correct kernels on {} cases\n", model::CorrectKernels().size(),
                      full.size());
  return ExpectNone("false failures", NBITS_TRY(FalseBlame(full)));
}

Status Sharpness() {
  std::vector<Mutant> mutants = model::Mutants();
  const size_t all = mutants.size();
  std::erase_if(mutants, [](const Mutant& mutant) { return !mutant.confined(); });
  const auto ordinary = NBITS_TRY(Survivors(OrdinaryPractice(), mutants));
  std::cout << Format(
      "{} mutants; of the {} that a small valid case can show, {} survive ordinary practice: {}\n",
      all, mutants.size(), ordinary.size(), Join(ordinary, " "));

  const Confinement confinement = NBITS_TRY(Confine(GeneratedSuite(SuiteName::kFull)));
  std::cout << Format("{} confined mutants, and {} exempt\n", confinement.tried,
                      confinement.exempt);
  const Status exemptions = ExpectNone("false exemptions", confinement.false_exemptions);
  NBITS_TRY(ExpectNone("survive the full suite", confinement.survivors));
  return exemptions;
}

Status Large() {
  std::vector<Mutant> mutants = model::Mutants();
  std::erase_if(mutants, [](const Mutant& mutant) { return mutant.needs_large.empty(); });
  return ExpectNone("survive the large suite",
                    NBITS_TRY(Survivors(GeneratedSuite(SuiteName::kLarge), mutants)));
}

// The table of docs/mutants.md.
Status List() {
  std::cout << "| Mutant | The kernel | Cannot show where |\n|---|---|---|\n";
  for (const Mutant& mutant : model::Mutants()) {
    std::vector<std::string> reasons;
    reasons.reserve(mutant.exemptions.size());
    for (const model::Exemption& exemption : mutant.exemptions)
      reasons.emplace_back(exemption.reason);
    if (!mutant.needs_large.empty())
      reasons.push_back(Format("in `large` only: {}", mutant.needs_large));
    std::cout << Format("| `{}` | {} | {} |\n", mutant.name, mutant.mistake, Join(reasons, "; "));
  }
  return {};
}

}  // namespace
}  // namespace nbits::conformance

int main(int argc, char** argv) {      // NOLINT(bugprone-exception-escape)
  using namespace nbits::conformance;  // NOLINT(google-build-using-namespace)
  const std::map<std::string_view, nbits::Status (*)()> parts = {
      {"soundness", Soundness}, {"sharpness", Sharpness}, {"large", Large}, {"mutants", List}};
  for (const std::string_view name : std::span(argv, argc).subspan(1)) {
    const nbits::Status status =
        parts.contains(name)
            ? parts.at(name)()
            : nbits::Fail("found '{}', expected soundness, sharpness, large or mutants", name);
    if (status) continue;
    std::cerr << status.error().ToString() << "\n";
    return 1;
  }
  return argc > 1 ? 0 : 2;
}
