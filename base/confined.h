// Runs code that we cannot trust with a malformed model in a process of its own.

#ifndef NBITS_BASE_CONFINED_H_
#define NBITS_BASE_CONFINED_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace nbits {

struct Allowance {
  int64_t bytes;  // The work may take this much memory beyond what the process has now.
  int64_t seconds;
};

// Returns what `work` returns in a fork of this process, or nothing if it throws, crashes or
// exceeds the allowance. It must not need a lock that another thread could hold.
std::optional<std::string> RunConfined(const Allowance& allowance,
                                       const std::function<std::string()>& work);

}  // namespace nbits

#endif  // NBITS_BASE_CONFINED_H_
