// A new directory that goes, with all in it, when this object does.

#ifndef NBITS_BASE_TEMPORARY_DIRECTORY_H_
#define NBITS_BASE_TEMPORARY_DIRECTORY_H_

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>
#include <utility>

#include "base/file.h"

namespace nbits {

class TemporaryDirectory {
 public:
  static Result<TemporaryDirectory> Create() {
    const char* root = std::getenv("TMPDIR");
    std::string name = std::filesystem::absolute(root && *root ? root : "/tmp") / "nbits-XXXXXX";
    if (mkdtemp(name.data())) return TemporaryDirectory(name);
    return Fail("cannot create {}: {}", name, std::generic_category().message(errno));
  }

  TemporaryDirectory(TemporaryDirectory&& other) noexcept : path_(std::exchange(other.path_, {})) {}

  ~TemporaryDirectory() {
    std::error_code ignored;
    if (!path_.empty()) std::filesystem::remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }

 private:
  explicit TemporaryDirectory(Path path) : path_(std::move(path)) {}

  Path path_;
};

}  // namespace nbits

#endif  // NBITS_BASE_TEMPORARY_DIRECTORY_H_
