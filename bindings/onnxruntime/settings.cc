#include "bindings/onnxruntime/settings.h"

#include <charconv>
#include <string_view>

#include "optimized/executor.h"

namespace nbits::onnxruntime {
namespace {

// ONNX Runtime stores a provider's options among the session's keys, behind this prefix.
constexpr std::string_view kOptionPrefix = "ep.nbits.";
constexpr std::string_view kLevelKey = "session.qdq_matmulnbits_accuracy_level";
constexpr std::string_view kNoRewriteKey = "session.disable_quant_qdq";

Result<int> ParseNumber(std::string_view name, std::string_view text, int most) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && number >= 0 && number <= most) return number;
  return Fail("{} is '{}', expected 0 to {}", name, Printable(text), most);
}

Result<Fusion> ParseFusion(std::string_view text) {
  if (text == "all") return Fusion::kAll;
  if (text == "products") return Fusion::kProducts;
  if (text == "none") return Fusion::kNone;
  return Fail("fuse is '{}', expected all, products or none", Printable(text));
}

Status SetOption(std::string_view name, std::string_view value, Settings& settings) {
  if (name == "isa") {
    settings.isa = NBITS_TRY(optimized::Isa::Named(value));
  } else if (name == "threads") {
    settings.threads = NBITS_TRY(ParseNumber(name, value, optimized::kMostThreads));
  } else if (name == "fuse") {
    settings.fusion = NBITS_TRY(ParseFusion(value));
  } else {
    return Fail("found the provider option '{}', expected fuse, isa or threads", Printable(name));
  }
  return {};
}

}  // namespace

Result<Settings> ReadSettings(const OrtSessionOptions* options) {
  OrtKeyValuePairs* entries = nullptr;
  Ort::ThrowOnError(Ort::GetApi().GetSessionOptionsConfigEntries(options, &entries));
  Settings settings;
  bool rewrites = true;
  for (const auto& [key, value] : Ort::KeyValuePairs(entries).GetKeyValuePairs()) {
    if (key == kLevelKey) settings.dequantize_level = ParseNumber(key, value, 4);
    if (key == kNoRewriteKey) rewrites = value != "1";
    if (key.starts_with(kOptionPrefix))
      NBITS_TRY(SetOption(std::string_view(key).substr(kOptionPrefix.size()), value, settings));
  }
  // ONNX Runtime then computes the DequantizeLinear form as it is written.
  if (!rewrites) settings.dequantize_level = 0;
  return settings;
}

}  // namespace nbits::onnxruntime
