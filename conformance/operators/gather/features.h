// The features that only cases of GatherBlockQuantized have.

#ifndef NBITS_CONFORMANCE_OPERATORS_GATHER_FEATURES_H_
#define NBITS_CONFORMANCE_OPERATORS_GATHER_FEATURES_H_

#include "conformance/case/common_features.h"

namespace nbits::conformance {

enum class GatherIndices {
  kInRange,
  kNegative,
  kJustOutside,  // Some are one past either end.
  kFarOutside,   // Some are the extremes of their type, or valid in their low 32 bits.
};

enum class GatherAttributes {
  kExplicit,
  kDefaults,      // The attributes that have their default values are left out.
  kNegativeAxes,  // Both axes count from the end.
};

enum class GatherValues {
  kDense,
  kSpecial,  // The scales are zero, subnormal, huge or not finite.
};

enum class GatherZeroPoints { kAbsent, kEmptySlot, kPacked };
enum class GatherTable { kFilled, kEmpty };

// This says where an axis is among those of the table. The only axis of a vector is the one that
// the core dialect would have: the first for gather_axis, and the last for quantize_axis.
enum class AxisPlace { kFirst, kInner, kLast };
enum class GatherAxes { kDifferent, kSame };
enum class GatherScales { kFull, kBroadcast };

namespace feature {

inline constexpr Word kIndexWords[] = {{GatherIndices::kInRange, "inrange"},
                                       {GatherIndices::kNegative, "negative"},
                                       {GatherIndices::kJustOutside, "outside"},
                                       {GatherIndices::kFarOutside, "faroutside"}};
inline constexpr Word kGatherAttributeWords[] = {{GatherAttributes::kExplicit, "explicit"},
                                                 {GatherAttributes::kDefaults, "defaults"},
                                                 {GatherAttributes::kNegativeAxes, "negativeaxes"}};
inline constexpr Word kGatherValueWords[] = {{GatherValues::kDense, "dense"},
                                             {GatherValues::kSpecial, "special"}};
inline constexpr Word kGatherZeroPointWords[] = {{GatherZeroPoints::kAbsent, "absent"},
                                                 {GatherZeroPoints::kEmptySlot, "empty-slot"},
                                                 {GatherZeroPoints::kPacked, "packed"}};
inline constexpr Word kTableWords[] = {{GatherTable::kFilled, "filled"},
                                       {GatherTable::kEmpty, "empty"}};
inline constexpr Word kIndexTypeWords[] = {{ElementType::kInt32, "INT32"},
                                           {ElementType::kInt64, "INT64"}};
inline constexpr Word kDataTypeWords[] = {{ElementType::kUint8, "UINT8"},
                                          {ElementType::kInt4, "INT4"},
                                          {ElementType::kUint4, "UINT4"},
                                          {ElementType::kFloat8E4M3Fn, "FLOAT8E4M3FN"},
                                          {ElementType::kFloat8E4M3Fnuz, "FLOAT8E4M3FNUZ"},
                                          {ElementType::kFloat8E5M2, "FLOAT8E5M2"},
                                          {ElementType::kFloat8E5M2Fnuz, "FLOAT8E5M2FNUZ"},
                                          {ElementType::kFloat4E2M1, "FLOAT4E2M1"}};
inline constexpr Word kAxisWords[] = {
    {AxisPlace::kFirst, "first"}, {AxisPlace::kInner, "inner"}, {AxisPlace::kLast, "last"}};
inline constexpr Word kAxesWords[] = {{GatherAxes::kDifferent, "different"},
                                      {GatherAxes::kSame, "same"}};
inline constexpr Word kGatherScalesWords[] = {{GatherScales::kFull, "full"},
                                              {GatherScales::kBroadcast, "broadcast"}};

inline constexpr NumberFeature kIndexCount = {"index_count", Role::kRows};
inline constexpr NumberFeature kSlices = {"slices", Role::kSize};  // An index selects one slice.
inline constexpr NumberFeature kRowLength = {"row_length", Role::kSize};
inline constexpr NumberFeature kIndexRank = {"index_rank", Role::kForm};
inline constexpr TypedFeature<ElementType> kIndexType = {"index_type", Role::kForm,
                                                         kIndexTypeWords};
inline constexpr TypedFeature<GatherIndices> kIndexValues = {"indices", Role::kForm, kIndexWords};
inline constexpr TypedFeature<GatherTable> kTable = {"table", Role::kForm, kTableWords};
inline constexpr TypedFeature<GatherZeroPoints> kGatherZeroPoints = {"zero_points", Role::kFormat,
                                                                     kGatherZeroPointWords};
inline constexpr TypedFeature<Source> kDataSource = {"data_source", Role::kForm, kSourceWords};
inline constexpr TypedFeature<Source> kIndicesSource = {"indices_source", Role::kForm,
                                                        kSourceWords};
inline constexpr TypedFeature<GatherAttributes> kGatherAttributes = {"attributes", Role::kForm,
                                                                     kGatherAttributeWords};
inline constexpr TypedFeature<GatherValues> kGatherValues = {"values", Role::kData,
                                                             kGatherValueWords};

// Only cases of the onnxruntime dialect have these.
inline constexpr TypedFeature<ElementType> kDataType = {"data_type", Role::kKernel, kDataTypeWords};
inline constexpr TypedFeature<AxisPlace> kGatherAxis = {"gather_axis", Role::kKernel, kAxisWords};
inline constexpr TypedFeature<AxisPlace> kQuantizeAxis = {"quantize_axis", Role::kKernel,
                                                          kAxisWords};
inline constexpr TypedFeature<GatherAxes> kAxes = {"axes", Role::kForm, kAxesWords};
inline constexpr TypedFeature<GatherScales> kGatherScales = {"scales", Role::kFormat,
                                                             kGatherScalesWords};

}  // namespace feature
}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_OPERATORS_GATHER_FEATURES_H_
