// Formatting for messages.

#ifndef NBITS_BASE_TEXT_H_
#define NBITS_BASE_TEXT_H_

#include <format>
#include <string>
#include <string_view>

namespace nbits {

std::string FormatArguments(std::string_view pattern, std::format_args arguments);

// std::format, with its machinery compiled once and not again in every file that words an error.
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

// `text` with control characters written as \xNN, so that a name from a file or a message from a
// runtime cannot steer the terminal that shows it.
std::string Printable(std::string_view text);

// A message on one line of about `width` characters at most, and Printable.
std::string OneLine(std::string_view message, size_t width = 240);

// As "1 case" and "2 cases".
std::string Counted(size_t count, std::string_view noun);

}  // namespace nbits

#endif  // NBITS_BASE_TEXT_H_
