#include "schema/matmul_nbits.h"

#include <span>

#include "schema/encoded_layout.h"
#include "schema/validator.h"

namespace nbits {
namespace {

using enum matmul::Slot;
using enum ElementType;
using enum AttributeSchema::Kind;

constexpr AttributeSchema kAttributes[] = {
    {"K", kSize},
    {"N", kSize},
    {"accuracy_level", kHint, 0},
    {"bits", kFormat, 4},
    {"block_size", kFormat},
    {"weight_prepacked", kHint, 0},
};

// The format as far as the attributes give it.
Result<MatMulFormat> ReadAttributes(const Validator& v) {
  const bool encoded = v.node.input(kB)->encoded != nullptr;
  const int64_t K = NBITS_TRY(v.IntAttribute("K"));
  const int64_t N = NBITS_TRY(v.IntAttribute("N"));
  const int64_t bits = NBITS_TRY(v.IntAttribute("bits"));
  const int64_t block_size = NBITS_TRY(v.IntAttribute("block_size"));
  const int64_t level = NBITS_TRY(v.IntAttribute("accuracy_level"));
  const int64_t prepacked = NBITS_TRY(v.IntAttribute("weight_prepacked"));

  const int least = v.is_core() || encoded ? 1 : 0;
  if (K < least) return Refuse(Rule::kFeatureCount, "K is {}, expected at least {}", K, least);
  if (N < least) return Refuse(Rule::kFeatureCount, "N is {}, expected at least {}", N, least);
  if (bits != 2 && bits != 4 && bits != 8 && !(bits == 3 && encoded)) {
    return Refuse(Rule::kBits, "bits is {}, expected 2, 4 or 8, or 3 with an encoded B", bits);
  }
  NBITS_TRY(CheckBlockSize(block_size, 31));
  if (bits == 3 && block_size != 32) {
    return Refuse(Rule::kBlockSize, "block_size is {}, expected 32 when bits is 3", block_size);
  }
  if (v.is_core() ? level != 0 && level != 4 : level < 0 || level > 4) {
    return Refuse(Rule::kAccuracyLevel, "accuracy_level is {}, expected {}", level,
                  v.is_core() ? "0 or 4" : "0 to 4");
  }
  if (prepacked != 0) {
    return Refuse(Rule::kWeightPrepacked, "weight_prepacked is {}, expected 0", prepacked);
  }
  // Room for a FLOAT per padded weight covers every size that is derived from these attributes.
  NBITS_TRY(ByteCount("the weight matrix", kFloat, Dims{N, CeilDiv(K, block_size), block_size}));
  return MatMulFormat{.K = K,
                      .N = N,
                      .bits = static_cast<int>(bits),
                      .block_size = block_size,
                      .accuracy_level = static_cast<int>(level),
                      .encoded = encoded,
                      .grouped = v.node.input(kGIdx) != nullptr};
}

// The first floating operand whose type is known decides `format.type`, and the others must match.
Status ExpectFloating(const Validator& v, Rule rule, size_t slot, MatMulFormat& format) {
  if (format.type != kUnknown) return v.ExpectType(rule, slot, {format.type});
  format.type = v.TypeOf(slot);
  return v.ExpectType(rule, slot, kFloatingTypes);
}

Status InferZeroPoints(Validator& v, MatMulFormat& format) {
  if (!v.node.input(kZeroPoints)) return {};
  const bool packed = v.TypeOf(kZeroPoints) == kUint8;
  format.zero_points = packed ? ZeroPoints::kPacked : ZeroPoints::kFloating;
  if (!v.is_core()) {
    NBITS_TRY(
        v.ExpectType(Rule::kZeroPointsType, kZeroPoints, {kUint8, kFloat, kFloat16, kBfloat16}));
    if (!packed && v.TypeOf(kZeroPoints) != format.type) {
      format.mixed_zero_point_type = v.TypeOf(kZeroPoints);
    }
  } else if (format.type != kUnknown) {
    NBITS_TRY(v.ExpectType(Rule::kZeroPointsType, kZeroPoints, {kUint8, format.type}));
  } else if (!packed) {
    NBITS_TRY(ExpectFloating(v, Rule::kZeroPointsType, kZeroPoints, format));
  }
  if (v.TypeOf(kZeroPoints) == kUnknown) return {};  // The shape depends on the type.
  const int64_t width = packed ? format.zero_point_stride() : format.blocks();
  return v.ExpectShape(Rule::kZeroPointsShape, kZeroPoints,
                       {{format.N, width}, {format.N * width}});
}

// g_idx has an entry for each k, and may have some for the padding of the last block too.
Status InferGroups(Validator& v, const MatMulFormat& format) {
  const Operand* g_idx = v.node.input(kGIdx);
  if (!g_idx) return {};
  NBITS_TRY(v.ExpectType(Rule::kGIdx, kGIdx, {kInt32}));
  const int64_t padded = format.blocks() * format.block_size;
  if (const std::optional<Shape>& shape = g_idx->type.shape) {
    const auto fits = [&](const Dim& dim) {
      return !dim.known() || dim == format.K || dim == padded;
    };
    if (shape->size() != 1 || !fits(shape->front())) {
      return Refuse(Rule::kGIdx, "g_idx has shape {}, expected [{}]{}", ToString(*shape), format.K,
                    padded == format.K ? "" : Format(" or [{}]", padded));
    }
  }
  const Bytes entries = v.BytesOf(kGIdx);
  for (int64_t k = 0; k < std::ssize(entries) / 4; ++k) {
    const auto group = LoadElement<int32_t>(entries, k);
    if (group < 0 || group >= format.blocks()) {
      return Refuse(Rule::kGIdx, "g_idx[{}] is {}, expected 0 to {}", k, group,
                    format.blocks() - 1);
    }
  }
  return {};
}

Status InferTensorWeights(Validator& v, MatMulFormat& format) {
  const int64_t N = format.N;
  const int64_t blocks = format.blocks();
  NBITS_TRY(v.ExpectType(Rule::kBType, kB, {kUint8}));
  NBITS_TRY(v.ExpectShape(Rule::kBShape, kB, {{N, blocks, format.block_bytes()}}));
  NBITS_TRY(v.RequireInput(kScales));
  NBITS_TRY(ExpectFloating(v, Rule::kScalesType, kScales, format));
  NBITS_TRY(v.ExpectShape(Rule::kScalesShape, kScales, {{N, blocks}, {N * blocks}}));
  NBITS_TRY(InferZeroPoints(v, format));
  return InferGroups(v, format);
}

Status InferEncodedWeights(const Validator& v, MatMulFormat& format) {
  for (const size_t slot : {kScales, kZeroPoints, kGIdx}) {
    if (v.node.input(slot)) {
      return Refuse(Rule::kEncodedOperands, "{} is supplied, expected none with an encoded B",
                    matmul::kInputs[slot]);
    }
  }
  format = NBITS_TRY(MatchEncodedDeclaration(*v.node.input(kB)->encoded, format));
  return {};
}

// The rules on A and bias, and the output that follows.
Status InferActivations(Validator& v, MatMulFormat& format) {
  NBITS_TRY(ExpectFloating(v, Rule::kAType, kA, format));
  NBITS_TRY(ExpectFloating(v, Rule::kBiasType, kBias, format));
  NBITS_TRY(v.ExpectShape(Rule::kBiasShape, kBias, {{format.N}}));

  std::optional<Shape> shape = v.node.input(kA)->type.shape;
  if (shape) {
    if (shape->empty() || !v.Unify(shape->back(), format.K)) {
      return Refuse(Rule::kAShape, "A has shape {}, expected one that ends in K = {}",
                    ToString(*shape), format.K);
    }
    shape->back() = format.N;
  }
  return v.SetOutput({format.type, std::move(shape)});
}

Result<MatMulFormat> Infer(Validator& v) {
  NBITS_TRY(v.CheckNode(v.op.required_inputs));
  MatMulFormat format = NBITS_TRY(ReadAttributes(v));
  if (format.grouped && v.is_core()) return Refuse(Rule::kGIdx, "g_idx is supplied, expected none");
  // A goes first, so that a mismatch of types is blamed on the other operand.
  NBITS_TRY(ExpectFloating(v, Rule::kAType, kA, format));
  NBITS_TRY(format.encoded ? InferEncodedWeights(v, format) : InferTensorWeights(v, format));
  NBITS_TRY(InferActivations(v, format));
  return format;
}

Result<MatMulWeights> InferAndReadWeights(Validator& v) {
  const MatMulFormat format = NBITS_TRY(Infer(v));
  NBITS_TRY(v.RequireValues(kB, kBias));
  if (format.encoded) return SplitEncodedPayload(*v.node.input(kB)->encoded->payload, format);
  return MatMulWeights{format, v.BytesOf(kB), v.BytesOf(kScales), v.BytesOf(kZeroPoints),
                       v.BytesOf(kGIdx)};
}

Result<MatMulCall> ReadCall(const Validator& v, const MatMulFormat& format) {
  NBITS_TRY(v.RequireValues(kA, v.node.inputs.size()));
  Dims dims = *KnownDims(*v.inference.output.shape);
  const int64_t M = ElementCount(std::span(dims).first(dims.size() - 1));
  return MatMulCall{format, M, v.BytesOf(kA), v.BytesOf(kBias), std::move(dims)};
}

}  // namespace

constexpr OperatorSchema matmul::kSchema = {
    .name = kName,
    .inputs = kInputs,
    .required_inputs = 2,
    .attributes = kAttributes,
    .output = "Y",
    .infer = [](const Node& node) -> Result<Inference> { return InferMatMul(node); },
};

Result<MatMulInference> InferMatMul(const Node& node) {
  Validator v = {node, matmul::kSchema};
  const MatMulFormat format = NBITS_TRY(Infer(v));
  return MatMulInference{std::move(v.inference), format};
}

Result<Checked<MatMulProblem>> CheckMatMul(const Node& node) {
  Validator v = {node, matmul::kSchema};
  const MatMulWeights weights = NBITS_TRY(InferAndReadWeights(v));
  return Validator::Seal(MatMulProblem{NBITS_TRY(ReadCall(v, weights)), weights});
}

Result<Checked<MatMulWeights>> CheckMatMulWeights(const Node& node) {
  Validator v = {node, matmul::kSchema};
  return InferAndReadWeights(v).transform(Validator::Seal<MatMulWeights>);
}

Result<Checked<MatMulCall>> CheckMatMulCall(const Checked<MatMulWeights>& weights, const Operand& a,
                                            const Operand* bias) {
  Node node;
  node.inputs.resize(bias ? kBias + 1 : kA + 1);
  node.inputs[kA] = a;
  if (bias) node.inputs[kBias] = *bias;
  Validator v = {node, matmul::kSchema};
  NBITS_TRY(v.CheckNode(1));
  MatMulFormat format = static_cast<const MatMulFormat&>(*weights);
  NBITS_TRY(InferActivations(v, format));
  return ReadCall(v, format).transform(Validator::Seal<MatMulCall>);
}

Status CheckOutput(const MatMulCall& call, Bytes output) {
  return CheckOutputBuffer(output, call.output_bytes(), {call.a, call.bias});
}

Status CheckOutput(const MatMulProblem& problem, Bytes output) {
  const MatMulWeights& w = problem.weights;
  return CheckOutputBuffer(
      output, problem.output_bytes(),
      {problem.a, problem.bias, w.codes, w.scales, w.zero_point_bytes, w.g_idx});
}

Status CheckDifferentiable(const MatMulFormat& format) {
  if (format.encoded) return Fail("B is encoded, which is inference-only; expected a tensor");
  return {};
}

}  // namespace nbits
