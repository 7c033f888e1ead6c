#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

namespace nbits {
namespace {

std::unexpected<Error> SystemFailure(std::string_view verb, const Path& path) {
  return Fail("cannot {} {}: {}", verb, path.string(), std::generic_category().message(errno));
}

struct Unmap {
  size_t size;
  void operator()(void* start) const { munmap(start, size); }
};

Result<MappedFile> MapOpenFile(int descriptor, const Path& path) {
  struct stat facts = {};
  if (fstat(descriptor, &facts) != 0) return SystemFailure("read", path);
  if (!S_ISREG(facts.st_mode)) {
    return Fail("{} is a {}, expected a file", path.string(),
                S_ISDIR(facts.st_mode) ? "directory" : "pipe or device");
  }
  const size_t size = facts.st_size;
  if (size == 0) return MappedFile{};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return SystemFailure("map", path);
  return MappedFile{{static_cast<const uint8_t*>(data), size},
                    std::shared_ptr<void>(data, Unmap{size})};
}

Status WriteParts(const Path& target, std::span<const Bytes> parts, const Path& shown) {
  std::FILE* file = std::fopen(target.c_str(), "wbe");
  if (!file) return SystemFailure("write", shown);
  bool written = true;
  for (const Bytes part : parts) {
    written = written && (part.empty() || std::fwrite(part.data(), part.size(), 1, file) == 1);
  }
  if (std::fclose(file) != 0 || !written) return SystemFailure("write", shown);
  return {};
}

}  // namespace

bool Exists(const Path& path) {
  std::error_code error;
  return std::filesystem::exists(path, error);
}

void ReleasePages(Bytes bytes, const std::shared_ptr<const void>& owner) {
  if (!std::get_deleter<Unmap>(owner)) return;
  const size_t offset = reinterpret_cast<uintptr_t>(bytes.data()) % sysconf(_SC_PAGESIZE);
  madvise(const_cast<uint8_t*>(bytes.data()) - offset, offset + bytes.size(), MADV_DONTNEED);
}

Result<MappedFile> MapFile(const Path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return SystemFailure("read", path);
  Result<MappedFile> file = MapOpenFile(descriptor, path);
  close(descriptor);
  return file;
}

Status WriteFile(const Path& path, std::span<const Bytes> parts) {
  std::error_code error;
  // A device or a pipe, such as /dev/stdout, is written to and never replaced.
  if (std::filesystem::is_other(path, error)) return WriteParts(path, parts, path);

  if (path.has_parent_path()) {
    std::filesystem::create_directories(path.parent_path(), error);
    if (error) return Fail("cannot create {}: {}", path.parent_path().string(), error.message());
  }
  const Path partial = path.parent_path() / Format(".nbits-{}.partial", syscall(SYS_gettid));
  Status status = WriteParts(partial, parts, path);
  if (status && std::rename(partial.c_str(), path.c_str()) != 0) {
    status = SystemFailure("write", path);
  }
  if (!status) unlink(partial.c_str());
  return status;
}

Status WriteFile(const Path& path, std::string_view text) {
  const Bytes parts[] = {AsBytes(text)};
  return WriteFile(path, parts);
}

}  // namespace nbits
