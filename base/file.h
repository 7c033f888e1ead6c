// Whole files: mapped for reading, and written so that a failure leaves the old content.

#ifndef NBITS_BASE_FILE_H_
#define NBITS_BASE_FILE_H_

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace nbits {

using Path = std::filesystem::path;

struct MappedFile {
  Bytes bytes;
  std::shared_ptr<const void> owner;  // Unmaps the file when the last copy goes.

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

bool Exists(const Path& path);

Result<MappedFile> MapFile(const Path& path);

// If `owner` is that of a mapped file, gives back the memory that reading `bytes` of it has taken.
// The bytes can still be read afterwards.
void ReleasePages(Bytes bytes, const std::shared_ptr<const void>& owner);

// Writes the parts end to end into a new file, and then renames that to `path`. Creates any missing
// directories.
Status WriteFile(const Path& path, std::span<const Bytes> parts);
Status WriteFile(const Path& path, std::string_view text);

}  // namespace nbits

#endif  // NBITS_BASE_FILE_H_
