#include "conformance/reports/markup.h"

#include "base/json.h"

namespace nbits::conformance {

std::string Escaped(std::string_view text) {
  std::string valid = Json::parse(ToText(Printable(text)));
  // XML forbids these two characters.
  for (const char* noncharacter : {"\ufffe", "\uffff"}) {
    for (size_t at = 0; (at = valid.find(noncharacter, at)) != std::string::npos;)
      valid.replace(at, 3, "\ufffd");
  }
  std::string escaped;
  for (const char c : valid) {
    escaped += std::string_view("<>&\"'").contains(c) ? Format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

}  // namespace nbits::conformance
