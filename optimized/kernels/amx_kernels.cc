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

#include "optimized/kernels/amx_configuration.h"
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

// This is Method::around_task. The configuration belongs to the thread, whose owner may rely on it.
void KeepConfiguration(void (*task)(void*), void* argument) {
  const AmxConfiguration owners = AmxConfiguration::Current();
  task(argument);
  owners.Load();
}

// The unit has eight registers, each of up to 16 rows of 64 bytes. A line is one digit of one row
// of the tile. Two registers hold the weights of the panel's two vectors, two hold the two halves
// of the lines, and four hold the products of those.
class MatrixUnit : public ProductTraits {
 public:
  static constexpr int kMostLines = 32;
  static constexpr int kLongestGroup = 64;
  static constexpr Run kRun = Run::kGroup;

  // The halves of an odd number of lines overlap by one.
  HWY_INLINE MatrixUnit(int lines, int group) : group_(group), second_half_(lines / 2) {
    AmxConfiguration wanted = {.palette = 1};
    for (int i = 0; i < kFirstWeights + kVectors; ++i) {
      wanted.row_bytes[i] = i >= kFirstDigits && i < kFirstWeights ? group : kVectorBytes;
      wanted.rows[i] = i >= kFirstWeights ? group / 4 : lines - second_half_;
    }
    // Loading it is slow, and only a shorter last tile changes it.
    if (wanted != AmxConfiguration::Current()) wanted.Load();
  }

  // Starts to multiply one group.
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

  // Waits for the products, and writes them to `dots`.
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
  // These number the first register of each kind. The products come before them.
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

// This is Method::multiply, for tiles of any height. The unit is one group ahead of the vectors, so
// that both are at work.
template <int kBits, int kDigits>
void Multiply(const Slab& slab, const StagedTile& tile, Lookahead lookahead,
              float* HWY_RESTRICT sums, const Shortcuts&) {
  const int rows = tile.rows;
  const int group = slab.group_length;
  const MatrixUnit amx(rows * kDigits, group);
  CentredQuads quads(slab);
  const uint8_t* a = tile.ValuesFor(slab, kDigits);
  const GroupTotals* totals = tile.TotalsFor(slab);
  amx.Multiply(a, quads);
  for (int64_t k = slab.k, end = k + slab.depth; k < end; k += group, totals += rows) {
    HWY_ALIGN int32_t dots[MatrixUnit::kMostLines][kWidth];
    amx.Store(dots);
    for (int step = 0; step < group; step += kStep, quads.NextStep()) lookahead.Step();
    Floats scales[kVectors];
    Floats zero_points[kVectors];
    quads.EndGroup(k, scales, zero_points);
    a += rows * kDigits * group;
    if (k + group < end) amx.Multiply(a, quads);

    for (int r = 0; r < rows; ++r) {
      for (int v = 0; v < kVectors; ++v) {
        Ints by_digit[kDigits];
        for (int i = 0; i < kDigits; ++i)
          by_digit[i] = hn::Load(kI32, &dots[r * kDigits + i][v * kLanes]);
        AddToSums(
            GroupProduct<Form::kSigned>(JoinDigits<kBits>(by_digit), totals[r], zero_points[v]),
            scales[v], sums + r * kWidth + v * kLanes);
      }
    }
  }
}

// The unit takes over from the vectors once the lines fill one register.
template <int kBits, class Digits>
Method MatrixMethod() {
  constexpr int kRows = MatrixUnit::kMostLines / Digits::kDigits;
  Method method = DigitsMethod<MatrixUnit, kBits, Digits, Form::kSigned>(
      {.least_rows = kRows / 2, .permitted = Permitted}, kRows);
  method.multiply.fill(Multiply<BitsAsRead(Form::kSigned, kBits), Digits::kDigits>);
  method.around_task = KeepConfiguration;
  return method;
}

}  // namespace

void AddAmxKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    if constexpr (IsNarrow(kBits)) {
      methods.level0.push_back(MatrixMethod<kBits, ThreeDigits>());
      methods.level4.push_back(MatrixMethod<kBits, OneDigit>());
    }
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
