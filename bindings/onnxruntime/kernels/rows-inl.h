// The kernels that take one row at a time: activations, normalizations and rotations.

#if defined(NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ROWS_INL_H_
#undef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ROWS_INL_H_
#else
#define NBITS_BINDINGS_ONNXRUNTIME_KERNELS_ROWS_INL_H_
#endif

#include <algorithm>
#include <cmath>

#include "bindings/onnxruntime/kernels/kernels.h"
#include "bindings/onnxruntime/kernels/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::onnxruntime::HWY_NAMESPACE {

HWY_INLINE Floats Sigmoid(Floats x) {
  const Floats small = ExpOfNegative(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfNegativeThenElse(x, small, Splat(1)), hn::Add(Splat(1), small));
}

// The tail beyond |x| is exp(-x^2 / 2) t P(t), where t = 1 / (1 + |x| / 4). P is the minimax fit
// for |x| up to 13.3, where the tail underflows, and has a relative error of 7e-8.
HWY_INLINE Floats NormalDistribution(Floats x) {
  const Floats t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.25f), Splat(1)));
  const Floats fit =
      Polynomial(t, 0.026532976f, -0.156814858f, 0.304568708f, -0.215677917f, 0.208785534f,
                 0.0298357811f, 0.104568355f, 0.0983964726f, 0.0998049155f);
  const Floats density = ExpOfNegative(hn::Mul(hn::Mul(x, x), Splat(-0.5f)));
  const Floats tail = hn::Mul(density, hn::Mul(t, fit));
  return hn::IfNegativeThenElse(x, tail, hn::Sub(Splat(1), tail));
}

// (1 + tanh(u)) / 2 is the sigmoid of 2u. Here u = sqrt(2 / pi) (x + 0.044715 x^3).
HWY_INLINE Floats TanhDistribution(Floats x) {
  constexpr float kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return Sigmoid(hn::Mul(x, Polynomial(hn::Mul(x, x), 0.044715f * kLinear, kLinear)));
}

// Each activation is x times a gate, which rises from 0 to 1.
template <Floats (*kGate)(Floats)>
HWY_INLINE void ActivateWith(const float* x, const float* factor, int64_t count, float* y) {
  ForEachPiece(count, [&](Piece piece) NBITS_VECTOR_LAMBDA {
    const Floats value = piece.Load(x);
    const Floats activated = hn::Mul(value, kGate(value));
    piece.Store(factor ? hn::Mul(activated, piece.Load(factor)) : activated, y);
  });
}

inline void Activate(Activation kind, const float* x, const float* factor, int64_t count,
                     float* y) {
  switch (kind) {
    case Activation::kGelu:
      return ActivateWith<NormalDistribution>(x, factor, count, y);
    case Activation::kTanhGelu:
      return ActivateWith<TanhDistribution>(x, factor, count, y);
    case Activation::kSwish:
      return ActivateWith<Sigmoid>(x, factor, count, y);
  }
}

// The variance has a pass of its own, so that a large mean does not cancel it.
inline void Normalize(const Normalization& how, std::span<const float* const> terms, float* sum,
                      float* y) {
  const auto mean_of = [&](Floats total) NBITS_VECTOR_LAMBDA {
    return hn::ReduceSum(kF32, total) / static_cast<float>(how.width);
  };
  Floats total = hn::Zero(kF32);
  ForEachPiece(how.width, [&](Piece piece) NBITS_VECTOR_LAMBDA {
    Floats value = piece.Load(terms[0]);
    for (const float* term : terms.subspan(1)) value = hn::Add(value, piece.Load(term));
    piece.Store(value, sum);
    total = hn::Add(total, value);
  });
  const Floats mean = Splat(how.centred ? mean_of(total) : 0);
  Floats squares = hn::Zero(kF32);
  ForEachPiece(how.width, [&](Piece piece) NBITS_VECTOR_LAMBDA {
    const Floats deviation = piece.Trim(hn::Sub(piece.Load(sum), mean));
    squares = hn::MulAdd(deviation, deviation, squares);
  });
  const Floats inverse = Splat(1 / std::sqrt(mean_of(squares) + how.epsilon));
  ForEachPiece(how.width, [&](Piece piece) NBITS_VECTOR_LAMBDA {
    const Floats normal = hn::Mul(hn::Sub(piece.Load(sum), mean), inverse);
    const Floats shift = how.shift ? piece.Load(how.shift) : hn::Zero(kF32);
    piece.Store(hn::MulAdd(normal, piece.Load(how.scale), shift), y);
  });
}

// The compiler vectorizes these loops.
inline void Rotate(const Rotation& how, const float* HWY_RESTRICT x, int64_t head_size,
                   float* HWY_RESTRICT y) {
  const auto turn = [&](int64_t pair, int64_t first, int64_t second) NBITS_VECTOR_LAMBDA {
    y[first] = x[first] * how.cosines[pair] - x[second] * how.sines[pair];
    y[second] = x[second] * how.cosines[pair] + x[first] * how.sines[pair];
  };
  if (how.interleaved) {
    for (int64_t i = 0; i < how.pairs; ++i) turn(i, 2 * i, 2 * i + 1);
  } else {
    for (int64_t i = 0; i < how.pairs; ++i) turn(i, i, i + how.pairs);
  }
  std::copy(x + 2 * how.pairs, x + head_size, y + 2 * how.pairs);
}

}  // namespace nbits::onnxruntime::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
