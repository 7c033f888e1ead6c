#include <map>

#include "base/random.h"
#include "conformance/generate/suites.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> FailuresOf(std::string_view name, const Options& options) {
  return Failures(
      Must(RunSuite(Golden(), {}, [&] { return OwnRuntime::Create(name, options); }, {})));
}

std::map<Path, std::string> Files(const Path& directory) {
  std::map<Path, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file())
      files[entry.path().lexically_relative(directory)] = Must(MapFile(entry)).text();
  }
  return files;
}

TEST(Golden, TheReferencePasses) { EXPECT_THAT(FailuresOf("reference", {}), IsEmpty()); }

TEST(Golden, EveryInstructionSetPasses) {
  for (const optimized::Isa isa : optimized::Isa::Supported()) {
    EXPECT_THAT(FailuresOf("optimized", {{"isa", std::string(isa.name())}}), IsEmpty())
        << isa.name();
  }
}

TEST(Graphs, SurviveTheirFilesAndBothImplementationsPass) {
  Suite sample = GeneratedSuite(SuiteName::kGraphs);
  std::erase_if(sample, [](const Entry& entry) {
    return Random(entry.info.id).Bits() % 8 != 0 || entry.info.group.contains("large");
  });
  const Path directory = Path(testing::TempDir()) / "graphs";
  Must(WriteSuite(sample, directory));
  for (const Profile profile : {Profile::kStrict, Profile::kRelaxed}) {
    for (const char* name : {"reference", "optimized"}) {
      const auto runtime = [&] { return OwnRuntime::Create(name, {}); };
      EXPECT_THAT(
          Failures(Must(RunSuite(Must(ReadSuite(directory)), {}, runtime, {.profile = profile}))),
          IsEmpty());
    }
  }
}

TEST(Golden, RegeneratingItGivesTheSameBytes) {
  std::map<std::string, Entry> full;
  for (Entry& entry : GeneratedSuite(SuiteName::kFull)) full[entry.info.id] = std::move(entry);
  Suite regenerated;
  for (const Entry& entry : Golden()) regenerated.push_back(full.at(entry.info.id));
  const Path directory = Path(testing::TempDir()) / "regenerated";
  Must(WriteSuite(regenerated, directory));

  auto fresh = Files(directory);
  size_t bytes = 0;
  for (const auto& [path, content] : Files("testdata/golden")) {
    EXPECT_TRUE(fresh[path] == content) << path;
    fresh.erase(path);
    bytes += content.size();
  }
  EXPECT_EQ(fresh.size(), 0);
  EXPECT_LT(bytes, 15'000'000);
}

TEST(CaseFiles, ExportsAddUpAndOneCaseOpensByItsDirectory) {
  const Path directory = Path(testing::TempDir()) / "exported";
  Must(WriteSuite(Must(Select(Golden(), {"matmul-malformed-no-K"}, true)), directory));
  Must(WriteSuite(Must(Select(Golden(), {"gather-malformed-bits-*"}, true)), directory));
  EXPECT_EQ(Must(ReadSuite(directory)).size(), 2 + 5);
  EXPECT_EQ(Must(ReadSuite(directory / "matmul-malformed-no-K" / "")).size(), 2);
}

TEST(CaseFiles, AFaultyManifestIsNamedWithItsFault) {
  const Path directory = Path(testing::TempDir()) / "faulty";
  const auto complaint = [&](const std::string& text) {
    Must(WriteFile(directory / "manifest.json", text));
    return Complaint(ReadSuite(directory));
  };
  const auto with_case = [&](const std::string& entry) {
    return complaint(R"({"format": 1, "cases": [)" + entry + "]}");
  };
  EXPECT_EQ(
      complaint(
          "\xef\xbb\xbf{\"format\": 1,\r\n\"cases\": [{\"id\": \"a\", \"class\": \"valid\"}]}\r\n"),
      "ok");
  EXPECT_THAT(complaint("{\n]"), HasSubstr("manifest.json: parse error at line 2"));
  EXPECT_THAT(complaint(R"({"format": 2})"), HasSubstr("the format is 2, expected 1"));
  EXPECT_THAT(complaint(std::string(1'000'000, '[') + std::string(1'000'000, ']')),
              HasSubstr("nesting"));
  EXPECT_THAT(with_case(""), HasSubstr("no cases"));
  EXPECT_THAT(with_case(R"({"id": "../a", "class": "valid"})"), HasSubstr("the id '../a'"));
  EXPECT_THAT(with_case(R"({"id": "a", "class": "odd"})"), HasSubstr("the class 'odd'"));
  EXPECT_THAT(with_case(R"({"id": "a", "class": "malformed"})"), HasSubstr("the twin ''"));
}

}  // namespace
}  // namespace nbits::conformance
