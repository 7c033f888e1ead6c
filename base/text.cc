#include "base/text.h"

#include <algorithm>

namespace nbits {

std::string FormatArguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (const unsigned char c : text) {
    printable += c < 0x20 || c == 0x7f ? Format("\\x{:02x}", c) : std::string(1, c);
  }
  return printable;
}

std::string OneLine(std::string_view message, size_t width) {
  std::string line(message);
  std::ranges::replace(line, '\n', ' ');
  if (line.size() <= width) return Printable(line);
  // Runtimes put the cause at the end, after the place. Neither cut may split a UTF-8 sequence.
  const auto boundary = [&](size_t at) {
    while (at < line.size() && (line[at] & 0xc0) == 0x80) ++at;
    return at;
  };
  return Printable(line.substr(0, boundary(width / 4)) + " ... " +
                   line.substr(boundary(line.size() - width * 3 / 4)));
}

std::string Counted(size_t count, std::string_view noun) {
  return Format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace nbits
