// The two places that the integer micro-kernel takes its weights from: a packed slab, and an
// expanded one. Both readers have the same interface.
//
// Shifting a word and masking its bytes gives a quad: four codes of one column, one in each byte.
// A 4-bit word gives the quads (0, 2, 4, 6) and (1, 3, 5, 7). Staging puts the activations in the
// same order, so that one 32-bit broadcast lines up with a quad in every lane.

#if defined(NBITS_OPTIMIZED_KERNELS_QUADS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_QUADS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_QUADS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_QUADS_INL_H_
#endif

#include "optimized/kernels/dots-inl.h"
#include "optimized/kernels/readers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

inline constexpr int kQuadsPerStep = kStep / 4;

// Returns, for each staged byte of a step, which of the step's activations it belongs to.
constexpr std::array<uint8_t, kStep> QuadOrder(int bits) {
  const int per_byte = 8 / bits;
  std::array<uint8_t, kStep> order;
  for (int i = 0; i < kStep; ++i) {
    const int quad = i / 4;
    order[i] = quad / per_byte * 4 * per_byte + i % 4 * per_byte + quad % per_byte;
  }
  return order;
}

// WidthIndex gives the position.
inline constexpr std::array kQuadOrders = {QuadOrder(2), QuadOrder(4), QuadOrder(8)};

// A form says how weights and activations meet in a dot product. A centred code is `code - zero
// point`.
enum class Form {
  // Unsigned codes, straight from the panel, multiply signed digits. Each group of each row pays
  // one more multiplication for its zero point.
  kPacked,

  // This is like kPacked, for weights without zero points. The middle of the codes' range stands in
  // for them in every column, so staging multiplies it by the sum of the digits, and the sums start
  // from the negative of that.
  kSymmetric,

  // Unsigned digits multiply centred codes, which fit a signed byte if the codes are narrow. To be
  // unsigned, the top digit is made 128 too large. The surplus that this adds is the same for all
  // rows, and the sums start from its negative. So zero points cost nothing.
  kCentred,

  // This is like kCentred, but a pair of top digits x and a pair of centred codes w take only one
  // multiplication (Winograd, 1968):
  //
  //   x0 w0 + x1 w1 = (128 + x0 + w1) (x1 + w0) - (128 + x0) x1 - (128 + w1) w0
  //
  // One of the last terms belongs to the row and one to the column, and the sums start from them.
  // It pays where the two additions have units of their own, as on AMD.
  kPaired,

  // Signed digits multiply centred codes, which AMX and Arm can do. Nothing has to be made up for.
  kSigned,
};

// Returns whether a form multiplies the codes as they are in the panel, without expanding a slab.
constexpr bool IsDirect(Form form) { return form == Form::kPacked || form == Form::kSymmetric; }

// Returns the width of code that a micro-kernel is compiled for. Narrow codes all look alike once
// they are expanded, so the kernel for 4 bits serves them all.
constexpr int BitsAsRead(Form form, int bits) { return IsDirect(form) ? bits : 4; }

HWY_INLINE Words AddBytes(Words a, Words b) {
  return hn::BitCast(kU32, hn::Add(hn::BitCast(kU8, a), hn::BitCast(kU8, b)));
}

HWY_INLINE Words SubtractBytes(Words a, Words b) {
  return hn::BitCast(kU32, hn::Sub(hn::BitCast(kU8, a), hn::BitCast(kU8, b)));
}

// Reads quads straight from the panel.
template <int kBits>
class PackedQuads : public SlabReader<kBits> {
 public:
  HWY_INLINE explicit PackedQuads(const Slab& slab) : SlabReader<kBits>(slab) {}

  // Returns what the current group's sums start from.
  HWY_INLINE Ints Start(int) const { return hn::Zero(kI32); }

  // Returns quad number kQuad of the current step.
  template <int kQuad>
  HWY_INLINE Words Quad(int vector) const {
    constexpr int kQuadsPerWord = 8 / kBits;
    const Words word = this->Word(kQuad / kQuadsPerWord, vector);
    // Arm can shift bytes, and then needs no mask for their top codes.
    const hwy::If<HWY_ARCH_ARM, decltype(kU8), decltype(kU32)> shifted_lanes;
    const auto shifted =
        hn::ShiftRight<kQuad % kQuadsPerWord * kBits>(hn::BitCast(shifted_lanes, word));
    return hn::BitCast(kU32, hn::And(hn::BitCast(kU8, shifted), hn::Set(kU8, (1 << kBits) - 1)));
  }

  // Loads the scales and zero points of the group at `k`, whose steps are done.
  HWY_INLINE void EndGroup(int64_t k, Floats (&scales)[kVectors],
                           Floats (&zero_points)[kVectors]) const {
    this->LoadBlock(k, scales, zero_points);
  }
};

// Reads quads of centred codes from a slab that Expand has written. That takes narrow codes and
// integer zero points. A group is stored as rows of kWidth lanes:
//
//   1 row                 what the sums start from
//   group length / 4      the quads
//   1 row                 the scales
class CentredQuads {
 public:
  // The smallest blocks expand the most.
  static constexpr int kMostStepBytes = (kQuadsPerStep + 2) * kRowBytes;

  HWY_INLINE explicit CentredQuads(const Slab& slab) : at_(slab.expanded) {}

  HWY_INLINE Ints Start(int vector) const { return LoadAs(kI32, at_ + vector * kVectorBytes); }

  // Returns where the current step's first quad is.
  HWY_INLINE const uint8_t* Address(int vector) const {
    return at_ + kRowBytes + vector * kVectorBytes;
  }

  template <int kQuad>
  HWY_INLINE Words Quad(int vector) const {
    return LoadAs(kU32, Address(vector) + kQuad * kRowBytes);
  }
  HWY_INLINE void NextStep() { at_ += kQuadsPerStep * kRowBytes; }

  HWY_INLINE void EndGroup(int64_t, Floats (&scales)[kVectors], Floats (&zero_points)[kVectors]) {
    for (int v = 0; v < kVectors; ++v) {
      scales[v] = LoadAs(kF32, Address(v));
      zero_points[v] = hn::Zero(kF32);  // They have been subtracted from the codes.
    }
    at_ += 2 * kRowBytes;
  }

  // This is Method::expand.
  template <class Product, int kBits, int kDigits, Form kForm>
  static void Expand(const Slab& slab) {
    PackedQuads<kBits> quads(slab);
    uint8_t* out = slab.expanded;
    const int length = slab.group_length;
    const Words offsets = hn::Set(kU32, 0x80808080);
    for (int64_t k = slab.k, end = k + slab.depth; k < end; k += length) {
      Floats scales[kVectors];
      Floats zero_points[kVectors];
      quads.EndGroup(k, scales, zero_points);
      Words centres[kVectors];
      Ints surplus[kVectors];
      for (int v = 0; v < kVectors; ++v) {
        const Words centre = hn::BitCast(kU32, hn::NearestInt(zero_points[v]));
        centres[v] = hn::Mul(centre, hn::Set(kU32, 0x01010101));
        surplus[v] = hn::Zero(kI32);
      }
      uint8_t* const first_row = std::exchange(out, out + kRowBytes);
      for (int step = 0; step < length; step += kStep, quads.NextStep()) {
        Unrolled<kQuadsPerStep / 2>([&]<int pair>() NBITS_LAMBDA {
          for (int v = 0; v < kVectors; ++v) {
            Words w0 = SubtractBytes(quads.template Quad<2 * pair>(v), centres[v]);
            Words w1 = SubtractBytes(quads.template Quad<2 * pair + 1>(v), centres[v]);
            Product::Arrange(w0, w1);
            StoreBytes(w0, out + v * kVectorBytes);
            StoreBytes(w1, out + kRowBytes + v * kVectorBytes);
            if constexpr (kForm == Form::kCentred) {
              surplus[v] = Product::Add(surplus[v], offsets, AddBytes(w0, w1));
            } else if constexpr (kForm == Form::kPaired) {
              surplus[v] = Product::Add(surplus[v], AddBytes(offsets, w1), w0);
            }
          }
          out += 2 * kRowBytes;
        });
      }
      for (int v = 0; v < kVectors; ++v, out += kVectorBytes) {
        if constexpr (kForm != Form::kSigned) {
          const Ints start = hn::ShiftLeft<8 * (kDigits - 1)>(Product::Negated(surplus[v]));
          StoreBytes(start, first_row + v * kVectorBytes);
        }
        StoreBytes(scales[v], out);
      }
    }
  }

 private:
  const uint8_t* at_;
};

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
