// Prints the figures of docs/suite-quality.md, and fails if the suites blame a correct kernel or
// miss a mutant. Each argument names one measure, as in main.
//
//   tools/bazel run //conformance/quality:measure -- soundness sharpness

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <ranges>
#include <string_view>

#include "conformance/generate/entries.h"
#include "conformance/generate/suites.h"
#include "conformance/operators/families.h"
#include "conformance/quality/diagnosis_quality.h"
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

// A scalar kernel is too slow for whole layers. Their columns repeat, so a sample that keeps K and
// the data, and has fewer columns and rows, meets the same elements.
Status SoundnessAtScale() {
  constexpr size_t kEvery = 29;
  constexpr double kMostProducts = 2e6;
  Plan sample = PlanOf(SuiteName::kGraphs);
  std::erase_if(sample.cases, [](const PlannedCase& c) { return c.recipe.Estimate().work > 1e7; });
  const size_t graphs = sample.cases.size();
  for (const PlannedCase& planned : PlanOf(SuiteName::kLayers).cases | std::views::stride(kEvery)) {
    const CaseInfo info = planned.recipe.Info();
    const Family& family = *FindFamily(info.op());
    // Without a sum, every correct kernel gives the same.
    if (!family.depth) continue;
    const int64_t most =
        std::max<int64_t>(kMostProducts / 64 / *info.features.Get(*family.depth), 17);
    std::vector<std::string> conditions = {Format("{}<={}", family.rows.name, most)};
    for (const NumberFeature* size : family.weight_sizes) {
      if (size != family.depth) conditions.push_back(Format("{}<={}", size->name, most));
    }
    Random random(info.id);
    sample.Add(planned.group, planned.recipe.MovedInto(
                                  NBITS_TRY(Subset::Parse(conditions, family.features)), random));
  }
  std::cout << Format("{} correct kernels on {} cases of graphs and {} of layers\n",
                      model::CorrectKernels().size(), graphs, sample.cases.size() - graphs);
  return ExpectNone("false failures", NBITS_TRY(FalseBlame(SuiteOf(sample))));
}

// The dialect's mutants are few, and are not confined to fast paths.
Status Extended() {
  Plan plan = PlanOf(SuiteName::kExtended);
  std::erase_if(plan.cases, [](const PlannedCase& c) { return c.recipe.Estimate().work > 1e7; });
  const Suite suite = SuiteOf(plan);
  std::vector<Mutant> mutants = model::Mutants();
  std::erase_if(mutants, [](const Mutant& mutant) { return !mutant.extended; });
  std::cout << Format("{} correct kernels and {} mutants on the {} small cases of extended\n",
                      model::CorrectKernels().size(), mutants.size(), suite.size());
  NBITS_TRY(ExpectNone("survive it", NBITS_TRY(Survivors(suite, mutants))));
  return ExpectNone("false failures", NBITS_TRY(FalseBlame(suite)));
}

// The seed comes from NBITS_SEED, so that anyone can try mutants that no one has seen.
std::vector<model::ThresholdMutant> DrawThresholdMutants(size_t count) {
  const char* seed = std::getenv("NBITS_SEED");
  Random random(seed ? seed : "held out");
  std::vector<model::ThresholdMutant> mutants;
  while (mutants.size() < count) {
    const Family& family = *random.Pick(Families());
    if (family.draw_threshold_mutant) mutants.push_back(family.draw_threshold_mutant(random));
  }
  return mutants;
}

Result<Subset> SubsetOfThresholdMutants() {
  const std::string conditions[] = {"type=FLOAT", "bits=4"};
  return Subset::Parse(conditions, KnownFeatures());
}

// Each mutant takes seconds, so this fails only for a share of wrong statements that so few show.
Status Diagnosis() {
  constexpr size_t kMutants = 50;
  constexpr size_t kLeastRight = kMutants * 9 / 10;
  const Subset subset = NBITS_TRY(SubsetOfThresholdMutants());
  const Suite suite = GeneratedSuite({{SuiteName::kFull, SuiteName::kLayers}}, subset);
  constexpr std::string_view kGrades[] = {"right", "absent", "wrong", "uncaught"};
  std::map<std::string_view, size_t> counts;
  for (const model::ThresholdMutant& mutant : DrawThresholdMutants(kMutants)) {
    const auto [kind, said] = NBITS_TRY(GradeDiagnosis(mutant, suite, subset));
    const std::string_view grade = kGrades[std::to_underlying(kind)];
    ++counts[grade];
    if (kind != DiagnosisGrade::Kind::kRight)
      std::cout << Format("  {}: {}\n    {}\n", grade, mutant.description, said) << std::flush;
  }
  for (const std::string_view grade : kGrades) std::cout << Format("{} {}\n", counts[grade], grade);
  if (counts["wrong"] == 0 && counts["right"] >= kLeastRight) return {};
  return Fail("found {} wrong diagnoses and {} right ones, expected none and at least {}",
              counts["wrong"], counts["right"], kLeastRight);
}

Status Thresholds() {
  constexpr size_t kMutants = 1000;
  constexpr size_t kMostSurvivors = 10;
  const std::vector<model::ThresholdMutant> mutants = DrawThresholdMutants(kMutants);
  const Subset subset = NBITS_TRY(SubsetOfThresholdMutants());
  const auto survivors = [&](SuiteName name, const std::vector<model::ThresholdMutant>& of) {
    return ThresholdSurvivors(GeneratedSuite({&name, 1}, subset), of);
  };
  const auto of_full = NBITS_TRY(survivors(SuiteName::kFull, mutants));
  const auto of_both = NBITS_TRY(survivors(SuiteName::kLayers, of_full));
  for (const model::ThresholdMutant& mutant : of_both)
    std::cout << "  " << mutant.description << "\n";
  std::cout << Format("Of {} threshold mutants, {} survive full, and {} survive layers too\n",
                      kMutants, of_full.size(), of_both.size());
  if (of_both.size() <= kMostSurvivors) return {};
  return Fail("found {} survivors, expected at most {}", of_both.size(), kMostSurvivors);
}

Status Sharpness() {
  std::vector<Mutant> mutants = model::Mutants();
  // A mutant that only lacks a check computes nothing wrong.
  std::erase_if(mutants, [](const Mutant& mutant) { return mutant.unchecked.has_value(); });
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

// Prints the table of docs/mutants.md.
Status List() {
  std::cout << "| Mutant | The kernel | Cannot show where |\n|---|---|---|\n";
  for (const Mutant& mutant : model::Mutants()) {
    std::vector<std::string> reasons;
    reasons.reserve(mutant.exemptions.size());
    for (const model::Exemption& exemption : mutant.exemptions)
      reasons.emplace_back(exemption.reason);
    if (!mutant.needs_large.empty())
      reasons.push_back(Format("in `large` only: {}", mutant.needs_large));
    if (mutant.extended) reasons.emplace_back("in `extended` only");
    std::cout << Format("| `{}` | {} | {} |\n", mutant.name, mutant.mistake, Join(reasons, "; "));
  }
  return {};
}

}  // namespace
}  // namespace nbits::conformance

int main(int argc, char** argv) {      // NOLINT(bugprone-exception-escape)
  using namespace nbits::conformance;  // NOLINT(google-build-using-namespace)
  const std::map<std::string_view, nbits::Status (*)()> parts = {
      {"soundness", Soundness},   {"soundness-at-scale", SoundnessAtScale},
      {"thresholds", Thresholds}, {"sharpness", Sharpness},
      {"large", Large},           {"extended", Extended},
      {"diagnosis", Diagnosis},   {"mutants", List}};
  for (const std::string_view name : std::span(argv, argc).subspan(1)) {
    const nbits::Status status = parts.contains(name)
                                     ? parts.at(name)()
                                     : nbits::Fail("found '{}', expected one of {}", name,
                                                   nbits::Join(parts | std::views::keys, ", "));
    if (status) continue;
    std::cout.flush();
    std::cerr << status.error().ToString() << "\n";
    return 1;
  }
  return argc > 1 ? 0 : 2;
}
