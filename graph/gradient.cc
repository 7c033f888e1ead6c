#include "graph/gradient.h"

#include <string>
#include <utility>
#include <vector>

#include "schema/matmul_nbits.h"

namespace nbits::graph {
namespace {

using enum ElementType;

// Each method appends to the graph and returns the name of the new value.
struct Builder {
  Graph graph = {.name = "MatMulNBitsGrad"};

  std::string Op(const char* op_type, std::vector<std::string> inputs,
                 std::vector<Attribute> attributes = {}) {
    std::string output = Format("{}_{}", op_type, graph.nodes.size());
    graph.nodes.push_back({op_type, "", std::move(inputs), {output}, std::move(attributes)});
    return output;
  }

  template <class T>
  std::string List(ElementType type, const std::vector<T>& values) {
    std::string name = Format("constant_{}", graph.initializers.size());
    graph.initializers.push_back(
        Value::Constant(name, Tensor::Of(type, {std::ssize(values)}, values)));
    return name;
  }

  std::string Cast(const std::string& x, ElementType type) {
    return Op("Cast", {x}, {{"to", std::to_underlying(type)}});
  }
  std::string Reshape(const std::string& x, const Dims& dims) {
    return Op("Reshape", {x, List(kInt64, dims)});
  }
  // Keeps the first `count` entries along an axis.
  std::string FirstAlong(int64_t axis, const std::string& x, int64_t count) {
    return Op("Slice",
              {x, List(kInt64, Dims{0}), List(kInt64, Dims{count}), List(kInt64, Dims{axis})});
  }

  // The integers packed in each of `rows` rows of bytes, as a FLOAT matrix.
  std::string Unpack(const std::string& bytes, int64_t rows, int bits) {
    std::vector<int32_t> place_values;
    for (int shift = 0; shift < 8; shift += bits) place_values.push_back(1 << shift);
    const std::string each = Reshape(Cast(bytes, kInt32), {rows, -1, 1});
    const std::string shifted = Op("Div", {each, List(kInt32, place_values)});
    const std::string masked = Op("Mod", {shifted, List<int32_t>(kInt32, {1 << bits})});
    return Cast(Reshape(masked, {rows, -1}), kFloat);
  }

  // Makes `x` a graph output.
  void Output(const std::string& x, const char* name, const TensorType& type) {
    Cast(x, type.element);
    graph.nodes.back().outputs = {name};
    graph.outputs.push_back({name, {type}});
  }
};

// The transposed W, FLOAT [N, K].
std::string Dequantize(const MatMulFormat& f, Builder& b) {
  // Without g_idx, an operand with a value for each block is broadcast over the block. With it,
  // the value for each k is looked up.
  const std::string groups = f.grouped ? b.FirstAlong(0, "g_idx", f.K) : "";
  const auto spread = [&](const std::string& per_block) {
    if (!f.grouped) return b.Reshape(per_block, {f.N, f.blocks(), 1});
    return b.Op("Gather", {b.Reshape(per_block, {f.N, f.blocks()}), groups}, {{"axis", 1}});
  };
  std::string zero_points;
  if (f.zero_points == ZeroPoints::kAbsent) {
    zero_points = b.List<float>(kFloat, {static_cast<float>(1 << (f.bits - 1))});
  } else if (f.zero_points == ZeroPoints::kPacked) {
    zero_points = spread(b.FirstAlong(1, b.Unpack("zero_points", f.N, f.bits), f.blocks()));
  } else {
    zero_points = spread(b.Cast("zero_points", kFloat));
  }
  const std::string unpacked = b.Unpack("B", f.N, f.bits);
  const std::string codes = f.grouped ? b.FirstAlong(1, unpacked, f.K)
                                      : b.Reshape(unpacked, {f.N, f.blocks(), f.block_size});
  const std::string centred = b.Op("Sub", {codes, zero_points});
  const std::string weights = b.Op("Mul", {centred, spread(b.Cast("scales", kFloat))});
  return f.grouped ? weights : b.FirstAlong(1, b.Reshape(weights, {f.N, -1}), f.K);
}

}  // namespace

Result<Model> MatMulBackward(const Node& node) {
  using enum matmul::Slot;
  const MatMulInference inference = NBITS_TRY(InferMatMul(node));
  const MatMulFormat& f = inference.format;
  NBITS_TRY(CheckDifferentiable(f));
  if (f.K == 0 || f.N == 0) {
    return Fail("K is {} and N is {}, expected weights for a backward graph to multiply by", f.K,
                f.N);
  }

  Builder b;
  b.graph.inputs.push_back({"dY", {inference.output}});
  for (const size_t slot : {kB, kScales, kZeroPoints, kGIdx}) {
    if (!node.input(slot)) continue;
    if (node.input(slot)->type.element == kUnknown) {
      return Fail("the type of {} is unknown, expected it for a gradient", matmul::kInputs[slot]);
    }
    b.graph.inputs.push_back({std::string(matmul::kInputs[slot]), {node.input(slot)->type}});
  }

  const std::string dy = b.Cast("dY", kFloat);
  b.Output(b.Op("MatMul", {dy, Dequantize(f, b)}), "dA", {f.type, node.input(kA)->type.shape});
  if (node.input(kBias)) {
    const std::string sum =
        b.Op("ReduceSum", {b.Reshape(dy, {-1, f.N}), b.List(kInt64, Dims{0})}, {{"keepdims", 0}});
    b.Output(sum, "dbias", {f.type, Shape{f.N}});
  }
  return Model{std::move(b.graph)};
}

}  // namespace nbits::graph
