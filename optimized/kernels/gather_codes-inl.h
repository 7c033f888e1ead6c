// The types of code that a table of GatherBlockQuantized can hold.
//
// Each has kBits, kInteger, and a function Load(from, odd) that returns one vector's worth of
// neighbouring codes as numbers: Ints if kInteger, and otherwise Floats. `odd` says that the first
// code is in the high half of its byte, which only 4-bit codes can be. Load reads no byte that
// holds none of the codes.

#if defined(NBITS_OPTIMIZED_KERNELS_GATHER_CODES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_GATHER_CODES_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_GATHER_CODES_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_GATHER_CODES_INL_H_
#endif

#include "optimized/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Returns codes of fewer than 8 bits, each in the highest bits of its lane. The lower bits are of
// no use.
template <int kBits>
HWY_INLINE Words LoadIntoTopBits(const uint8_t* from, bool odd) {
  // Each lane gets a copy of the word that holds its code, and shifts that up.
  const hn::CappedTag<uint32_t, 32 / kBits> part;
  using Word = hwy::UnsignedFromSize<hn::MaxLanes(part) * kBits / 8>;
  const hn::Repartition<Word, decltype(kU32)> words;
  const auto copies_of = [&](const uint8_t* at) NBITS_LAMBDA {
    return hn::BitCast(words, Assemble(kU32, [&](int i) NBITS_LAMBDA {
                         const Word word = LoadElement<Word>({at, kLanes * kBits / 8}, i);
                         return hn::BitCast(part,
                                            hn::Set(hn::Repartition<Word, decltype(part)>(), word));
                       }));
  };
  auto copies = copies_of(from);
  if constexpr (kBits == 4) {
    // The word that starts half a byte later is made of the two that overlap it.
    if (odd) copies = hn::Or(hn::ShiftRight<4>(copies), hn::ShiftLeft<4>(copies_of(from + 1)));
  }
  const Words lowest_bits = hn::Mul(hn::Iota(kU32, 0), hn::Set(kU32, kBits));
  return hn::Shl(hn::BitCast(kU32, copies), hn::AndNot(lowest_bits, hn::Set(kU32, 32 - kBits)));
}

template <int kCodeBits, bool kSigned = false>
struct IntegerCodes {
  static constexpr int kBits = kCodeBits;
  static constexpr bool kInteger = true;

  static HWY_INLINE Ints Load(const uint8_t* from, bool odd) {
    if constexpr (kBits == 8) {
      return hn::PromoteTo(kI32, hn::LoadU(hn::Rebind<uint8_t, decltype(kI32)>(), from));
    } else if constexpr (kSigned) {
      return hn::ShiftRight<32 - kBits>(hn::BitCast(kI32, LoadIntoTopBits<kBits>(from, odd)));
    } else {
      return hn::BitCast(kI32, hn::ShiftRight<32 - kBits>(LoadIntoTopBits<kBits>(from, odd)));
    }
  }

  // Returns code number `index` alone.
  static HWY_INLINE int LoadOne(const uint8_t* packed, uint64_t index) {
    constexpr int kPerByte = 8 / kBits;
    constexpr int kSignBit = kSigned ? 1 << (kBits - 1) : 0;
    const int code = (packed[index / kPerByte] >> (index % kPerByte * kBits)) & ((1 << kBits) - 1);
    return (code ^ kSignBit) - kSignBit;
  }
};

// FLOAT4E2M1 has a sign, two bits of exponent and one of fraction.
struct Float4Codes {
  static constexpr int kBits = 4;
  static constexpr bool kInteger = false;

  static HWY_INLINE Floats Load(const uint8_t* from, bool odd) {
    const Words top = LoadIntoTopBits<4>(from, odd);
    // Read as normal numbers, the magnitudes are 0.5, 0.75, 1, 1.5 and so on. The first two are
    // subnormal and mean 0 and 0.5, which is 2x - 1. For all others that is not below x.
    const Words fields = hn::And(hn::ShiftRight<6>(top), hn::Set(kU32, 0b111 << 22));
    const Floats x = hn::BitCast(kF32, hn::Add(fields, hn::BitCast(kU32, hn::Set(kF32, 0.5f))));
    const Floats magnitude = hn::Min(x, hn::MulSub(x, hn::Set(kF32, 2), hn::Set(kF32, 1)));
    return hn::CopySignToAbs(magnitude, hn::BitCast(kF32, top));
  }
};

// An 8-bit float is rearranged into a FLOAT16, whose conversion then takes care of subnormals. The
// types whose names end in UZ have a bias that is larger by one, and NaN in the place of -0.
template <ElementType kDataType>
struct Float8Codes {
  static constexpr int kBits = 8;
  static constexpr bool kInteger = false;

  static HWY_INLINE Floats Load(const uint8_t* from, bool /*odd*/) {
    using enum ElementType;
    const hn::Rebind<int16_t, decltype(kF32)> d;
    const auto bits = [&](uint16_t value)
                          NBITS_LAMBDA { return hn::Set(d, static_cast<int16_t>(value)); };
    const auto code = hn::PromoteTo(d, LoadAs(hn::Rebind<int8_t, decltype(d)>(), from));
    const auto uz_nan = hn::VecFromMask(d, hn::Eq(code, hn::Set(d, -128)));
    if constexpr (kDataType == kFloat8E5M2) {
      return WidenFloat16(kF32, hn::ShiftLeft<8>(code));
    } else if constexpr (kDataType == kFloat8E5M2Fnuz) {
      // FLOAT16 keeps the largest exponent for infinity, so the magnitude is halved first: a large
      // one by lowering its exponent, and a small one by shifting it.
      const auto half = hn::ShiftLeft<8>(code);
      const auto magnitude = hn::And(half, bits(0x7fff));
      const auto halved = hn::Max(hn::Sub(magnitude, bits(1 << 10)), hn::ShiftRight<1>(magnitude));
      return WidenFloat16(kF32, hn::Or3(halved, hn::Xor(half, magnitude), uz_nan));
    } else {
      // Four bits of exponent go below FLOAT16's fifth, which for now is a copy of the sign.
      const auto half = hn::ShiftLeft<7>(code);
      const auto fifth_bit = bits(1 << 14);
      if constexpr (kDataType == kFloat8E4M3Fnuz) {
        const Floats value = WidenFloat16(kF32, hn::Or(hn::AndNot(fifth_bit, half), uz_nan));
        return hn::Mul(value, hn::Set(kF32, 1 << (15 - 8)));
      } else {
        // NaN is all ones, so only there does the next code carry into the fifth bit.
        const auto sign_xor_nan = hn::And(hn::Add(half, bits(1 << 7)), fifth_bit);
        const Floats value = WidenFloat16(kF32, hn::Xor(half, sign_xor_nan));
        return hn::Mul(value, hn::Set(kF32, 1 << (15 - 7)));
      }
    }
  }
};

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
