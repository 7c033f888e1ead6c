#include "reference/codes.h"

#include <algorithm>
#include <limits>

#include "reference/floating.h"

namespace nbits::reference {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Reads a sign, an exponent and a fraction, with subnormal numbers as in IEEE 754.
double Finite(int code, int exponent_bits, int fraction_bits, int bias) {
  const int one = 1 << fraction_bits;
  const int field = code >> fraction_bits & ((1 << exponent_bits) - 1);
  const double sign = code >> (exponent_bits + fraction_bits) ? -1 : 1;
  const int units = (field == 0 ? 0 : one) + code % one;
  return sign * units * PowerOfTwo(std::max(field, 1) - bias - fraction_bits);
}

}  // namespace

double CodeValue(ElementType type, int code) {
  const int magnitude = code & 0x7f;
  switch (type) {
    case ElementType::kInt4:
      return code < 8 ? code : code - 16;
    case ElementType::kFloat4E2M1:
      return Finite(code, 2, 1, 1);
    // FN means that a type has no infinity. UZ means that the pattern of -0 is its only NaN.
    case ElementType::kFloat8E4M3Fn:
      return magnitude == 0x7f ? kNan : Finite(code, 4, 3, 7);
    case ElementType::kFloat8E4M3Fnuz:
      return code == 0x80 ? kNan : Finite(code, 4, 3, 8);
    case ElementType::kFloat8E5M2:
      if (magnitude == 0x7c) return code == magnitude ? kInfinity : -kInfinity;
      return magnitude > 0x7c ? kNan : Finite(code, 5, 2, 15);
    case ElementType::kFloat8E5M2Fnuz:
      return code == 0x80 ? kNan : Finite(code, 5, 2, 16);
    default:
      return code;
  }
}

}  // namespace nbits::reference
