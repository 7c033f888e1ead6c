#include "schema/dequantize_linear.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "schema/validator.h"

namespace nbits {
namespace {

using enum ElementType;

enum Slot : size_t { kX, kScale, kZeroPoint };
constexpr std::string_view kInputs[] = {"x", "x_scale", "x_zero_point"};
constexpr OperatorSchema kSchema = {
    .name = "DequantizeLinear", .inputs = kInputs, .required_inputs = 2, .output = "y"};

bool IsSigned(ElementType type) { return type == kInt4 || type == kInt8; }

// Returns a block size that MatMulNBits allows, and that no block of the form cuts in two. If it is
// smaller than the form's, each scale is repeated.
Result<int64_t> EqualBlockSize(int64_t block_size, int64_t K) {
  const int64_t power_of_two = block_size & -block_size;
  const int64_t all_of_k = std::bit_ceil<uint64_t>(std::clamp<int64_t>(K, 16, int64_t{1} << 31));
  if (power_of_two >= 16) return std::min(power_of_two, all_of_k);
  if (block_size >= K) return std::min<int64_t>(128, all_of_k);
  return Refuse(Rule::kBlockSize, "block_size is {}, expected a multiple of 16, or at least K = {}",
                block_size, K);
}

// Turns a row-major matrix of packed integers into packed columns of unsigned ones.
struct Transposition {
  static constexpr int64_t kTile = 128;

  Bytes from;
  ElementType type;
  int64_t rows;  // A column of the result has so many integers before its padding.
  int64_t columns;
  int64_t stride;       // This is the number of bytes from one column of the result to the next.
  int64_t repeats = 1;  // Each row of `from` stands for so many rows of the result.

  std::vector<uint8_t> Run() const {
    std::vector<uint8_t> to(columns * stride);
    // Going tile by tile uses whole cache lines on both sides.
    for (int64_t row = 0; !to.empty() && row < rows; row += kTile) {
      for (int64_t column = 0; column < columns; column += kTile) {
        BitWidth(type) == 4 ? MoveTile<4>(row, column, to) : MoveTile<8>(row, column, to);
      }
    }
    return to;
  }

  template <int kBits>
  void MoveTile(int64_t first_row, int64_t first_column, MutableBytes to) const {
    constexpr size_t kPerByte = 8 / kBits;
    const int64_t height = std::min(kTile, rows - first_row);
    const int64_t width = std::min(kTile, columns - first_column);
    // In two's complement, flipping the sign bit adds 2^(bits - 1).
    const int flip = IsSigned(type) ? 1 << (kBits - 1) : 0;
    uint8_t tile[kTile][kTile / kPerByte] = {};
    for (size_t i = 0; std::cmp_less(i, height); ++i) {
      const size_t first = (first_row + i) / repeats * columns + first_column;
      for (int64_t j = 0; j < width; ++j) {
        const int code = from[(first + j) / kPerByte] >> (first + j) % kPerByte * kBits;
        tile[j][i / kPerByte] |= ((code ^ flip) & ((1 << kBits) - 1)) << i % kPerByte * kBits;
      }
    }
    for (int64_t j = 0; j < width; ++j) {
      std::memcpy(&to[(first_column + j) * stride + first_row / kPerByte], tile[j],
                  CeilDiv(height, kPerByte));
    }
  }
};

std::vector<uint8_t> TransposedScales(Bytes from, const MatMulFormat& format, int64_t repeats) {
  const int64_t width = FloatBytes(format.type);
  const int64_t blocks = format.blocks();
  std::vector<uint8_t> to(format.N * format.scale_stride());
  for (int64_t i = 0; i < format.N * blocks; ++i) {
    const int64_t source = i % blocks / repeats * format.N + i / blocks;
    std::memcpy(&to[i * width], &from[source * width], width);
  }
  return to;
}

Node OperandsOf(const DequantizeLinear& form) {
  return {.inputs = {form.x, form.scale, form.zero_point}};
}

}  // namespace

Node RespeltMatMul::WithInput(const Operand& a) const {
  Node node = {.attributes = attributes,
               .inputs = {a, Operand::Of(b), Operand::Of(scales)},
               .dialect = Dialect::kOnnxRuntime};
  if (zero_points) node.inputs.emplace_back(Operand::Of(*zero_points));
  return node;
}

Result<MatMulFormat> InferDequantizeLinear(const DequantizeLinear& form) {
  const Node node = OperandsOf(form);
  Validator v = {node, kSchema};
  NBITS_TRY(v.CheckNode(kSchema.required_inputs));
  NBITS_TRY(v.ExpectType(Rule::kBType, kX, {kInt4, kUint4, kInt8, kUint8}));
  NBITS_TRY(v.ExpectType(Rule::kScalesType, kScale, kFloatingTypes));
  const std::optional<Dims> dims = form.x.type.shape.and_then(KnownDims);
  if (!dims || dims->size() != 2 || v.TypeOf(kX) == kUnknown) {
    return Refuse(Rule::kBShape, "x is {}, expected a known type and shape [K, N]",
                  form.x.type.ToString());
  }
  const ElementType type = v.TypeOf(kScale);
  if (type == kUnknown ||
      (form.output_dtype != 0 && form.output_dtype != std::to_underlying(type))) {
    return Refuse(Rule::kScalesType,
                  "x_scale has type {} and output_dtype is {}, expected a known type that is also "
                  "the output's",
                  Name(type), form.output_dtype);
  }
  if (form.axis != 0 && form.axis != -2) {
    return Refuse(Rule::kQuantizeAxis, "axis is {}, expected 0 or -2, so that blocks run along K",
                  form.axis);
  }
  if (form.block_size < 1) {
    return Refuse(Rule::kBlockSize, "block_size is {}, expected a positive one", form.block_size);
  }
  const int64_t K = dims->front();
  const int64_t N = dims->back();
  const Shape blocks = {Dim(K).CeilDividedBy(form.block_size), N};
  NBITS_TRY(v.ExpectShape(Rule::kScalesShape, kScale, {blocks}));
  NBITS_TRY(v.ExpectType(Rule::kZeroPointsType, kZeroPoint, {v.TypeOf(kX)}));
  NBITS_TRY(v.ExpectShape(Rule::kZeroPointsShape, kZeroPoint, {blocks}));
  const int64_t block_size = NBITS_TRY(EqualBlockSize(form.block_size, K));
  NBITS_TRY(ByteCount("the weight matrix", kFloat, Dims{N, CeilDiv(K, block_size), block_size}));

  // A signed 0 becomes 2^(bits - 1), which is what MatMulNBits takes for an omitted zero point.
  const bool omitted = IsSigned(v.TypeOf(kX)) && !form.zero_point;
  return MatMulFormat{.K = K,
                      .N = N,
                      .bits = BitWidth(v.TypeOf(kX)),
                      .block_size = block_size,
                      .type = type,
                      .zero_points = omitted ? ZeroPoints::kAbsent : ZeroPoints::kPacked};
}

RespeltMatMul OutlineOf(const MatMulFormat& f) {
  RespeltMatMul outline = {.attributes = {{"K", f.K},
                                          {"N", f.N},
                                          {"bits", f.bits},
                                          {"block_size", f.block_size},
                                          {"accuracy_level", f.accuracy_level}},
                           .b = {kUint8, {f.N, f.blocks(), f.block_bytes()}},
                           .scales = {f.type, {f.N, f.blocks()}}};
  if (f.zero_points == ZeroPoints::kPacked) {
    outline.zero_points = Tensor{kUint8, {f.N, f.zero_point_stride()}};
  }
  return outline;
}

Result<RespeltMatMul> RespellAsMatMulNBits(const DequantizeLinear& form, int accuracy_level) {
  MatMulFormat f = NBITS_TRY(InferDequantizeLinear(form));
  f.accuracy_level = accuracy_level;
  const Node node = OperandsOf(form);
  NBITS_TRY(Validator{node, kSchema}.RequireValues(kX, node.inputs.size()));

  const ElementType type = form.x.type.element;
  const int64_t repeats = CeilDiv(form.block_size, f.block_size);
  const auto fill = [](Tensor& tensor, std::vector<uint8_t> bytes) {
    tensor = Tensor::Of(tensor.type, tensor.dims, std::move(bytes));
  };
  RespeltMatMul result = OutlineOf(f);
  fill(result.b, Transposition{*form.x.bytes, type, f.K, f.N, f.code_stride()}.Run());
  fill(result.scales, TransposedScales(*form.scale.bytes, f, repeats));
  if (form.zero_point) {
    fill(*result.zero_points, Transposition{*form.zero_point->bytes, type, f.blocks(), f.N,
                                            f.zero_point_stride(), repeats}
                                  .Run());
  } else if (result.zero_points) {
    fill(*result.zero_points, std::vector<uint8_t>(result.zero_points->size()));
  }
  return result;
}

}  // namespace nbits
