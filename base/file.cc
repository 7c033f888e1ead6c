#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <optional>
#include <string>
#include <system_error>

namespace nbits {
namespace {

namespace fs = std::filesystem;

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

// Writes the parts to an open file, and closes it. Errors name `shown`.
Status WriteAndClose(int descriptor, std::span<const Bytes> parts, const Path& shown) {
  if (descriptor < 0) return SystemFailure("write", shown);
  Status status;
  for (Bytes part : parts) {
    while (status && !part.empty()) {
      const ssize_t written = write(descriptor, part.data(), part.size());
      if (written >= 0) part = part.subspan(written);
      if (written < 0 && errno != EINTR) status = SystemFailure("write", shown);
    }
  }
  if (close(descriptor) != 0 && status) return SystemFailure("write", shown);
  return status;
}

// Where a write to a path goes.
struct Destination {
  Path file;  // This is no symbolic link, and need not exist.
  // The path stands for this open descriptor of ours, as /dev/stdout stands for 1. Writing to the
  // descriptor keeps the order with what else goes there, also if it is redirected to a file.
  std::optional<int> descriptor;
};

Result<Destination> FollowLinks(const Path& path) {
  constexpr int kMostLinks = 40;  // Linux has the same limit.
  std::error_code error;
  Path file = path;
  for (int links = 0; fs::is_symlink(file, error); ++links) {
    if (links == kMostLinks) {
      return Fail("cannot write {}: its symbolic links form a loop", path.string());
    }
    if (fs::equivalent(file.parent_path(), "/proc/self/fd", error)) {
      return Destination{file, std::stoi(file.filename().string())};
    }
    file = file.parent_path() / fs::read_symlink(file, error);
  }
  return Destination{file};
}

// Gives a new file the owner and the permissions of the one that it replaces, if there is one.
void CopyAccessRights(const Path& from, int descriptor) {
  struct stat old = {};
  if (stat(from.c_str(), &old) != 0) return;
  // Only root can give a file away, and only a member can give it to a group. If the group changes,
  // it must not inherit the old group's rights.
  const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  fchmod(descriptor, old.st_mode & (same_group ? 0777 : 0707));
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

Status CheckWritable(const Path& path) {
  const auto [file, descriptor] = NBITS_TRY(FollowLinks(path));
  if (descriptor) return {};
  std::error_code error;
  if (fs::is_directory(file, error) || !file.has_filename()) {
    return Fail("cannot write {}: it is a directory, expected a file", path.string());
  }
  if (access(file.c_str(), W_OK) != 0 && errno != ENOENT) return SystemFailure("write", path);
  if (fs::is_other(file, error)) return {};
  Path directory = fs::absolute(file, error).parent_path();
  while (directory.has_relative_path() && !Exists(directory)) directory = directory.parent_path();
  if (access(directory.c_str(), W_OK | X_OK) != 0) return SystemFailure("write", path);
  return {};
}

bool IsSameFile(const Path& a, const Path& b) {
  const Result<Destination> first = FollowLinks(a);
  const Result<Destination> second = FollowLinks(b);
  std::error_code error;
  if (!first || !second || (first->descriptor && second->descriptor)) return false;
  if (Exists(a)) return fs::is_regular_file(a, error) && fs::equivalent(a, b, error);
  const auto resolved = [&](const Path& file) {
    return fs::weakly_canonical(fs::absolute(file, error), error);
  };
  return resolved(first->file) == resolved(second->file) && !error;
}

Status WriteFile(const Path& path, std::span<const Bytes> parts) {
  NBITS_TRY(CheckWritable(path));
  const auto [file, descriptor] = NBITS_TRY(FollowLinks(path));
  if (descriptor) {
    std::fflush(stdout);
    return WriteAndClose(fcntl(*descriptor, F_DUPFD_CLOEXEC, 0), parts, path);
  }
  std::error_code error;
  if (fs::is_other(file, error)) {
    return WriteAndClose(open(file.c_str(), O_WRONLY | O_CLOEXEC), parts, path);
  }

  if (file.has_parent_path()) {
    fs::create_directories(file.parent_path(), error);
    if (error) return Fail("cannot create {}: {}", file.parent_path().string(), error.message());
  }
  const Path partial = file.parent_path() / Format(".nbits-{}.partial", syscall(SYS_gettid));
  unlink(partial.c_str());
  const int created =
      open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, Exists(file) ? 0600 : 0666);
  if (created >= 0) CopyAccessRights(file, created);
  Status status = WriteAndClose(created, parts, path);
  if (status && std::rename(partial.c_str(), file.c_str()) != 0) {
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
