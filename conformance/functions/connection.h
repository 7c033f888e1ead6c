// The command's end of the connection to a kernel host. bindings/kernel_host/protocol.h has the
// protocol.

#ifndef NBITS_CONFORMANCE_FUNCTIONS_CONNECTION_H_
#define NBITS_CONFORMANCE_FUNCTIONS_CONNECTION_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/process.h"
#include "base/result.h"
#include "bindings/kernel_host/protocol.h"
#include "conformance/run/runtime.h"

namespace nbits::conformance {

// A request under construction. It borrows its blobs, so that weights are not copied.
class HostRequest {
 public:
  explicit HostRequest(host_request kind) { AddNumber(kind); }

  void AddNumber(int64_t number);
  void AddText(std::string_view text);
  void AddType(ElementType type, const Dims& dims);
  void AddBlob(Bytes bytes);

  // Returns the request's bytes, in order.
  std::vector<Bytes> Parts() const;

 private:
  // Each of the blobs follows the run of small items that has the same index.
  std::vector<std::string> runs_ = {""};
  std::vector<Bytes> blobs_;
};

struct HostReply {
  Outcome::Kind kind = Outcome::Kind::kRan;
  std::string message;
  std::vector<uint8_t> payload;
};

class HostConnection {
 public:
  using Seconds = std::chrono::duration<double>;

  // Starts a host. It ends with the connection.
  static Result<std::unique_ptr<HostConnection>> Start(const std::vector<std::string>& command);
  // Borrows a connected socket, whose other end a running host serves.
  static Result<std::unique_ptr<HostConnection>> Borrow(int socket);

  // Sends a request and waits for its reply, whose payload may have up to `most_bytes`. A host that
  // dies or hangs gives a reply that says so. An error is an interrupt, or the host's own trouble.
  Result<HostReply> Exchange(const HostRequest& request, size_t most_bytes, Seconds timeout);

  // Is false once the host has died, hung or broken the protocol.
  bool usable() const { return usable_; }
  // Is true if it did so without a word, so that the last reply was our own account of it.
  bool silent() const { return silent_; }

  // These stop and continue a host that we started, so that its idle threads cannot spin.
  void Suspend() const;
  void Resume() const;

 private:
  // These return false if the connection ends or the deadline passes first.
  Result<bool> Await(int descriptor, int16_t event);
  Result<bool> Write(Bytes bytes);
  Result<bool> Read(MutableBytes bytes);
  Result<bool> SkipToMarker();
  Result<bool> ReadBlob(size_t most_bytes, std::vector<uint8_t>& blob);

  Result<HostReply> ExplainSilence(Seconds timeout);

  std::unique_ptr<Process> process_;  // This is null for a borrowed socket.
  int requests_ = -1;
  int replies_ = -1;
  Process::Clock::time_point deadline_;
  bool usable_ = true;
  bool silent_ = false;
};

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_FUNCTIONS_CONNECTION_H_
