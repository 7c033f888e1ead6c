// Uninitialized memory that starts on a cache line.

#ifndef NBITS_OPTIMIZED_BUFFER_H_
#define NBITS_OPTIMIZED_BUFFER_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/result.h"

namespace nbits::optimized {

inline constexpr int64_t kCacheLine = 64;

class Buffer {
 public:
  // `purpose` goes into the error if there is not enough memory.
  static Result<Buffer> Allocate(int64_t bytes, std::string_view purpose);

  uint8_t* data() const { return data_.get(); }
  int64_t size() const { return size_; }

 private:
  struct Free {
    void operator()(uint8_t* data) const;
  };

  std::unique_ptr<uint8_t, Free> data_;
  int64_t size_ = 0;
};

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_BUFFER_H_
