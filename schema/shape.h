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

// This is NumPy's limit, and far above the rank of any tensor in a real model.
inline constexpr int kMaxRank = 64;

// One dimension: a number, a symbol such as "batch", or unknown.
class Dim {
 public:
  Dim() = default;                       // This makes an unknown dimension.
  Dim(int64_t value) : value_(value) {}  // NOLINT(google-explicit-constructor): a number is a Dim.
  static Dim Symbol(std::string name);

  bool known() const { return value_.has_value(); }
  int64_t value() const { return *value_; }
  // Returns an empty string unless the dimension is symbolic.
  const std::string& symbol() const { return symbol_; }

  // Returns the number, the symbol or "?".
  std::string ToString() const;

  // Arithmetic on a symbol gives a new symbol, such as "(n)*2". Times returns nothing on overflow.
  std::optional<Dim> Times(int64_t factor) const;
  Dim CeilDividedBy(int64_t divisor) const;

  bool operator==(const Dim&) const = default;

 private:
  std::optional<int64_t> value_;
  std::string symbol_;
};

using Shape = std::vector<Dim>;     // Some of its dimensions may not be known.
using Dims = std::vector<int64_t>;  // This is the shape of an actual value.

Shape ToShape(std::span<const int64_t> dims);
// Returns nothing unless every dimension is known.
std::optional<Dims> KnownDims(const Shape& shape);

// These return a text such as "[2, batch, ?]".
std::string ToString(const Shape& shape);
std::string ToString(const Dims& dims);

// Returns the size of a tensor in bytes. `name` is for the error. Refuses too high a rank, a
// negative dimension, and a size beyond int64_t. For that last check a dimension of 0 counts as 1,
// so that afterwards any of the dimensions can be multiplied without overflow.
Result<int64_t> ByteCount(std::string_view name, ElementType type, std::span<const int64_t> dims);

// Returns the product of dimensions, which must have passed ByteCount.
int64_t ElementCount(std::span<const int64_t> dims);

}  // namespace nbits

#endif  // NBITS_SCHEMA_SHAPE_H_
