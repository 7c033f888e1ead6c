// The generated suites are the same bytes on every machine.

#include "conformance/quality/digests.h"
#include "conformance/generate/suites.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

void ExpectDigests(const Suite& suite, const Path& path) {
  const MappedFile file = Must(MapFile(path));
  const auto digests = Must(DigestLines(suite));
  for (const auto& [group, line] : digests) {
    EXPECT_TRUE(file.text().contains(line)) << group << " has changed";
  }
  EXPECT_EQ(std::ranges::count(file.text(), '\n'), digests.size());
}

TEST(Digests, NoticeAnAttributeThatChangesNoOutputOfTheFullSuite) {
  const Entry entry = GeneratedSuite(SuiteName::kFull)[0];
  const auto changed = [&]() -> Result<Case> {
    Case c = NBITS_TRY(entry.make());
    c.model.graph.nodes[0].attributes.push_back({"weight_prepacked", 0});
    return c;
  };
  EXPECT_NE(Must(DigestLines({entry})), Must(DigestLines({{entry.info, changed}})));
}

TEST(Digests, OfTheFullSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kFull), "testdata/full.digests");
}
TEST(Digests, OfTheGraphsSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kGraphs), "testdata/graphs.digests");
}
TEST(Digests, OfTheExtendedSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kExtended), "testdata/extended.digests");
}
TEST(Digests, OfTheLayersSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kLayers), "testdata/layers.digests");
}
TEST(Digests, OfTheLargeSuite) {
  ExpectDigests(GeneratedSuite(SuiteName::kLarge), "testdata/large.digests");
}

}  // namespace
}  // namespace nbits::conformance
