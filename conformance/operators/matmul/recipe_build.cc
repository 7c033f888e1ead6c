// Turns a MatMulNBits recipe into tensors.

#include <algorithm>
#include <utility>

#include "conformance/operators/matmul/graphs.h"
#include "conformance/operators/matmul/probe_rows.h"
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

// A layer repeats this many columns, which keeps its expected values cheap. The number is a prime
// that no tile size is a multiple of, so a column that lands in another's place shows.
constexpr int64_t kLayerColumns = 127;

std::vector<Draft::Operands> MakeLayerRuns(const MatMulRecipe& r, Random& random) {
  MatMulRecipe period = r;
  period.format.N = std::min(r.format.N, kLayerColumns);
  Draft::Operands operands = MakeOperands(period, {0}, random);
  for (const size_t slot : {kB, kScales, kZeroPoints, kBias}) {
    if (!operands[slot]) continue;
    // Whatever the rank, the first dimension is a multiple of the columns.
    const auto widen = [&](int64_t size) { return size / period.format.N * r.format.N; };
    const Tensor narrow = *operands[slot];
    Dims dims = narrow.dims;
    dims[0] = widen(dims[0]);
    operands[slot] =
        Tensor::Of(narrow.type, dims, Repeated(narrow.bytes, widen(std::ssize(narrow.bytes))));
  }
  std::vector<Draft::Operands> runs;
  for (const Tensor& a : LayerBatches(r.format, r.rows, random))
    runs.emplace_back(operands)[kA] = a;
  return runs;
}

std::vector<Draft::Operands> MakeRuns(const MatMulRecipe& r, Random& random) {
  if (r.values == MatMulValues::kLayer) return MakeLayerRuns(r, random);
  std::vector<Draft::Operands> runs(r.use == Use::kRepeated || r.use == Use::kResized ? 3 : 1);
  for (int run = 0; run < std::ssize(runs); ++run) {
    runs[run] = MakeOperands(r, r.RowsOfRun(run), random);
  }
  return runs;
}

void EncodeWeights(const MatMulFormat& format, Draft& draft) {
  const auto bytes = [&](size_t slot) { return draft.runs[0][slot].value_or(Tensor{}).bytes; };
  draft.encoded = Encode({format, bytes(kB), bytes(kScales), bytes(kZeroPoints)});
  for (Draft::Operands& run : draft.runs) run[kScales] = run[kZeroPoints] = std::nullopt;
}

Draft BuildNode(const MatMulRecipe& r, Random& random) {
  const MatMulFormat& f = r.format;
  Draft draft = {.schema = &matmul::kSchema,
                 .attributes = {{"K", f.K}, {"N", f.N}, {"block_size", f.block_size}},
                 .runs = MakeRuns(r, random),
                 .fed = r.fed,
                 .output_type = f.type,
                 .surroundings = r.graph,
                 .input = kA};
  draft.Set("bits", f.bits, r.attributes == MatMulAttributes::kDefaults);
  draft.Set("accuracy_level", f.accuracy_level, r.attributes == MatMulAttributes::kDefaults);
  draft.Set("weight_prepacked", 0, r.attributes != MatMulAttributes::kPrepacked);
  if (f.encoded) EncodeWeights(f, draft);
  for (Draft::Operands& run : draft.runs) {
    while (!r.empty_slots && !run.back()) run.pop_back();
  }
  return draft;
}

}  // namespace

Draft MatMulRecipe::Build() const {
  Random random(Id());
  Draft draft = BuildNode(*this, random);
  if (const std::optional<MatMulPartner> partner = PartnerOf(*this)) {
    Draft second = BuildNode(partner->recipe, random);
    second.shared = partner->shared;
    if (graph == Surroundings::kOtherBlock) {
      const Dims dims = second.runs[0][kB]->dims;
      second.runs[0][kB] = draft.runs[0][kB];
      second.runs[0][kB]->dims = dims;
    }
    draft.partner = std::make_shared<Draft>(std::move(second));
  }
  if (graph == Surroundings::kTied || graph == Surroundings::kTiedTable) {
    draft.extend = [recipe = *this](Case& c) { TieEmbeddings(recipe, c); };
  }
  return draft;
}

}  // namespace nbits::conformance
