// JSON from files and programs that we do not control.

#ifndef NBITS_BASE_JSON_H_
#define NBITS_BASE_JSON_H_

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/result.h"

namespace nbits {

using Json = nlohmann::ordered_json;

// Refuses more than 16 levels of nesting.
Result<Json> ParseJson(std::string_view text);

// Bytes that are not UTF-8 become U+FFFD.
std::string ToText(const Json& json);

// Calls `read`, which may use the library's checked accessors, and turns what they throw into an
// error. `what` is the kind of document that was expected.
template <class Read>
auto Reading(std::string_view what, const Read& read) -> decltype(read()) try {
  return read();
} catch (const Json::exception& error) {
  const std::string_view message = error.what();
  return Fail("{}; expected {}", message.substr(message.find("] ") + 2), what);
}

}  // namespace nbits

#endif  // NBITS_BASE_JSON_H_
