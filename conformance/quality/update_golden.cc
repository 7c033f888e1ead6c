// Adds cases of the full suite to testdata/golden until it keeps its promises, and records the
// digests of the generated suites. It never removes or rewrites a case.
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
#include "conformance/cases/suites.h"
#include "conformance/quality/coverage.h"
#include "conformance/quality/sharpness.h"

namespace nbits::conformance {
namespace {

using model::FastPath;
using model::Mutant;

// A larger case is taken only for what no smaller one does.
constexpr int64_t kSmallBytes = 16 << 10;

// Every pair of features. Beyond those: every fast path, and some triples in cases that any runtime
// can run.
std::vector<std::string> Wishes(const CaseInfo& info) {
  std::vector<std::string> wishes = FeaturePairs(info);
  const std::optional<FastPath> path = FastPath::Of(info);
  if (!path) return wishes;
  const Parameters& p = info.parameters;
  const bool plain_data = p.at("values") == "exact" || p.at("values") == "dense";
  const std::string kernel = Format("{} {} {}", p.at("op"), path->level4, path->one_row);
  if (plain_data && UnusualFeatures(info) <= (path->bits == 3) + (p.at("type") == "BFLOAT16")) {
    wishes.push_back(p.at("op") + Join(path->Traits(), " "));
  }
  if (plain_data && UnusualFeatures(info) == (p.at("zero_points") == "floating") &&
      p.at("blocks") > "1") {
    wishes.push_back(
        Format("{} {} {} {}", kernel, p.at("bits"), p.at("zero_points"), p.at("type")));
  }
  if (UnusualFeatures(info) == 0) wishes.push_back(Format("{} {}", kernel, p.at("values")));
  // Real models have 4 bits in whole blocks of 32, so that is where runtimes have paths of their
  // own.
  if (path->bits == 4 && p.at("block_size") == "32" && p.at("last_block") == "whole" &&
      p.at("type") == "FLOAT" && UnusualFeatures(info) <= 1) {
    for (const char* name : {"values", "indices"}) {
      if (p.contains(name)) wishes.push_back(Format("usual {} {} {}", kernel, name, p.at(name)));
    }
  }
  // What a runtime may prepare depends on which of the weights are constant.
  if (plain_data && path->bits == 4 && p.at("type") == "FLOAT" && p.contains("B_source") &&
      p.at("zero_points") != "floating" && UnusualFeatures(info) <= 1) {
    std::string sources = Format("sources {}", path->level4);
    for (const char* name : {"B_source", "scales_source", "zero_points_source"})
      sources += p.contains(name) ? " " + p.at(name) : " none";
    wishes.push_back(sources);
  }
  return wishes;
}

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
    // The plainest first, and of those the small ones in no particular order.
    std::map<const Entry*, std::tuple<int64_t, int, uint64_t>> rank;
    for (const Entry* e : candidates_) {
      rank[e] = {EstimatedBytes(e->info) / kSmallBytes, UnusualFeatures(e->info),
                 Random(e->info.id).Bits()};
    }
    std::ranges::sort(candidates_, {}, [&](const Entry* entry) { return rank[entry]; });
  }

  // Greedily, first from the small cases with one unusual feature at most.
  void GrantWishes() {
    std::unordered_map<std::string, size_t> numbers;
    std::vector<std::vector<size_t>> wishes;
    for (const Entry* entry : candidates_) {
      wishes.emplace_back();
      for (const std::string& wish : Wishes(entry->info)) {
        wishes.back().push_back(numbers.try_emplace(wish, numbers.size()).first->second);
      }
    }
    std::vector<char> granted(numbers.size());
    const auto grant = [&](size_t i) {
      for (const size_t wish : wishes[i]) granted[wish] = true;
    };
    std::vector<int> cost;
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const CaseInfo& info = candidates_[i]->info;
      if (chosen_.contains(info.id)) grant(i);
      cost.push_back(std::min(UnusualFeatures(info), 2) +
                     3 * std::bit_width<uint64_t>(EstimatedBytes(info) / kSmallBytes));
    }
    for (int allowed = 1; allowed <= std::ranges::max(cost);) {
      std::pair<int64_t, size_t> best = {0, 0};
      for (size_t i = 0; i < candidates_.size(); ++i) {
        if (cost[i] > allowed) continue;
        const auto gain =
            std::ranges::count_if(wishes[i], [&](size_t wish) { return !granted[wish]; });
        if (gain > best.first) best = {gain, i};
      }
      if (best.first == 0) {
        ++allowed;
        continue;
      }
      Choose(*candidates_[best.second]);
      grant(best.second);
    }
  }

  // Catches each mutant once at least and, where a small case can, once for each trait of a path.
  Status CatchMutants() {
    std::map<const Entry*, Case> made;
    for (Mutant& mutant : model::Mutants()) {
      if (!mutant.confined()) continue;
      std::set<std::string> open;
      for (const FastPath& path : FastPath::All(mutant.op)) {
        if (mutant.ShowsOn(path)) open.insert_range(path.Traits());
      }
      bool caught = false;
      for (const bool adding : {false, true}) {
        for (const Entry* entry : candidates_) {
          const std::optional<FastPath> path = FastPath::Of(entry->info);
          if (open.empty() || (adding && caught && EstimatedBytes(entry->info) > kSmallBytes))
            break;
          if (chosen_.contains(entry->info.id) == adding || !path || !mutant.ShowsOn(*path) ||
              entry->info.parameters.at("op") != mutant.op ||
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

// Only new groups: a digest that no longer matches is a fault to find, not one to record.
Status AddDigests(Suite suite, const Path& path) {
  std::string text = MapFile(path)
                         .transform([](const MappedFile& f) { return std::string(f.text()); })
                         .value_or("");
  std::erase_if(suite,
                [&](const Entry& entry) { return text.contains(" " + entry.info.group + "\n"); });
  for (const auto& [group, digest] : NBITS_TRY(Digests(suite)))
    text += Format("{:016x} {}\n", digest, group);
  return WriteFile(path, text);
}

Status Update(const Path& testdata) {
  const Suite full = FullSuite();
  const Path directory = testdata / "golden";
  Selection selection(
      full, std::filesystem::exists(directory) ? NBITS_TRY(ReadSuite(directory)) : Suite());
  selection.GrantWishes();
  NBITS_TRY(selection.CatchMutants());
  Suite added = selection.added();
  std::ranges::sort(added, {}, [](const Entry& entry) { return entry.info.id; });
  NBITS_TRY(WriteSuite(added, directory));
  std::cout << "Added " << added.size() << " cases."
            << std::endl;  // NOLINT(performance-avoid-endl)
  NBITS_TRY(AddDigests(full, testdata / "full.digests"));
  return AddDigests(LargeSuite(), testdata / "large.digests");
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
