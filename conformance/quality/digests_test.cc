// The generated suites are the same bytes on every machine.

#include "conformance/quality/digests.h"
#include "conformance/generate/suites.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

void ExpectDigests(const Suite& suite, const Path& path) {
  const MappedFile file = Must(MapFile(path));
  const auto digests = Must(Digests(suite));
  for (const auto& [group, digest] : digests) {
    EXPECT_TRUE(file.text().contains(Format("{:016x} {}\n", digest, group)))
        << group << " has changed";
  }
  EXPECT_EQ(std::ranges::count(file.text(), '\n'), digests.size());
}

TEST(Digests, OfTheFullSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kFull), "testdata/full.digests");
}
TEST(Digests, OfTheGraphsSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kGraphs), "testdata/graphs.digests");
}
TEST(Digests, OfTheLayersSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kLayers), "testdata/layers.digests");
}
TEST(Digests, OfTheLargeSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kLarge), "testdata/large.digests");
}

}  // namespace
}  // namespace nbits::conformance
