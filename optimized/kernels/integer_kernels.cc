// MatMulNBits in integer dot products, which do four times the work of an FP32 instruction. So they
// pay at level 4, where an activation is one digit, and still at level 0, where it is three (see
// digits-inl.h). This file says which integer methods each instruction set has, and for which
// calls.

#include <algorithm>
#include <vector>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/integer_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/integer_method-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Centring saves one instruction in eleven at level 4, and one in thirty at level 0. So it repays
// expanding only with many rows.
constexpr Scope kManyRows = {.least_rows = 25};

template <class Product, int kBits>
void AddLevel4(std::vector<Method>& methods) {
  // Half the registers accumulate. The rest hold quads, activations and products on their way.
  constexpr int kRows = kRegisters / 2 / kVectors;
  methods.push_back(IntegerMethod<Product, kBits, OneDigit, Form::kPacked, kRows>());
  if constexpr (IsNarrow(kBits)) {
    // Twelve accumulators keep the multipliers busy. The rescaling of more would no longer overlap
    // with the next group's products.
    constexpr int kCentredRows = Product::kOneInstruction ? 6 : std::min(kRows, 6);
    methods.push_back(
        IntegerMethod<Product, kBits, OneDigit, Form::kCentred, kCentredRows>(kManyRows));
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
    methods.push_back(direct({.least_block_size = 2 * kStep}));
    if constexpr (IsNarrow(kBits)) {
      methods.push_back(IntegerMethod<Product, kBits, ThreeDigits, Form::kCentred, kRows>(
          {.least_rows = kManyRows.least_rows, .least_block_size = 2 * kStep}));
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
