#include "optimized/testing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/testing.h"
#include "judge/expect.h"
#include "optimized/gather_block_quantized.h"
#include "optimized/kernels/forced_methods.h"
#include "optimized/matmul_nbits.h"
#include "reference/floating.h"
#include "schema/encoded_layout.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

// Packs rows of `length` integers, the first in the lowest bits. Each row starts a new byte.
template <class T>
std::vector<uint8_t> PackRows(const std::vector<T>& values, int64_t length, int bits) {
  const int64_t row_bytes = CeilDiv(length * bits, 8);
  if (values.empty()) return {};
  std::vector<uint8_t> bytes(std::ssize(values) / length * row_bytes);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t first_bit = i / length * row_bytes * 8 + i % length * bits;
    const int window = static_cast<int>(values[i]) << first_bit % 8;
    bytes[first_bit / 8] |= window & 0xff;
    if (window > 0xff) bytes[first_bit / 8 + 1] |= window >> 8;
  }
  return bytes;
}

Tensor Noise(ElementType type, const Dims& dims, Random& random) {
  return Tensor::Of(type, dims, random.Noise(CeilDiv(ElementCount(dims) * BitWidth(type), 8)));
}

std::vector<int32_t> DrawGroups(const MatMulFormat& f, Random& random) {
  std::vector<int32_t> groups(random.OneIn(4) ? f.blocks() * f.block_size : f.K);
  enum class Kind { kBlocks, kShuffledBlocks, kAny, kSomeEmpty, kMostPadding };
  const auto kind = static_cast<Kind>(random.Between(0, std::to_underlying(Kind::kMostPadding)));
  const int64_t last = f.blocks() - 1;
  for (int64_t k = 0; k < std::ssize(groups); ++k) {
    if (kind == Kind::kAny) {
      groups[k] = random.Between(0, last);
    } else if (kind == Kind::kSomeEmpty) {
      groups[k] = random.Between(0, last) / 3 * 3;
    } else if (kind == Kind::kMostPadding) {
      groups[k] = std::min(k, last);
    } else {
      groups[k] = k / f.block_size;
    }
  }
  for (int64_t k = 1; kind != Kind::kBlocks && k < f.K; ++k) {
    std::swap(groups[k], groups[random.Between(0, k)]);
  }
  return groups;
}

}  // namespace

void ForEachSeed(int count, const std::function<void(Random&)>& body) {
  const uint64_t first = static_cast<uint64_t>(GTEST_FLAG_GET(random_seed)) << 32;
  for (uint64_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    Random random(seed);
    body(random);
  }
}

std::span<const Isa> TestedIsas() {
  static const std::vector<std::pair<std::string, Kernels>> forced = [] {
    std::vector<std::pair<std::string, Kernels>> list;
    const Isa baseline = *std::ranges::find(Isa::Supported(), BaselineTarget(),
                                            [](Isa isa) { return isa.kernels().target; });
    for (const auto& [name, kernels] : ForceThreeDigits(baseline.kernels()))
      list.emplace_back(name, kernels);
    // Most problems of the tests are so small that the thin method would take them.
    for (const Isa isa : Isa::Supported()) {
      Kernels& kernels =
          list.emplace_back(Format("{}, never thin", isa.name()), isa.kernels()).second;
      for (Methods& methods : kernels.methods) {
        std::erase_if(methods.level0, std::mem_fn(&Method::in_place));
        std::erase_if(methods.level4, std::mem_fn(&Method::in_place));
      }
    }
    return list;
  }();
  static const std::vector<Isa> all = [] {
    std::vector<Isa> list(std::from_range, Isa::Supported());
    for (const auto& [name, kernels] : forced) list.emplace_back(name, &kernels);
    return list;
  }();
  return all;
}

void TestNode::SetInput(size_t slot, Tensor tensor) {
  node.inputs.resize(std::max(node.inputs.size(), slot + 1));
  node.inputs[slot] = Operand::Of(tensors.emplace_back(std::move(tensor)));
}

MatMulValues::MatMulValues(const MatMulFormat& f, int64_t rows, Random& random)
    : format(f),
      M(rows),
      a(M * f.K),
      codes(f.N * padded_length()),
      scales(f.N * f.blocks()),
      zero_points(scales.size(), 1 << (f.bits - 1)) {
  const int largest_code = (1 << f.bits) - 1;
  for (double& value : a) value = random.Bell();
  for (int64_t n = 0; n < f.N; ++n) {
    for (int64_t k = 0; k < f.K; ++k) code(n, k) = random.Between(0, largest_code);
  }
  for (double& scale : scales) scale = 0x1p-7 * random.SignedSignificand();
  if (f.grouped) g_idx = DrawGroups(f, random);
  if (f.zero_points == ZeroPoints::kAbsent) return;
  const bool fractions = f.zero_points == ZeroPoints::kFloating && random.OneIn(2);
  for (double& zero_point : zero_points) {
    zero_point = static_cast<double>(random.Between(0, largest_code));
    if (fractions) zero_point += random.Significand() - 1.5;
  }
}

void MatMulValues::ClearWeights(int64_t k) {
  for (int64_t n = 0; n < format.N; ++n) {
    code(n, k) =
        std::clamp<int>(std::lround(zero_points[BlockIndex(n, k)]), 0, (1 << format.bits) - 1);
  }
}

TestNode MatMulValues::Pack() const {
  const MatMulFormat& f = format;
  TestNode test = {
      .node = {.attributes = {{"K", f.K},
                              {"N", f.N},
                              {"bits", f.bits},
                              {"block_size", f.block_size},
                              {"accuracy_level", f.accuracy_level}},
               .dialect = Dialect::kOnnxRuntime},
      .description =
          Format("{} M={} K={} N={} bits={} block_size={} level={} zero_points={}{}{}{}",
                 Name(f.type), M, f.K, f.N, f.bits, f.block_size, f.accuracy_level,
                 std::array{"absent", "packed", "floating"}[std::to_underlying(f.zero_points)],
                 f.zero_point_type() == f.type ? "" : " of " + Name(f.zero_point_type()),
                 f.encoded ? " encoded" : "", f.grouped ? " g_idx" : "")};
  test.SetInput(matmul::kA, reference::FloatTensor(f.type, {M, f.K}, a));
  if (!bias.empty()) test.SetInput(matmul::kBias, reference::FloatTensor(f.type, {f.N}, bias));
  if (f.grouped) test.SetInput(matmul::kGIdx, Tensor::Of(kInt32, {std::ssize(g_idx)}, g_idx));

  const Tensor b = Tensor::Of(kUint8, {f.N, f.blocks(), f.block_bytes()},
                              PackRows(codes, padded_length(), f.bits));
  const Tensor s = reference::FloatTensor(f.type, {f.N, f.blocks()}, scales);
  Tensor z;
  if (f.zero_points == ZeroPoints::kFloating) {
    z = reference::FloatTensor(f.zero_point_type(), s.dims, zero_points);
  } else if (f.zero_points == ZeroPoints::kPacked) {
    z = Tensor::Of(kUint8, {f.N, f.zero_point_stride()},
                   PackRows(zero_points, f.blocks(), f.zero_point_bits()));
  }
  test.SetInput(matmul::kB, b);
  if (f.encoded) {
    test.node.inputs[matmul::kB] = Operand::Of(Encode({f, b.bytes, s.bytes, z.bytes}));
    return test;
  }
  test.SetInput(matmul::kScales, s);
  if (f.zero_points != ZeroPoints::kAbsent) test.SetInput(matmul::kZeroPoints, z);
  return test;
}

MatMulFormat DrawFormat(Random& random) {
  using enum ZeroPoints;
  MatMulFormat f = {.N = random.OneIn(4) ? random.Pick({1, 8, 16, 32, 64}) : random.Between(1, 70),
                    .bits = random.Pick({2, 3, 4, 4, 8}),
                    .block_size = random.Pick({16, 32, 32, 64, 128, 256, 1024}),
                    .accuracy_level = random.Pick({0, 4}),
                    .type = random.Pick({kFloat, kFloat, kFloat16, kBfloat16}),
                    .zero_points = random.Pick({kAbsent, kPacked, kFloating}),
                    .encoded = random.OneIn(4)};
  if (f.bits == 3) {
    f.block_size = 32;
    f.encoded = true;
    if (f.zero_points == kFloating) f.zero_points = kPacked;
  }
  f.K = random.Between(1, random.Pick({40, 300, 300, 1200}));
  if (random.OneIn(2)) f.K = RoundUp(f.K, std::min<int64_t>(f.block_size, 128));
  return f;
}

MatMulFormat DrawExtensions(MatMulFormat format, Random& random) {
  if (format.accuracy_level == 0) format.accuracy_level = random.Between(0, 3);
  if (format.encoded) return format;
  format.grouped = !random.OneIn(3);
  const ElementType type = random.Pick(kFloatingTypes);
  if (format.zero_points == ZeroPoints::kFloating && type != format.type) {
    format.mixed_zero_point_type = type;
  }
  return format;
}

int64_t DrawRows(Random& random) { return random.Between(1, random.Pick({2, 2, 12, 45})); }

MatMulValues DrawValues(const MatMulFormat& format, int64_t M, Random& random) {
  MatMulValues v(format, M, random);
  if (random.OneIn(2)) v.bias.resize(format.N);
  for (double& value : v.bias) value = std::round(8 * random.Bell());
  const auto any_activation = [&]() -> double& { return v.a[random.Between(0, M * format.K - 1)]; };
  const auto range = reference::FloatFormat::Of(format.type);
  enum class Kind { kNormal, kWhole, kSparse, kOutliers, kExtreme, kNotFinite };
  switch (static_cast<Kind>(random.Between(0, std::to_underlying(Kind::kNotFinite)))) {
    case Kind::kNormal:
      break;
    case Kind::kWhole:
      for (double& value : v.a) value = std::round(2 * value);
      for (double& scale : v.scales) scale = random.Pick({0.0, 0.5, 1.0, -1.0, 2.0});
      for (double& zero_point : v.zero_points) zero_point = std::round(zero_point);
      break;
    case Kind::kSparse:
      for (double& value : v.a) value = random.OneIn(40) ? value : 0;
      break;
    case Kind::kOutliers:
      for (int64_t i = 0; i < 3 * M; ++i) any_activation() = 1000 * random.SignedSignificand();
      break;
    case Kind::kExtreme: {
      const int exponent = random.Pick({range.min_exponent() - range.fraction_bits / 2,
                                        range.min_exponent(), range.max_exponent() - 4});
      for (double& value : random.OneIn(2) ? v.a : v.scales) value = std::ldexp(value, exponent);
      break;
    }
    case Kind::kNotFinite: {
      const double infinity = std::numeric_limits<double>::infinity();
      const double value = random.Pick({infinity, -infinity, std::nan("")});
      // An encoded B must have finite scales.
      (format.encoded || random.OneIn(2) ? any_activation() : v.scales.back()) = value;
      break;
    }
  }
  return v;
}

TestNode DrawGather(const GatherFormat& format, Dims table, int64_t index_count, Random& random) {
  const int last = static_cast<int>(table.size()) - 1;
  return DrawGather(format, std::move(table), 0, last, index_count, random);
}

TestNode DrawGather(const GatherFormat& format, Dims table, int gather_axis, int quantize_axis,
                    int64_t index_count, Random& random) {
  const int per_byte = format.data_type == kUint8 ? 8 / format.bits : 1;
  const auto stored = [&](Dims dims) {
    dims.back() = CeilDiv(dims.back(), per_byte);
    return dims;
  };
  table.back() = RoundUp(table.back(), per_byte);
  const bool minifloat = IsMinifloat(format.data_type);
  Dims scales = table;
  for (int64_t& length : scales) length = minifloat && random.OneIn(3) ? 1 : length;
  scales[quantize_axis] =
      format.block_size == 0 ? 1 : CeilDiv(table[quantize_axis], format.block_size);

  TestNode test = {.node = {.attributes = {{"bits", format.bits},
                                           {"block_size", format.block_size},
                                           {"gather_axis", gather_axis},
                                           {"quantize_axis", quantize_axis}},
                            .dialect = Dialect::kOnnxRuntime},
                   .is_gather = true,
                   .description = Format(
                       "{} table={} {} scales={} indices={} bits={} block_size={} axes={},{}",
                       Name(format.type), Name(format.data_type), ToString(table), ToString(scales),
                       index_count, format.bits, format.block_size, gather_axis, quantize_axis)};
  test.SetInput(gather::kData, Noise(format.data_type, stored(table), random));
  // Random bits give scales of every kind, subnormal, infinite and NaN among them.
  test.SetInput(gather::kScales, Noise(format.type, scales, random));
  if (!minifloat && random.OneIn(2)) {
    test.SetInput(gather::kZeroPoints, Noise(format.data_type, stored(scales), random));
  }

  std::vector<int64_t> indices(index_count);
  const int64_t slices = table[gather_axis];
  for (int64_t& index : indices) index = random.Between(-slices - 1, slices);
  test.SetInput(gather::kIndices,
                random.OneIn(2) ? Tensor::Of(kInt64, {index_count}, indices)
                                : Tensor::Of(kInt32, {index_count},
                                             std::vector<int32_t>(indices.begin(), indices.end())));
  return test;
}

TestNode DrawGather(Random& random) {
  GatherFormat format = {
      .bits = random.Pick({2, 4, 8}),
      .block_size = random.Pick({16, 32, 128}),
      .type = random.Pick(kFloatingTypes),
      .data_type = random.Pick({kUint8, kUint8, kUint8, kInt4, kInt4, kUint4, kUint4, kFloat8E4M3Fn,
                                kFloat8E4M3Fnuz, kFloat8E5M2, kFloat8E5M2Fnuz, kFloat4E2M1})};
  const bool bytes = format.data_type == kUint8;
  if (!bytes) format.bits = BitWidth(format.data_type);
  if (IsMinifloat(format.data_type) && random.OneIn(3)) format.block_size = 0;

  // Most axes are short, and up to two are long.
  Dims table(random.Between(bytes ? 2 : 1, 4));
  const int last = static_cast<int>(table.size()) - 1;
  const auto any_axis = [&] { return static_cast<int>(random.Between(0, last)); };
  const int gather_axis = bytes ? 0 : any_axis();
  const int quantize_axis = (bytes && format.bits < 8) || random.OneIn(3) ? last : any_axis();
  for (int64_t& length : table) length = random.Between(1, 4);
  if (!random.OneIn(3)) table.back() = random.Between(1, 70);
  table[quantize_axis] = random.Between(1, quantize_axis == last ? 300 : 70);
  if (random.OneIn(4)) table[quantize_axis] = RoundUp(table[quantize_axis], 32);
  if (random.OneIn(30) && gather_axis != quantize_axis) table[gather_axis] = 0;
  const int64_t most_indices = ElementCount(table) < 100 * table[gather_axis] ? 600 : 12;
  const int64_t index_count = random.Between(0, random.Pick<int64_t>({3, 12, most_indices}));
  return DrawGather(format, table, gather_axis, quantize_axis, index_count, random);
}

TestNode DrawEitherOperator(Random& random) {
  if (random.OneIn(4)) return DrawGather(random);
  MatMulFormat format = DrawFormat(random);
  if (random.OneIn(3)) format = DrawExtensions(format, random);
  const int64_t M = DrawRows(random);
  return DrawValues(format, M, random).Pack();
}

judge::Expectation Expected(const TestNode& test) {
  return Must(test.is_gather ? judge::Expect(Must(CheckGather(test.node)))
                             : judge::Expect(Must(CheckMatMul(test.node))));
}

void RunInto(MutableBytes output, const TestNode& test, Context& context, bool prepared) {
  const Node& node = test.node;
  if (test.is_gather) return Must(Run(Must(CheckGather(node)), output, context));
  if (!prepared) return Must(Run(Must(CheckMatMul(node)), output, context));
  const auto weights = Must(PreparedMatMul::Create(Must(CheckMatMulWeights(node)), context));
  const auto call = Must(weights.Check(*node.input(matmul::kA), node.input(matmul::kBias)));
  Must(weights.Run(call, output, context));
}

Tensor Output(const TestNode& test, Context& context, bool prepared) {
  const TensorType type =
      test.is_gather ? Must(InferGather(test.node)).output : Must(InferMatMul(test.node)).output;
  const Dims dims = *KnownDims(*type.shape);
  std::vector<uint8_t> bytes(ElementCount(dims) * FloatBytes(type.element));
  RunInto(bytes, test, context, prepared);
  return Tensor::Of(type.element, dims, std::move(bytes));
}

Tensor Output(const TestNode& test, Isa isa) {
  Context context(nullptr, isa);
  return Output(test, context);
}

std::string Fault(const Tensor& got, const judge::Expectation& expected) {
  const auto mismatch = judge::Compare(got, expected);
  return mismatch ? mismatch->message : "";
}

}  // namespace nbits::optimized
