#include "conformance/run/own.h"

#include <absl/strings/numbers.h>

#include "conformance/run/in_process.h"

#include "base/version.h"

namespace nbits::conformance {

Result<int> ParseThreads(const std::string& text) {
  using optimized::kMostThreads;
  int threads = 0;
  if (!absl::SimpleAtoi(text, &threads) || threads < 1 || threads > kMostThreads) {
    return Fail("threads is '{}', expected a number from 1 to {}", text, kMostThreads);
  }
  return threads;
}

Result<std::unique_ptr<OwnRuntime>> OwnRuntime::Create(std::string_view name,
                                                       const Options& options) {
  auto runtime = std::make_unique<OwnRuntime>();
  if (name == "reference") {
    if (options.empty()) return runtime;
    return Fail("found the option {}, expected none for the reference", options.begin()->first);
  }
  optimized::Isa isa = optimized::Isa::Best();
  int threads = optimized::AvailableThreads();
  for (const auto& [key, value] : options) {
    if (key == "isa") {
      isa = NBITS_TRY(optimized::Isa::Named(value));
    } else if (key == "threads") {
      threads = NBITS_TRY(ParseThreads(value));
    } else {
      return Fail("found the option {}, expected isa or threads", key);
    }
  }
  runtime->context_.emplace(&runtime->pool_.emplace(threads), isa);
  runtime->backend_ = std::make_unique<graph::OptimizedBackend>(*runtime->context_);
  return runtime;
}

RuntimeInfo OwnRuntime::info() const {
  RuntimeInfo info = {context_ ? "optimized" : "reference", std::string(kVersion), {}, true};
  if (context_) {
    info.settings = {{"isa", std::string(context_->isa().name())},
                     {"threads", std::to_string(context_->threads())}};
  }
  return info;
}

Result<std::vector<Outcome>> OwnRuntime::Run(const Case& c) { return RunInProcess(c, backend()); }

}  // namespace nbits::conformance
