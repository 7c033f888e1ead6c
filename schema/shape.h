// Shapes whose dimensions may be known, symbolic or unknown, and size arithmetic that cannot
// overflow.

#ifndef NBITS_SCHEMA_SHAPE_H_
#define NBITS_SCHEMA_SHAPE_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/integers.h"
#include "base/result.h"
#include "schema/element_type.h"
#include "schema/rule.h"

namespace nbits {

// NumPy's limit, and far above any real model's rank.
inline constexpr int kMaxRank = 64;

class Dim {
 public:
  Dim() = default;                       // Unknown.
  Dim(int64_t value) : value_(value) {}  // NOLINT(google-explicit-constructor): a number is a Dim.
  static Dim Symbol(std::string name);

  bool known() const { return value_.has_value(); }
  int64_t value() const { return *value_; }
  // Empty unless symbolic.
  const std::string& symbol() const { return symbol_; }

  // The number, the symbol or "?".
  std::string ToString() const;

  // Arithmetic on a symbol gives an expression. Times is empty on overflow.
  std::optional<Dim> Times(int64_t factor) const;
  Dim CeilDividedBy(int64_t divisor) const;

  bool operator==(const Dim&) const = default;

 private:
  std::optional<int64_t> value_;
  std::string symbol_;
};

using Shape = std::vector<Dim>;     // What is known of a shape.
using Dims = std::vector<int64_t>;  // The shape of a value.

Shape ToShape(std::span<const int64_t> dims);
// Empty unless every dimension is known.
std::optional<Dims> KnownDims(const Shape& shape);

// As "[2, batch, ?]".
std::string ToString(const Shape& shape);
std::string ToString(const Dims& dims);

// The size of a tensor that `name` refers to. Refuses too high a rank, a negative dimension, and
// dimensions whose product, in bytes, is beyond int64_t even when the zeros are left out. So after
// this check the product of any of the dimensions is safe.
Result<int64_t> ByteCount(std::string_view name, ElementType type, std::span<const int64_t> dims);

// The product of dimensions that have passed ByteCount.
int64_t ElementCount(std::span<const int64_t> dims);

}  // namespace nbits

#endif  // NBITS_SCHEMA_SHAPE_H_
