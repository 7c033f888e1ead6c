// Formatting for messages.

#ifndef NBITS_BASE_TEXT_H_
#define NBITS_BASE_TEXT_H_

#include <format>
#include <string>
#include <string_view>

namespace nbits {

std::string FormatArguments(std::string_view pattern, std::format_args arguments);

// This is std::format, with its machinery compiled once and not in every file that words an error.
template <class... Args>
std::string Format(std::format_string<const Args&...> pattern, const Args&... args) {
  return FormatArguments(pattern.get(), std::make_format_args(args...));
}

template <class Strings>
std::string Join(const Strings& parts, std::string_view separator) {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

// Returns `text` with control characters written as \xNN, so that a name from a file or a message
// from a runtime cannot steer the terminal that shows it.
std::string Printable(std::string_view text);

// Returns the message on one printable line. Beyond about `width` characters its middle is cut out.
std::string OneLine(std::string_view message, size_t width = 240);

// Returns a phrase such as "1 case" or "2 cases".
std::string Counted(size_t count, std::string_view noun);

}  // namespace nbits

#endif  // NBITS_BASE_TEXT_H_
