// The malformed and outside cases of MatMulNBits.

#include "conformance/generate/refusals.h"

#include <utility>

#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/suites.h"

namespace nbits::conformance {
namespace {

using namespace changes;  // NOLINT(google-build-using-namespace): the words of the tables below.
using enum ElementType;
using enum Rule;

void AddTensorForm(Plan& plan) {
  using enum matmul::Slot;
  MatMulRecipe twin = {.rows = {2}, .bias = true};
  twin.format.K = 128;
  twin.format.N = 6;
  twin.format.zero_points = ZeroPoints::kPacked;
  const RefusalTable add = {plan, "matmul", twin};
  AddCommonRefusals(add, kBias + 1, 6);
  Dims high_rank(kMaxRank + 1, 1);
  high_rank.back() = 128;
  add(kMalformed, kAttributeMissing, "no-K", "K is absent.", Unset("K"));
  add(kMalformed, kAttributeMissing, "no-N", "N is absent.", Unset("N"));
  add(kMalformed, kAttributeMissing, "no-block-size", "block_size is absent.", Unset("block_size"));
  add(kMalformed, kFeatureCount, "K-0", "K is 0.", Set("K", 0));
  add(kMalformed, kFeatureCount, "N-negative", "N is -6.", Set("N", -6));
  add(kMalformed, kSizeOverflow, "N-overflowing", "N is 2^62 + 6.",
      Set("N", (int64_t{1} << 62) + 6));
  add(kMalformed, kBlockSize, "block-size-2-32", "block_size is 2^32.",
      Set("block_size", int64_t{1} << 32));
  add(kMalformed, kInputMissing, "no-B", "B has an empty name.", Omit(kB));
  add(kMalformed, kAShape, "A-short", "A's rows are one short of K.", Put(kA, kFloat, {2, 127}));
  add(kMalformed, kAShape, "A-long", "A's rows are one longer than K.", Put(kA, kFloat, {2, 129}));
  add(kMalformed, kAShape, "A-scalar", "A has rank 0.", Put(kA, kFloat, {}));
  add(kMalformed, kAType, "A-int32", "A is INT32.", Put(kA, kInt32, {2, 128}));
  add(kMalformed, kBType, "B-float", "B is FLOAT.", Put(kB, kFloat, {6, 4, 16}));
  add(kMalformed, kBShape, "B-byte-short", "B's blocks are a byte short.",
      Put(kB, kUint8, {6, 4, 15}));
  add(kMalformed, kBShape, "B-column-short", "B lacks a column.", Put(kB, kUint8, {5, 4, 16}));
  add(kMalformed, kBShape, "bits-8-for-4", "bits is 8, and B holds 4-bit codes.", Set("bits", 8));
  add(kMalformed, kBufferSize, "B-truncated", "B's data is a byte short of its shape.",
      Truncate(kB));
  add(kMalformed, kScalesShape, "scales-flat-short", "Flat scales are one element short.",
      Put(kScales, kFloat, {23}));
  add(kMalformed, kZeroPointsShape, "zero-points-flat-short",
      "Flat zero points are one byte short.", Put(kZeroPoints, kUint8, {11}));
  add(kMalformed, kZeroPointsShape, "floating-zero-points-short",
      "Floating zero points are one element short.", Put(kZeroPoints, kFloat, {23}));
  add(kMalformed, kBiasShape, "bias-short", "The bias is one element short.",
      Put(kBias, kFloat, {5}));
  add(kMalformed, kBiasType, "bias-int32", "The bias is INT32.", Put(kBias, kInt32, {6}));
  add(kOutside, Rule::kGIdx, "g-idx", "g_idx is supplied.", Put(kGIdx, kInt32, {128}));
  add(kOutside, kAccuracyLevel, "level-1", "accuracy_level is 1.", Set("accuracy_level", 1));
  add(kOutside, kAccuracyLevel, "level-5", "accuracy_level is 5.", Set("accuracy_level", 5));
  add(kOutside, kWeightPrepacked, "prepacked", "weight_prepacked is 1.",
      Set("weight_prepacked", 1));
  add(kOutside, kBits, "bits-3-tensor", "bits is 3 with a tensor B.",
      Both(Set("bits", 3), Put(kB, kUint8, {6, 4, 12})));
  add(kOutside, kBShape, "B-rank-2", "B has the right size and rank 2.", Put(kB, kUint8, {6, 64}));
  add(kOutside, kScalesShape, "scales-rank-3", "The scales have the right size and rank 3.",
      Put(kScales, kFloat, {6, 4, 1}));
  add(kOutside, kScalesType, "scales-float16", "The scales are FLOAT16, and A is FLOAT.",
      Put(kScales, kFloat16, {6, 4}));
  add(kOutside, kBiasShape, "bias-broadcast", "The bias has the shape [1, N].",
      Put(kBias, kFloat, {1, 6}));
  add(kOutside, kRankLimit, "A-rank-65", "A has rank 65.", Put(kA, kFloat, high_rank));
  add(kOutside, kBlockSize, "block-size-8", "block_size is 8, and the tensors agree.",
      Both(Both(Set("block_size", 8), Put(kB, kUint8, {6, 16, 4})),
           Both(Put(kScales, kFloat, {6, 16}), Omit(kZeroPoints))));
}

void AddEncodedForm(Plan& plan) {
  // Two columns of three blocks: 96 bytes of 4-bit codes, 24 of scales, then the zero points.
  MatMulRecipe twin = {.rows = {2}};
  twin.format.K = 70;
  twin.format.N = 2;
  twin.format.encoded = true;
  twin.format.zero_points = ZeroPoints::kPacked;
  const RefusalTable add = {plan, "matmul-encoded", twin};
  const std::vector<uint8_t> not_finite = {0, 0, 0x80, 0x7f};
  add(kOutside, kEncodedLayout, "other-layout", "The struct type has another name.",
      [](Draft& d) { d.encoded->layout = "onnx_light.quantization.v1/matmulnbits"; });
  add(kOutside, kEncodedLayout, "affine", "The value has the affine layout.",
      [](Draft& d) { d.encoded->layout.clear(); });
  add(kOutside, kEncodedStorage, "external", "The payload is external.",
      [](Draft& d) { d.encoded->other_storage = "external_data"; });
  add(kOutside, kEncodedStorage, "parameter-ref", "The value has a parameter_ref.",
      [](Draft& d) { d.encoded->other_storage = "parameter_ref"; });
  add(kOutside, kEncodedExtras, "doc-string", "The declaration has a doc_string.",
      [](Draft& d) { d.encoded->extra = "weights"; });
  add(kMalformed, kEncodedFields, "two-fields", "The declaration ends after B.",
      [](Draft& d) { d.encoded->fields.resize(2); });
  add(kMalformed, kEncodedFields, "fields-swapped", "The scales are declared before B.",
      [](Draft& d) { std::swap(d.encoded->fields[1], d.encoded->fields[2]); });
  add(kOutside, kEncodedFields, "flat-scales", "The scales are declared flat.",
      [](Draft& d) { d.encoded->fields[2].type.shape = Shape{6}; });
  add(kMalformed, kEncodedParameters, "parameters", "The parameters contradict the layout's name.",
      [](Draft& d) { d.encoded->fields[0].constant = Dims{8, 32}; });
  add(kMalformed, kEncodedLogicalType, "no-logical-type", "logical_type is absent.",
      [](Draft& d) { d.encoded->logical_type.reset(); });
  add(kMalformed, kEncodedMismatch, "transposed", "logical_type is [N, K].",
      [](Draft& d) { d.encoded->logical_type->shape = Shape{2, 70}; });
  add(kMalformed, kEncodedMismatch, "other-block-size", "The node's block_size is not the value's.",
      Set("block_size", 64));
  add(kMalformed, kEncodedOperands, "with-scales", "The node supplies scales too.",
      Put(matmul::kScales, kFloat, {2, 3}));
  add(kMalformed, kEncodedPayloadSize, "payload-short", "The payload is a byte short.",
      Payload([](auto& bytes) { bytes.pop_back(); }));
  add(kMalformed, kEncodedPayloadSize, "payload-long", "The payload has a byte too many.",
      Payload([](auto& bytes) { bytes.push_back(0); }));
  add(kOutside, kEncodedPadding, "code-padding", "The first code past K is not zero.",
      SetBits(48 + 35, {0x01}));
  add(kOutside, kEncodedPadding, "zero-point-padding", "A spare bit of the zero points is set.",
      SetBits(123, {0x10}));
  add(kOutside, kEncodedScale, "nan-scale", "A scale is not finite.", SetBits(116, not_finite));

  twin.format.zero_points = ZeroPoints::kFloating;
  RefusalTable{plan, "matmul-encoded", twin}(kOutside, kEncodedZeroPoint, "nan-zero-point",
                                             "A zero point is not finite.",
                                             SetBits(140, not_finite));

  twin.format.bits = 3;
  const RefusalTable add_int3 = {plan, "matmul-int3", twin};
  add_int3(kMalformed, kEncodedZeroPoint, "zero-point-8", "A zero point is above 7.",
           SetBits(101, {0x08}));
  add_int3(kMalformed, kBlockSize, "block-size-64", "block_size is 64.", Set("block_size", 64));
  add_int3(kOutside, kEncodedPadding, "code-padding", "The first code past K is not zero.",
           SetBits(26, {0x04}));
}

}  // namespace

void PlanMatMulRefusals(Plan& plan) {
  AddTensorForm(plan);
  AddEncodedForm(plan);
}

}  // namespace nbits::conformance
