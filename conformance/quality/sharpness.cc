#include "conformance/quality/sharpness.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"
#include "conformance/quality/coverage.h"
#include "conformance/run/runner.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

using model::FastPath;
using model::Mutant;

// So many cases of each path test the exemptions on it.
constexpr size_t kExemptionSample = 12;

// Removes the mutants that the case catches, and returns them.
Result<std::vector<Mutant*>> TakeCaught(const Case& c, std::vector<Mutant*>& alive) {
  std::vector<Mutant*> caught;
  for (Mutant* mutant : alive) {
    if (NBITS_TRY(Catches(c, *mutant))) caught.push_back(mutant);
  }
  std::erase_if(alive, [&](Mutant* mutant) { return std::ranges::contains(caught, mutant); });
  return caught;
}

Status ConfineTo(std::string_view op, const FastPath& path, std::vector<const Entry*> entries,
                 std::vector<Mutant>& mutants, Confinement& result) {
  std::vector<Mutant*> alive;
  std::vector<Mutant*> exempt;
  for (Mutant& mutant : mutants) {
    if (mutant.op == op && mutant.confined())
      (mutant.ShowsOn(path) ? alive : exempt).push_back(&mutant);
  }
  result.tried += alive.size();
  result.exempt += exempt.size();
  const auto report = [&](const std::vector<Mutant*>& these, std::vector<std::string>& list) {
    for (const Mutant* m : these)
      list.push_back(Format("{} on {}", m->name, Join(path.Traits(), ", ")));
  };
  // The cases are shuffled, so that most mutants soon meet their case.
  std::ranges::sort(entries, {}, [](const Entry* entry) { return Random(entry->info.id).Bits(); });
  for (size_t i = 0; i < entries.size() && (i < kExemptionSample || !alive.empty()); ++i) {
    const Case c = NBITS_TRY(entries[i]->make());
    NBITS_TRY(TakeCaught(c, alive));
    // A resized case visits the paths for one row and for several.
    if (i < kExemptionSample && c.info.features.Get(feature::kUse) != Use::kResized) {
      report(NBITS_TRY(TakeCaught(c, exempt)), result.false_exemptions);
    }
  }
  report(alive, result.survivors);
  return {};
}

bool Shows(const model::ThresholdMutant& mutant, const Node& call, const Expectation& expected) {
  constexpr int64_t kMostRowsAndColumns = 128;
  const Tensor& y = expected.output.tensor;
  bool shown = false;
  mutant.damage(call, y, kMostRowsAndColumns, [&](int64_t index, double value) {
    const double right = reference::LoadFloat(y.type, y.bytes, index);
    const double tolerance =
        expected.tolerance ? LoadElement<double>(expected.tolerance->bytes, index) : 0;
    shown = std::isfinite(right) && std::abs(reference::RoundTo(y.type, value) - right) > tolerance;
    return !shown;
  });
  return shown;
}

Case WithOrdinaryTolerance(Case c) {
  for (DataSet& data : c.data_sets) {
    for (auto& [output, tolerance] : data.expected) {
      std::vector<double> values = reference::LoadFloats(output.tensor.type, output.tensor.bytes);
      for (double& value : values) value = 0.05 + 0.02 * std::abs(value);
      tolerance = Tensor::Of(ElementType::kDouble, output.tensor.dims, std::move(values));
    }
  }
  return c;
}

}  // namespace

Result<bool> Catches(const Case& c, const Mutant& mutant) {
  if (c.info.op() != mutant.op) return false;
  model::ModelRuntime runtime(mutant);
  return NBITS_TRY(Judge(c, runtime)).verdict != Verdict::kPass;
}

Result<std::vector<std::string>> Survivors(const Suite& suite, std::vector<Mutant> mutants) {
  std::vector<Mutant*> alive(mutants.size());
  std::ranges::transform(mutants, alive.begin(), [](Mutant& mutant) { return &mutant; });
  for (size_t i = 0; i < suite.size() && !alive.empty(); ++i) {
    NBITS_TRY(TakeCaught(NBITS_TRY(suite[i].make()), alive));
  }
  std::vector<std::string> names(alive.size());
  std::ranges::transform(alive, names.begin(), &Mutant::name);
  return names;
}

Result<Confinement> Confine(const Suite& suite) {
  std::map<std::pair<std::string_view, FastPath>, std::vector<const Entry*>> by_path;
  for (const Entry& entry : suite) {
    if (const auto path = FastPathOf(entry.info)) {
      by_path[{entry.info.op(), *path}].push_back(&entry);
    }
  }
  std::vector<Mutant> mutants = model::Mutants();
  Confinement result;
  for (const Family* family : Families()) {
    const std::string_view op = family->schema.name;
    for (const FastPath& path : FastPathsOf(*family)) {
      NBITS_TRY(ConfineTo(op, path, by_path[{op, path}], mutants, result));
    }
  }
  return result;
}

Result<std::vector<model::ThresholdMutant>> ThresholdSurvivors(
    const Suite& suite, std::vector<model::ThresholdMutant> mutants) {
  for (size_t i = 0; i < suite.size() && !mutants.empty(); ++i) {
    if (suite[i].info.kind != CaseClass::kValid) continue;
    const Case c = NBITS_TRY(suite[i].make());
    for (const DataSet& data : c.data_sets) {
      const CaseNode first = NBITS_TRY(NodesOf(c.model, data))[0];
      std::erase_if(mutants, [&](const model::ThresholdMutant& mutant) {
        return mutant.op == first.op_type && Shows(mutant, first.node, data.expected[0]);
      });
    }
  }
  return mutants;
}

Result<std::vector<std::string>> FalseBlame(const Suite& suite) {
  std::vector<model::CorrectKernel> kernels = model::CorrectKernels();
  std::vector<std::string> blame;
  for (const Entry& entry : suite) {
    const Case strict = NBITS_TRY(entry.make());
    Case relaxed = strict;
    NBITS_TRY(Loosen(relaxed, Liberties::Relaxed));
    for (const auto& [op, name, profile, kernel] : kernels) {
      model::ModelRuntime runtime(op, kernel);
      const CaseResult result =
          NBITS_TRY(Judge(profile == Profile::kStrict ? strict : relaxed, runtime));
      if (result.verdict == Verdict::kPass) continue;
      blame.push_back(Format("{} on {}: {}", name, entry.info.id, result.message));
    }
  }
  return blame;
}

// It is generous in everything but the data and the tolerance: random recipes of any shape and
// form.
Suite OrdinaryPractice() {
  Suite suite;
  Random random("ordinary");
  while (suite.size() < 2000) {
    const Entry entry = EntryOf(DrawReleasedRecipe(random).WithOrdinaryData(), "ordinary");
    suite.push_back(
        {entry.info, [entry] { return entry.make().transform(WithOrdinaryTolerance); }});
  }
  return suite;
}

}  // namespace nbits::conformance
