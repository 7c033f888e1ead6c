#include "conformance/functions/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/interrupt.h"

namespace nbits::conformance {
namespace {

using Clock = Process::Clock;

constexpr size_t kLongestMessage = 1 << 16;

// This is how soon an interrupt or the host's exit is noticed.
constexpr int kTickMilliseconds = 10;

// This is the largest pipe that Linux gives to any user. Weights then cross it in few steps.
constexpr int kPipeBytes = 1 << 20;

// A host's streams close a moment before its exit status can be had.
constexpr std::chrono::seconds kLongestExit(2);

MutableBytes BytesOf(int64_t& number) {
  return {reinterpret_cast<uint8_t*>(&number), sizeof(number)};
}

}  // namespace

void HostRequest::AddNumber(int64_t number) { runs_.back().append_range(BytesOf(number)); }

void HostRequest::AddText(std::string_view text) {
  AddNumber(std::ssize(text));
  runs_.back() += text;
}

void HostRequest::AddType(ElementType type, const Dims& dims) {
  AddNumber(std::to_underlying(type));
  AddNumber(std::ssize(dims));
  for (const int64_t dim : dims) AddNumber(dim);
}

void HostRequest::AddBlob(Bytes bytes) {
  AddNumber(std::ssize(bytes));
  blobs_.push_back(bytes);
  runs_.emplace_back();
}

std::vector<Bytes> HostRequest::Parts() const {
  std::vector<Bytes> parts;
  for (size_t i = 0; i < runs_.size(); ++i) {
    parts.push_back(AsBytes(runs_[i]));
    if (i < blobs_.size()) parts.push_back(blobs_[i]);
  }
  return parts;
}

Result<std::unique_ptr<HostConnection>> HostConnection::Start(
    const std::vector<std::string>& command) {
  auto connection = std::make_unique<HostConnection>();
  connection->process_ = NBITS_TRY(Process::Start(command));
  connection->requests_ = connection->process_->input();
  connection->replies_ = connection->process_->output();
  fcntl(connection->requests_, F_SETPIPE_SZ, kPipeBytes);
  fcntl(connection->replies_, F_SETPIPE_SZ, kPipeBytes);
  return connection;
}

Result<std::unique_ptr<HostConnection>> HostConnection::Borrow(int socket) {
  if (fcntl(socket, F_SETFL, O_NONBLOCK) != 0) {
    return Fail("cannot use the descriptor {}: {}", socket, std::generic_category().message(errno));
  }
  std::signal(SIGPIPE, SIG_IGN);
  auto connection = std::make_unique<HostConnection>();
  connection->requests_ = connection->replies_ = socket;
  return connection;
}

Result<bool> HostConnection::Await(int descriptor, int16_t event) {
  while (Clock::now() < deadline_) {
    NBITS_TRY(CheckInterrupt());
    // This is asked first, so that all that the host wrote before it ended is still read.
    const bool ended = process_ && process_->ending();
    pollfd streams[] = {{descriptor, event, 0}, {process_ ? process_->errors() : -1, POLLIN, 0}};
    poll(streams, std::size(streams), ended ? 0 : kTickMilliseconds);
    if (streams[1].revents != 0) process_->ReceiveErrors();
    if (streams[0].revents != 0) return true;
    if (ended) break;
  }
  return false;
}

Result<bool> HostConnection::Write(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(requests_, bytes.data(), bytes.size());
    if (count > 0) {
      bytes = bytes.subspan(count);
    } else if ((errno != EAGAIN && errno != EINTR) || !NBITS_TRY(Await(requests_, POLLOUT))) {
      return false;
    }
  }
  return true;
}

Result<bool> HostConnection::Read(MutableBytes bytes) {
  while (!bytes.empty()) {
    const ssize_t count = read(replies_, bytes.data(), bytes.size());
    if (count > 0) {
      bytes = bytes.subspan(count);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR) ||
               !NBITS_TRY(Await(replies_, POLLIN))) {
      return false;
    }
  }
  return true;
}

Result<bool> HostConnection::SkipToMarker() {
  std::array<uint8_t, sizeof(HOST_MARKER) - 1> window;
  if (!NBITS_TRY(Read(window))) return false;
  while (!std::ranges::equal(window, AsBytes(HOST_MARKER))) {
    NBITS_TRY(CheckInterrupt());
    std::shift_left(window.begin(), window.end(), 1);
    if (Clock::now() > deadline_ || !NBITS_TRY(Read(MutableBytes(window).last(1)))) return false;
  }
  return true;
}

Result<bool> HostConnection::ReadBlob(size_t most_bytes, std::vector<uint8_t>& blob) {
  int64_t size = 0;
  if (!NBITS_TRY(Read(BytesOf(size))) || static_cast<size_t>(size) > most_bytes) return false;
  blob.resize(size);
  return Read(blob);
}

Result<HostReply> HostConnection::Exchange(const HostRequest& request, size_t most_bytes,
                                           Seconds timeout) {
  usable_ = false;
  deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(timeout);
  if (process_) process_->TakeErrors();
  // A host that stops reading may still have left a reply that says why.
  for (const Bytes part : request.Parts()) {
    if (!NBITS_TRY(Write(part))) break;
  }
  HostReply reply;
  int64_t status = HOST_DONE;
  std::vector<uint8_t> message;
  if (!NBITS_TRY(SkipToMarker()) || !NBITS_TRY(Read(BytesOf(status))) ||
      !NBITS_TRY(ReadBlob(kLongestMessage, message)) ||
      !NBITS_TRY(ReadBlob(most_bytes, reply.payload))) {
    return ExplainSilence(timeout);
  }
  reply.message.assign_range(message);
  if (status == HOST_ERROR) return Fail("{}", reply.message);

  using enum Outcome::Kind;
  usable_ = status != HOST_DYING;
  reply.kind = status == HOST_DONE      ? kRan
               : status == HOST_REFUSED ? kRefused
               : status == HOST_WRONG   ? kUnreadable
                                        : kCrashed;
  return reply;
}

Result<HostReply> HostConnection::ExplainSilence(Seconds timeout) {
  if (!process_) return Fail("the program that serves the kernel functions no longer answers");
  silent_ = true;
  HostReply reply = {Outcome::Kind::kTimedOut};
  if (Clock::now() >= deadline_) {
    reply.message = Format("no reply within {} s", timeout.count());
    return reply;
  }
  deadline_ = Clock::now() + kLongestExit;
  NBITS_TRY(Await(/*descriptor=*/-1, /*event=*/0));
  reply.kind = Outcome::Kind::kCrashed;
  reply.message = process_->ending() ? process_->DescribeEnding() : "broke off its reply";
  return reply;
}

void HostConnection::Suspend() const {
  if (process_) process_->Suspend();
}

void HostConnection::Resume() const {
  if (process_) process_->Resume();
}

}  // namespace nbits::conformance
