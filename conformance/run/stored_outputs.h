// Outputs that a runtime has left on disk.

#ifndef NBITS_CONFORMANCE_RUN_STORED_OUTPUTS_H_
#define NBITS_CONFORMANCE_RUN_STORED_OUTPUTS_H_

#include <memory>
#include <utility>
#include <vector>

#include "conformance/run/runtime.h"

namespace nbits::conformance {

// Reads output_0.pb and so on. The outcome is kUnreadable if one is missing or is no tensor.
Outcome ReadOutputs(const Path& directory, size_t count);

// A run that took place elsewhere, with its outputs in <id>/test_data_set_<i>/. A data set that
// was refused has the reason in refused.txt instead. One with neither crashed or never ran.
class StoredOutputs final : public Runtime {
 public:
  // Refuses a directory without outputs, and one of exported cases, which has the expected ones.
  static Result<std::unique_ptr<StoredOutputs>> Open(const Path& directory);

  RuntimeInfo info() const override { return {"outputs in " + directory_.string()}; }
  Result<std::vector<Outcome>> Run(const Case& c) override;

 private:
  Path directory_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_STORED_OUTPUTS_H_
