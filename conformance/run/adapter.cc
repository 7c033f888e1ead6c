#include "conformance/run/adapter.h"

#include <algorithm>
#include <cstring>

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

std::string Trimmed(std::string text) {
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text;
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
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < c.data_sets.size() && (i == 0 || outcomes.back().kind == kRan); ++i) {
    outcomes.push_back(NBITS_TRY(Ask(c, directory, i, 0)).outcome);
  }
  return outcomes;
}

Result<Adapter::Timed> Adapter::Time(const Case& c, const Path& directory, double seconds) {
  if (process_) process_->Resume();
  Result<Timed> timed = Ask(c, directory, 0, seconds);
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
  while (const std::optional<std::string> line = NBITS_TRY(process_->ReadLine(deadline))) {
    if (std::optional<Timed> reply = ParseReply(*line, info_)) {
      has_replied_ = true;
      return *std::move(reply);
    }
  }
  return Timed{NBITS_TRY(ExplainSilence())};
}

Result<Outcome> Adapter::ExplainSilence() {
  const std::optional<Process::Ending> ending = process_->ending();
  const std::string errors = Trimmed(process_->TakeErrors());
  process_.reset();
  if (!ending) return Outcome{kTimedOut, {}, Format("no reply within {} s", timeout_.count())};

  // A shell exits so for a command that it cannot run, and so do our adapters for a missing
  // runtime.
  if (!has_replied_ && !ending->by_signal && (ending->status == 126 || ending->status == 127)) {
    return Fail("the adapter cannot start: {}", errors);
  }
  const std::string how = ending->by_signal ? Format("died of signal {} ({})", ending->status,
                                                     strsignal(ending->status))
                                            : Format("exited with status {}", ending->status);
  return Outcome{kCrashed, {}, errors.empty() ? how : Format("{}: {}", how, errors)};
}

}  // namespace nbits::conformance
