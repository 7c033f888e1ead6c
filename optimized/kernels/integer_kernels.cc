// MatMulNBits in integer dot products, which do four times the work of an FP32 instruction. So they
// pay at level 4, where an activation is one digit, and still at level 0, where it is three (see
// digits-inl.h). This file says which integer methods each instruction set has, and for which
// calls. neon_kernels.cc says that for Arm.

#include <algorithm>
#include <vector>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/integer_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/integer_method-inl.h"

#if !HWY_ARCH_ARM_A64
HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Centring saves one instruction in eleven at level 4, and one in thirty at level 0. So it repays
// expanding only with many rows.
constexpr Scope kManyRows = {.least_rows = 25};

template <class Product, int kBits>
void AddLevel4(std::vector<Method>& methods) {
  // Twelve accumulators keep the multipliers busy. With 32 registers that leaves room for their
  // sums. With 16, half accumulate, and the rest hold quads, activations and products on their way.
  constexpr int kRows = kRegisters == 32 ? 6 : 4;
  methods.push_back(IntegerMethod<Product, kBits, OneDigit, Form::kPacked, kRows>());
  if constexpr (IsNarrow(kBits)) {
    // Centred codes need no registers for unpacking.
    constexpr int kCentredRows = Product::kOneInstruction ? 6 : kRows;
    methods.push_back(
        IntegerMethod<Product, kBits, OneDigit, Form::kCentred, kCentredRows>(kManyRows));
  }
  if constexpr (Product::kOneInstruction && kRegisters == 32) {
    // The unpacking runs beside the multipliers, and loads half as much as an expanded slab takes.
    // So this is the fastest for any number of rows.
    const auto symmetric = [](const MatMulFormat& format, int64_t) {
      return format.zero_points == ZeroPoints::kAbsent;
    };
    methods.push_back(
        IntegerMethod<Product, kBits, OneDigit, Form::kSymmetric, kRows>({.accepts = symmetric}));
  }
  if constexpr (kRegisters == 32) {
    // Up to eight rows, one tile whose sums are in memory is faster than two that unpack twice.
    methods.push_back(IntegerMethod<Product, kBits, OneDigit, Form::kPacked, 8, kRows + 1>());
  }
}

// Three digits unpack faster than floats, which decides for a single tile. They also multiply
// faster if one instruction does it, unless blocks are so small that rescaling takes all the gain.
template <class Product, int kBits>
void AddLevel0(std::vector<Method>& methods) {
  // Three quarters of the registers accumulate if a product needs none of its own.
  constexpr int kRows = kRegisters * (Product::kOneInstruction ? 3 : 2) / 4 / kVectors / 3;
  const auto direct = IntegerMethod<Product, kBits, ThreeDigits, Form::kPacked, kRows>;
  methods.push_back(direct({.most_rows = kRows}));
  if constexpr (Product::kOneInstruction) {
    methods.push_back(direct({.least_group_length = 2 * kStep}));
    if constexpr (IsNarrow(kBits)) {
      methods.push_back(IntegerMethod<Product, kBits, ThreeDigits, Form::kCentred, kRows>(
          {.least_rows = kManyRows.least_rows, .least_group_length = 2 * kStep}));
    }
  }
}

template <class Product, int kBits>
void AddMethods(Methods& methods) {
  AddLevel4<Product, kBits>(methods.level4);
  if constexpr (Product::kOneInstruction || (kHasHalvesDot && IsNarrow(kBits))) {
    AddLevel0<Product, kBits>(methods.level0);
  }
}

}  // namespace

void AddIntegerKernels(Kernels& kernels) {
  ForEachCodeWidth(
      kernels, []<int kBits>(Methods& methods) { AddMethods<FastestDot<kBits>, kBits>(methods); });
}

#if HWY_TARGET == HWY_AVX2
void AddAvxVnniKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels,
                   []<int kBits>(Methods& methods) { AddMethods<AvxVnniDot, kBits>(methods); });
}
#endif

#if HWY_TARGET == HWY_AVX3_DL
void AddPairedKernels(Kernels& kernels) {
  // Pairs save a fifth, which repays expanding from nine rows on, with any block size.
  constexpr int kRows = 2;
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    if constexpr (IsNarrow(kBits)) {
      methods.level0.push_back(
          IntegerMethod<QuadDot, kBits, ThreeDigits, Form::kPaired, kRows>({.least_rows = 9}));
    }
  });
}
#endif

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
