#include "bench/workload.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "conformance/generate/entries.h"
#include "conformance/generate/oracle.h"
#include "conformance/operators/gather/recipe.h"
#include "conformance/operators/matmul/recipe.h"
#include "judge/matmul_bound.h"
#include "reference/floating.h"
#include "schema/encoded_layout.h"

namespace nbits::bench {
namespace {

constexpr int64_t kRowPeriod = 13;
constexpr int64_t kColumnPeriod = 251;

// The tolerance of a long sum at level 4 is a worst case, and wide. On our bell-shaped data, 8-bit
// activations give a relative error of about a fifth of this at most.
constexpr double kLargestRelativeError = 0.05;

// The rows of `period`, over and over, from row `first` on.
Tensor Repeat(const Tensor& period, int64_t rows, int64_t first = 0) {
  const int64_t row_bytes = std::ssize(period.bytes) / period.dims[0];
  std::vector<uint8_t> bytes;
  bytes.reserve(rows * row_bytes);
  for (int64_t i = 0; i < rows; ++i) {
    bytes.append_range(period.bytes.subspan((first + i) % period.dims[0] * row_bytes, row_bytes));
  }
  Dims dims = period.dims;
  dims[0] = rows;
  return Tensor::Of(period.type, dims, std::move(bytes));
}

// The rows of each operand of an encoded value, repeated.
Result<EncodedValue> Repeat(const Node& node, int64_t N, int64_t first) {
  const MatMulWeights period = *NBITS_TRY(CheckMatMulWeights(node));
  const auto repeat = [&](Bytes bytes) {
    return Repeat({ElementType::kUint8, {period.N}, bytes}, N, first);
  };
  const Tensor parts[] = {repeat(period.codes), repeat(period.scales),
                          repeat(period.zero_point_bytes)};
  MatMulFormat format = static_cast<const MatMulFormat&>(period);
  format.N = N;
  return Encode({format, parts[0].bytes, parts[1].bytes, parts[2].bytes});
}

// Reads the bytes of a UINT8 table and of its zero points as codes of another type.
void RetypeTable(ElementType type, conformance::Draft::Operands& operands) {
  for (const size_t slot : {gather::kData, gather::kZeroPoints}) {
    if (slot >= operands.size()) continue;
    Tensor& tensor = *operands[slot];
    std::vector<uint8_t> bytes(std::from_range, tensor.bytes);
    // No FP8 code of this pattern is infinite or NaN.
    if (BitWidth(type) == 8) std::ranges::for_each(bytes, [](uint8_t& b) { b = (b & 0xBF) | 1; });
    tensor = Tensor::Of(type, {tensor.dims[0], tensor.dims[1] * 8 / BitWidth(type)}, bytes);
  }
}

// Returns groups as GPTQ makes them when it reorders the activations: equally large, and scattered.
Tensor ScatteredGroups(const MatMulFormat& format) {
  Random random("g_idx");
  std::vector<int32_t> groups(format.K);
  for (int64_t k = 0; k < format.K; ++k) {
    groups[k] = static_cast<int32_t>(k / format.block_size);
    std::swap(groups[k], groups[random.Between(0, k)]);
  }
  return Tensor::Of(ElementType::kInt32, {format.K}, groups);
}

// Makes the case of a recipe, and gives it what the point has beyond that.
Result<conformance::Case> MakePeriod(const conformance::Recipe& recipe, const Point& point) {
  conformance::Draft draft = recipe.Build();
  if (point.table_type != ElementType::kUint8) RetypeTable(point.table_type, draft.runs[0]);
  if (point.format.grouped) {
    draft.runs[0].resize(matmul::kGIdx + 1);
    draft.runs[0][matmul::kGIdx] = ScatteredGroups(point.format);
  }
  if (point.bfloat16_scales) {
    Tensor& scales = *draft.runs[0][point.gather ? size_t{gather::kScales} : matmul::kScales];
    std::vector<double> values = reference::LoadFloats(scales.type, scales.bytes);
    for (double& value : values) value = reference::RoundTo(ElementType::kBfloat16, value);
    scales = reference::FloatTensor(scales.type, scales.dims, values);
  }
  conformance::CaseInfo info = recipe.Info();
  info.features.Set(conformance::feature::kDialect, Dialect::kOnnxRuntime);
  return conformance::Finish(info, draft);
}

std::vector<double> Doubles(const Tensor& tensor) {
  return reference::LoadFloats(tensor.type, tensor.bytes);
}

}  // namespace

Result<Workload> Workload::Create(const Point& point, int64_t nodes) {
  Workload workload;
  workload.point_ = point;
  workload.case_.info.id = point.Id();
  NBITS_TRY(point.gather ? workload.AddGather() : workload.AddMatMul(nodes));
  return workload;
}

Status Workload::AddMatMul(int64_t nodes) {
  const MatMulFormat& f = point_.format;
  rows_ = std::min(point_.M, kRowPeriod);
  columns_ = kColumnPeriod;
  conformance::MatMulRecipe recipe = {
      .format = f, .rows = {rows_}, .values = conformance::MatMulValues::kDense};
  recipe.format.N = columns_;
  recipe.format.grouped = false;
  conformance::Case period = NBITS_TRY(MakePeriod(recipe, point_));
  const conformance::CaseNode node =
      NBITS_TRY(conformance::NodesOf(period.model, period.data_sets[0]))[0];
  expected_ = Doubles(period.data_sets[0].expected[0].output.tensor);
  tolerances_[0] = Doubles(*period.data_sets[0].expected[0].tolerance);
  tolerances_[1] = judge::Tolerances(NBITS_TRY(CheckMatMul(node.node)),
                                     {.narrow = ElementType::kBfloat16, .quantizes_rows = true});
  for (int64_t m = 0; m < point_.M; ++m) row_of_.push_back(m % rows_);

  graph::Graph& graph = case_.model.graph;
  const Tensor a = Repeat(period.data_sets[0].inputs[0].tensor, point_.M);
  graph.inputs = {graph::Value::Typed("A", a)};
  case_.data_sets = {{{{"A", a}}}};
  // Node j starts at column j of the period, so that no runtime can find two of them equal.
  for (int64_t j = 0; j < nodes; ++j) {
    graph::GraphNode& copy = graph.nodes.emplace_back(period.model.graph.nodes[0]);
    std::ranges::find(copy.attributes, "N", &Attribute::name)->value = f.N;
    for (const graph::Value& value : period.model.graph.initializers) {
      if (value.name == matmul::kInputs[matmul::kGIdx]) {
        if (j == 0) graph.initializers.push_back(value);
        continue;
      }
      const std::string name = *std::ranges::find(copy.inputs, value.name) += std::to_string(j);
      graph.initializers.push_back(
          value.load ? graph::Value::Constant(name, Repeat(NBITS_TRY(value.load()), f.N, j))
                     : graph::Value{name, Operand::Of(NBITS_TRY(Repeat(node.node, f.N, j)))});
    }
    graph.outputs.push_back(
        {copy.outputs[0] += std::to_string(j), {{f.type, Shape{point_.M, f.N}}}});
  }
  return {};
}

Status Workload::AddGather() {
  const MatMulFormat& f = point_.format;
  rows_ = kColumnPeriod;
  columns_ = f.K;
  const conformance::GatherRecipe recipe = {.format = {f.bits, f.block_size, f.type},
                                            .table = {rows_, f.K},
                                            .index_dims = {rows_},
                                            .zero_points = f.zero_points != ZeroPoints::kAbsent};
  conformance::Case period = NBITS_TRY(MakePeriod(recipe, point_));
  Dims indices(rows_);
  std::iota(indices.begin(), indices.end(), 0);
  period.data_sets = {{{{"indices", Tensor::Of(ElementType::kInt64, {rows_}, indices)}}}};
  NBITS_TRY(conformance::AddExpectations(period));
  expected_ = Doubles(period.data_sets[0].expected[0].output.tensor);
  tolerances_[0] = tolerances_[1] = std::vector<double>(expected_.size());

  Random random(case_.info.id);
  indices.resize(point_.M);
  for (int64_t& index : indices) {
    index = random.Between(0, f.N - 1);
    row_of_.push_back(index % rows_);
  }
  const Tensor input = Tensor::Of(ElementType::kInt64, {point_.M}, indices);
  graph::Graph& graph = case_.model.graph;
  graph = period.model.graph;
  graph.inputs = {graph::Value::Typed("indices", input)};
  graph.outputs[0].declared.type.shape = Shape{point_.M, f.K};
  for (graph::Value& value : graph.initializers) {
    value = graph::Value::Constant(value.name, Repeat(NBITS_TRY(value.load()), f.N));
  }
  case_.data_sets = {{{{"indices", input}}}};
  return {};
}

Result<double> Workload::Check(std::span<const Tensor> outputs, Accuracy accuracy) const {
  const std::vector<double>& tolerances = tolerances_[std::to_underlying(accuracy)];
  const Dims dims = {point_.M, point_.gather ? point_.format.K : point_.format.N};
  double squared_errors = 0;
  double squared_values = 0;
  for (size_t j = 0; j < nodes(); ++j) {
    if (j >= outputs.size() || outputs[j].dims != dims || outputs[j].type != point_.format.type) {
      return Fail("output {} is absent or of another type, expected {} {}", j,
                  Name(point_.format.type), ToString(dims));
    }
    for (int64_t m = 0; m < dims[0]; ++m) {
      for (int64_t n = 0, column = j % columns_; n < dims[1];
           ++n, column = column + 1 == columns_ ? 0 : column + 1) {
        const int64_t i = row_of_[m] * columns_ + column;
        const double got = reference::LoadFloat(outputs[j].type, outputs[j].bytes, m * dims[1] + n);
        const double error = std::abs(got - expected_[i]);
        if (!(error <= tolerances[i])) {
          return Fail("wrong at [{}, {}]: got {}, expected {}, tolerance {:.3g}", m, n, got,
                      expected_[i], tolerances[i]);
        }
        squared_errors += error * error;
        squared_values += expected_[i] * expected_[i];
      }
    }
  }
  const double relative = squared_errors > 0 ? std::sqrt(squared_errors / squared_values) : 0;
  if (relative > kLargestRelativeError) {
    return Fail("wrong by {:.3g} of the output's size, expected at most {}", relative,
                kLargestRelativeError);
  }
  return relative;
}

}  // namespace nbits::bench
