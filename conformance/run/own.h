// Our two implementations, in this process.

#ifndef NBITS_CONFORMANCE_RUN_OWN_H_
#define NBITS_CONFORMANCE_RUN_OWN_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "conformance/run/runtime.h"
#include "graph/backend.h"
#include "optimized/context.h"
#include "optimized/thread_pool.h"

namespace nbits::conformance {

// These are the values of `--option`, by their keys.
using Options = std::map<std::string, std::string>;

// Reads the value of the option `threads`.
Result<int> ParseThreads(const std::string& text);

class OwnRuntime final : public Runtime {
 public:
  // `name` is "reference" or "optimized". The latter takes the options isa and threads.
  static Result<std::unique_ptr<OwnRuntime>> Create(std::string_view name, const Options& options);

  RuntimeInfo info() const override;
  Result<std::vector<Outcome>> Run(const Case& c) override;

  graph::Backend& backend() { return *backend_; }

 private:
  std::optional<optimized::ThreadPool> pool_;
  std::optional<optimized::Context> context_;
  std::unique_ptr<graph::Backend> backend_ = std::make_unique<graph::ReferenceBackend>();
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_OWN_H_
