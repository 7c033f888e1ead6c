// A user's kernel functions as a runtime. Our own session runs each model, and has a host call the
// function for each quantized node. A node of an operator without a function goes to the reference.

#ifndef NBITS_CONFORMANCE_FUNCTIONS_FUNCTION_RUNTIME_H_
#define NBITS_CONFORMANCE_FUNCTIONS_FUNCTION_RUNTIME_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "conformance/functions/connection.h"
#include "conformance/run/runtime.h"

namespace nbits::conformance {

struct FunctionSource {
  std::string library;            // This is its path as the host sees it, and its name in reports.
  std::vector<std::string> host;  // This command starts the host.
  // The Python package serves its functions on this socket, in place of a host that we start.
  std::optional<int> socket;
  int threads = 1;  // The functions may use this many.
  HostConnection::Seconds timeout;
};

// Starts the host again after it has died or hung.
class FunctionRuntime final : public TimedRuntime {
 public:
  // Fails if the host cannot start, or finds no function in the library.
  static Result<std::unique_ptr<FunctionRuntime>> Create(FunctionSource source);

  RuntimeInfo info() const override;
  // A function takes valid cases of its own operator, unless an operand is encoded.
  bool Takes(const CaseInfo& info) const override;
  Result<std::vector<Outcome>> Run(const Case& c) override;
  Result<Timed> Time(const Case& c, const Path& directory, double seconds) override;

 private:
  Status Connect();
  // Runs the data sets with every array in one placement, and leaves the nodes in the host.
  Result<std::vector<Outcome>> RunPlaced(const Case& c, host_placement placement);
  // Has the host drop its nodes. If the library fails in that, `last` becomes the failure.
  Status Forget(Outcome& last);

  FunctionSource source_;
  std::unique_ptr<HostConnection> connection_;
  std::vector<std::string> operators_;  // The library has a function for each of these.
  std::string version_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_FUNCTIONS_FUNCTION_RUNTIME_H_
