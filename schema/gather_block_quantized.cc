#include "schema/gather_block_quantized.h"

#include <algorithm>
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

// The type of the table decides which rules apply. While it is unknown, all that any type allows
// passes.
bool MayBeMinifloat(ElementType data_type) {
  return data_type == kUnknown || IsMinifloat(data_type);
}

Result<int> ReadBits(const Validator& v, ElementType data_type) {
  const int64_t bits = NBITS_TRY(v.IntAttribute("bits"));
  if (IsMinifloat(data_type)) return BitWidth(data_type);  // The attribute is ignored.
  if (bits == 4 || ((bits == 2 || bits == 8) && BitWidth(data_type) != 4)) return bits;
  if (data_type == kUnknown) return 4;
  if (data_type == kUint8) return Refuse(Rule::kBits, "bits is {}, expected 2, 4 or 8", bits);
  return Refuse(Rule::kBits, "bits is {}, expected 4 with {} data", bits, Name(data_type));
}

Status CheckTypes(const Validator& v, ElementType data_type) {
  static constexpr ElementType kDataTypes[] = {kUint8,          kInt4,           kUint4,
                                               kFloat8E4M3Fn,   kFloat8E4M3Fnuz, kFloat8E5M2,
                                               kFloat8E5M2Fnuz, kFloat4E2M1};
  // The core dialect has only the first of these, and has no BFLOAT16.
  const std::span<const ElementType> data_types(kDataTypes);
  const std::span<const ElementType> scale_types(kFloatingTypes);
  NBITS_TRY(v.ExpectType(Rule::kDataType, kData, v.is_core() ? data_types.first(1) : data_types));
  NBITS_TRY(v.ExpectType(Rule::kIndicesType, kIndices, {kInt32, kInt64}));
  NBITS_TRY(
      v.ExpectType(Rule::kScalesType, kScales, v.is_core() ? scale_types.first(2) : scale_types));
  if (IsMinifloat(data_type) && v.node.input(kZeroPoints)) {
    return Refuse(Rule::kZeroPointsType, "zero_points is supplied, expected none with {} data",
                  Name(data_type));
  }
  if (data_type == kUnknown)
    return v.ExpectType(Rule::kZeroPointsType, kZeroPoints, data_types.first(3));
  return v.ExpectType(Rule::kZeroPointsType, kZeroPoints, {data_type});
}

Result<GatherFormat> ReadFormat(const Validator& v) {
  const ElementType found = v.TypeOf(kData);
  const bool other = found == kUnknown || found == kInt4 || found == kUint4 || IsMinifloat(found);
  const ElementType data_type = other && !v.is_core() ? found : kUint8;
  const int bits = NBITS_TRY(ReadBits(v, data_type));
  const int64_t block_size = NBITS_TRY(v.IntAttribute("block_size"));
  if (block_size != 0 || !MayBeMinifloat(data_type)) NBITS_TRY(CheckBlockSize(block_size, 62));
  NBITS_TRY(CheckTypes(v, data_type));
  return GatherFormat{bits, block_size, v.TypeOf(kScales), data_type};
}

// This is what the rules find out about a node. Without the table's rank it has only the format.
struct Layout {
  GatherFormat format;
  Shape table;  // This counts codes.
  int gather_axis = 0;
  int quantize_axis = 0;
};

// Returns the axis counted from the front. If `only` is given, no other axis is allowed.
Result<int> ReadAxis(Rule rule, std::string_view name, int64_t axis, int64_t rank,
                     std::optional<int64_t> only) {
  if (only && axis != *only && axis != *only - rank) {
    return Refuse(rule, "{} is {}, expected {} or {}", name, axis, *only, *only - rank);
  }
  if (axis < -rank || axis >= rank) {
    return Refuse(rule, "{} is {}, expected {} to {}", name, axis, -rank, rank - 1);
  }
  return axis < 0 ? axis + rank : axis;
}

Result<Layout> ReadLayout(const Validator& v) {
  Layout layout = {NBITS_TRY(ReadFormat(v))};
  const int64_t gather_axis = NBITS_TRY(v.IntAttribute("gather_axis"));
  const int64_t quantize_axis = NBITS_TRY(v.IntAttribute("quantize_axis"));
  const std::optional<Shape>& data = v.node.input(kData)->type.shape;
  if (!data) return layout;

  const GatherFormat& format = layout.format;
  const bool bytes = format.data_type == kUint8;
  const int64_t rank = std::ssize(*data);
  if (const int least = bytes ? 2 : 1; rank < least) {
    return Refuse(Rule::kDataRank, "data has shape {}, expected rank {} or more", ToString(*data),
                  least);
  }
  // Where a byte holds several codes, ONNX Runtime's schema defines only blocks along the last
  // axis.
  const bool along_rows = bytes && (v.is_core() || format.bits < 8);
  layout.gather_axis = NBITS_TRY(ReadAxis(Rule::kGatherAxis, "gather_axis", gather_axis, rank,
                                          bytes ? std::optional(0) : std::nullopt));
  layout.quantize_axis =
      NBITS_TRY(ReadAxis(Rule::kQuantizeAxis, "quantize_axis", quantize_axis, rank,
                         along_rows ? std::optional(rank - 1) : std::nullopt));

  const std::optional<Dim> row_length = data->back().Times(bytes ? 8 / format.bits : 1);
  if (!row_length) {
    return Refuse(Rule::kSizeOverflow, "data has shape {}, expected rows of fewer than 2^63 codes",
                  ToString(*data));
  }
  layout.table = *data;
  layout.table.back() = *row_length;
  return layout;
}

Status CheckBlockShapes(Validator& v, const Layout& layout) {
  const GatherFormat& format = layout.format;
  Shape shape = layout.table;
  Dim& blocks = shape[layout.quantize_axis];
  if (format.block_size != 0) {
    blocks = blocks.CeilDividedBy(format.block_size);
  } else if (blocks != 0) {
    blocks = 1;
  }
  const std::optional<Shape>& scales = v.node.input(kScales)->type.shape;
  if (IsMinifloat(format.data_type) && scales && scales->size() == shape.size()) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const Dim& found = (*scales)[axis];
      if (axis != layout.quantize_axis && (!found.known() || found == 1)) shape[axis] = found;
    }
  }
  NBITS_TRY(v.ExpectShape(Rule::kScalesShape, kScales, {shape}));
  if (format.data_type == kUint8) shape.back() = shape.back().CeilDividedBy(8 / format.bits);
  return v.ExpectShape(Rule::kZeroPointsShape, kZeroPoints, {shape});
}

Result<Layout> Infer(Validator& v) {
  NBITS_TRY(v.CheckNode(v.op.required_inputs));
  Layout layout = NBITS_TRY(ReadLayout(v));
  v.inference.output.element = layout.format.type;
  if (layout.table.empty() || layout.format.data_type == kUnknown) return layout;
  NBITS_TRY(CheckBlockShapes(v, layout));

  if (const std::optional<Shape>& indices = v.node.input(kIndices)->type.shape) {
    Shape output = layout.table;
    output.insert_range(output.erase(output.begin() + layout.gather_axis), *indices);
    NBITS_TRY(v.SetOutput({layout.format.type, std::move(output)}));
  }
  return layout;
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

bool GatherProblem::usual_layout() const {
  return gather_axis == 0 && quantize_axis > 0 && quantize_axis == std::ssize(table_dims) - 1 &&
         std::equal(table_dims.begin(), table_dims.end() - 1, scale_dims.begin());
}

Result<GatherInference> InferGather(const Node& node) {
  Validator v = {node, gather::kSchema};
  const GatherFormat format = NBITS_TRY(Infer(v)).format;
  return GatherInference{std::move(v.inference), format};
}

Result<Checked<GatherProblem>> CheckGather(const Node& node) {
  Validator v = {node, gather::kSchema};
  const Layout layout = NBITS_TRY(Infer(v));
  NBITS_TRY(v.RequireValues(kData, node.inputs.size()));

  GatherProblem problem = {layout.format};
  const Dims& table = problem.table_dims = *KnownDims(layout.table);
  problem.scale_dims = *KnownDims(*node.input(kScales)->type.shape);
  problem.output_dims = *KnownDims(*v.inference.output.shape);
  problem.gather_axis = layout.gather_axis;
  problem.quantize_axis = layout.quantize_axis;
  if (problem.block_size == 0)
    problem.block_size = std::max<int64_t>(table[layout.quantize_axis], 1);
  problem.slices = table[layout.gather_axis];
  if (problem.usual_layout()) {
    problem.rows_per_slice = ElementCount(std::span(table).subspan(1, table.size() - 2));
    problem.row_length = table.back();
  }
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
