// How staging finds the outliers of a row of A, and sets them aside. See safeguards.h.

#if defined(NBITS_OPTIMIZED_KERNELS_OUTLIERS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef NBITS_OPTIMIZED_KERNELS_OUTLIERS_INL_H_
#undef NBITS_OPTIMIZED_KERNELS_OUTLIERS_INL_H_
#else
#define NBITS_OPTIMIZED_KERNELS_OUTLIERS_INL_H_
#endif

#include <bit>
#include <limits>

#include "optimized/kernels/readers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {

// Returns the typical magnitude of a row's activations, from a sample of 16 vectors. It takes the
// largest of every four activations, which ignores the many tiny ones that follow a gate. Then it
// takes the geometric mean of those that are not zero, which a few outliers hardly move. Returns 0
// if the sample is all zeros. K must be at least one vector.
HWY_NOINLINE inline float TypicalMagnitude(const PanelLayout& layout, const uint8_t* a) {
  constexpr int kRounds = 4;
  constexpr int kRivals = 4;
  // As an integer, a positive float is close to a linear function of its logarithm. These low bits
  // are dropped to make room for the sum.
  constexpr int kDroppedBits = 8;
  const uint64_t vectors = layout.K / kLanes;
  Ints logarithms = hn::Zero(kI32);
  int count = 0;
  for (int round = 0; round < kRounds; ++round) {
    Floats largest = hn::Zero(kF32);
    for (int rival = 0; rival < kRivals; ++rival) {
      const int64_t vector = (rival * kRounds + round) * vectors / (kRivals * kRounds);
      largest = LargerMagnitude(largest, hn::Abs(LoadFloats(layout.type, a, vector * kLanes)));
    }
    const Ints bits = hn::BitCast(kI32, largest);
    logarithms = hn::Add(logarithms, hn::ShiftRight<kDroppedBits>(bits));
    count += hn::CountTrue(kI32, hn::Gt(bits, hn::Zero(kI32)));
  }
  if (count == 0) return 0;
  return std::bit_cast<float>(hn::ReduceSum(kI32, logarithms) / count << kDroppedBits);
}

// Sets aside the outliers of one row, batch by batch.
class OutlierFilter {
 public:
  // Starts the row's notes.
  HWY_INLINE OutlierFilter(const PanelLayout& layout, const uint8_t* a, RowNotes& notes)
      : notes_(notes) {
    const float typical = TypicalMagnitude(layout, a);
    notes.normalizer = typical > 0 ? 1 / typical : 1;
    notes.outlier_count = 0;
    limit_ = typical > 0 ? typical * kOutlierRatio : std::numeric_limits<float>::infinity();
  }

  HWY_INLINE bool HasOutlier(Floats magnitudes) const {
    return !hn::AllFalse(kF32, hn::Gt(magnitudes, hn::Set(kF32, limit_)));
  }

  // Copies `count` floats, the activations from `k` on, to `kept`. Each outlier goes into the notes
  // and leaves a zero in its place.
  HWY_NOINLINE void SetAside(const uint8_t* floats, int64_t k, int count, float* kept) {
    for (int i = 0; i < count; i += kLanes) {
      const Floats values = LoadFloats(ElementType::kFloat, floats, i);
      const auto is_outlier = hn::Gt(hn::Abs(values), hn::Set(kF32, limit_));
      hn::Store(hn::IfThenZeroElse(is_outlier, values), kF32, kept + i);
      for (uint64_t lanes = hn::BitsFromMask(kF32, is_outlier); lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        if (notes_.outlier_count < std::ssize(notes_.outliers)) {
          notes_.outliers[notes_.outlier_count] = {k + i + lane, LanesOf(values)[lane]};
        }
        ++notes_.outlier_count;
      }
    }
  }

  // Call this at the end of the row. If the notes had no room for all outliers, it raises the limit
  // and returns true, and the row must be staged again. Nothing exceeds an infinite limit, so that
  // comes to an end.
  HWY_INLINE bool StartOver() {
    if (notes_.outlier_count <= std::ssize(notes_.outliers)) return false;
    notes_.outlier_count = 0;
    limit_ *= 4;
    return true;
  }

 private:
  RowNotes& notes_;
  float limit_;  // Larger magnitudes are outliers.
};

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
