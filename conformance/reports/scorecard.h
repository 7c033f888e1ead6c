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

struct Tally {
  std::array<size_t, std::size(kVerdictNames)> counts = {};

  size_t total() const;
  // Of the verdicts that occur, the one to worry about most.
  Verdict worst() const;
  // As "40 pass, 2 wrong", or "-" for no cases.
  std::string ToString() const;
};

struct Feature {
  std::string op;
  std::string name;
  std::string value;

  auto operator<=>(const Feature&) const = default;
};

struct Scorecard {
  static Result<Scorecard> Parse(std::string_view json_report);

  struct Group {
    Verdict verdict;
    std::string cause;
    std::string commonality;
    std::vector<std::string> ids;
    // Of the first case.
    std::string message;
    std::vector<std::string> map;
  };

  RuntimeInfo runtime;
  std::string circumstances;  // The suite, the profile and the CPU.
  Tally all;
  Tally invalid;                      // The malformed and outside cases.
  std::map<Feature, Tally> features;  // Of the valid cases.
  // The same for each pair of a feature and a bit width.
  std::map<std::pair<Feature, std::string>, Tally> by_bits;
  std::vector<Group> groups;

  std::string Title() const;
};

// Every feature of any of the cards, in the order in which they are shown.
std::vector<Feature> FeaturesOf(std::span<const Scorecard> cards);

// A heading, then a row for each feature, with a column for each card.
std::vector<std::vector<std::string>> ScoreboardTable(std::span<const Scorecard> cards);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_SCORECARD_H_
