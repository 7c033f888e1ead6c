// A JSON report, read back and tallied by feature. The HTML page and the scoreboard are made from
// these, so that one run and several are shown in the same way.

#ifndef NBITS_CONFORMANCE_REPORTS_SCORECARD_H_
#define NBITS_CONFORMANCE_REPORTS_SCORECARD_H_

#include <array>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/run/runner.h"

namespace nbits::conformance {

// A tally counts cases by their verdicts.
struct Tally {
  std::array<size_t, std::size(kVerdictNames)> counts = {};

  void Add(Verdict verdict) { ++counts[std::to_underlying(verdict)]; }
  size_t total() const;
  // Returns the most serious of the verdicts that occur.
  Verdict worst() const;
  // Returns a phrase such as "40 pass, 2 wrong", or "-" for no cases.
  std::string ToString() const;
};

struct FeatureRow {
  std::string op;
  std::string name;
  std::string value;

  auto operator<=>(const FeatureRow&) const = default;
};

struct Scorecard {
  static Result<Scorecard> Parse(std::string_view json_report);
  static Result<Scorecard> Read(const Path& path);

  struct Row {
    Verdict verdict;
    std::string message;
    std::vector<std::string> map;  // This is the picture of the wrong elements, if there are any.
    bool known = false;            // A list of known failures expects this verdict,
    std::string reason;            // and gives this reason.
  };

  // A group is a finding of the diagnosis: the failures that have one verdict and one cause.
  struct Group {
    Verdict verdict;
    std::string cause;
    std::string commonality;
    std::vector<std::string> ids;  // The plainest case is first.
  };

  RuntimeInfo runtime;
  std::string circumstances;  // This names the suite, the profile, the CPU and any shard.
  std::string rerun;          // See Assessment. A report of 0.1.0 has none.
  bool as_expected = false;
  std::vector<std::string> not_reached;
  std::vector<std::string> stale;    // These say where the list of known failures is out of date.
  std::map<std::string, Row> cases;  // The key is the id.
  Tally all;
  Tally invalid;                         // This counts the malformed and outside cases.
  std::map<FeatureRow, Tally> features;  // This counts the valid cases that have each feature.
  // This does the same for each pair of a feature and a bit width.
  std::map<std::pair<FeatureRow, std::string>, Tally> by_bits;
  std::vector<Group> groups;

  std::string Title() const;
};

// Returns every feature of any of the cards, in the order in which they are shown.
std::vector<FeatureRow> FeaturesOf(std::span<const Scorecard> cards);

// Returns a heading, and then a row for each feature, with a column for each card.
std::vector<std::vector<std::string>> ScoreboardTable(std::span<const Scorecard> cards);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_SCORECARD_H_
