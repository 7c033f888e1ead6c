#include "judge/compare.h"

#include <algorithm>
#include <cmath>

#include "reference/floating.h"

namespace nbits::judge {
namespace {

Dims PositionOf(int64_t index, const Dims& dims) {
  Dims position(dims.size());
  for (size_t axis = dims.size(); axis-- > 0; index /= dims[axis]) {
    position[axis] = index % dims[axis];
  }
  return position;
}

std::string Describe(const Mismatch::Element& e) {
  std::string allowance = "bit for bit";
  if (e.tolerance) {
    allowance = std::isfinite(e.expected) ? Format("tolerance {:.3g}", *e.tolerance)
                                          : "or any other non-finite value";
  }
  return Format("at {} got {}, expected {}, {}", ToString(e.position), static_cast<float>(e.got),
                static_cast<float>(e.expected), allowance);
}

void Mark(int64_t index, int64_t count, int64_t columns, std::vector<std::string>& map) {
  const int64_t rows = count / columns;
  const int64_t height = std::min<int64_t>(rows, 24);
  const int64_t width = std::min<int64_t>(columns, 64);
  if (map.empty()) map.assign(height, std::string(width, '.'));
  map[index / columns * height / rows][index % columns * width / columns] = '#';
}

}  // namespace

bool IsRight(double got, double expected, std::optional<double> tolerance) {
  if (!tolerance) {
    if (std::isnan(expected)) return std::isnan(got);
    return got == expected && std::signbit(got) == std::signbit(expected);
  }
  if (std::isinf(*tolerance)) return true;
  if (!std::isfinite(expected)) return !std::isfinite(got);
  return std::abs(got - expected) <= *tolerance;
}

std::optional<Mismatch> Compare(const Tensor& got, const Expectation& expectation) {
  const Tensor& expected = expectation.value;
  if (got.type != expected.type || got.dims != expected.dims) {
    return Mismatch{.message =
                        Format("is {} {}, expected {} {}", Name(got.type), ToString(got.dims),
                               Name(expected.type), ToString(expected.dims))};
  }
  if (std::ranges::equal(got.bytes, expected.bytes)) return std::nullopt;
  Mismatch mismatch;
  const int64_t count = expected.size();
  for (int64_t i = 0; i < count; ++i) {
    const double value = reference::LoadFloat(got.type, got.bytes, i);
    const double want = reference::LoadFloat(expected.type, expected.bytes, i);
    std::optional<double> tolerance;
    if (expectation.tolerance) tolerance = LoadElement<double>(expectation.tolerance->bytes, i);
    if (IsRight(value, want, tolerance)) continue;
    if (mismatch.wrong_elements++ == 0) {
      mismatch.element = {PositionOf(i, expected.dims), value, want, tolerance};
    }
    Mark(i, count, expected.dims.empty() ? 1 : expected.dims.back(), mismatch.map);
  }
  if (!mismatch.element) return std::nullopt;
  mismatch.message = Format("{} ({} of {} elements are wrong)", Describe(*mismatch.element),
                            mismatch.wrong_elements, count);
  return mismatch;
}

int64_t CountNotJudged(const Expectation& expectation) {
  const Tensor& value = expectation.value;
  if (!expectation.tolerance || value.size() == 0) return 0;
  const int64_t length = value.dims.empty() ? 1 : value.dims.back();
  std::vector<double> row(length);
  int64_t count = 0;
  for (int64_t first = 0, size = value.size(); first < size; first += length) {
    double squares = 0;
    for (int64_t i = 0; i < length; ++i) {
      row[i] = reference::LoadFloat(value.type, value.bytes, first + i);
      if (std::isfinite(row[i])) squares += row[i] * row[i];
    }
    // Where all of a row should be zero, nothing is typical, and any finite tolerance is a test.
    const double typical =
        squares > 0 ? std::sqrt(squares / static_cast<double>(length)) : INFINITY;
    for (int64_t i = 0; i < length; ++i) {
      const auto tolerance = LoadElement<double>(expectation.tolerance->bytes, first + i);
      count += std::isinf(tolerance) || (tolerance >= typical && tolerance >= std::abs(row[i]));
    }
  }
  return count;
}

}  // namespace nbits::judge
