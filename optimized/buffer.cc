#include "optimized/buffer.h"

#include <sys/mman.h>

#include <new>

namespace nbits::optimized {
namespace {

constexpr std::align_val_t kAlignment{kCacheLine};

// Streaming weights through small pages costs a TLB miss every 4 KB. This is only a hint.
void PreferHugePages(uint8_t* data, int64_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  void* start = data;
  size_t length = bytes;
  if (std::align(kHugePage, kHugePage, start, length)) {
    madvise(start, length / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace

Result<Buffer> Buffer::Allocate(int64_t bytes, std::string_view purpose) {
  Buffer buffer;
  if (bytes == 0) return buffer;
  buffer.data_.reset(static_cast<uint8_t*>(::operator new(bytes, kAlignment, std::nothrow)));
  if (!buffer.data_) return Fail("out of memory: {} needs {} bytes", purpose, bytes);
  buffer.size_ = bytes;
  PreferHugePages(buffer.data(), bytes);
  return buffer;
}

void Buffer::Free::operator()(uint8_t* data) const { ::operator delete(data, kAlignment); }

}  // namespace nbits::optimized
