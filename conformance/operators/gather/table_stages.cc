#include "conformance/operators/gather/table_stages.h"

#include <cmath>
#include <limits>
#include <utility>

#include "conformance/generate/storage.h"

namespace nbits::conformance::model {

using enum ElementType;

Minifloat Minifloat::Of(ElementType type) {
  switch (type) {
    case kFloat8E4M3Fn:
      return {4, 3, 7, kAllOnesIsNan};
    case kFloat8E4M3Fnuz:
      return {4, 3, 8, kMinusZeroIsNan};
    case kFloat8E5M2:
      return {5, 2, 15, kLikeIeee};
    case kFloat8E5M2Fnuz:
      return {5, 2, 16, kMinusZeroIsNan};
    default:
      return {2, 1, 1, kNoNan};
  }
}

float Minifloat::Decode(int code) const {
  const int sign = 1 << (exponent_bits + fraction_bits);
  const int one = 1 << fraction_bits;
  const int exponent = code % sign / one;
  const int fraction = code % one;
  float magnitude = std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : one + fraction),
                               exponent - bias - fraction_bits);
  const bool beyond = special == kLikeIeee && exponent == (1 << exponent_bits) - 1;
  if (beyond) magnitude = std::numeric_limits<float>::infinity();
  if ((beyond && fraction != 0) || (special == kAllOnesIsNan && code % sign == sign - 1) ||
      (special == kMinusZeroIsNan && code == sign)) {
    return std::numeric_limits<float>::quiet_NaN();
  }
  return code >= sign ? -magnitude : magnitude;
}

int64_t OffsetOf(const Dims& place, const Dims& dims) {
  int64_t offset = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) offset = offset * dims[axis] + place[axis];
  return offset;
}

Dims BlockOf(const Gather& p, Dims place) {
  place[p.quantize_axis] /= p.block_size;
  for (size_t axis = 0; axis < place.size(); ++axis) {
    if (p.scale_dims[axis] == 1) place[axis] = 0;
  }
  return place;
}

int LoadCodeAt(const Gather& p, const Dims& place) {
  return static_cast<int>(ReadBits(p.data, OffsetOf(place, p.table_dims) * p.bits, p.bits));
}

float ValueOfCode(const Gather& p, int code) {
  if (IsMinifloat(p.data_type)) return Minifloat::Of(p.data_type).Decode(code);
  return static_cast<float>(p.data_type == kInt4 && code >= 8 ? code - 16 : code);
}

float LoadScaleAt(const Gather& p, const Dims& block) {
  return ReadFloat(p.type, p.scales, OffsetOf(block, p.scale_dims));
}

float LoadZeroPointAt(const Gather& p, const Dims& block) {
  const bool bytes = p.data_type == kUint8;
  if (p.zero_points.empty()) return bytes ? static_cast<float>(1 << (p.bits - 1)) : 0;
  Dims dims = p.scale_dims;
  if (bytes) dims.back() = RoundUp(dims.back(), 8 / p.bits);
  const uint32_t code = ReadBits(p.zero_points, OffsetOf(block, dims) * p.bits, p.bits);
  return ValueOfCode(p, static_cast<int>(code));
}

Result<Tensor> TableStages::operator()(const Call& call, const Call& first, Bytes previous) const {
  const Gather p = NBITS_TRY(Gather::Of(call));
  if (p.in_core_dialect()) return GatherStages()(call, first, previous);
  // With the indices in one dimension, the output has the table's rank.
  Dims dims = p.table_dims;
  dims[p.gather_axis] = p.index_count;
  const int64_t count = ElementCount(dims);
  std::vector<uint8_t> output(count * FloatBytes(p.type));
  Dims place(dims.size());
  for (int64_t at = 0; at < count; ++at) {
    for (int64_t rest = at, axis = std::ssize(dims); axis-- > 0; rest /= dims[axis]) {
      place[axis] = rest % dims[axis];
    }
    const int64_t i = place[p.gather_axis];
    place[p.gather_axis] = slice(p, LoadIndex(p, i));
    if (place[p.gather_axis] < 0) continue;
    const Dims b = block(p, place, i);
    WriteFloat(p.type, product(p, decode(p, code(p, place)) - zero_point(p, b), scale(p, b)),
               output, at);
  }
  return Tensor::Of(p.type, shape(p), std::move(output));
}

}  // namespace nbits::conformance::model
