#include "conformance/case/case_files.h"

#include <algorithm>
#include <map>

#include <set>
#include <system_error>
#include <utility>

#include "base/interrupt.h"
#include "base/json.h"
#include "graph/model_file.h"
#include "graph/session.h"

namespace nbits::conformance {
namespace {

// An id becomes a directory's name and a word of a shell command.
bool IsId(std::string_view id) {
  return !id.empty() && id[0] != '.' && id[0] != '-' &&
         std::ranges::all_of(id, [](unsigned char c) {
           return std::isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

Result<CaseInfo> ParseEntry(const Json& entry) {
  CaseInfo info = {.id = entry.at("id"),
                   .group = entry.value("group", ""),
                   .purpose = entry.value("purpose", ""),
                   .twin = entry.value("twin", ""),
                   .rule = entry.value("rule", "")};
  if (!IsId(info.id)) {
    return Fail("a case has the id '{}', expected letters, digits, '-', '_' and '.'", info.id);
  }
  const std::string kind = entry.at("class");
  const auto* known = std::ranges::find(kCaseClassNames, kind);
  if (known == std::end(kCaseClassNames)) {
    return Fail("{} has the class '{}', expected valid, malformed or outside", info.id, kind);
  }
  info.kind = static_cast<CaseClass>(known - kCaseClassNames);
  const Json parameters = entry.value("parameters", Json::object());
  for (const auto& [name, value] : parameters.items()) {
    info.features.Set(
        name, ParseFeatureValue(value.is_number() ? value.dump() : value.get<std::string>()));
  }
  return info;
}

Result<std::vector<CaseInfo>> ParseEntries(const Json& manifest) {
  if (manifest.at("format") != kCaseFormat) {
    return Fail("the format is {}, expected {}; a newer nbits may read it",
                manifest["format"].dump(), kCaseFormat);
  }
  std::vector<CaseInfo> cases;
  std::map<std::string, CaseClass> classes;
  for (const Json& entry : manifest.at("cases")) {
    const CaseInfo& info = cases.emplace_back(NBITS_TRY(ParseEntry(entry)));
    if (!classes.emplace(info.id, info.kind).second) {
      return Fail("{} is listed twice, expected once", info.id);
    }
  }
  if (cases.empty()) return Fail("found no cases, expected at least one");
  for (const CaseInfo& info : cases) {
    if (info.twin.empty() && info.kind == CaseClass::kValid) continue;
    if (!classes.contains(info.twin) || classes[info.twin] != CaseClass::kValid) {
      return Fail("{} has the twin '{}', expected a valid case of the manifest", info.id,
                  info.twin);
    }
  }
  return cases;
}

Result<std::vector<CaseInfo>> ReadManifest(const Path& directory) {
  const MappedFile file = NBITS_TRY(MapFile(ManifestPath(directory)));
  return Within(ManifestPath(directory).string(), ParseManifest(file.text()));
}

Json ToJson(const CaseInfo& info) {
  Json entry = {{"id", info.id}, {"class", kCaseClassNames[std::to_underlying(info.kind)]}};
  entry["group"] = info.group;
  if (!info.twin.empty()) entry["twin"] = info.twin;
  if (!info.rule.empty()) entry["rule"] = info.rule;
  entry["purpose"] = info.purpose;
  entry["parameters"] = info.features.ToParameters();
  return entry;
}

Result<Expectation> ReadExpectation(const graph::Model& model, const Path& directory, size_t j) {
  using enum ElementType;
  const Path path = TensorPath(directory, "output", j);
  const Tensor output = NBITS_TRY(graph::ReadTensor(path)).tensor;
  if (!IsFloating(output.type)) {
    return Fail("{} has type {}, expected a floating one", path.string(), Name(output.type));
  }
  Expectation expectation = {{model.graph.outputs[j].name, output}};
  const Path tolerance_path = TensorPath(directory, "tolerance", j);
  if (IsBitExact(model) && !Exists(tolerance_path)) return expectation;

  const Tensor tolerance = NBITS_TRY(graph::ReadTensor(tolerance_path)).tensor;
  if (tolerance.type != kDouble || tolerance.dims != output.dims) {
    return Fail("{} is {} {}, expected DOUBLE {}", tolerance_path.string(), Name(tolerance.type),
                ToString(tolerance.dims), ToString(output.dims));
  }
  expectation.tolerance = tolerance;
  return expectation;
}

Result<Case> ReadCase(const CaseInfo& info, const Path& directory) {
  Case c = {info, NBITS_TRY(graph::ReadModel(ModelPath(directory))), {}, directory};
  c.model.dialect = info.dialect();
  const bool valid = info.kind == CaseClass::kValid;
  const auto required = graph::RequiredInputs(c.model.graph);
  for (size_t i = 0; i == 0 || Exists(DataSetPath(directory, i)); ++i) {
    const Path folder = DataSetPath(directory, i);
    DataSet& data = c.data_sets.emplace_back();
    for (size_t j = 0; j < required.size(); ++j) {
      const auto validity = valid ? graph::Validity::kChecked : graph::Validity::kAsFound;
      const auto input = NBITS_TRY(graph::ReadTensor(TensorPath(folder, "input", j), validity));
      data.inputs.push_back({required[j]->name, input.tensor});
    }
    for (size_t j = 0; valid && j < c.model.graph.outputs.size(); ++j) {
      data.expected.push_back(NBITS_TRY(ReadExpectation(c.model, folder, j)));
    }
  }
  return c;
}

}  // namespace

Result<std::vector<CaseInfo>> ParseManifest(std::string_view text) {
  const Json manifest = NBITS_TRY(ParseJson(text));
  return Reading("a manifest of cases", [&] { return ParseEntries(manifest); });
}

Path ModelPath(const Path& case_directory) { return case_directory / "model.onnx"; }

Path ManifestPath(const Path& directory) { return directory / "manifest.json"; }

Path DataSetPath(const Path& case_directory, size_t data_set) {
  return case_directory / Format("test_data_set_{}", data_set);
}

Path TensorPath(const Path& directory, std::string_view kind, size_t index) {
  return directory / Format("{}_{}.pb", kind, index);
}

Status WriteCase(const Case& c, const Path& case_directory, Contents contents) {
  const bool external = c.info.features.Get(feature::kGraph) == Surroundings::kExternal;
  NBITS_TRY(graph::WriteModel(c.model, ModelPath(case_directory),
                              external ? graph::Storage::kAwkward : graph::Storage::kUsual));
  for (size_t i = 0; i < c.data_sets.size(); ++i) {
    const DataSet& data = c.data_sets[i];
    const Path folder = DataSetPath(case_directory, i);
    for (size_t j = 0; j < data.inputs.size(); ++j) {
      NBITS_TRY(graph::WriteTensor(data.inputs[j], TensorPath(folder, "input", j)));
    }
    for (size_t j = 0; contents == Contents::kEverything && j < data.expected.size(); ++j) {
      const auto& [output, tolerance] = data.expected[j];
      NBITS_TRY(graph::WriteTensor(output, TensorPath(folder, "output", j)));
      if (tolerance) {
        NBITS_TRY(
            graph::WriteTensor({output.name, *tolerance}, TensorPath(folder, "tolerance", j)));
      }
    }
  }
  return {};
}

// One case on each line, so that grep and diff work on it.
Status WriteManifest(std::span<const CaseInfo> cases, const Path& directory) {
  std::vector<std::string> lines;
  lines.reserve(cases.size());
  for (const CaseInfo& info : cases) lines.push_back(ToJson(info).dump());
  return WriteFile(ManifestPath(directory), Format("{{\"format\": {}, \"cases\": [\n{}\n]}}\n",
                                                   kCaseFormat, Join(lines, ",\n")));
}

Status WriteSuite(const Suite& suite, const Path& directory,
                  const std::function<void(size_t)>& progress) {
  std::vector<CaseInfo> listed;
  if (Exists(ManifestPath(directory))) listed = NBITS_TRY(ReadManifest(directory));
  std::set<std::string_view> rewritten;
  for (const Entry& entry : suite) rewritten.insert(entry.info.id);
  std::erase_if(listed, [&](const CaseInfo& info) { return rewritten.contains(info.id); });

  for (size_t i = 0; i < suite.size(); ++i) {
    NBITS_TRY(CheckInterrupt());
    const Case c = NBITS_TRY(suite[i].make());
    NBITS_TRY(WriteCase(c, directory / c.info.id, Contents::kEverything));
    listed.push_back(suite[i].info);
    if (progress) progress(i + 1);
  }
  return WriteManifest(listed, directory);
}

Result<Suite> ReadSuite(const Path& directory) {
  std::error_code error;
  Path root = std::filesystem::absolute(directory, error).lexically_normal();
  if (!root.has_filename()) root = root.parent_path();
  std::vector<std::string> only;
  if (!Exists(ManifestPath(root)) && Exists(ModelPath(root))) {
    only = {root.filename().string()};
    root = root.parent_path();
  }
  Suite suite;
  for (const CaseInfo& info : NBITS_TRY(ReadManifest(root))) {
    suite.push_back({info, [info, root] { return ReadCase(info, root / info.id); }});
  }
  return Select(suite, only, /*with_twins=*/true);
}

}  // namespace nbits::conformance
