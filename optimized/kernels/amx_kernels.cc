// MatMulNBits on Intel's matrix unit. It takes the place of the dot products in integer_kernels.cc:
// a centred slab is already in the layout that it multiplies, and vectors still do the rescaling.

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/amx_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/digits-inl.h"

#if HWY_TARGET == HWY_AVX3_DL
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Linux saves the unit's registers only for a process that has asked. That enlarges its signal
// frames for good, so we ask when a call first needs them.
bool Permitted() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  static const bool permitted = syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return permitted;
}

AmxShapes CurrentShapes() {
  AmxShapes shapes;
  asm volatile("sttilecfg %0" : "=m"(shapes));
  return shapes;
}

// All zeros, which a thread starts with, release the unit.
void SetShapes(const AmxShapes& shapes) { asm volatile("ldtilecfg %0" : : "m"(shapes)); }

// The unit's eight registers, each of up to 16 rows of 64 bytes. They hold two vectors' weights,
// two halves of the lines of digits, and the four products of those.
class MatrixUnit {
 public:
  static constexpr int kMostLines = 32;
  static constexpr int kLongestGroup = 64;

  // The halves of an odd number of lines overlap by one.
  HWY_INLINE MatrixUnit(int lines, int group) : group_(group), second_half_(lines / 2) {
    constexpr int kRowBytesAt = 16;  // In 16 bits for each register.
    constexpr int kRowsAt = 48;
    AmxShapes shapes = {1};  // The only palette.
    for (int i = 0; i < kFirstWeights + kVectors; ++i) {
      shapes[kRowBytesAt + 2 * i] = i >= kFirstDigits && i < kFirstWeights ? group : kVectorBytes;
      shapes[kRowsAt + i] = i >= kFirstWeights ? group / 4 : lines - second_half_;
    }
    // Setting them is slow, and only a shorter last tile changes them.
    if (shapes != CurrentShapes()) SetShapes(shapes);
  }

  // Starts on one group.
  HWY_INLINE void Multiply(const uint8_t* digits, const CentredQuads& quads) const {
    Unrolled<kVectors>([&]<int v>()
                           NBITS_LAMBDA { Load<kFirstWeights + v>(quads.Address(v), kRowBytes); });
    Unrolled<2>([&]<int half>() NBITS_LAMBDA {
      Load<kFirstDigits + half>(digits + half * second_half_ * group_, group_);
      Unrolled<kVectors>([&]<int v>() NBITS_LAMBDA {
        asm volatile("tilezero %%tmm%c0; tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0"
                     :
                     : "i"(half * kVectors + v), "i"(kFirstDigits + half), "i"(kFirstWeights + v));
      });
    });
  }

  // Waits for it.
  HWY_INLINE void Store(int32_t (&dots)[kMostLines][kWidth]) const {
    Unrolled<2 * kVectors>([&]<int i>() NBITS_LAMBDA {
      int32_t* const to = &dots[i / kVectors * second_half_][i % kVectors * kLanes];
      asm volatile("tilestored %%tmm%c0, (%1,%2)"
                   :
                   : "i"(i), "r"(to), "r"(int64_t{kRowBytes})
                   : "memory");
    });
  }

 private:
  // The first register of each kind, after the products.
  static constexpr int kFirstDigits = 2 * kVectors;
  static constexpr int kFirstWeights = kFirstDigits + 2;

  template <int kRegister>
  static HWY_INLINE void Load(const uint8_t* from, int64_t stride) {
    asm volatile("tileloadd (%1,%2), %%tmm%c0"
                 :
                 : "i"(kRegister), "r"(from), "r"(stride)
                 : "memory");
  }

  int64_t group_;
  int second_half_;
};

// For each group: sums += scale * unit * sum of digits * centred codes. AMX is one group ahead
// of the vectors, so that both are at work.
template <int kDigits>
void Multiply(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
              float* HWY_RESTRICT sums) {
  const int rows = tile.rows;
  const int group = slab.group;
  const MatrixUnit amx(rows * kDigits, group);
  CentredQuads quads(slab);
  const uint8_t* a = tile.values;
  const GroupTotals* totals = tile.totals;
  amx.Multiply(a, quads);
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += group, totals += rows) {
    HWY_ALIGN int32_t dots[MatrixUnit::kMostLines][kWidth];
    amx.Store(dots);
    for (int step = 0; step < group; step += kStep, quads.NextStep()) lookahead.Step();
    Floats scales[kVectors];
    Floats unused[kVectors];
    quads.EndGroup(k, scales, unused);
    a += rows * kDigits * group;
    if (k + group < end) amx.Multiply(a, quads);

    for (int r = 0; r < rows; ++r) {
      for (int v = 0; v < kVectors; ++v) {
        Ints by_digit[kDigits];
        for (int i = 0; i < kDigits; ++i)
          by_digit[i] = hn::Load(kI32, &dots[r * kDigits + i][v * kLanes]);
        const Floats dot = hn::Mul(JoinDigits<true>(by_digit), hn::Set(kF32, totals[r].unit));
        AddToSums(dot, scales[v], sums + r * kWidth + v * kLanes);
      }
    }
  }
}

// It takes over once the lines fill a register.
template <int kBits, class Digits>
Method MatrixMethod() {
  constexpr int kRows = MatrixUnit::kMostLines / Digits::kDigits;
  Method method = DigitsMethod<MatrixUnit, kBits, Digits, Form::kMatrix>(
      {.least_rows = kRows / 2, .permitted = Permitted}, kRows);
  method.multiply.fill(Multiply<Digits::kDigits>);
  method.save_shapes = CurrentShapes;
  method.restore_shapes = SetShapes;
  return method;
}

}  // namespace

void AddAmxKernels(Kernels& kernels) {
  Unrolled<2>([&]<int i>() {
    kernels.methods[i].level0.push_back(MatrixMethod<2 << i, ThreeDigits>());
    kernels.methods[i].level4.push_back(MatrixMethod<2 << i, OneDigit>());
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
