// The features that mean the same for every block-quantized operator. Each operator's folder has a
// features.h with its own.

#ifndef NBITS_CONFORMANCE_CASE_COMMON_FEATURES_H_
#define NBITS_CONFORMANCE_CASE_COMMON_FEATURES_H_

#include "conformance/case/feature.h"
#include "schema/node.h"

namespace nbits::conformance {

// This says how much of its last block a run of codes fills.
enum class LastBlock { kWhole, kOneCode, kPartial, kOneShort };

// This says where an operand's value comes from.
enum class Source {
  kConstant,
  kInput,      // It is a graph input.
  kEncoded,    // It is part of an encoded value. See docs/encoded-weights.md.
  kAbsent,     // The operand is omitted.
  kEmptySlot,  // The operand is omitted, but the node lists it with an empty name.
};

// This says how a case uses its loaded model.
enum class Use {
  kOnce,
  kRepeated,  // There are three data sets, in which every graph input changes.
  kResized,   // There are three data sets, and the number of rows changes too.
  kShared,    // A second node has the same input and codes, and scales and zero points of its own.
};

// These are the surroundings that a case of the suite `graphs` gives its node.
// conformance/generate/surroundings.cc describes each in a sentence.
enum class Surroundings {
  kAlone,
  kAddBias,
  kBiasFirst,
  kAddRows,
  kAddKept,
  kResidual,
  kRelu,
  kBiasRelu,
  kScaled,
  kReshaped,
  kParallel,
  kGated,
  kChain,
  kTwoInputs,
  kIfOuter,
  kIfShared,
  kIfInner,
  kIfNested,
  kFunction,
  kConstantNodes,
  kExternal,
  kOtherZeroPoints,
  kOtherScales,
  kOtherBias,
  kOtherLevel,
  kOtherK,
  kOtherBits,
  kOtherBlock,
  kTied,
  kTiedTable,
};

namespace feature {

inline constexpr Word kTypeWords[] = {{ElementType::kFloat, "FLOAT"},
                                      {ElementType::kFloat16, "FLOAT16"},
                                      {ElementType::kBfloat16, "BFLOAT16"}};
inline constexpr Word kLastBlockWords[] = {{LastBlock::kWhole, "whole"},
                                           {LastBlock::kOneCode, "one-code"},
                                           {LastBlock::kPartial, "partial"},
                                           {LastBlock::kOneShort, "one-short"}};
inline constexpr Word kSourceWords[] = {{Source::kConstant, "constant"},
                                        {Source::kInput, "input"},
                                        {Source::kEncoded, "encoded"},
                                        {Source::kAbsent, "absent"},
                                        {Source::kEmptySlot, "empty-slot"}};
inline constexpr Word kUseWords[] = {{Use::kOnce, "once"},
                                     {Use::kRepeated, "repeated"},
                                     {Use::kResized, "resized"},
                                     {Use::kShared, "shared"}};
inline constexpr Word kGraphWords[] = {
    {Surroundings::kAddBias, "addbias"},
    {Surroundings::kBiasFirst, "biasfirst"},
    {Surroundings::kAddRows, "addrows"},
    {Surroundings::kAddKept, "addkept"},
    {Surroundings::kResidual, "residual"},
    {Surroundings::kRelu, "relu"},
    {Surroundings::kBiasRelu, "biasrelu"},
    {Surroundings::kScaled, "scaled"},
    {Surroundings::kReshaped, "reshaped"},
    {Surroundings::kParallel, "parallel"},
    {Surroundings::kGated, "gated"},
    {Surroundings::kChain, "chain"},
    {Surroundings::kTwoInputs, "twoinputs"},
    {Surroundings::kIfOuter, "ifouter"},
    {Surroundings::kIfShared, "ifshared"},
    {Surroundings::kIfInner, "ifinner"},
    {Surroundings::kIfNested, "ifnested"},
    {Surroundings::kFunction, "function"},
    {Surroundings::kConstantNodes, "constantnodes"},
    {Surroundings::kExternal, "external"},
    {Surroundings::kOtherZeroPoints, "otherzp"},
    {Surroundings::kOtherScales, "otherscales"},
    {Surroundings::kOtherBias, "otherbias"},
    {Surroundings::kOtherLevel, "otherlevel"},
    {Surroundings::kOtherK, "otherk"},
    {Surroundings::kOtherBits, "otherbits"},
    {Surroundings::kOtherBlock, "otherblock"},
    {Surroundings::kTied, "tied"},
    {Surroundings::kTiedTable, "tiedtable"},
};

// A node that is not in the DequantizeLinear form has the first of these.
inline constexpr Word kDequantizedWords[] = {{ElementType::kUnknown, "none"},
                                             {ElementType::kInt4, "INT4"},
                                             {ElementType::kUint4, "UINT4"},
                                             {ElementType::kInt8, "INT8"},
                                             {ElementType::kUint8, "UINT8"}};
inline constexpr Word kDialectWords[] = {{Dialect::kCore, kDialectNames[0]},
                                         {Dialect::kOnnxRuntime, kDialectNames[1]}};

inline constexpr TypedFeature<std::string_view> kOperator = {"op", Role::kKernel};
// A case of the core dialect lacks this feature, and all others that only the wider dialect needs.
inline constexpr TypedFeature<Dialect> kDialect = {"dialect", Role::kForm, kDialectWords};
// This is the type of the weights in the DequantizeLinear form.
inline constexpr TypedFeature<ElementType> kDequantizedFrom = {"dequantize_linear", Role::kKernel,
                                                               kDequantizedWords};
inline constexpr TypedFeature<ElementType> kType = {"type", Role::kKernel, kTypeWords};
inline constexpr NumberFeature kBits = {"bits", Role::kKernel};
inline constexpr NumberFeature kLevel = {"level", Role::kKernel};  // This is accuracy_level.
inline constexpr NumberFeature kBlockSize = {"block_size", Role::kFormat};
// This counts the blocks along the quantized axis.
inline constexpr NumberFeature kBlocks = {"blocks", Role::kSize};
inline constexpr TypedFeature<LastBlock> kLastBlock = {"last_block", Role::kSize, kLastBlockWords};
// This is the rank of the first operand.
inline constexpr NumberFeature kRank = {"rank", Role::kForm};
inline constexpr TypedFeature<Source> kScalesSource = {"scales_source", Role::kForm, kSourceWords};
inline constexpr TypedFeature<Source> kZeroPointsSource = {"zero_points_source", Role::kForm,
                                                           kSourceWords};
inline constexpr TypedFeature<Use> kUse = {"use", Role::kData, kUseWords};
// A case whose node is alone lacks this feature.
inline constexpr TypedFeature<Surroundings> kGraph = {"graph", Role::kForm, kGraphWords};

}  // namespace feature
}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_CASE_COMMON_FEATURES_H_
