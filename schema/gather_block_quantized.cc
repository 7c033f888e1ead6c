#include "schema/gather_block_quantized.h"

#include <span>
#include <utility>

#include "schema/validator.h"

namespace nbits {
namespace {

using enum gather::Slot;
using enum ElementType;
using enum AttributeSchema::Kind;

constexpr AttributeSchema kAttributes[] = {
    {"bits", kFormat, 4},
    {"block_size", kFormat, 128},
    {"gather_axis", kAxis, 0},
    {"quantize_axis", kAxis, 1},
};

Result<GatherFormat> ReadFormat(const Validator& v) {
  const int64_t bits = NBITS_TRY(v.IntAttribute("bits"));
  const int64_t block_size = NBITS_TRY(v.IntAttribute("block_size"));
  if (bits != 2 && bits != 4 && bits != 8) {
    return Refuse(Rule::kBits, "bits is {}, expected 2, 4 or 8", bits);
  }
  NBITS_TRY(CheckBlockSize(block_size, 62));
  NBITS_TRY(v.ExpectType(Rule::kDataType, kData, {kUint8}));
  NBITS_TRY(v.ExpectType(Rule::kIndicesType, kIndices, {kInt32, kInt64}));
  NBITS_TRY(v.ExpectType(Rule::kScalesType, kScales, {kFloat, kFloat16}));
  NBITS_TRY(v.ExpectType(Rule::kZeroPointsType, kZeroPoints, {kUint8}));
  return GatherFormat{static_cast<int>(bits), block_size, v.TypeOf(kScales)};
}

Status CheckAxes(const Validator& v, const std::optional<Shape>& data) {
  const int64_t gather_axis = NBITS_TRY(v.IntAttribute("gather_axis"));
  const int64_t quantize_axis = NBITS_TRY(v.IntAttribute("quantize_axis"));
  if (!data) return {};
  const int64_t rank = std::ssize(*data);
  if (rank < 2) {
    return Refuse(Rule::kDataRank, "data has shape {}, expected rank 2 or more", ToString(*data));
  }
  if (gather_axis != 0 && gather_axis != -rank) {
    return Refuse(Rule::kGatherAxis, "gather_axis is {}, expected 0 or {}", gather_axis, -rank);
  }
  if (quantize_axis != rank - 1 && quantize_axis != -1) {
    return Refuse(Rule::kQuantizeAxis, "quantize_axis is {}, expected {} or -1", quantize_axis,
                  rank - 1);
  }
  return {};
}

Result<GatherFormat> Infer(Validator& v) {
  NBITS_TRY(v.CheckNode(v.op.required_inputs));
  const GatherFormat format = NBITS_TRY(ReadFormat(v));
  const std::optional<Shape>& data = v.node.input(kData)->type.shape;
  NBITS_TRY(CheckAxes(v, data));
  v.inference.output.element = format.type;
  if (!data) return format;

  const int per_byte = 8 / format.bits;
  const std::optional<Dim> row_length = data->back().Times(per_byte);
  if (!row_length) {
    return Refuse(Rule::kSizeOverflow, "data has shape {}, expected rows of fewer than 2^63 codes",
                  ToString(*data));
  }
  Shape shape = *data;
  shape.back() = row_length->CeilDividedBy(format.block_size);
  NBITS_TRY(v.ExpectShape(Rule::kScalesShape, kScales, {shape}));
  shape.back() = shape.back().CeilDividedBy(per_byte);
  NBITS_TRY(v.ExpectShape(Rule::kZeroPointsShape, kZeroPoints, {shape}));

  if (std::optional<Shape> output = v.node.input(kIndices)->type.shape) {
    output->insert(output->end(), data->begin() + 1, data->end());
    output->back() = *row_length;
    NBITS_TRY(v.SetOutput({format.type, std::move(output)}));
  }
  return format;
}

}  // namespace

constexpr OperatorSchema gather::kSchema = {
    .name = kName,
    .inputs = kInputs,
    .required_inputs = 3,
    .attributes = kAttributes,
    .output = "output",
    .infer = [](const Node& node) -> Result<Inference> { return InferGather(node); },
};

Result<GatherInference> InferGather(const Node& node) {
  Validator v = {node, gather::kSchema};
  const GatherFormat format = NBITS_TRY(Infer(v));
  return GatherInference{std::move(v.inference), format};
}

Result<Checked<GatherProblem>> CheckGather(const Node& node) {
  Validator v = {node, gather::kSchema};
  GatherProblem problem = {NBITS_TRY(Infer(v))};
  NBITS_TRY(v.RequireValues(kData, node.inputs.size()));

  const Dims data = *KnownDims(*node.input(kData)->type.shape);
  problem.output_dims = *KnownDims(*v.inference.output.shape);
  problem.slices = data.front();
  problem.rows_per_slice = ElementCount(std::span(data).subspan(1, data.size() - 2));
  problem.row_length = problem.output_dims.back();
  problem.data = v.BytesOf(kData);
  problem.scales = v.BytesOf(kScales);
  problem.zero_points = v.BytesOf(kZeroPoints);
  problem.index_type = v.TypeOf(kIndices);
  problem.indices = v.BytesOf(kIndices);
  problem.index_count = std::ssize(problem.indices) / (BitWidth(problem.index_type) / 8);
  return Validator::Seal(std::move(problem));
}

Status CheckOutput(const GatherProblem& problem, Bytes output) {
  return CheckOutputBuffer(output, problem.output_bytes(),
                           {problem.data, problem.indices, problem.scales, problem.zero_points});
}

}  // namespace nbits
