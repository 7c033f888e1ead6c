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

namespace feature {

inline constexpr Word kMatMulAttributeWords[] = {{MatMulAttributes::kExplicit, "explicit"},
                                                 {MatMulAttributes::kDefaults, "defaults"},
                                                 {MatMulAttributes::kPrepacked, "prepacked"}};
inline constexpr Word kZeroPointWords[] = {{ZeroPoints::kAbsent, "absent"},
                                           {ZeroPoints::kPacked, "packed"},
                                           {ZeroPoints::kFloating, "floating"}};
inline constexpr Word kShapeWords[] = {{OperandShape::kMatrix, "matrix"},
                                       {OperandShape::kFlat, "flat"}};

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

}  // namespace feature
}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_MATMUL_FEATURES_H_
