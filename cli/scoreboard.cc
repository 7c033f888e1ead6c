#include <iostream>

#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/table.h"
#include "conformance/reports/html.h"

namespace nbits::cli {

Result<int> Scoreboard(const ScoreboardArguments& arguments) {
  NBITS_TRY(CheckOutputs({arguments.html},
                         {.files = {arguments.reports.begin(), arguments.reports.end()}}));
  std::vector<conformance::Scorecard> cards;
  cards.reserve(arguments.reports.size());
  for (const std::string& path : arguments.reports)
    cards.push_back(NBITS_TRY(conformance::Scorecard::Read(path)));
  std::cout << Layout(conformance::ScoreboardTable(cards)) << "\n";
  for (const conformance::Scorecard& card : cards) {
    std::cout << Format("{}; {}\n", card.runtime.ToString(), OneLine(card.circumstances));
  }
  if (!arguments.html.empty()) NBITS_TRY(WriteFile(arguments.html, conformance::HtmlReport(cards)));
  return 0;
}

}  // namespace nbits::cli
