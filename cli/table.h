// Text in aligned columns.

#ifndef NBITS_CLI_TABLE_H_
#define NBITS_CLI_TABLE_H_

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"

namespace nbits::cli {

using Table = std::vector<std::vector<std::string>>;

// Returns the table as lines of text. The last cell of a row is not padded and widens no column, so
// a short row may end in a long text.
inline std::string Layout(const Table& table) {
  std::vector<size_t> widths;
  for (const auto& row : table) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], Printable(row[i]).size());
  }
  std::string text;
  for (const auto& row : table) {
    for (size_t i = 0; i + 1 < row.size(); ++i)
      text += Format("{:{}}", Printable(row[i]), widths[i] + 2);
    text += Printable(row.back()) + "\n";
  }
  return text;
}

}  // namespace nbits::cli

#endif  // NBITS_CLI_TABLE_H_
