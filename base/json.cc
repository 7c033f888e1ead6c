#include "base/json.h"

#include <algorithm>

namespace nbits {
namespace {

constexpr int kMaxNesting = 16;

// The library's own parser callback could tell the depth, but takes quadratic time on long arrays.
int Nesting(std::string_view text) {
  int deepest = 0;
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') quoted = !quoted;
    if (quoted && text[i] == '\\') ++i;
    if (quoted) continue;
    depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

}  // namespace

Result<Json> ParseJson(std::string_view text) {
  if (const int depth = Nesting(text); depth > kMaxNesting) {
    return Fail("found {} levels of nesting, expected at most {}", depth, kMaxNesting);
  }
  return Reading("JSON in UTF-8", [&]() -> Result<Json> { return Json::parse(text); });
}

std::string ToText(const Json& json) {
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace nbits
