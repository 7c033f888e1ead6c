// What all kernels are written with: Highway's tags and vector types, the sizes that follow from
// them, unrolled loops, and loads and stores of the three floating types.

#if defined(NBITS_OPTIMIZED_KERNELS_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_SIMD_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_SIMD_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_SIMD_INL_H_
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "optimized/kernels/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kF32;
inline constexpr hn::ScalableTag<int32_t> kI32;
inline constexpr hn::ScalableTag<uint32_t> kU32;
inline constexpr hn::ScalableTag<int16_t> kI16;
inline constexpr hn::ScalableTag<uint16_t> kU16;
inline constexpr hn::ScalableTag<int8_t> kI8;
inline constexpr hn::ScalableTag<uint8_t> kU8;
using Floats = hn::Vec<decltype(kF32)>;
using Ints = hn::Vec<decltype(kI32)>;
using Words = hn::Vec<decltype(kU32)>;

inline constexpr int kLanes = hn::MaxLanes(kF32);
inline constexpr int kVectorBytes = 4 * kLanes;
inline constexpr int kRegisters = HWY_ARCH_X86 && kLanes < 16 ? 16 : 32;

inline constexpr int kWidth = kVectors * kLanes;           // A panel has this many columns.
inline constexpr int kRowBytes = kVectors * kVectorBytes;  // A row has one word of each column.

// An expanded slab takes half of a 32 KB L1 cache. Activations and sums stream through the rest.
inline constexpr int kExpandedBytes = 16 << 10;

// A packed slab stays in L1 from one tile to the next, beside their activations.
inline constexpr int kPackedBytes = 8 << 10;

// Codes are narrow if `code - zero point` fits a signed byte.
constexpr bool IsNarrow(int bits) { return bits < 8; }

// Every lambda that works on vectors needs this, to be compiled for the current target and inlined.
#define NBITS_LAMBDA HWY_ATTR __attribute__((always_inline))

// Calls body.operator()<i>() for each i below kCount. Every index is a constant, so arrays of
// vectors stay in registers.
template <int kCount, class Body>
HWY_INLINE void Unrolled(const Body& body) {
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) NBITS_LAMBDA {
    (body.template operator()<kIndex>(), ...);
  }(std::make_integer_sequence<int, kCount>());
}

// Calls body(row, vector) for each accumulator of a tile, unrolled.
template <int kRows, class Body>
HWY_INLINE void ForEachAccumulator(const Body& body) {
  Unrolled<kRows * kVectors>([&]<int i>() NBITS_LAMBDA { body(i / kVectors, i % kVectors); });
}

// Calls body.operator()<bits>(methods) for each width of code, with the methods of that width.
template <class Body>
void ForEachCodeWidth(Kernels& kernels, const Body& body) {
  Unrolled<kCodeWidths.size()>(
      [&]<int i>() { body.template operator()<kCodeWidths[i]>(kernels.methods[i]); });
}

// These add `dot`, or `dot * scale`, to one vector of sums in memory.
HWY_INLINE void AddToSums(Floats dot, float* sums) {
  hn::Store(hn::Add(hn::Load(kF32, sums), dot), kF32, sums);
}
HWY_INLINE void AddToSums(Floats dot, Floats scale, float* sums) {
  hn::Store(hn::MulAdd(dot, scale, hn::Load(kF32, sums)), kF32, sums);
}

// Returns the larger of two floats whose sign bits are clear. They are compared as integers, so
// that NaN and infinity win on every instruction set.
HWY_INLINE Floats LargerMagnitude(Floats a, Floats b) {
  return hn::BitCast(kF32, hn::Max(hn::BitCast(kI32, a), hn::BitCast(kI32, b)));
}

// Makes the compiler compute `v` here. Left alone, it regroups an unrolled chain of integer
// additions into a tree, which needs more registers than there are.
template <class V>
HWY_INLINE void Pin([[maybe_unused]] V& v) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
  asm volatile("" : "+v"(v.raw));
#elif HWY_ARCH_ARM_A64
  asm volatile("" : "+w"(v.raw));
#endif
}

// Returns the vector whose parts, of 128 bits or less, are part(first), part(first + 1), and so on.
template <class D, class Part>
HWY_INLINE hn::Vec<D> Assemble(D d, const Part& part, int first = 0) {
  constexpr int kParts = hn::MaxLanes(d) / HWY_MAX_LANES_V(decltype(part(0)));
  if constexpr (kParts == 1) {
    return part(first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, Assemble(half, part, first + kParts / 2), Assemble(half, part, first));
  }
}

// Returns the lanes of a vector as an array.
template <class V>
HWY_INLINE auto LanesOf(V v) {
  std::array<hn::TFromV<V>, HWY_MAX_LANES_V(V)> lanes;
  hn::StoreU(v, hn::DFromV<V>(), lanes.data());
  return lanes;
}

// Loads and stores go through bytes, since the caller's operands have no alignment.
template <class D>
HWY_INLINE hn::Vec<D> LoadAs(D d, const uint8_t* from) {
  return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), from));
}

template <class V>
HWY_INLINE void StoreBytes(V v, uint8_t* to) {
  const hn::Repartition<uint8_t, hn::DFromV<V>> bytes;
  hn::StoreU(hn::BitCast(bytes, v), bytes, to);
}

template <class D, class V>
HWY_INLINE hn::Vec<D> WidenFloat16(D d, V halves) {
  const auto wide = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), halves));
  if constexpr (HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)) return wide;
  // Highway's emulation takes the exponent of infinity and NaN for an ordinary one, 2^16.
  return hn::IfThenElse(hn::Ge(hn::Abs(wide), hn::Set(d, 0x1p16f)), hn::Or(wide, hn::Inf(d)), wide);
}

// Widens a vector of FLOAT16 or BFLOAT16 bits.
template <class V>
HWY_INLINE Floats WidenHalves(ElementType type, V halves) {
  if (type == ElementType::kFloat16) return WidenFloat16(kF32, halves);
  return hn::BitCast(kF32, hn::ShiftLeft<16>(hn::PromoteTo(kU32, halves)));
}

// Returns a vector of the elements from `index` on, of an array of `type`. Here and below that is
// FLOAT, FLOAT16 or BFLOAT16, since optimized/supported.h lets no other type through.
HWY_INLINE Floats LoadFloats(ElementType type, const uint8_t* array, int64_t index) {
  if (type == ElementType::kFloat) return LoadAs(kF32, array + 4 * index);
  return WidenHalves(type, LoadAs(hn::Rebind<uint16_t, decltype(kF32)>(), array + 2 * index));
}

// Reads only the first `count` elements, at most a vector of them. The other lanes are zero.
HWY_INLINE Floats LoadFirst(ElementType type, const uint8_t* array, int count) {
  if (type == ElementType::kFloat)
    return hn::LoadN(kF32, reinterpret_cast<const float*>(array), count);
  const hn::Rebind<uint16_t, decltype(kF32)> halves;
  return WidenHalves(type, hn::LoadN(halves, reinterpret_cast<const uint16_t*>(array), count));
}

// Rounds a vector to `type`, to nearest with ties to even, and calls use(rounded).
template <class V, class Use>
HWY_INLINE void WithRounded(V v, ElementType type, const Use& use) {
  if (type == ElementType::kFloat) {
    use(v);
  } else if (type == ElementType::kFloat16) {
    use(hn::DemoteTo(hn::Rebind<hwy::float16_t, hn::DFromV<V>>(), v));
  } else {
    use(hn::DemoteTo(hn::Rebind<hwy::bfloat16_t, hn::DFromV<V>>(), v));
  }
}

// Stores a vector from `index` on, rounded to `type`.
template <class V>
HWY_INLINE void StoreFloats(V v, ElementType type, uint8_t* array, int64_t index) {
  WithRounded(v, type, [&]<class Rounded>(Rounded rounded) NBITS_LAMBDA {
    StoreBytes(rounded, array + index * sizeof(hn::TFromV<Rounded>));
  });
}

// Writes only the first `count` lanes.
HWY_INLINE void StoreFirst(Floats v, ElementType type, uint8_t* array, int count) {
  WithRounded(v, type, [&]<class Rounded>(Rounded rounded) NBITS_LAMBDA {
    const hn::RebindToUnsigned<hn::DFromV<Rounded>> bits;
    hn::StoreN(hn::BitCast(bits, rounded), bits,
               reinterpret_cast<hn::TFromD<decltype(bits)>*>(array), count);
  });
}

// Returns what is added in place of a bias. Adding -0 changes nothing, not even the sign of a zero.
HWY_INLINE Floats NoBias() { return hn::Set(kF32, -0.0f); }

// For kernels that take their Shortcuts, this returns one vector of the sums so far.
HWY_INLINE Floats SumsSoFar(const float* sums, const Shortcuts& shortcuts) {
  return shortcuts.from_zero ? hn::Zero(kF32) : hn::Load(kF32, sums);
}

// This is where such kernels end. It writes `totals` to `sums` or to Y.
template <int kRows, int kUsed>
HWY_INLINE void PutSums(const Floats (&totals)[kRows][kUsed], const Slab& slab, float* sums,
                        const Shortcuts shortcuts) {
  const int64_t stride = slab.layout->N * sizeof(float);
  const int columns = slab.columns;
  Unrolled<kUsed>([&]<int v>() NBITS_LAMBDA {
    const auto each_row = [&](const auto& put) NBITS_LAMBDA {
      Unrolled<kRows>([&]<int r>() NBITS_LAMBDA { put(r, totals[r][v]); });
    };
    if (!shortcuts.y) {
      return each_row([&](int r, Floats total)
                          NBITS_LAMBDA { hn::Store(total, kF32, sums + r * kWidth + v * kLanes); });
    }
    const int count = std::clamp(columns - v * kLanes, 0, kLanes);
    const Floats bias =
        shortcuts.bias ? LoadFirst(ElementType::kFloat, shortcuts.bias + v * kVectorBytes, count)
                       : NoBias();
    each_row([&](int r, Floats total) NBITS_LAMBDA {
      StoreFirst(hn::Add(total, bias), ElementType::kFloat,
                 shortcuts.y + r * stride + v * kVectorBytes, count);
    });
  });
}

// Returns the table for Method::multiply. It holds pick.operator()<rows>() for 1 to kTileRows rows.
template <int kTileRows, class Pick>
std::array<Method::Multiply, kMaxTileRows> ForEachHeight(const Pick& pick) {
  std::array<Method::Multiply, kMaxTileRows> table = {};
  Unrolled<kTileRows>([&]<int kRow>() { table[kRow] = pick.template operator()<kRow + 1>(); });
  return table;
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
