#include "bindings/onnxruntime/file_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <vector>

namespace nbits::onnxruntime {

void ReleaseIfFilePages(Bytes bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  void* start = const_cast<uint8_t*>(bytes.data());
  size_t length = bytes.size();
  if (!std::align(page, page, start, length)) return;

  // The kernel has a word of flags for each page. See its Documentation/admin-guide/mm/pagemap.rst.
  constexpr uint64_t kIsFilePage = uint64_t{1} << 61;
  std::vector<uint64_t> flags(length / page);
  std::ifstream pagemap;
  pagemap.rdbuf()->pubsetbuf(nullptr, 0);  // It can be read only in whole words.
  pagemap.open("/proc/self/pagemap", std::ios::binary);
  pagemap.seekg(reinterpret_cast<uintptr_t>(start) / page * sizeof(uint64_t));
  pagemap.read(reinterpret_cast<char*>(flags.data()), flags.size() * sizeof(uint64_t));
  if (pagemap && std::ranges::all_of(flags, [](uint64_t word) { return word & kIsFilePage; }))
    madvise(start, flags.size() * page, MADV_DONTNEED);
}

}  // namespace nbits::onnxruntime
