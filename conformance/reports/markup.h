// Text inside XML and HTML.

#ifndef NBITS_CONFORMANCE_REPORTS_MARKUP_H_
#define NBITS_CONFORMANCE_REPORTS_MARKUP_H_

#include <string>
#include <string_view>

namespace nbits::conformance {

// Returns text that is safe in an element and in a quoted attribute. Control characters are written
// as \xNN, and bytes that are not UTF-8 as U+FFFD.
std::string Escaped(std::string_view text);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_REPORTS_MARKUP_H_
