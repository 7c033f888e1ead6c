// Turns a MatMulNBits recipe into tensors.

#include <algorithm>
#include <utility>

#include "conformance/generate/storage.h"
#include "conformance/operators/matmul/graphs.h"
#include "conformance/operators/matmul/probe_rows.h"
#include "conformance/operators/matmul/recipe.h"
#include "reference/floating.h"
#include "schema/encoded_layout.h"

namespace nbits::conformance {
namespace {

using enum matmul::Slot;
using enum ElementType;

std::vector<int32_t> MakeGIdx(const MatMulRecipe& r, Random& random) {
  const MatMulFormat& f = r.format;
  if (r.groups == Groups::kNone) return {};
  const int64_t length = r.g_idx_length == GIdxLength::kPadded ? f.blocks() * f.block_size : f.K;
  std::vector<int32_t> g_idx(length);
  for (int64_t k = 0; k < length; ++k) g_idx[k] = static_cast<int32_t>(k / f.block_size);
  if (r.groups == Groups::kShuffled) {
    for (int64_t k = 1; k < f.K; ++k) std::swap(g_idx[k], g_idx[random.Between(0, k)]);
  } else if (r.groups == Groups::kUneven) {
    const int64_t unused = f.blocks() > 2 ? random.Between(0, f.blocks() - 1) : -1;
    for (int64_t k = 0; k < length;) {
      const int64_t group = random.Between(0, f.blocks() - 1);
      if (group == unused) continue;
      const int64_t longest = random.OneIn(4) ? f.block_size : 3;
      const int64_t end = std::min(length, k + random.Between(1, longest));
      for (; k < end; ++k) g_idx[k] = static_cast<int32_t>(group);
    }
  }
  return g_idx;
}

Draft::Operands MakeOperands(const MatMulRecipe& r, const Dims& rows, Random& random) {
  const MatMulFormat& f = r.format;
  const std::vector<int32_t> g_idx = MakeGIdx(r, random);
  MatMulData data = MakeMatMulData(r.values, f, ElementCount(rows), random, g_idx);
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
        f.zero_point_type(), per_column(f.blocks(), r.flat_zero_points), data.zero_points);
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
  if (f.grouped) operands[kGIdx] = Tensor::Of(kInt32, {std::ssize(g_idx)}, g_idx);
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

// Returns the weights as DequantizeLinear takes them. This is the inverse of what
// schema/dequantize_linear.cc does, and shares no code with it.
graph::DeferredWeights Transposed(const MatMulRecipe& r, const Draft::Operands& operands) {
  const MatMulFormat& f = r.format;
  // Flipping the top bit subtracts the midpoint, in two's complement.
  const int flip =
      r.dequantized_from == kInt4 || r.dequantized_from == kInt8 ? 1 << (f.bits - 1) : 0;
  const auto transpose = [&](size_t slot, int64_t rows, int64_t stride) {
    std::vector<uint8_t> bytes(CeilDiv(rows * f.N * f.bits, 8));
    for (int64_t i = 0; i < rows * f.N; ++i) {
      const int64_t bit = i % f.N * stride * 8 + i / f.N * f.bits;
      const auto code = static_cast<int>(model::ReadBits(operands[slot]->bytes, bit, f.bits));
      StorePacked(code ^ flip, f.bits, bytes, i);
    }
    return Tensor::Of(r.dequantized_from, {rows, f.N}, std::move(bytes));
  };
  std::vector<double> scales(f.blocks() * f.N);
  for (int64_t i = 0; i < std::ssize(scales); ++i) {
    scales[i] =
        reference::LoadFloat(f.type, operands[kScales]->bytes, i % f.N * f.blocks() + i / f.N);
  }
  graph::DeferredWeights weights = {{{"axis", 0}, {"block_size", f.block_size}}};
  weights.Add(transpose(kB, f.K, f.code_stride()));
  weights.Add(reference::FloatTensor(f.type, {f.blocks(), f.N}, scales));
  if (operands[kZeroPoints]) weights.Add(transpose(kZeroPoints, f.blocks(), f.zero_point_stride()));
  return weights;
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
  if (r.dequantized_from != kUnknown) draft.deferred = Transposed(r, draft.runs[0]);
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
