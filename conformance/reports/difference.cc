#include "conformance/reports/difference.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

#include "conformance/reports/assessment.h"

namespace nbits::conformance {
namespace {

enum class Direction { kWorse, kBetter, kSideways };
constexpr std::string_view kHeadings[] = {"Worse", "Better", "Failing in another way"};

// These are the cases that went from one verdict to another for one cause.
struct Change {
  Verdict from;
  Verdict to;
  // The report with the worse verdict explains the change, by one of its groups.
  const Scorecard* card;
  const Scorecard::Group* group;
  std::vector<std::string> ids;  // The plainest case is first.

  Direction direction() const {
    if (Gravity(to) == Gravity(from)) return Direction::kSideways;
    return Gravity(to) > Gravity(from) ? Direction::kWorse : Direction::kBetter;
  }
};

std::vector<Change> Changes(const Scorecard& before, const Scorecard& after) {
  std::vector<Change> changes;
  for (const Scorecard* card : {&before, &after}) {
    for (const Scorecard::Group& group : card->groups) {
      std::map<std::pair<Verdict, Verdict>, std::vector<std::string>> by_verdicts;
      for (const std::string& id : group.ids) {
        if (!before.cases.contains(id) || !after.cases.contains(id)) continue;
        const Verdict from = before.cases.at(id).verdict;
        const Verdict to = after.cases.at(id).verdict;
        const Scorecard* worse = Gravity(from) > Gravity(to) ? &before : &after;
        if (from != to && card == worse) by_verdicts[{from, to}].push_back(id);
      }
      for (auto& [verdicts, ids] : by_verdicts)
        changes.push_back({verdicts.first, verdicts.second, card, &group, std::move(ids)});
    }
  }
  std::ranges::stable_sort(changes, {}, [](const Change& c) {
    return std::tuple(c.direction(), -Gravity(c.group->verdict), -std::ssize(c.ids));
  });
  return changes;
}

std::string Describe(const Change& change, const Scorecard& after) {
  const Scorecard::Group& group = *change.group;
  std::string text = Format("  {} -> {}, {}", Name(change.from), Name(change.to),
                            Counted(change.ids.size(), "case"));
  if (change.ids.size() < group.ids.size()) text += Format(" of a group of {}", group.ids.size());
  if (!group.cause.empty()) text += ": " + OneLine(group.cause);
  if (!group.commonality.empty()) text += "\n    " + OneLine(group.commonality);
  const std::string& id = change.ids[0];
  text += Format("\n    {}: {}\n", Printable(id), OneLine(change.card->cases.at(id).message));
  if (change.direction() == Direction::kWorse && !after.rerun.empty())
    text += Format("    {}\n", Printable(RerunCommand(after.rerun, id)));
  return text;
}

// Tallies the cases of `card` that `other` lacks.
Tally Unmatched(const Scorecard& card, const Scorecard& other) {
  Tally tally;
  for (const auto& [id, c] : card.cases) {
    if (!other.cases.contains(id)) tally.Add(c.verdict);
  }
  return tally;
}

}  // namespace

Result<Difference> Differ(const Scorecard& before, const Scorecard& after) {
  const Tally dropped = Unmatched(before, after);
  const Tally added = Unmatched(after, before);
  const size_t common = before.cases.size() - dropped.total();
  if (common == 0) return Fail("the reports have no case in common, expected runs of one suite");

  std::string text;
  size_t counts[std::size(kHeadings)] = {};
  for (const Change& change : Changes(before, after)) {
    const int direction = std::to_underlying(change.direction());
    if (counts[direction] == 0) text += Format("{}:\n", kHeadings[direction]);
    counts[direction] += change.ids.size();
    text += Describe(change, after) + "\n";
  }
  text +=
      Format("Old: {}; {}\nNew: {}; {}\n", before.runtime.ToString(), OneLine(before.circumstances),
             after.runtime.ToString(), OneLine(after.circumstances));
  const auto [worse, better, sideways] = counts;
  text +=
      Format("{} in both: {} worse, {} better, {} failing in another way, {} unchanged\n",
             Counted(common, "case"), worse, better, sideways, common - worse - better - sideways);
  if (dropped.total() > 0) text += Format("Only in the old report: {}\n", dropped.ToString());
  if (added.total() > 0) text += Format("Only in the new report: {}\n", added.ToString());
  return Difference{worse > 0, std::move(text)};
}

}  // namespace nbits::conformance
