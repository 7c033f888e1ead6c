#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/temporary_directory.h"
#include "base/testing.h"

namespace nbits {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Files : public testing::Test {
 protected:
  Path At(std::string_view name) const { return directory_.path() / name; }
  std::string Read(std::string_view name) const {
    return std::string(Must(MapFile(At(name))).text());
  }

 private:
  TemporaryDirectory directory_ = Must(TemporaryDirectory::Create());
};

TEST_F(Files, WritingFollowsLinksAndKeepsThePermissions) {
  fs::create_symlink("second", At("first"));
  fs::create_symlink("real/file", At("second"));
  Must(WriteFile(At("first"), "old"));
  fs::permissions(At("real/file"), fs::perms(0640));
  Must(WriteFile(At("first"), "new"));
  EXPECT_TRUE(fs::is_symlink(At("first")) && fs::is_symlink(At("second")));
  EXPECT_EQ(Read("real/file"), "new");
  EXPECT_EQ(fs::status(At("real/file")).permissions(), fs::perms(0640));
}

// This link is built as /dev/stdout is, when standard output is redirected to a file.
TEST_F(Files, ALinkToAnOpenDescriptorIsWrittenInOrder) {
  const int descriptor = open(At("out").c_str(), O_WRONLY | O_CREAT, 0600);
  fs::create_symlink(Format("/proc/self/fd/{}", descriptor), At("stream"));
  ASSERT_EQ(write(descriptor, "a", 1), 1);
  Must(WriteFile(At("stream"), "b"));
  ASSERT_EQ(write(descriptor, "c", 1), 1);
  EXPECT_TRUE(IsSameFile(At("stream"), At("out")));
  EXPECT_FALSE(IsSameFile(At("stream"), At("stream")));
  close(descriptor);
  EXPECT_TRUE(fs::is_symlink(At("stream")));
  EXPECT_EQ(Read("out"), "abc");
}

TEST_F(Files, AnUnwritablePathIsKnownWithoutWriting) {
  Must(WriteFile(At("file"), ""));
  fs::create_symlink("loop", At("loop"));
  EXPECT_THAT(Complaint(CheckWritable(At("file/below"))), HasSubstr("Not a directory"));
  EXPECT_THAT(Complaint(CheckWritable(At("."))), HasSubstr("it is a directory"));
  EXPECT_THAT(Complaint(CheckWritable(At("loop"))), HasSubstr("loop"));
  EXPECT_EQ(Complaint(CheckWritable(At("new/file"))), "ok");
  EXPECT_FALSE(Exists(At("new")));
}

TEST_F(Files, TwoNamesForOneFileAreTheSameBeforeAndAfterItExists) {
  fs::create_symlink("file", At("link"));
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(IsSameFile(At("link"), At("./file")));
    EXPECT_FALSE(IsSameFile(At("link"), At("other")));
    Must(WriteFile(At("file"), ""));
  }
}

}  // namespace
}  // namespace nbits
