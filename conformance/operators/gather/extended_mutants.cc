// Mutants of GatherBlockQuantized that get a rule of the onnxruntime dialect wrong.

#include <algorithm>
#include <cmath>

#include "conformance/generate/storage.h"
#include "conformance/operators/gather/mutants.h"
#include "conformance/operators/gather/table_stages.h"

namespace nbits::conformance::model {
namespace {

using enum ElementType;
using P = const Gather&;
using I = int64_t;
using Place = const Dims&;
using List = MutantList<TableStages>;

// Returns the offset that a place would have if each row started a new byte.
I PaddedOffset(P p, Place place, Dims dims) {
  dims.back() = RoundUp(dims.back(), 8 / p.bits);
  return OffsetOf(place, dims);
}

int CodeAtOffset(P p, Bytes bytes, I offset) {
  return static_cast<int>(ReadBits(bytes, offset * p.bits, p.bits));
}

// Returns a `decode` stage that is wrong for one type of table.
auto DecodingOf(ElementType type, float (*wrong)(int code)) {
  return [=](P p, int code) { return p.data_type == type ? wrong(code) : ValueOfCode(p, code); };
}

// Returns a `decode` stage that has a wrong idea of the minifloat types.
auto Misreading(void (*change)(Minifloat&)) {
  return [=](P p, int code) {
    if (!IsMinifloat(p.data_type)) return ValueOfCode(p, code);
    Minifloat format = Minifloat::Of(p.data_type);
    change(format);
    return format.Decode(code);
  };
}

void AddIntegers(List& add) {
  add("rows-start-a-byte", "starts each row of a 4-bit type at a new byte").code =
      [](P p, Place at) { return CodeAtOffset(p, p.data, PaddedOffset(p, at, p.table_dims)); };
  add("odd-rows-start-early", "rounds the start of a row of a 4-bit type down to a whole byte")
      .code = [](P p, Place at) {
    const I start = OffsetOf(at, p.table_dims) - at.back();
    return CodeAtOffset(p, p.data, start - start % (8 / p.bits) + at.back());
  };
  add("high-nibble-first", "takes the high half of a byte first in a table of a 4-bit type").code =
      [](P p, Place at) {
        return CodeAtOffset(p, p.data, OffsetOf(at, p.table_dims) ^ (BitWidth(p.data_type) == 4));
      };
  add("int4-unsigned", "reads INT4 codes as unsigned").decode =
      DecodingOf(kInt4, [](int code) { return static_cast<float>(code); });
  add("int4-minus-8", "subtracts 8 from INT4 codes instead of extending their sign").decode =
      DecodingOf(kInt4, [](int code) { return static_cast<float>(code - 8); });
  add("uint4-signed", "reads UINT4 codes as two's complement").decode =
      DecodingOf(kUint4, [](int code) { return static_cast<float>((code ^ 8) - 8); });

  add("uint4-default-zero-point-8", "uses 8 when a UINT4 table has no zero points").zero_point =
      [](P p, Place b) {
        return p.data_type == kUint4 && p.zero_points.empty() ? 8 : LoadZeroPointAt(p, b);
      };
  add("int4-zero-points-unsigned", "reads INT4 zero points as unsigned").zero_point = [](P p,
                                                                                         Place b) {
    const float zero_point = LoadZeroPointAt(p, b);
    return zero_point < 0 ? zero_point + 16 : zero_point;
  };
  add("zero-point-rows-start-a-byte", "starts each row of 4-bit zero points at a new byte")
      .zero_point = [](P p, Place b) {
    if (p.zero_points.empty()) return LoadZeroPointAt(p, b);
    return ValueOfCode(p, CodeAtOffset(p, p.zero_points, PaddedOffset(p, b, p.scale_dims)));
  };
}

void AddMinifloats(List& add) {
  add("fp4-as-int4", "reads FP4 codes as INT4").decode =
      DecodingOf(kFloat4E2M1, [](int code) { return static_cast<float>((code ^ 8) - 8); });
  add("fnuz-bias", "gives the FNUZ types the exponent bias of the others").decode =
      Misreading([](Minifloat& f) { f.bias = (1 << (f.exponent_bits - 1)) - 1; });
  add("fnuz-negative-zero", "takes the NaN of the FNUZ types for -0").decode =
      Misreading([](Minifloat& f) {
        if (f.special == Minifloat::kMinusZeroIsNan) f.special = Minifloat::kNoNan;
      });
  add("e4m3-without-nan", "takes the NaN of FLOAT8E4M3FN for 480").decode =
      Misreading([](Minifloat& f) {
        if (f.special == Minifloat::kAllOnesIsNan) f.special = Minifloat::kNoNan;
      });
  add("e5m2-without-infinity", "takes the top exponent of FLOAT8E5M2 for finite").decode =
      Misreading([](Minifloat& f) {
        if (f.special == Minifloat::kLikeIeee) f.special = Minifloat::kNoNan;
      });
  add("e4m3-like-ieee", "takes the top exponent of FLOAT8E4M3FN for infinity and NaN").decode =
      Misreading([](Minifloat& f) {
        if (f.special == Minifloat::kAllOnesIsNan) f.special = Minifloat::kLikeIeee;
      });
  add.last().makes_nan = true;
  add("subnormal-codes-flushed", "flushes subnormal FP8 and FP4 codes").decode = [](P p, int code) {
    const float value = ValueOfCode(p, code);
    const float least = std::ldexp(1.0f, 1 - Minifloat::Of(p.data_type).bias);
    return IsMinifloat(p.data_type) && std::abs(value) < least ? 0 * value : value;
  };
  add("fp8-trusts-bits", "reads an FP8 table as 4-bit codes when bits is omitted").code =
      [](P p, Place at) {
        const int bits = Given(p.attributes, "bits") ? p.bits : 4;
        return static_cast<int>(ReadBits(p.data, OffsetOf(at, p.table_dims) * bits, bits));
      };
  add("block-size-0-as-default", "takes a block_size of 0 for the default of 128").block =
      [](P p, Place at, I) {
        Dims block = BlockOf(p, at);
        if (Given(p.attributes, "block_size") == 0)
          block[p.quantize_axis] = at[p.quantize_axis] / 128;
        return block;
      };
  const auto broadcasting_up_to = [](int last) {
    return [=](P p, Place at, I) {
      Dims block = BlockOf(p, at);
      for (int axis = last + 1; axis < std::ssize(at); ++axis) {
        if (axis != p.quantize_axis) block[axis] = at[axis];
      }
      return block;
    };
  };
  add("no-broadcast", "does not broadcast the scales").block = broadcasting_up_to(-1);
  add("broadcast-first-axis-only", "broadcasts the scales along the first axis only").block =
      broadcasting_up_to(0);
}

void AddAxes(List& add) {
  add("gather-axis-outermost", "finds a slice as if gather_axis were the first").code =
      [](P p, Dims at) {
        Dims dims = p.table_dims;
        for (Dims* d : {&at, &dims}) {
          std::rotate(d->begin(), d->begin() + p.gather_axis, d->begin() + p.gather_axis + 1);
        }
        return CodeAtOffset(p, p.data, OffsetOf(at, dims));
      };
  add("range-of-first-axis", "checks indices against the first axis instead of gather_axis").slice =
      [](P p, I i) { return i >= p.table_dims[0] ? -1 : SliceOf(p, i); };
  add("indices-first-in-shape", "puts the indices' dimensions first in the output's shape").shape =
      [](P p) {
        Dims dims = p.output_dims;
        const auto indices = dims.begin() + p.gather_axis;
        std::rotate(dims.begin(), indices, indices + p.index_rank);
        return dims;
      };
  add("blocks-along-last-axis", "takes blocks to run along the last axis").block = [](P p, Dims at,
                                                                                      I) {
    if (p.quantize_axis == std::ssize(at) - 1) return BlockOf(p, at);
    at.back() /= p.block_size;
    return at;
  };
  add("block-of-index-position", "takes the block from an index's position when both axes are one")
      .block = [](P p, Dims at, I i) {
    if (p.gather_axis == p.quantize_axis) at[p.gather_axis] = i;
    return BlockOf(p, at);
  };
  add("whole-blocks-only", "steps through the scales as if a short last block had none").scale =
      [](P p, Place b) {
        Dims dims = p.scale_dims;
        dims[p.quantize_axis] = p.table_dims[p.quantize_axis] / p.block_size;
        return ReadFloat(p.type, p.scales, OffsetOf(b, dims));
      };
}

void AddBfloat16(List& add) {
  add("bfloat16-scales-as-float16", "reads BFLOAT16 scales as FLOAT16").scale = [](P p, Place b) {
    return ReadFloat(p.type == kBfloat16 ? kFloat16 : p.type, p.scales, OffsetOf(b, p.scale_dims));
  };
  add("bfloat16-truncated", "truncates the product to BFLOAT16").product =
      [](P p, float x, float s) { return Truncate(x * s, p.type == kBfloat16 ? 7 : 23); };
}

}  // namespace

std::vector<Mutant> ExtendedGatherMutants() {
  List add(gather::kName, "gather");
  AddIntegers(add);
  AddMinifloats(add);
  AddAxes(add);
  AddBfloat16(add);
  return add.TakeExtended();
}

}  // namespace nbits::conformance::model
