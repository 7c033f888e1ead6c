// Errors as return values.

#ifndef NBITS_BASE_RESULT_H_
#define NBITS_BASE_RESULT_H_

#include <expected>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace nbits {

struct Error {
  // Names the input, what was found and what was expected.
  std::string message;
  // If the validator refused, the name of the rule that was broken, which is a string literal. It
  // is empty for other trouble, such as a missing file.
  std::string_view rule;

  std::string ToString() const { return rule.empty() ? message : Format("{} [{}]", message, rule); }
};

template <class T>
using Result = std::expected<T, Error>;
using Status = Result<void>;

template <class... Args>
std::unexpected<Error> Fail(std::format_string<const Args&...> pattern, const Args&... args) {
  return std::unexpected(Error{Format(pattern, args...)});
}

// Puts `where` in front of an error's message.
template <class T>
Result<T> Within(std::string_view where, Result<T> result) {
  if (!result) result.error().message = Format("{}: {}", where, result.error().message);
  return result;
}

}  // namespace nbits

// Gives the value of a Result, or returns its error from the enclosing function.
#define NBITS_TRY(...) NBITS_TRY_AS(NBITS_TRY_NAME(__COUNTER__), __VA_ARGS__)
#define NBITS_TRY_NAME(number) NBITS_TRY_PASTE(number)
#define NBITS_TRY_PASTE(number) nbits_result_##number
// NOLINTBEGIN(bugprone-macro-parentheses): `result` is a name to declare.
#define NBITS_TRY_AS(result, ...)                                   \
  ({                                                                \
    auto result = (__VA_ARGS__);                                    \
    if (!result) return std::unexpected(std::move(result).error()); \
    *std::move(result);                                             \
  })
// NOLINTEND(bugprone-macro-parentheses)

#endif  // NBITS_BASE_RESULT_H_
