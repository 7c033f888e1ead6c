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
  std::shared_ptr<const void> owner;  // The file is unmapped when the last copy of this goes.

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

bool Exists(const Path& path);

Result<MappedFile> MapFile(const Path& path);

// If `owner` is that of a mapped file, gives back the memory that reading `bytes` of it has taken.
// The bytes can still be read afterwards.
void ReleasePages(Bytes bytes, const std::shared_ptr<const void>& owner);

// Writes the parts end to end into a new file, and then renames that into place, so that a failure
// leaves the old content. It creates missing directories, follows symbolic links and keeps the old
// file's permissions. A device, a pipe or a name for an open descriptor, such as /dev/stdout, is
// written to and never replaced.
Status WriteFile(const Path& path, std::span<const Bytes> parts);
Status WriteFile(const Path& path, std::string_view text);

// Returns the error that WriteFile would give, as far as that can be told without writing.
Status CheckWritable(const Path& path);

// Returns whether writing to one of the paths would replace the content of the other. They need
// not exist yet.
bool IsSameFile(const Path& a, const Path& b);

}  // namespace nbits

#endif  // NBITS_BASE_FILE_H_
