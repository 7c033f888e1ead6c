// Cases on disk, in the layout of ONNX's backend tests. docs/cases.md describes it.

#ifndef NBITS_CONFORMANCE_CASE_CASE_FILES_H_
#define NBITS_CONFORMANCE_CASE_CASE_FILES_H_

#include <cstddef>
#include <span>
#include <string_view>

#include "conformance/case/case.h"

namespace nbits::conformance {

inline constexpr int kCaseFormat = 1;

Path ManifestPath(const Path& directory);
Path ModelPath(const Path& case_directory);
Path DataSetPath(const Path& case_directory, size_t data_set);
// `kind` is "input", "output" or "tolerance".
Path TensorPath(const Path& directory, std::string_view kind, size_t index);

// What a runtime may see of a case, or the expectations too.
enum class Contents { kQuestions, kEverything };
Status WriteCase(const Case& c, const Path& case_directory, Contents contents);

Result<std::vector<CaseInfo>> ParseManifest(std::string_view text);
Status WriteManifest(std::span<const CaseInfo> cases, const Path& directory);

// Writes every case and then the manifest, which also keeps the cases that `directory` had before.
Status WriteSuite(const Suite& suite, const Path& directory,
                  const std::function<void(size_t done)>& progress = {});

// Reads the manifest. `directory` may also be that of one case, beside its manifest.
Result<Suite> ReadSuite(const Path& directory);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_CASE_FILES_H_
