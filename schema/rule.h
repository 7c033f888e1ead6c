// The rules that a node can break. docs/operators.md states each one.

#ifndef NBITS_SCHEMA_RULE_H_
#define NBITS_SCHEMA_RULE_H_

#include <string_view>

#include "base/result.h"

namespace nbits {

enum class Rule {
  // These apply to both operators.
  kOpset,
  kInputCount,
  kOutputCount,
  kInputMissing,
  kAttributeMissing,
  kAttributeType,
  kBits,
  kBlockSize,
  kNegativeDimension,
  kRankLimit,
  kSizeOverflow,
  kBufferSize,
  kOutputBuffer,
  kScalesType,
  kScalesShape,
  kZeroPointsType,
  kZeroPointsShape,
  // These apply to MatMulNBits.
  kFeatureCount,
  kAccuracyLevel,
  kWeightPrepacked,
  kGIdx,
  kAType,
  kAShape,
  kBType,
  kBShape,
  kBiasType,
  kBiasShape,
  // These apply to MatMulNBits with an encoded B.
  kEncodedLayout,
  kEncodedStorage,
  kEncodedFields,
  kEncodedParameters,
  kEncodedExtras,
  kEncodedLogicalType,
  kEncodedMismatch,
  kEncodedOperands,
  kEncodedPayloadSize,
  kEncodedPadding,
  kEncodedScale,
  kEncodedZeroPoint,
  // These apply to GatherBlockQuantized.
  kDataType,
  kDataRank,
  kIndicesType,
  kGatherAxis,
  kQuantizeAxis,
};

inline constexpr int kRuleCount = static_cast<int>(Rule::kQuantizeAxis) + 1;

// Returns the name that messages and manifests use, such as "block-size". Names never change.
std::string_view Name(Rule rule);

// Returns the error for a node that breaks `rule`.
template <class... Args>
std::unexpected<Error> Refuse(Rule rule, std::format_string<const Args&...> pattern,
                              const Args&... args) {
  return std::unexpected(Error{Format(pattern, args...), Name(rule)});
}

}  // namespace nbits

#endif  // NBITS_SCHEMA_RULE_H_
