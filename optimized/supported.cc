#include "optimized/supported.h"

#include <algorithm>
#include <bit>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "optimized/kernels/kernels.h"
#include "optimized/matmul_lowering.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// These limits are far beyond any memory, and keep every size of a panel or a plan within int64_t.
// A worker's scratch is less than 2^11 bytes for each unit of K, and there are at most 2^10
// workers. Prepared weights take less than 4 bytes each, and the padding to a panel adds at most 31
// columns.
constexpr int kMostKExponent = 40;
constexpr int kMostWeightsExponent = 60;

// Lowering copies the weights, may double K, and holds 2^10 bytes of Y for each column.
constexpr int64_t kLoweringRoom = 1 << 6;

std::string Text(int value) { return std::to_string(value); }
std::string Text(ElementType type) { return Name(type); }

template <class T>
Status ExpectOneOf(std::string_view name, T found, std::initializer_list<T> supported) {
  if (std::ranges::contains(supported, found)) return {};
  std::vector<std::string> texts;
  for (const T value : supported) texts.push_back(Text(value));
  return Fail("there is no optimized kernel where {} is {}, expected one of {}", name, Text(found),
              Join(texts, ", "));
}

Status ExpectWholeSteps(int64_t block_size) {
  if (block_size >= kStep && std::has_single_bit(static_cast<uint64_t>(block_size))) return {};
  return Fail(
      "there is no optimized kernel where block_size is {}, expected a power of two from {}",
      block_size, kStep);
}

Status ExpectKnownKind(ZeroPoints kind) {
  switch (kind) {
    case ZeroPoints::kAbsent:
    case ZeroPoints::kPacked:
    case ZeroPoints::kFloating:
      return {};
  }
  return Fail(
      "there is no optimized kernel for these zero_points, expected packed or floating ones");
}

Status ExpectAddressable(const MatMulFormat& format) {
  const int64_t K = format.K;
  const int64_t N = format.N;
  if (K == 0 || N == 0) return {};
  if (K > int64_t{1} << kMostKExponent) {
    return Fail("there is no optimized kernel where K is {}, expected at most 2^{}", K,
                kMostKExponent);
  }
  int64_t most_columns = (int64_t{1} << kMostWeightsExponent) / RoundUp(K, format.block_size);
  if (NeedsLowering(format)) most_columns /= kLoweringRoom;
  if (N > most_columns) {
    return Fail("there is no optimized kernel where N is {}, expected at most {} for this K", N,
                most_columns);
  }
  return {};
}

}  // namespace

// A format is taken apart by name, so that a new member does not compile until it is handled here.

Status CheckSupported(const MatMulFormat& format) {
  // An encoded B is read like tensors.
  const auto& [K, N, bits, block_size, accuracy_level, type, zero_points, encoded, grouped,
               mixed_zero_point_type] = format;
  NBITS_TRY(ExpectOneOf("the type of A", type, {kFloat, kFloat16, kBfloat16}));
  NBITS_TRY(ExpectOneOf("the type of the zero points", format.zero_point_type(),
                        {kFloat, kFloat16, kBfloat16}));
  NBITS_TRY(ExpectOneOf("bits", bits, {2, 3, 4, 8}));
  // Levels 1 to 3 only permit less precision than level 0, whose kernels they take.
  NBITS_TRY(ExpectOneOf("accuracy_level", accuracy_level, {0, 1, 2, 3, 4}));
  NBITS_TRY(ExpectWholeSteps(block_size));
  if (bits == 3 && block_size != 32) {
    return Fail("there is no optimized kernel where bits is 3 and block_size is {}, expected 32",
                block_size);
  }
  if ((encoded || bits == 3) && NeedsLowering(format)) {
    return Fail(
        "there is no optimized kernel for an encoded B with g_idx, with zero points of "
        "another type than A, or with no weights");
  }
  NBITS_TRY(ExpectKnownKind(zero_points));
  return ExpectAddressable(format);
}

Status CheckSupported(const GatherFormat& format) {
  const auto& [bits, block_size, type, data_type] = format;
  NBITS_TRY(ExpectOneOf("the type of the data", data_type,
                        {kUint8, kInt4, kUint4, kFloat8E4M3Fn, kFloat8E4M3Fnuz, kFloat8E5M2,
                         kFloat8E5M2Fnuz, kFloat4E2M1}));
  NBITS_TRY(ExpectOneOf("the type of the scales", type, {kFloat, kFloat16, kBfloat16}));
  NBITS_TRY(data_type == kUint8 ? ExpectOneOf("bits", bits, {2, 4, 8})
                                : ExpectOneOf("bits", bits, {BitWidth(data_type)}));
  return block_size == 0 ? Status() : ExpectWholeSteps(block_size);
}

Status CheckSupported(const GatherProblem& problem) {
  GatherFormat format = static_cast<const GatherFormat&>(problem);
  // A block that covers its whole axis may have any size.
  if (problem.scale_dims[problem.quantize_axis] <= 1) format.block_size = 0;
  NBITS_TRY(CheckSupported(format));
  return ExpectOneOf("the type of the indices", problem.index_type, {kInt32, kInt64});
}

}  // namespace nbits::optimized
