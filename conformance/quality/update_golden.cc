// Adds cases of `full` to testdata/golden, and of `extended` to testdata/golden-extended, until
// both keep their promises, and records the digests of the generated suites. It never removes or
// rewrites a case.
//
//   tools/bazel run //conformance/quality:update_golden

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iostream>
#include <map>
#include <set>
#include <unordered_map>

#include "base/random.h"
#include "conformance/case/case_files.h"
#include "conformance/generate/entries.h"
#include "conformance/generate/suites.h"
#include "conformance/operators/families.h"
#include "conformance/quality/coverage.h"
#include "conformance/quality/digests.h"
#include "conformance/quality/sharpness.h"

namespace nbits::conformance {
namespace {

using model::FastPath;
using model::Mutant;

// A larger case is taken only for what no smaller one does.
constexpr int64_t kSmallBytes = 16 << 10;

int64_t EstimatedBytes(const CaseInfo& info) {
  return static_cast<int64_t>(ParseId(info.id)->Estimate().bytes);
}

// A goal is a combination that a stored suite must have a case for. Golden has each pair of
// features, and golden-extended each single one. Both have what the operator asks beyond those.
std::vector<std::string> Goals(const CaseInfo& info) {
  const Coverage coverage = CoverageOf(info);
  std::vector<std::string> goals = coverage.goals;
  if (info.dialect() == Dialect::kCore) {
    goals.append_range(FeaturePairs(info));
  } else if (EstimatedBytes(info) <= kSmallBytes) {
    for (const auto& [name, value] : coverage.classes.ToParameters()) {
      goals.push_back(Format("{} {}={}", info.op(), name, value));
    }
  }
  return goals;
}

int UnusualFeatures(const CaseInfo& info) { return CoverageOf(info).unusual; }

class Selection {
 public:
  Selection(const Suite& full, const Suite& golden) {
    for (const Entry& entry : full) by_id_[entry.info.id] = &entry;
    for (const Entry& entry : golden) chosen_.insert(entry.info.id);
    for (const Entry& entry : full) {
      if (entry.info.kind == CaseClass::kValid) {
        candidates_.push_back(&entry);
      } else {
        Choose(entry);
      }
    }
    // Small cases come first, and among those the plainest, and otherwise they are shuffled.
    std::map<const Entry*, std::tuple<int64_t, int, uint64_t>> rank;
    for (const Entry* e : candidates_) {
      rank[e] = {EstimatedBytes(e->info) / kSmallBytes, UnusualFeatures(e->info),
                 Random(e->info.id).Bits()};
    }
    std::ranges::sort(candidates_, {}, [&](const Entry* entry) { return rank[entry]; });
  }

  // Chooses greedily, and first from the small cases with one unusual feature at most.
  void MeetGoals() {
    std::unordered_map<std::string, size_t> numbers;
    std::vector<std::vector<size_t>> goals;
    for (const Entry* entry : candidates_) {
      goals.emplace_back();
      for (const std::string& goal : Goals(entry->info)) {
        goals.back().push_back(numbers.try_emplace(goal, numbers.size()).first->second);
      }
    }
    std::vector<char> met(numbers.size());
    const auto meet = [&](size_t i) {
      for (const size_t goal : goals[i]) met[goal] = true;
    };
    std::vector<int> cost;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const CaseInfo& info = candidates_[i]->info;
      if (chosen_.contains(info.id)) meet(i);
      cost.push_back(std::min(UnusualFeatures(info), 2) +
                     3 * std::bit_width<uint64_t>(EstimatedBytes(info) / kSmallBytes));
    }
    for (int allowed = 1; allowed <= std::ranges::max(cost);) {
      std::pair<int64_t, size_t> best = {0, 0};
      for (size_t i = 0; i < candidates_.size(); ++i) {
        if (cost[i] > allowed) continue;
        const auto gain = std::ranges::count_if(goals[i], [&](size_t goal) { return !met[goal]; });
        if (gain > best.first) best = {gain, i};
      }
      if (best.first == 0) {
        ++allowed;
        continue;
      }
      Choose(*candidates_[best.second]);
      meet(best.second);
    }
  }

  // Catches each mutant once at least and, where a small case can, once for each trait of a path.
  Status CatchMutants() {
    std::map<const Entry*, Case> made;
    for (Mutant& mutant : model::Mutants()) {
      if (!mutant.confined()) continue;
      std::set<std::string> open;
      for (const FastPath& path : FastPathsOf(*FindFamily(mutant.op))) {
        if (mutant.ShowsOn(path)) open.insert_range(path.Traits());
      }
      bool caught = false;
      for (const bool adding : {false, true}) {
        for (const Entry* entry : candidates_) {
          const std::optional<FastPath> path = FastPathOf(entry->info);
          if (open.empty() || (adding && caught && EstimatedBytes(entry->info) > kSmallBytes))
            break;
          if (chosen_.contains(entry->info.id) == adding || !path || !mutant.ShowsOn(*path) ||
              entry->info.op() != mutant.op ||
              std::ranges::none_of(path->Traits(),
                                   [&](const auto& t) { return open.contains(t); })) {
            continue;
          }
          if (!made.contains(entry)) made.emplace(entry, NBITS_TRY(entry->make()));
          if (!NBITS_TRY(Catches(made.at(entry), mutant))) continue;
          Choose(*entry);
          caught = true;
          for (const std::string& trait : path->Traits()) open.erase(trait);
        }
      }
    }
    return {};
  }

  // Catches each mutant of the onnxruntime dialect once.
  Status CatchExtendedMutants() {
    std::vector<Mutant> alive = model::Mutants();
    std::erase_if(alive, [](const Mutant& mutant) { return !mutant.extended; });
    for (const bool adding : {false, true}) {
      for (const Entry* entry : candidates_) {
        if (alive.empty() || chosen_.contains(entry->info.id) == adding) continue;
        const Case c = NBITS_TRY(entry->make());
        if (std::erase_if(alive, [&](const Mutant& m) { return Catches(c, m).value_or(false); })) {
          Choose(*entry);
        }
      }
    }
    return {};
  }

  const Suite& added() const { return added_; }

 private:
  void Choose(const Entry& entry) {
    if (!chosen_.insert(entry.info.id).second) return;
    added_.push_back(entry);
    if (!entry.info.twin.empty()) Choose(*by_id_.at(entry.info.twin));
  }

  std::map<std::string, const Entry*> by_id_;
  std::vector<const Entry*> candidates_;
  std::set<std::string> chosen_;
  Suite added_;
};

// Records only new groups. A digest that no longer matches is a fault to find, not one to record.
Status AddDigests(Suite suite, const Path& path) {
  std::string text = MapFile(path)
                         .transform([](const MappedFile& f) { return std::string(f.text()); })
                         .value_or("");
  std::erase_if(suite,
                [&](const Entry& entry) { return text.contains(" " + entry.info.group + "\n"); });
  for (const auto& [group, line] : NBITS_TRY(DigestLines(suite))) text += line;
  return WriteFile(path, text);
}

Status UpdateStored(SuiteName source, const Path& directory) {
  const Suite all = GeneratedSuite(source);
  Selection selection(
      all, std::filesystem::exists(directory) ? NBITS_TRY(ReadSuite(directory)) : Suite());
  selection.MeetGoals();
  NBITS_TRY(source == SuiteName::kFull ? selection.CatchMutants()
                                       : selection.CatchExtendedMutants());
  Suite added = selection.added();
  std::ranges::sort(added, {}, [](const Entry& entry) { return entry.info.id; });
  NBITS_TRY(WriteSuite(added, directory));
  std::cout << Format("Added {} cases to {}.\n", added.size(), directory.filename().string())
            << std::flush;
  return {};
}

Status Update(const Path& testdata) {
  NBITS_TRY(UpdateStored(SuiteName::kFull, testdata / "golden"));
  NBITS_TRY(UpdateStored(SuiteName::kExtended, testdata / "golden-extended"));
  for (size_t i = 0; i < std::size(kSuiteNames); ++i) {
    NBITS_TRY(AddDigests(GeneratedSuite(static_cast<SuiteName>(i)),
                         testdata / Format("{}.digests", kSuiteNames[i])));
  }
  return {};
}

}  // namespace
}  // namespace nbits::conformance

int main() {  // NOLINT(bugprone-exception-escape)
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  const nbits::Status status =
      nbits::conformance::Update(nbits::Path(workspace ? workspace : ".") / "testdata");
  if (!status) std::cerr << status.error().ToString() << "\n";
  return status ? 0 : 1;
}
