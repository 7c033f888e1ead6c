#include "conformance/operators/gather/stages.h"

#include <utility>

#include "conformance/generate/storage.h"
#include "conformance/operators/gather/table_stages.h"

namespace nbits::conformance::model {

Result<Gather> Gather::Of(const Call& call) {
  const auto p = NBITS_TRY(CheckGather(call.node));
  return Gather{*p, std::ssize(*call.node.input(gather::kIndices)->type.shape),
                call.node.attributes};
}

int64_t LoadIndex(const Gather& p, int64_t i) {
  if (p.index_type == ElementType::kInt32)
    return static_cast<int32_t>(ReadBits(p.indices, 32 * i, 32));
  return ReadBits(p.indices, 64 * i, 32) | uint64_t{ReadBits(p.indices, 64 * i + 32, 32)} << 32;
}

int64_t SliceOf(const Gather& p, int64_t index) {
  if (index >= p.slices) return -1;
  return index < 0 ? index + p.slices : index;
}

int LoadTableCode(const Gather& p, int64_t row, int64_t position) {
  return ReadBits(p.data, (row * p.row_length + position) * p.bits, p.bits);
}

float LoadTableScale(const Gather& p, int64_t row, int64_t block) {
  return ReadFloat(p.type, p.scales, row * p.blocks() + block);
}

int LoadTableZeroPoint(const Gather& p, int64_t row, int64_t block) {
  if (p.zero_points.empty()) return 1 << (p.bits - 1);
  return ReadBits(p.zero_points, row * RoundUp(p.blocks() * p.bits, 8) + block * p.bits, p.bits);
}

Result<Tensor> GatherStages::operator()(const Call& call, const Call& first, Bytes previous) const {
  Gather p = NBITS_TRY(Gather::Of(call));
  if (!p.in_core_dialect()) return TableStages()(call, first, previous);
  Gather first_p = NBITS_TRY(Gather::Of(first));
  p.first = first_p.first = &first_p;
  std::vector<uint8_t> output(previous.begin(), previous.end());
  const Dims dims = shape(p);
  output.resize(ElementCount(dims) * FloatBytes(p.type));
  const int64_t written = length(p);
  for (int64_t i = 0; i < p.index_count; ++i) {
    const int64_t selected = slice(p, index(p, i));
    for (int64_t inner = 0; inner < p.rows_per_slice; ++inner) {
      for (int64_t position = 0; position < written; ++position) {
        const int64_t in_slice = inner * p.row_length + position;
        const int64_t at = i * p.rows_per_slice * p.row_length + in_slice;
        if (selected < 0) {
          WriteFloat(p.type, filler(p, in_slice, ReadFloat(p.type, output, at)), output, at);
          continue;
        }
        const int64_t r = row(p, selected, inner);
        const int64_t g = block(p, r, position);
        WriteFloat(p.type, value(p, code(p, r, position), zero_point(p, r, g), scale(p, r, g)),
                   output, at);
      }
    }
  }
  return Tensor::Of(p.type, dims, std::move(output));
}

}  // namespace nbits::conformance::model
