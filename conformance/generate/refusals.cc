#include "conformance/generate/refusals.h"

#include <utility>

namespace nbits::conformance {

using namespace changes;  // NOLINT(google-build-using-namespace): the words of the tables below.
using enum ElementType;
using enum Rule;

void RefusalTable::operator()(CaseClass kind, Rule rule, const char* name, const char* purpose,
                              const Change& change) const {
  const std::string id =
      Format("{}-{}-{}", prefix, kCaseClassNames[std::to_underlying(kind)], name);
  plan.Add(twins_group, twin);
  plan.cases.push_back({plan.release, group, twin, Refusal{id, kind, rule, purpose, change}});
}

void AddCommonRefusals(const RefusalTable& add, size_t most_inputs, int64_t rows) {
  add(kOutside, kOpset, "opset-2", "The model imports com.microsoft version 2.",
      [](Draft& d) { d.opset = 2; });
  add(kMalformed, kInputCount, "one-input", "The node has one input.", KeepSlots(1));
  add(kMalformed, kInputCount, "extra-input", "The node has an input too many.",
      Put(most_inputs, kFloat, {1}));
  add(kMalformed, kOutputCount, "two-outputs", "The node has two outputs.",
      [](Draft& d) { d.more_outputs.emplace_back("more"); });
  add(kMalformed, kInputMissing, "no-scales", "The scales have an empty name.", Omit(2));
  add(kMalformed, kAttributeType, "float-bits", "bits is a FLOAT attribute.", AsFloat("bits", 4));
  add(kMalformed, kBits, "bits-0", "bits is 0.", Set("bits", 0));
  add(kMalformed, kBits, "bits-negative", "bits is -4.", Set("bits", -4));
  add(kMalformed, kBits, "bits-wrapping", "bits is 2^32 + 4.", Set("bits", (int64_t{1} << 32) + 4));
  add(kMalformed, kBlockSize, "block-size-0", "block_size is 0.", Set("block_size", 0));
  add(kMalformed, kBlockSize, "block-size-negative", "block_size is -32.", Set("block_size", -32));
  add(kMalformed, kBlockSize, "block-size-48",
      "block_size is 48, and the tensors have blocks of 32.", Set("block_size", 48));
  add(kMalformed, kBufferSize, "scales-truncated",
      "The scales' data is an element short of their shape.", Truncate(2));
  add(kMalformed, kNegativeDimension, "scales-negative-shape",
      "The scales have negative dimensions.", Claim(2, {-rows, -4}));
  add(kMalformed, kSizeOverflow, "scales-overflowing-shape",
      "The scales' size wraps around 64 bits.", Claim(2, {(int64_t{1} << 62) + rows, 4}));
  add(kMalformed, kScalesType, "scales-int32", "The scales are INT32.", Put(2, kInt32, {rows, 4}));
  add(kMalformed, kScalesShape, "scales-block-short", "The scales lack a block.",
      Put(2, kFloat, {rows, 3}));
  add(kMalformed, kScalesShape, "scales-row-short", "The scales lack a row.",
      Put(2, kFloat, {rows - 1, 4}));
  add(kMalformed, kZeroPointsShape, "zero-points-short", "The zero points lack a byte in each row.",
      Put(3, kUint8, {rows, 1}));
  add(kMalformed, kZeroPointsType, "zero-points-int64", "The zero points are INT64.",
      Put(3, kInt64, {rows, 2}));
}

}  // namespace nbits::conformance
