#include "reference/floating.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace nbits::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

uint32_t InfinityBits(FloatFormat format) {
  return ((1U << format.exponent_bits) - 1) << format.fraction_bits;
}

uint32_t SignBit(FloatFormat format) { return 1U << (format.exponent_bits + format.fraction_bits); }

uint32_t Encode(FloatFormat format, double value) {
  if (std::isnan(value)) return InfinityBits(format) | 1U << (format.fraction_bits - 1);
  const uint32_t sign = std::signbit(value) ? SignBit(format) : 0;
  const double magnitude = std::abs(value);
  // Subnormal numbers are spaced like those of the least normal exponent.
  const int exponent = std::max(static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023,
                                format.min_exponent());
  if (exponent > format.max_exponent()) return sign | InfinityBits(format);

  // Count in units of the last place. Scaling by a power of two and the subtraction are exact.
  const double units = magnitude * PowerOfTwo(format.fraction_bits - exponent);
  auto rounded = static_cast<uint32_t>(units);
  const double rest = units - rounded;
  if (rest > 0.5 || (rest == 0.5 && rounded % 2 == 1)) ++rounded;
  // The leading 1 of a normal number adds into the exponent field, as does a carry from rounding.
  return sign | (((exponent - format.min_exponent()) << format.fraction_bits) + rounded);
}

double Decode(FloatFormat format, uint32_t bits) {
  const uint32_t one = 1U << format.fraction_bits;
  const uint32_t magnitude = bits & ~SignBit(format);
  if (magnitude > InfinityBits(format)) return std::numeric_limits<double>::quiet_NaN();
  const double sign = bits == magnitude ? 1 : -1;
  if (magnitude == InfinityBits(format)) return sign * kInfinity;

  const int field = static_cast<int>(magnitude >> format.fraction_bits);
  const uint32_t units = (field == 0 ? 0 : one) + (magnitude & (one - 1));
  const int exponent = std::max(field, 1) - format.max_exponent();
  return sign * units * PowerOfTwo(exponent - format.fraction_bits);
}

// Returns the value of each bit pattern of a 16-bit type.
std::vector<double> AllValues(ElementType type) {
  std::vector<double> values(1 << 16);
  for (uint32_t bits = 0; bits < values.size(); ++bits)
    values[bits] = Decode(FloatFormat::Of(type), bits);
  return values;
}

}  // namespace

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

FloatFormat FloatFormat::Of(ElementType type) {
  if (type == ElementType::kFloat16) return {.fraction_bits = 10, .exponent_bits = 5};
  if (type == ElementType::kBfloat16) return {.fraction_bits = 7, .exponent_bits = 8};
  return {.fraction_bits = 23, .exponent_bits = 8};
}

double RoundTo(ElementType type, double value) {
  const FloatFormat format = FloatFormat::Of(type);
  // In the normal range, rounding only clears the low bits of a double, perhaps with a carry.
  const double magnitude = std::abs(value);
  if (magnitude >= PowerOfTwo(format.min_exponent()) &&
      magnitude < PowerOfTwo(format.max_exponent())) {
    const int dropped = 52 - format.fraction_bits;
    const auto bits = std::bit_cast<uint64_t>(value);
    const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
    return std::bit_cast<double>((bits + below_half + (bits >> dropped & 1)) >> dropped << dropped);
  }
  return Decode(format, Encode(format, value));
}

double LoadFloat(ElementType type, Bytes bytes, int64_t index) {
  if (type == ElementType::kDouble) return LoadElement<double>(bytes, index);
  if (type == ElementType::kFloat) return LoadElement<float>(bytes, index);
  static const std::vector<double> kFloat16Values = AllValues(ElementType::kFloat16);
  static const std::vector<double> kBfloat16Values = AllValues(ElementType::kBfloat16);
  const auto& values = type == ElementType::kFloat16 ? kFloat16Values : kBfloat16Values;
  return values[LoadElement<uint16_t>(bytes, index)];
}

std::vector<double> LoadFloats(ElementType type, Bytes bytes) {
  std::vector<double> values(bytes.size() / (BitWidth(type) / 8));
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = LoadFloat(type, bytes, i);
  return values;
}

void StoreFloat(ElementType type, double value, MutableBytes bytes, int64_t index) {
  const uint32_t bits = Encode(FloatFormat::Of(type), value);
  if (type == ElementType::kFloat) {
    StoreElement(bits, bytes, index);
  } else {
    StoreElement(static_cast<uint16_t>(bits), bytes, index);
  }
}

Tensor FloatTensor(ElementType type, Dims dims, std::span<const double> values) {
  std::vector<uint8_t> bytes(values.size() * FloatBytes(type));
  for (int64_t i = 0; i < std::ssize(values); ++i) StoreFloat(type, values[i], bytes, i);
  return Tensor::Of(type, std::move(dims), std::move(bytes));
}

}  // namespace nbits::reference
