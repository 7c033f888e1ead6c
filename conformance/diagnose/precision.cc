#include "conformance/diagnose/precision.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "conformance/diagnose/resemblance.h"
#include "conformance/diagnose/sample.h"
#include "judge/compare.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

constexpr size_t kSample = 100;
// A loss is named only if it excuses this share of the sample.
constexpr double kLeastExcusedShare = 0.9;

struct Loss {
  std::string_view phrase;  // This completes the sentence "these cases ...".
  void (*permit)(Liberties& liberties, ElementType type);
  // A worst-case bound on a long sum excuses a lost term or a doubled bias too. So the median of
  // Examination::relative_error may be at most this, which is some tens of roundings.
  double largest_error;
  size_t least_cases;
};

constexpr Loss kLosses[] = {
    {"would pass under --profile relaxed",
     [](Liberties& liberties, ElementType type) { liberties = Liberties::Relaxed(type); }, INFINITY,
     1},
    {"are consistent with computing in FLOAT16",
     [](Liberties& liberties, ElementType) { liberties.narrow = ElementType::kFloat16; }, 0x1p-7,
     3},
    {"are consistent with computing in BFLOAT16",
     [](Liberties& liberties, ElementType) { liberties.narrow = ElementType::kBfloat16; }, 0x1p-4,
     3},
    {"are consistent with quantizing the activations to INT8",
     [](Liberties& liberties, ElementType) {
       liberties.quantizes_always = liberties.quantizes_rows = true;
     },
     0x1p-4, 3},
};

// Returns whether some wrong element has a loose tolerance below half of its value. Beyond a narrow
// type's range the tolerances exceed the values, and anything would agree with them.
bool IsTightWhereWrong(const Outputs& outputs, const Case& original, const Case& loose) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (size_t j = 0; j < outputs[i].size(); ++j) {
      const auto& [output, tolerance] = original.data_sets[i].expected[j];
      const std::optional<Tensor>& wider = loose.data_sets[i].expected[j].tolerance;
      const ElementType type = output.tensor.type;
      for (int64_t k = 0; tolerance && wider && k < wider->size(); ++k) {
        const double right = reference::LoadFloat(type, output.tensor.bytes, k);
        if (2 * LoadElement<double>(wider->bytes, k) < std::abs(right) &&
            !judge::IsRight(reference::LoadFloat(type, outputs[i][j].bytes, k), right,
                            LoadElement<double>(tolerance->bytes, k))) {
          return true;
        }
      }
    }
  }
  return false;
}

double MedianError(const Casebook& book, const CaseSet& cases) {
  std::vector<double> errors;
  for (const size_t i : cases.Members()) {
    if (const Examination* examined = book.Examined(i)) errors.push_back(examined->relative_error);
  }
  if (errors.empty()) return INFINITY;
  std::ranges::sort(errors);
  return errors[errors.size() / 2];
}

// Samples the cases whose outputs were kept, with at most one that is not light.
std::vector<size_t> SampleOf(const Casebook& book, const CaseSet& cases) {
  std::vector<size_t> kept = cases.Members();
  bool has_heavy = false;
  std::erase_if(kept, [&](size_t i) {
    return book.result(i).outputs.empty() || (!book.IsLight(i) && std::exchange(has_heavy, true));
  });
  return Sample(kept, kSample);
}

}  // namespace

std::string NameLostPrecision(const Casebook& book, const CaseSet& cases, Losses losses) {
  struct Tally {
    const Loss* loss;
    size_t excused = 0;
    size_t not_excused = 0;
    bool tight = false;
  };
  const std::vector<size_t> sample = SampleOf(book, cases);
  const Profile profile = book.report().profile;
  const double error = MedianError(book, cases);
  std::vector<Tally> tallies;
  for (const Loss& loss :
       std::span(kLosses).first(losses == Losses::kAny ? std::size(kLosses) : 1)) {
    if (error <= loss.largest_error && sample.size() >= loss.least_cases)
      tallies.push_back({&loss});
  }
  for (size_t n = 0; n < sample.size() && !tallies.empty(); ++n) {
    const CaseResult& result = book.result(sample[n]);
    std::optional<Case> c = Remake(result.entry, profile);
    if (!c) return "";
    // Of a large case, only the first data sets' outputs were kept.
    c->data_sets.resize(result.outputs.size());
    for (Tally& tally : tallies) {
      Case loose = *c;
      const auto liberties = [&](ElementType type) {
        Liberties permitted = Liberties::Of(profile, type);
        tally.loss->permit(permitted, type);
        return permitted;
      };
      const bool excused = Loosen(loose, liberties) && Agrees(result.outputs, loose);
      ++(excused ? tally.excused : tally.not_excused);
      tally.tight = tally.tight || (excused && IsTightWhereWrong(result.outputs, *c, loose));
    }
    std::erase_if(tallies, [&](const Tally& tally) {
      return sample.size() - tally.not_excused < kLeastExcusedShare * sample.size();
    });
  }
  std::erase_if(tallies, [](const Tally& tally) { return !tally.tight; });
  if (tallies.empty()) return "";
  const Tally& best = *std::ranges::max_element(tallies, {}, &Tally::excused);
  const std::string text =
      Format("{} of {} tried {}", best.excused, sample.size(), best.loss->phrase);
  // The last two losses are about equally coarse, so a tie does not tell them apart.
  const Tally& last = tallies.back();
  const bool tie =
      best.loss == std::end(kLosses) - 2 && &last != &best && last.excused == best.excused;
  return tie ? Format("{}, and as many {}", text, last.loss->phrase) : text;
}

}  // namespace nbits::conformance
