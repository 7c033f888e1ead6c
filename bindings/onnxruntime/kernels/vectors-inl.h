// What the kernels of this folder are written with: loops over vectors, and the exponential.

#if defined(NBITS_BINDINGS_ONNXRUNTIME_KERNELS_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_VECTORS_INL_H_
#undef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_VECTORS_INL_H_
#else
#define NBITS_BINDINGS_ONNXRUNTIME_KERNELS_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace nbits::onnxruntime::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kF32;
inline constexpr hn::ScalableTag<int32_t> kI32;
inline constexpr int kLanes = hn::MaxLanes(kF32);
using Floats = hn::Vec<decltype(kF32)>;

HWY_INLINE Floats Splat(float value) { return hn::Set(kF32, value); }

// A piece is one vector's worth of an array, or less at its end. Lanes beyond it are loaded as 0.
struct Piece {
  int64_t start;
  int64_t count;

  HWY_INLINE Floats Load(const float* array) const {
    return count == kLanes ? hn::LoadU(kF32, array + start) : hn::LoadN(kF32, array + start, count);
  }
  HWY_INLINE void Store(Floats v, float* array) const {
    count == kLanes ? hn::StoreU(v, kF32, array + start)
                    : hn::StoreN(v, kF32, array + start, count);
  }
  // Returns `v` with 0 in the lanes beyond the piece.
  HWY_INLINE Floats Trim(Floats v) const {
    return count == kLanes ? v : hn::IfThenElseZero(hn::FirstN(kF32, count), v);
  }
};

// Every lambda that works on vectors needs this, to be compiled for the current target and inlined.
#define NBITS_VECTOR_LAMBDA HWY_ATTR __attribute__((always_inline))

template <class Body>
HWY_INLINE void ForEachPiece(int64_t count, const Body& body) {
  int64_t start = 0;
  for (; start + kLanes <= count; start += kLanes) body(Piece{start, kLanes});
  if (start < count) body(Piece{start, count - start});
}

// The coefficients start with that of the highest power.
template <class... Lower>
HWY_INLINE Floats Polynomial(Floats x, float highest, Lower... lower) {
  Floats sum = Splat(highest);
  ((sum = hn::MulAdd(sum, x, Splat(lower))), ...);
  return sum;
}

// Returns exp(x) for x <= 0, within two units in the last place. Unlike Highway's, it keeps a NaN,
// and gives 0 in place of a subnormal number, on which later arithmetic would be slow.
HWY_INLINE Floats ExpOfNegative(Floats x) {
  // Adding this rounds to an integer n, and leaves the biased exponent of 2^n in the lowest bits.
  const Floats rounder = Splat(0x1.8p23f + 127);
  const Floats rounded = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), rounder);
  const Floats n = hn::Sub(rounded, rounder);
  const Floats power = hn::BitCast(kF32, hn::ShiftLeft<23>(hn::BitCast(kI32, rounded)));
  // The first part of ln 2 is so short that its product with n is exact.
  constexpr float kLn2High = 0x1.62ep-1f;
  constexpr float kLn2Low = std::numbers::ln2 - kLn2High;
  const Floats rest = hn::NegMulAdd(n, Splat(kLn2Low), hn::NegMulAdd(n, Splat(kLn2High), x));
  const Floats taylor =
      Polynomial(rest, 1.f / 5040, 1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1.f, 1.f);
  return hn::IfThenZeroElse(hn::Lt(x, Splat(-87)), hn::Mul(taylor, power));
}

}  // namespace nbits::onnxruntime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
