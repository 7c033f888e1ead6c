// Properties of both implementations, on the random recipes that `nbits hunt` uses.

#include <rapidcheck.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>

#include "conformance/cases/recipe.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"
#include "graph/operators.h"
#include "judge/matmul_bound.h"
#include "optimized/gather_block_quantized.h"
#include "optimized/matmul_nbits.h"
#include "reference/floating.h"
#include "reference/matmul_nbits.h"
#include "schema/encoded_layout.h"

namespace nbits::conformance {

// How rapidcheck shows a counterexample.
// NOLINTNEXTLINE(readability-identifier-naming): rapidcheck looks for this name.
void showValue(const Recipe& recipe, std::ostream& out) { out << IdOf(recipe); }

namespace {

using enum ElementType;
using optimized::Context;
using optimized::Isa;

// Checks a property on recipes that `draw` makes from random seeds, and shrinks a counterexample.
void ForAll(const std::function<Recipe(Random&)>& draw,
            const std::function<void(const Recipe&)>& property) {
  const auto seeds =
      rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  const auto drawn = rc::gen::map(seeds, [&](uint64_t seed) {
    Random random(seed);
    return WithVariant(draw(random), seed % 1000);
  });
  const auto recipes =
      rc::gen::shrink(drawn, [](const Recipe& r) { return rc::seq::fromContainer(Simpler(r)); });
  EXPECT_TRUE(rc::check([&] { property(*recipes); }));
}

// The first node of a case, with its first data set.
struct Single {
  explicit Single(const Recipe& recipe)
      : c(Must(EntryOf(recipe, "").make())),
        first(Must(NodesOf(c.model, c.data_sets[0]))[0]),
        node(first.node) {}

  Case c;
  CaseNode first;
  Node node;
};

Tensor Compute(const Node& node, Context* context, bool prepared = false) {
  const bool is_matmul = std::ranges::contains(node.attributes, "K", &Attribute::name);
  const graph::Operator& op = is_matmul ? graph::MatMulOperator() : graph::GatherOperator();
  return Must(context
                  ? op.make_optimized_kernel(*context)->Run(node, std::vector<bool>(6, prepared))
                  : op.run_reference(node));
}

// Bit for bit, but any NaN equals any other.
void AssertSame(const Tensor& got, const Tensor& expected) {
  const auto mismatch = Compare(std::array{got}, std::array{Expectation{{"Y", expected}}});
  if (mismatch) RC_FAIL(mismatch->message);
}

// Two nodes that mean the same give the same, on each implementation.
void AssertEquivalent(const Node& a, const Node& b) {
  AssertSame(Compute(a, nullptr), Compute(b, nullptr));
  for (const Isa isa : Isa::Supported()) {
    Context context(nullptr, isa);
    AssertSame(Compute(a, &context), Compute(b, &context));
  }
}

TEST(Property, EveryInstructionSetAgreesWithTheReference) {
  for (const Isa isa : Isa::Supported()) {
    const auto runtime = Must(OwnRuntime::Create("optimized", {{"isa", std::string(isa.name())}}));
    ForAll(DrawRecipe, [&](const Recipe& recipe) {
      const CaseResult result = Must(RunEntry(EntryOf(recipe, ""), *runtime, Profile::kStrict));
      if (result.verdict != Verdict::kPass) RC_FAIL(Format("{}: {}", isa.name(), result.message));
    });
  }
}

// Large enough to be divided among threads, in every way that the plan has.
Recipe DrawThreaded(Random& random) {
  if (random.OneIn(8))
    return GatherRecipe{.table = {9, 1000}, .index_dims = {random.Between(70, 200)}};
  MatMulRecipe r = MatMulRecipe::Draw(random);
  const auto [M, N] =
      random.Pick<std::pair<int, int>>({{1, 300}, {6, 70}, {40, 5}, {30, 40}, {300, 2}});
  r.rows = {M};
  r.format.N = N;
  r.format.K = random.Between(700, 1300);
  r.use = MatMulRecipe::Use::kOnce;
  return r;
}

TEST(Property, ThreadsPreparationAndRepetitionChangeNoBit) {
  optimized::ThreadPool two(2);
  optimized::ThreadPool five(5);
  ForAll(DrawThreaded, [&](const Recipe& recipe) {
    const Single single(recipe);
    for (const Isa isa : Isa::Supported()) {
      Context alone(nullptr, isa);
      const Tensor expected = Compute(single.node, &alone);
      RC_ASSERT(!Compare(std::array{expected}, single.c.data_sets[0].expected));
      for (optimized::ThreadPool* pool : {&two, &five}) {
        Context context(pool, isa);
        for (const bool prepared : {false, true, true})
          AssertSame(Compute(single.node, &context, prepared), expected);
      }
    }
  });
}

// The largest weights of one sign. Each row is `largest` and then `rest`.
void AssertExtremeIsWithinTheBound(Node node, bool negative_weights, double largest, double rest) {
  const auto problem = Must(CheckMatMul(node));
  const int64_t K = problem->format.K;
  std::vector<double> values(problem->M * K, rest);
  for (int64_t m = 0; m < problem->M; ++m) values[m * K] = largest;
  const Tensor a = reference::FloatTensor(kFloat, {problem->M, K}, values);
  const std::vector<uint8_t> codes(problem->weights.codes.size(), negative_weights ? 0 : 0xff);
  const std::vector<uint8_t> zero_points(codes.size(), ~codes[0]);
  node.inputs[matmul::kA] = Operand::Of(a);
  node.inputs[matmul::kB]->bytes = codes;
  if (auto& z = node.inputs[matmul::kZeroPoints])
    z->bytes = Bytes(zero_points).first(z->bytes->size());
  const Tensor y = Compute(node, nullptr);
  const Expectation expected = {
      {"Y", y}, Tensor::Of(kDouble, y.dims, judge::Tolerances(Must(CheckMatMul(node)), {}))};
  for (const Isa isa : Isa::Supported()) {
    Context context(nullptr, isa);
    RC_ASSERT(!Compare(std::array{Compute(node, &context)}, std::array{expected}));
  }
}

// The worst that level 0 in integer digits can meet, at the shortest K that takes them: sums at
// the edge of 32 bits, top digits at the edge of a byte once a weight is added, and beside an
// outlier nothing but values that round away.
TEST(Property, ExtremesOfFixedPointStayWithinTheBound) {
  ForAll(
      [](Random& random) {
        MatMulFormat f = {.N = 3,
                          .bits = random.Pick({2, 4, 8}),
                          .block_size = random.Pick({16, 32, 64, 256}),
                          .type = kFloat,
                          .zero_points = ZeroPoints::kPacked};
        f.K = random.Between(1, 4) * std::min<int64_t>(f.block_size, 64);
        return MatMulRecipe{.format = f, .rows = {random.Pick({1, 30})}};
      },
      [](const Recipe& recipe) {
        const Single single(recipe);
        for (const double largest : {1.0, 1.7497, -1.7497, 1.7498, 1.78, -1.79, 1.999999}) {
          for (const double rest : {0x1.fp-24, 0x1.fp-23, 0x1.fp-22, largest / 2, largest}) {
            AssertExtremeIsWithinTheBound(single.node, /*negative_weights=*/largest < 0, largest,
                                          rest);
          }
        }
      });
}

// Outputs that no cache holds are written with other instructions, if they are aligned.
TEST(Property, AHugeGatherEqualsTheReferenceAtAnyAlignment) {
  for (const auto& [type, bits] : {std::pair(kFloat, 4), {kFloat16, 8}, {kFloat, 2}}) {
    const Single single(GatherRecipe{
        .format = {bits, 32, type}, .table = {9, 4096}, .index_dims = {4200 / FloatBytes(type)}});
    const Bytes expected = single.c.data_sets[0].expected[0].output.tensor.bytes;
    const auto buffer = Must(optimized::Buffer::Allocate(std::ssize(expected) + 4, "the output"));
    for (const Isa isa : Isa::Supported()) {
      for (const int offset : {0, 4}) {
        Context context(nullptr, isa);
        const MutableBytes output(buffer.data() + offset, expected.size());
        Must(optimized::Run(Must(CheckGather(single.node)), output, context));
        EXPECT_EQ(std::memcmp(output.data(), expected.data(), expected.size()), 0) << isa.name();
        std::memset(output.data(), 0x7b, output.size());
      }
    }
  }
}

Recipe DrawTensorForm(Random& random) {
  MatMulRecipe r = MatMulRecipe::Draw(random);
  if (r.format.bits == 3) r.format.bits = 4;
  if (r.values == MatMulValues::kNanColumn) r.values = MatMulValues::kDense;
  r.format.encoded = false;
  return r;
}

std::vector<uint8_t> WithPadding(const MatMulWeights& w, int code) {
  std::vector<uint8_t> codes(w.codes.begin(), w.codes.end());
  for (int64_t n = 0; n < w.N; ++n) {
    for (int64_t k = w.K; k < w.blocks() * w.block_size; ++k) {
      StorePacked(code, w.bits, MutableBytes(codes).subspan(n * w.code_stride()), k);
    }
  }
  return codes;
}

TEST(Property, PaddingHasNoEffect) {
  ForAll(DrawTensorForm, [](const Recipe& recipe) {
    const Single single(recipe);
    const std::vector<uint8_t> codes = WithPadding(Must(CheckMatMul(single.node))->weights, 0xff);
    Node other = single.node;
    other.inputs[matmul::kB]->bytes = codes;
    AssertEquivalent(single.node, other);
  });
}

TEST(Property, AnEncodedBEqualsItsTensors) {
  ForAll(DrawTensorForm, [](const Recipe& recipe) {
    MatMulRecipe r = std::get<MatMulRecipe>(recipe);
    r.format.encoded = true;
    const Single single(r);
    const MatMulWeights w = Must(CheckMatMul(single.node))->weights;
    Node tensors = single.node;
    tensors.inputs.resize(6);
    const Bytes parts[] = {w.codes, w.scales, w.zero_point_bytes};
    const auto fields = DeclareEncoded(w).fields;
    for (size_t i = 1; i < fields.size(); ++i)
      tensors.inputs[i] = Operand{fields[i].type, parts[i - 1]};
    AssertEquivalent(single.node, tensors);
  });
}

TEST(Property, FloatingZeroPointsEqualOthersOfTheSameValue) {
  ForAll(DrawTensorForm, [](const Recipe& recipe) {
    const Single single(recipe);
    const MatMulWeights w = Must(CheckMatMul(single.node))->weights;
    std::vector<double> values(w.N * w.blocks());
    for (int64_t i = 0; i < std::ssize(values); ++i)
      values[i] = reference::ZeroPoint(w, i / w.blocks(), i % w.blocks());
    const Tensor floating = reference::FloatTensor(w.type, {w.N, w.blocks()}, values);
    Node other = single.node;
    other.inputs.resize(6);
    other.inputs[matmul::kZeroPoints] = Operand::Of(floating);
    AssertSame(Compute(other, nullptr), Compute(single.node, nullptr));
    // The two forms take different kernels, which round differently.
    for (const Isa isa : Isa::Supported()) {
      Context context(nullptr, isa);
      RC_ASSERT(!Compare(std::array{Compute(other, &context)},
                         std::array{single.c.data_sets[0].expected[0]}));
    }
  });
}

// Row n of B as a table is column n of W, and a one-hot A reads W row by row.
TEST(Property, GatherRowsEqualMatMulOnOneHotRows) {
  ForAll(DrawTensorForm, [](const Recipe& recipe) {
    MatMulRecipe r = std::get<MatMulRecipe>(recipe);
    MatMulFormat& f = r.format;
    f.block_size = std::min<int64_t>(f.block_size, 32);
    f.K = std::min<int64_t>(f.blocks(), 3) * f.block_size;
    if (f.type == kBfloat16) f.type = kFloat;
    if (f.zero_points == ZeroPoints::kFloating) f.zero_points = ZeroPoints::kPacked;
    const Single single(
        MatMulRecipe{.format = f, .values = MatMulValues::kDense, .variant = r.variant});
    std::vector<double> identity(f.K * f.K);
    for (int64_t k = 0; k < f.K; ++k) identity[k * f.K + k] = 1;
    const Tensor one_hot = reference::FloatTensor(f.type, {f.K, f.K}, identity);
    Node product = single.node;
    product.inputs[matmul::kA] = Operand::Of(one_hot);

    const Tensor index = Int64s({}, {f.N - 1});
    Node gather = {.attributes = {{"bits", f.bits}, {"block_size", f.block_size}},
                   .inputs = product.inputs};
    gather.inputs[gather::kData] =
        Operand{{kUint8, Shape{f.N, f.code_stride()}}, product.input(matmul::kB)->bytes};
    gather.inputs[gather::kIndices] = Operand::Of(index);

    const std::vector<double> tolerances = judge::Tolerances(Must(CheckMatMul(product)), {});
    Context simd;
    for (Context* context : {static_cast<Context*>(nullptr), &simd}) {
      const auto row = reference::LoadFloats(f.type, Compute(gather, context).bytes);
      const auto w = reference::LoadFloats(f.type, Compute(product, context).bytes);
      for (int64_t k = 0; k < f.K; ++k) {
        const int64_t i = k * f.N + f.N - 1;
        RC_ASSERT(std::abs(row[k] - w[i]) <= (context ? tolerances[i] : 0));
      }
    }
  });
}

// Memory that starts or ends at a page that cannot be touched. AddressSanitizer does not see every
// vector access, and this does.
class Fenced {
 public:
  enum class Place { kAtStart, kAtEnd, kMisaligned };

  Fenced(size_t size, Place place) : mapped_(RoundUp(size + 1, kPage) + 2 * kPage) {
    start_ = static_cast<uint8_t*>(
        mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    const MutableBytes open(start_ + kPage, mapped_ - 2 * kPage);
    mprotect(open.data(), open.size(), PROT_READ | PROT_WRITE);
    std::ranges::fill(open, 0x7b);  // Large in every floating type.
    bytes =
        place == Place::kAtEnd ? open.last(size) : open.subspan(place == Place::kMisaligned, size);
  }
  ~Fenced() { munmap(start_, mapped_); }

  MutableBytes bytes;

 private:
  static constexpr size_t kPage = 64 << 10;
  size_t mapped_;
  uint8_t* start_;
};

TEST(Property, KernelsWriteAllOfTheOutputAndTouchNothingOutsideTheirOperands) {
  ForAll(DrawRecipe, [](const Recipe& recipe) {
    const Single single(recipe);
    const Expectation& expected = single.c.data_sets[0].expected[0];
    using enum Fenced::Place;
    for (const Fenced::Place place : {kAtStart, kAtEnd, kMisaligned}) {
      std::deque<Fenced> buffers;
      const auto fence = [&](std::optional<Bytes>& bytes) {
        std::ranges::copy(*bytes, buffers.emplace_back(bytes->size(), place).bytes.begin());
        bytes = buffers.back().bytes;
      };
      Node node = single.node;
      for (std::optional<Operand>& input : node.inputs) {
        if (input && input->bytes) fence(input->bytes);
        if (!input || !input->encoded) continue;
        EncodedValue value = *input->encoded;
        fence(value.payload);
        input = Operand::Of(value);
      }
      for (const Isa isa : Isa::Supported()) {
        Context context(nullptr, isa);
        Tensor output = expected.output.tensor;
        const Fenced y(output.bytes.size(), place);
        Must(single.first.op_type == matmul::kName
                 ? optimized::Run(Must(CheckMatMul(node)), y.bytes, context)
                 : optimized::Run(Must(CheckGather(node)), y.bytes, context));
        output.bytes = y.bytes;
        RC_ASSERT(!Compare(std::array{output}, std::array{expected}));
      }
    }
  });
}

}  // namespace
}  // namespace nbits::conformance
