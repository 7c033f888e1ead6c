#include "reference/gather_block_quantized.h"

#include <span>

#include "reference/codes.h"
#include "reference/floating.h"
#include "reference/packed.h"

namespace nbits::reference {
namespace {

// Returns the row-major index of the scale of the table's element number `element`.
int64_t ScaleIndex(const GatherProblem& p, int64_t element) {
  int64_t index = 0;
  int64_t stride = 1;
  for (int axis = static_cast<int>(p.table_dims.size()) - 1; axis >= 0; --axis) {
    int64_t coordinate = element % p.table_dims[axis];
    element /= p.table_dims[axis];
    if (axis == p.quantize_axis) coordinate /= p.block_size;
    if (p.scale_dims[axis] > 1) index += coordinate * stride;
    stride *= p.scale_dims[axis];
  }
  return index;
}

double ZeroPoint(const GatherProblem& p, int64_t index) {
  if (p.zero_points.empty()) return p.default_zero_point();
  if (p.data_type == ElementType::kUint8) {
    // Each row is padded to whole bytes.
    const int64_t width = p.scale_dims.back();
    index = index / width * RoundUp(width, 8 / p.bits) + index % width;
  }
  return CodeValue(p.data_type, LoadPacked(p.zero_points, p.bits, index));
}

double Dequantize(const GatherProblem& p, int64_t element) {
  const int64_t index = ScaleIndex(p, element);
  const double code = CodeValue(p.data_type, LoadPacked(p.data, p.bits, element));
  return (code - ZeroPoint(p, index)) * LoadFloat(p.type, p.scales, index);
}

}  // namespace

std::optional<int64_t> SelectedSlice(const GatherProblem& problem, int64_t i) {
  const int64_t index = problem.index_type == ElementType::kInt32
                            ? LoadElement<int32_t>(problem.indices, i)
                            : LoadElement<int64_t>(problem.indices, i);
  if (index < -problem.slices || index >= problem.slices) return std::nullopt;
  return index < 0 ? index + problem.slices : index;
}

Status Run(const Checked<GatherProblem>& problem, MutableBytes output) {
  const GatherProblem& p = *problem;
  NBITS_TRY(CheckOutput(p, output));
  if (output.empty()) return {};
  // The table is seen as [outer, slices, inner], and the output as [outer, indices, inner].
  const int64_t outer = ElementCount(std::span(p.table_dims).first(p.gather_axis));
  const int64_t inner = ElementCount(std::span(p.table_dims).subspan(p.gather_axis + 1));
  int64_t written = 0;
  for (int64_t before = 0; before < outer; ++before) {
    for (int64_t i = 0; i < p.index_count; ++i) {
      const std::optional<int64_t> slice = SelectedSlice(p, i);
      for (int64_t after = 0; after < inner; ++after) {
        const double value =
            slice ? Dequantize(p, (before * p.slices + *slice) * inner + after) : 0;
        StoreFloat(p.type, value, output, written++);
      }
    }
  }
  return {};
}

}  // namespace nbits::reference
