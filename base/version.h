// The release of nbits. The installer reads it from here too.

#ifndef NBITS_BASE_VERSION_H_
#define NBITS_BASE_VERSION_H_

namespace nbits {

inline constexpr char kVersion[] = "0.2.0";

}  // namespace nbits

#endif  // NBITS_BASE_VERSION_H_
