// Anything that can be asked to run a case.

#ifndef NBITS_CONFORMANCE_RUN_RUNTIME_H_
#define NBITS_CONFORMANCE_RUN_RUNTIME_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "conformance/case/case.h"

namespace nbits::conformance {

// An outcome is what a runtime did with one data set of a case.
struct Outcome {
  enum class Kind {
    kRan,
    kUnreadable,  // It claimed success, but an output is missing or no tensor.
    kRefused,
    kCrashed,
    kTimedOut,
  };

  Kind kind = Kind::kRan;
  std::vector<Tensor> outputs;
  std::string message;
  std::string rule;  // If our own validator refused, this names the rule.
};

struct RuntimeInfo {
  std::string name;
  std::string version;
  std::map<std::string, std::string> settings;
  // Our implementations are held to more: they must refuse all that is not valid, by the right
  // rule, and may refuse nothing else.
  bool ours = false;

  // Returns a line such as "onnxruntime 1.31.1 (provider=CPUExecutionProvider)".
  std::string ToString() const;
};

// Returns the processor's model name.
std::string CpuName();

// A runtime serves one thread. Each job of a run makes its own.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // An adapter tells its version and settings only once a case has run.
  virtual RuntimeInfo info() const = 0;

  // Says whether a case can be put to this runtime at all. One that cannot is left out of a run.
  virtual bool Takes(const CaseInfo&) const { return true; }

  // Runs the data sets in order on one loaded model, and stops after the first that does not run.
  // An error is no verdict on the runtime: it is not installed, say, or the disk is full.
  virtual Result<std::vector<Outcome>> Run(const Case& c) = 0;
};

// A runtime that can time its own calls, as `nbits bench` needs.
class TimedRuntime : public Runtime {
 public:
  struct Timed {
    Outcome outcome;
    std::vector<double> seconds;  // This has the time of each call.
  };
  // Has the one data set of a case, which lies in `directory`, run again and again for about
  // `seconds`. Afterwards the runtime stays suspended, so that its idle threads cannot spin.
  virtual Result<Timed> Time(const Case& c, const Path& directory, double seconds) = 0;
};

using RuntimeFactory = std::function<Result<std::unique_ptr<Runtime>>()>;

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_RUN_RUNTIME_H_
