// A back end that sends each quantized node to a kernel host.

#ifndef NBITS_CONFORMANCE_FUNCTIONS_HOST_BACKEND_H_
#define NBITS_CONFORMANCE_FUNCTIONS_HOST_BACKEND_H_

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "conformance/functions/connection.h"
#include "graph/backend.h"

namespace nbits::conformance {

// It serves one session, on a host that holds no nodes yet.
class HostBackend final : public graph::Backend {
 public:
  struct Settings {
    std::span<const std::string> operators;  // Nodes of other operators go to the reference.
    host_placement placement;
    int threads;
    HostConnection::Seconds timeout;
  };

  HostBackend(HostConnection& connection, const Settings& settings)
      : connection_(connection), settings_(settings) {}

  std::unique_ptr<graph::Kernel> MakeKernel(const graph::Operator& op) override;

  // Is 0 until a node has been sent to the host.
  int64_t nodes() const { return nodes_; }

  // A session only learns that a node failed. This is the reply or the error that was behind it.
  const std::optional<Result<HostReply>>& failure() const { return failure_; }

 private:
  class HostKernel;

  HostConnection& connection_;
  Settings settings_;
  int64_t nodes_ = 0;
  std::optional<Result<HostReply>> failure_;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_FUNCTIONS_HOST_BACKEND_H_
