// The features that only cases of MatMulNBits have.

#ifndef NBITS_CONFORMANCE_OPERATORS_MATMUL_FEATURES_H_
#define NBITS_CONFORMANCE_OPERATORS_MATMUL_FEATURES_H_

#include "conformance/case/common_features.h"
#include "conformance/operators/matmul/values.h"

namespace nbits::conformance {

enum class MatMulAttributes {
  kExplicit,
  kDefaults,   // The attributes that have their default values are left out.
  kPrepacked,  // The node also has weight_prepacked = 0.
};

// Scales and zero points may have the shape [N, blocks], or the same elements in rank 1.
enum class OperandShape { kMatrix, kFlat };

// This says how g_idx deals the weights of a column into groups.
enum class Groups {
  kNone,      // The node has no g_idx.
  kOrdered,   // The groups are the blocks.
  kShuffled,  // They are as large as the blocks, and scattered, as GPTQ's act-order leaves them.
  kUneven,    // They are runs of any length. One of them is empty, if there are more than two.
};

// g_idx may have entries for the padding of the last block too.
enum class GIdxLength { kK, kPadded };
enum class Presence { kAbsent, kPresent };

namespace feature {

inline constexpr Word kMatMulAttributeWords[] = {{MatMulAttributes::kExplicit, "explicit"},
                                                 {MatMulAttributes::kDefaults, "defaults"},
                                                 {MatMulAttributes::kPrepacked, "prepacked"}};
inline constexpr Word kZeroPointWords[] = {{ZeroPoints::kAbsent, "absent"},
                                           {ZeroPoints::kPacked, "packed"},
                                           {ZeroPoints::kFloating, "floating"}};
inline constexpr Word kShapeWords[] = {{OperandShape::kMatrix, "matrix"},
                                       {OperandShape::kFlat, "flat"}};
inline constexpr Word kPresenceWords[] = {{Presence::kAbsent, "absent"},
                                          {Presence::kPresent, "present"}};
inline constexpr Word kGroupWords[] = {
    {Groups::kOrdered, "ordered"}, {Groups::kShuffled, "shuffled"}, {Groups::kUneven, "uneven"}};
inline constexpr Word kGIdxLengthWords[] = {{GIdxLength::kK, "K"}, {GIdxLength::kPadded, "padded"}};
// Zero points that are not floating, or that have the type of A, have the first of these.
inline constexpr Word kMixedTypeWords[] = {{ElementType::kUnknown, "none"},
                                           {ElementType::kFloat, "FLOAT"},
                                           {ElementType::kFloat16, "FLOAT16"},
                                           {ElementType::kBfloat16, "BFLOAT16"}};

inline constexpr NumberFeature kM = {"M", Role::kRows};
inline constexpr NumberFeature kK = {"K", Role::kSize};
inline constexpr NumberFeature kN = {"N", Role::kSize};
inline constexpr TypedFeature<ZeroPoints> kZeroPointForm = {"zero_points", Role::kFormat,
                                                            kZeroPointWords};
inline constexpr TypedFeature<Source> kASource = {"A_source", Role::kForm, kSourceWords};
inline constexpr TypedFeature<Source> kBSource = {"B_source", Role::kFormat, kSourceWords};
inline constexpr TypedFeature<Source> kBiasSource = {"bias", Role::kForm, kSourceWords};
inline constexpr TypedFeature<OperandShape> kScalesShape = {"scales_shape", Role::kForm,
                                                            kShapeWords};
inline constexpr TypedFeature<OperandShape> kZeroPointsShape = {"zero_points_shape", Role::kForm,
                                                                kShapeWords};
inline constexpr TypedFeature<MatMulAttributes> kMatMulAttributes = {"attributes", Role::kForm,
                                                                     kMatMulAttributeWords};
inline const TypedFeature<MatMulValues> kMatMulValues = {"values", Role::kData, MatMulValueWords()};

// Only cases of the onnxruntime dialect have these, and only those with a g_idx the last three.
inline constexpr TypedFeature<ElementType> kMixedZeroPoints = {"mixed_zero_points", Role::kKernel,
                                                               kMixedTypeWords};
inline constexpr TypedFeature<Presence> kHasGIdx = {"g_idx", Role::kKernel, kPresenceWords};
inline constexpr TypedFeature<Groups> kGroups = {"groups", Role::kForm, kGroupWords};
inline constexpr TypedFeature<GIdxLength> kGIdxLength = {"g_idx_length", Role::kForm,
                                                         kGIdxLengthWords};
inline constexpr TypedFeature<Source> kGIdxSource = {"g_idx_source", Role::kForm, kSourceWords};

}  // namespace feature
}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_FEATURES_H_
