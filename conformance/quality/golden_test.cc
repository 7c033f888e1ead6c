#include <map>

#include "base/random.h"
#include "conformance/generate/draft.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/generate/storage.h"
#include "conformance/generate/suites.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"

namespace nbits::conformance {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> FailuresOf(std::string_view name, const Options& options) {
  Suite stored = Golden();
  stored.append_range(GoldenExtended());
  return Failures(
      Must(RunSuite(stored, {}, [&] { return OwnRuntime::Create(name, options); }, {})));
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

void ExpectSameBytes(const Path& stored, SuiteName source, size_t most_bytes) {
  std::map<std::string, Entry> all;
  for (Entry& entry : GeneratedSuite(source)) all[entry.info.id] = std::move(entry);
  Suite regenerated;
  for (const Entry& entry : Must(ReadSuite(stored))) regenerated.push_back(all.at(entry.info.id));
  const Path directory = Path(testing::TempDir()) / stored.filename();
  Must(WriteSuite(regenerated, directory));

  auto fresh = Files(directory);
  size_t bytes = 0;
  for (const auto& [path, content] : Files(stored)) {
    EXPECT_TRUE(fresh[path] == content) << path;
    fresh.erase(path);
    bytes += content.size();
  }
  EXPECT_EQ(fresh.size(), 0);
  EXPECT_LT(bytes, most_bytes);
}

TEST(Golden, RegeneratingItGivesTheSameBytes) {
  ExpectSameBytes("testdata/golden", SuiteName::kFull, 15'000'000);
  ExpectSameBytes("testdata/golden-extended", SuiteName::kExtended, 2'000'000);
}

// No kernel sees the DequantizeLinear form, so these mutants are runtimes that misread the model.
TEST(GoldenExtended, CatchesARuntimeThatMisreadsTheDequantizeLinearForm) {
  using enum ElementType;
  const auto retype = [](ElementType from, ElementType to) {
    return [=](const std::string&, Tensor& t) { t.type = t.type == from ? to : t.type; };
  };
  const auto edit = [](const char* operand, auto change) {
    return [=](const std::string& name, Tensor& t) {
      if (name != operand) return;
      std::vector<uint8_t> bytes(t.bytes.begin(), t.bytes.end());
      change(t, bytes);
      t = Tensor::Of(t.type, t.dims, std::move(bytes));
    };
  };
  const auto pad_rows = [](const Tensor& t, std::vector<uint8_t>& bytes) {
    for (int64_t i = 0; i < t.size() && BitWidth(t.type) == 4; ++i) {
      const int64_t padded = i / t.dims[1] * RoundUp(t.dims[1], 2) + i % t.dims[1];
      StorePacked(model::ReadBits(t.bytes, 4 * padded, 4), 4, bytes, i);
    }
  };
  const auto clear = [](const Tensor&, std::vector<uint8_t>& bytes) {
    std::ranges::fill(bytes, 0);
  };
  const std::map<std::string, std::function<void(const std::string&, Tensor&)>> mutants = {
      {"INT4 as unsigned", retype(kInt4, kUint4)},
      {"UINT4 as signed", retype(kUint4, kInt4)},
      {"INT8 as unsigned", retype(kInt8, kUint8)},
      {"UINT8 as signed", retype(kUint8, kInt8)},
      {"rows start a byte", edit("x", pad_rows)},
      {"rows of zero points start a byte", edit("x_zero_point", pad_rows)},
      {"zero points ignored", edit("x_zero_point", clear)}};
  for (const auto& [mistake, misread] : mutants) {
    const Report report = RunScript(GoldenExtended(),
                                    [&](Case c) {
                                      for (graph::Value& value : c.model.graph.initializers) {
                                        Tensor tensor = Must(value.load());
                                        misread(value.name, tensor);
                                        value = graph::Value::Constant(value.name, tensor);
                                      }
                                      return model::ModelRuntime().Run(c);
                                    },
                                    {"*-dq*"});
    EXPECT_GT(report.Count(Verdict::kWrong), 0) << mistake;
  }
}

TEST(Dialects, CoreRefusesEachCaseOfExtendedAndTheOtherTakesAllOfCore) {
  for (const Entry& entry : GoldenExtended()) {
    Case c = Must(entry.make());
    c.model.dialect = Dialect::kCore;
    EXPECT_EQ(Must(model::ModelRuntime().Run(c)).back().kind, Outcome::Kind::kRefused)
        << entry.info.id;
  }
  Suite valid = Golden();
  std::erase_if(valid, [](const Entry& entry) { return entry.info.kind != CaseClass::kValid; });
  const Report report = RunScript(valid, [](Case c) {
    c.model.dialect = Dialect::kOnnxRuntime;
    return model::ModelRuntime().Run(c);
  });
  EXPECT_EQ(report.Count(Verdict::kPass), valid.size());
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
