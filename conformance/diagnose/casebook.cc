#include "conformance/diagnose/casebook.h"

#include <algorithm>
#include <set>
#include <utility>

#include "conformance/diagnose/sample.h"
#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"

namespace nbits::conformance {
namespace {

constexpr double kMostScalarProducts = 4e6;
// Of a set's cases that are not light, so many are examined.
constexpr size_t kHeavySample = 3;
// A vector kernel makes about so many multiplications in a nanosecond.
constexpr double kProductsPerNanosecond = 50;

std::vector<const CaseInfo*> Infos(const Report& report) {
  std::vector<const CaseInfo*> infos;
  infos.reserve(report.results.size());
  for (const CaseResult& result : report.results) infos.push_back(&result.entry.info);
  return infos;
}

// Returns the length of each sum.
int64_t Depth(const CaseInfo& info) {
  const Family* family = FindFamily(info.op());
  return family && family->depth ? info.features.Get(*family->depth).value_or(1) : 1;
}

double Products(const CaseInfo& info, int64_t elements) {
  return static_cast<double>(Depth(info)) * static_cast<double>(elements);
}

}  // namespace

bool IsQuickToCompute(const CaseInfo& info, int64_t elements) {
  return Products(info, elements) <= kMostScalarProducts;
}

Casebook::Casebook(const Report& report, const Probing& probing)
    : report_(report),
      traits_(Infos(report)),
      passing_(Where([](const CaseResult& r) {
        return r.verdict == Verdict::kPass && !r.refused && r.elements.all > 0;
      })),
      prober_(probing, report.profile) {}

CaseSet Casebook::Where(const std::function<bool(const CaseResult&)>& holds) const {
  CaseSet set = None();
  for (size_t i = 0; i < report_.results.size(); ++i) {
    if (holds(result(i))) set.Add(i);
  }
  return set;
}

bool Casebook::IsLight(size_t i) const {
  return !result(i).outputs.empty() &&
         IsQuickToCompute(result(i).entry.info, result(i).elements.all);
}

double Casebook::Work(size_t i) const {
  const CaseInfo& info = result(i).entry.info;
  if (const Result<Recipe> recipe = ParseId(info.id)) return recipe->Estimate().work;
  return Products(info, result(i).elements.all) / kProductsPerNanosecond;
}

void Casebook::ExamineOne(size_t i) {
  const auto [entry, is_new] = examinations_.try_emplace(i);
  if (!is_new || Work(i) > kMostWorkToRerun) return;
  // Of a heavy case the runner keeps only the first outputs, or none.
  if (!IsLight(i) && prober_.Start(result(i))) {
    std::optional<Trial> trial = prober_.Run(result(i).entry);
    if (trial && trial->examination.wrong) {
      entry->second = std::move(trial->examination);
      return;
    }
  }
  if (result(i).outputs.empty()) return;
  if (const std::optional<Case> c = Remake(result(i).entry, report_.profile)) {
    entry->second = Examine(*c, result(i).outputs);
  }
}

void Casebook::ExamineSome(const CaseSet& cases, size_t count) {
  std::vector<size_t> light;
  std::multimap<double, size_t> heavy;
  for (const size_t i : cases.Members()) {
    if (!result(i).mismatch || !result(i).mismatch->element) continue;
    if (IsLight(i)) {
      light.push_back(i);
    } else {
      heavy.emplace(Work(i), i);
    }
  }
  for (const size_t i : Sample(light, count)) ExamineOne(i);
  if (light.size() >= count) return;

  // Cases of different depths come first, since those tell apart more of what the errors may equal.
  std::vector<size_t> order;
  std::vector<size_t> repeats;
  std::set<int64_t> depths;
  for (const auto& [work, i] : heavy) {
    (depths.insert(Depth(result(i).entry.info)).second ? order : repeats).push_back(i);
  }
  order.append_range(repeats);
  order.resize(std::min(order.size(), kHeavySample));
  for (const size_t i : order) ExamineOne(i);
}

const Examination* Casebook::Examined(size_t i) const {
  const auto found = examinations_.find(i);
  return found != examinations_.end() && found->second ? &*found->second : nullptr;
}

std::vector<const Examination*> Casebook::Telling(const CaseSet& cases) const {
  std::vector<const Examination*> telling;
  for (const auto& [i, examination] : examinations_) {
    if (cases.Has(i) && examination && examination->telling) telling.push_back(&*examination);
  }
  return telling;
}

}  // namespace nbits::conformance
