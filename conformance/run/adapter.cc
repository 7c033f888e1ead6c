#include "conformance/run/adapter.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/temporary_directory.h"
#include "conformance/case/case_files.h"
#include "conformance/run/stored_outputs.h"

namespace nbits::conformance {
namespace {

using enum Outcome::Kind;

constexpr size_t kLongestMessage = 2000;

std::string Text(const Json& value) {
  if (value.is_string()) return value.get<std::string>().substr(0, kLongestMessage);
  return value.is_primitive() && !value.is_null() ? value.dump() : "";
}

Result<std::string> Request(const Path& case_directory, size_t data_set, size_t inputs,
                            const Path& output_directory, double repeat_seconds) try {
  Json paths = Json::array();
  for (size_t j = 0; j < inputs; ++j) {
    paths.push_back(TensorPath(DataSetPath(case_directory, data_set), "input", j).string());
  }
  Json request = {{"model", ModelPath(case_directory).string()},
                  {"inputs", paths},
                  {"output_dir", output_directory.string()}};
  if (repeat_seconds > 0) request["repeat_seconds"] = repeat_seconds;
  return request.dump();
} catch (const Json::exception&) {
  return Fail("cannot send the path {} to an adapter, expected UTF-8", case_directory.string());
}

bool LooksLikeReply(std::string_view line) {
  return line.contains("\"status\"") || line.contains("'status'");
}

// Returns a case whose model is one Identity node.
Case HandshakeCase() {
  const Tensor one = Tensor::Of(ElementType::kFloat, {1}, std::vector{1.0f});
  Case c = {.info = {.id = "handshake"}, .data_sets = {{.inputs = {{"X", one}}}}};
  c.model.graph = {.nodes = {{"Identity", "", {"X"}, {"Y"}}},
                   .inputs = {graph::Value::Typed("X", one)},
                   .outputs = {graph::Value::Typed("Y", one)}};
  return c;
}

}  // namespace

std::optional<Adapter::Timed> ParseReply(std::string_view line, RuntimeInfo& info) {
  // A runtime may have printed something before it on the line.
  line.remove_prefix(std::min(line.find('{'), line.size()));
  if (!line.contains("\"status\"")) return std::nullopt;
  Result<Json> parsed = ParseJson(line);
  if (!parsed) {
    // A message may hold bytes that are not UTF-8.
    std::string ascii(line);
    std::ranges::replace_if(ascii, [](unsigned char c) { return c >= 0x80; }, '?');
    parsed = ParseJson(ascii);
  }
  if (!parsed) return std::nullopt;
  Json& reply = *parsed;
  const bool ran = reply["status"] == "ok";
  if (!ran && reply["status"] != "refused") return std::nullopt;

  if (reply.contains("name")) info.name = Text(reply["name"]);
  if (reply.contains("version")) info.version = Text(reply["version"]);
  if (reply["settings"].is_object()) {
    for (const auto& [key, value] : reply["settings"].items()) info.settings[key] = Text(value);
  }
  Adapter::Timed timed = {{ran ? kRan : kRefused, {}, Text(reply["message"])}};
  for (const Json& seconds : reply["seconds"]) {
    if (seconds.is_number() && seconds > 0) timed.seconds.push_back(seconds);
  }
  return timed;
}

Result<std::vector<Outcome>> Adapter::Run(const Case& c) {
  // A new path for every case, since adapters keep a model by its path.
  std::optional<TemporaryDirectory> scratch;
  Path directory = c.directory;
  if (directory.empty()) {
    directory = scratch.emplace(NBITS_TRY(TemporaryDirectory::Create())).path() / c.info.id;
    NBITS_TRY(WriteCase(c, directory, Contents::kQuestions));
  }
  const bool logged_status = logs_status_;
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < c.data_sets.size() && (i == 0 || outcomes.back().kind == kRan); ++i) {
    outcomes.push_back(NBITS_TRY(Ask(c, directory, i, 0)).outcome);
  }
  // Finding that out has restarted the program, but a case's data sets need one loaded model.
  if (logs_status_ != logged_status && outcomes.size() > 1) return Run(c);
  if (!has_replied_) NBITS_TRY(Handshake());
  return outcomes;
}

Status Adapter::Handshake() {
  const Case c = HandshakeCase();
  const TemporaryDirectory scratch = NBITS_TRY(TemporaryDirectory::Create());
  const Path directory = scratch.path() / c.info.id;
  NBITS_TRY(WriteCase(c, directory, Contents::kQuestions));
  const Outcome outcome = NBITS_TRY(Ask(c, directory, 0, 0)).outcome;
  if (has_replied_) return {};
  return Fail("the adapter cannot start: {}", outcome.message);
}

Result<Adapter::Timed> Adapter::Time(const Case& c, const Path& directory, double seconds) {
  if (process_) process_->Resume();
  Result<Timed> timed = Ask(c, directory, 0, seconds);
  if (timed && !has_replied_) NBITS_TRY(Handshake());
  if (process_) process_->Suspend();
  return timed;
}

Result<Adapter::Timed> Adapter::Ask(const Case& c, const Path& directory, size_t data_set,
                                    double repeat_seconds) {
  const TemporaryDirectory outputs = NBITS_TRY(TemporaryDirectory::Create());
  Result<Timed> reply = Exchange(NBITS_TRY(Request(
      directory, data_set, c.data_sets[data_set].inputs.size(), outputs.path(), repeat_seconds)));
  if (!reply) {
    process_.reset();  // Before its directory goes.
  } else if (reply->outcome.kind == kRan) {
    reply->outcome = ReadOutputs(outputs.path(), c.model.graph.outputs.size());
  }
  return reply;
}

Result<Adapter::Timed> Adapter::Exchange(const std::string& request) {
  if (!process_ || process_->ending()) process_ = NBITS_TRY(Process::Start(command_));
  process_->TakeErrors();
  process_->Send(request);
  const auto deadline =
      Process::Clock::now() + std::chrono::duration_cast<Process::Clock::duration>(timeout_);
  std::string last_line;
  bool input_closed = false;
  while (const std::optional<std::string> line = NBITS_TRY(process_->ReadLine(deadline))) {
    if (std::optional<Timed> reply = ParseReply(*line, info_)) {
      has_replied_ = true;
      logs_status_ = logs_status_ || input_closed;
      if (input_closed) process_.reset();
      return *std::move(reply);
    }
    if (LooksLikeReply(*line) || !LooksLikeReply(last_line)) last_line = *line;
    // This is either a malformed reply or part of a log. At the end of its input a program that
    // thinks it has replied exits, and one that is still working goes on to reply.
    if (LooksLikeReply(*line) && !logs_status_) {
      process_->CloseInput();
      input_closed = true;
    }
  }
  return Timed{NBITS_TRY(ExplainSilence(std::move(last_line)))};
}

Result<Outcome> Adapter::ExplainSilence(std::string last_line) {
  const std::unique_ptr<Process> process = std::move(process_);
  const std::optional<Process::Ending> ending = process->ending();
  if (std::string rest = process->TakeUnfinishedLine(); !rest.empty()) last_line = std::move(rest);
  const std::string shown = OneLine(last_line.substr(0, kLongestMessage));
  if (!ending) {
    return Outcome{kTimedOut,
                   {},
                   Format("no reply within {} s{}", timeout_.count(),
                          shown.empty() ? "" : Format(", after the line '{}'", shown))};
  }
  // A shell exits so for a command that it cannot run, and so do our adapters for a missing
  // runtime.
  if (!has_replied_ && !ending->by_signal && (ending->status == 126 || ending->status == 127)) {
    return Fail("the adapter cannot start: {}",
                std::string(absl::StripAsciiWhitespace(process->TakeErrors())));
  }
  std::string message = process->DescribeEnding();
  if (LooksLikeReply(last_line)) {
    message = Format(
        R"(it answered '{}', expected one whole line of JSON whose "status" is "ok" or "refused"; then it {})",
        shown, message);
  }
  return Outcome{kCrashed, {}, message};
}

}  // namespace nbits::conformance
