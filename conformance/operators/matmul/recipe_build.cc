// Turns a MatMulNBits recipe into tensors.

#include <algorithm>
#include <utility>

#include "conformance/operators/matmul/recipe.h"
#include "reference/floating.h"
#include "schema/encoded_layout.h"

namespace nbits::conformance {
namespace {

using enum matmul::Slot;
using enum ElementType;

Draft::Operands MakeOperands(const MatMulRecipe& r, const Dims& rows, Random& random) {
  const MatMulFormat& f = r.format;
  MatMulData data = MakeMatMulData(r.values, f, ElementCount(rows), random);
  const auto per_column = [&](int64_t width, bool flat) {
    return flat ? Dims{f.N * width} : Dims{f.N, width};
  };
  Dims a_dims = rows;
  a_dims.push_back(f.K);

  Draft::Operands operands(kBias + 1);
  operands[kA] = reference::FloatTensor(f.type, a_dims, data.a);
  operands[kB] = Tensor::Of(kUint8, {f.N, f.blocks(), f.block_bytes()}, std::move(data.codes));
  operands[kScales] =
      reference::FloatTensor(f.type, per_column(f.blocks(), r.flat_scales), data.scales);
  if (f.zero_points == ZeroPoints::kFloating) {
    operands[kZeroPoints] = reference::FloatTensor(
        f.type, per_column(f.blocks(), r.flat_zero_points), data.zero_points);
  } else if (f.zero_points == ZeroPoints::kPacked) {
    const int64_t stride = f.zero_point_stride();
    auto bytes = f.encoded ? std::vector<uint8_t>(f.N * stride) : random.Noise(f.N * stride);
    for (int64_t i = 0; i < f.N * f.blocks(); ++i) {
      StorePacked(static_cast<int>(data.zero_points[i]), f.zero_point_bits(),
                  MutableBytes(bytes).subspan(i / f.blocks() * stride), i % f.blocks());
    }
    operands[kZeroPoints] =
        Tensor::Of(kUint8, per_column(stride, r.flat_zero_points), std::move(bytes));
  }
  if (r.bias) operands[kBias] = reference::FloatTensor(f.type, {f.N}, data.bias);
  return operands;
}

void EncodeWeights(const MatMulFormat& format, Draft& draft) {
  const auto bytes = [&](size_t slot) { return draft.runs[0][slot].value_or(Tensor{}).bytes; };
  draft.encoded = Encode({format, bytes(kB), bytes(kScales), bytes(kZeroPoints)});
  for (Draft::Operands& run : draft.runs) run[kScales] = run[kZeroPoints] = std::nullopt;
}

}  // namespace

Draft MatMulRecipe::Build() const {
  const MatMulFormat& f = format;
  Random random(Id());
  Draft draft = {.schema = &matmul::kSchema,
                 .attributes = {{"K", f.K}, {"N", f.N}, {"block_size", f.block_size}},
                 .fed = fed,
                 .output_type = f.type};
  draft.Set("bits", f.bits, attributes == Attributes::kDefaults);
  draft.Set("accuracy_level", f.accuracy_level, attributes == Attributes::kDefaults);
  draft.Set("weight_prepacked", 0, attributes != Attributes::kPrepacked);

  draft.runs.push_back(MakeOperands(*this, rows, random));
  if (use == Use::kRepeated || use == Use::kResized) {
    for (const int run : {1, 2}) draft.runs.push_back(MakeOperands(*this, RowsOfRun(run), random));
  }
  if (f.encoded) EncodeWeights(f, draft);
  for (Draft::Operands& run : draft.runs) {
    while (!empty_slots && !run.back()) run.pop_back();
  }
  if (use == Use::kShared) {
    Draft partner = draft;
    partner.runs = {MakeOperands(*this, rows, random)};
    partner.runs[0].resize(draft.runs[0].size());
    partner.fed = 0;
    partner.shared = Only(kA) | Only(kB) | Only(kBias);
    draft.partner = std::make_shared<Draft>(std::move(partner));
  }
  return draft;
}

}  // namespace nbits::conformance
