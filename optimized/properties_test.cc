// Properties of the kernels on random problems, most of them beside the reference.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>

#include "base/testing.h"
#include "optimized/testing.h"
#include "optimized/thread_pool.h"
#include "reference/floating.h"
#include "schema/testing.h"

namespace nbits::optimized {
namespace {

using enum ElementType;

void ExpectWithinTheBound(const TestNode& test) {
  const judge::Expectation expected = Expected(test);
  for (const Isa isa : TestedIsas()) {
    EXPECT_EQ(Fault(Output(test, isa), expected), "") << isa.name() << ", " << test.description;
  }
}

// Two nodes that mean the same must give the same bits, on the reference and on all kernels.
void ExpectEquivalent(const TestNode& a, const TestNode& b) {
  SCOPED_TRACE(a.description);
  EXPECT_EQ(Fault(Expected(a).value, {Expected(b).value}), "") << "the reference";
  for (const Isa isa : TestedIsas()) {
    EXPECT_EQ(Fault(Output(a, isa), {Output(b, isa)}), "") << isa.name();
  }
}

// Draws values in a format that can be given both as tensors and as an encoded B.
MatMulValues DrawWithEitherB(Random& random) {
  MatMulFormat format = DrawFormat(random);
  if (format.bits == 3) format.bits = 4;
  format.encoded = true;
  const int64_t M = DrawRows(random);
  MatMulValues values = DrawValues(format, M, random);
  values.format.encoded = false;
  return values;
}

TEST(Kernels, AgreeWithTheReference) {
  ForEachSeed(1000, [](Random& random) { ExpectWithinTheBound(DrawEitherOperator(random)); });
}

TEST(Kernels, GathersOfEveryTypeAndLayoutEqualTheReference) {
  ForEachSeed(2000, [](Random& random) { ExpectWithinTheBound(DrawGather(random)); });
}

TEST(Kernels, GroupsAndZeroPointsOfAnyTypeAreAsExactAsLevel0) {
  ForEachSeed(500, [](Random& random) {
    MatMulFormat format = DrawFormat(random);
    format.accuracy_level = 0;
    format = DrawExtensions(format, random);
    const int64_t M = DrawRows(random);
    MatMulValues v = DrawValues(format, M, random);
    const TestNode test = v.Pack();
    v.format.accuracy_level = 0;
    const judge::Expectation expected = Expected(v.Pack());
    for (const Isa isa : TestedIsas()) {
      EXPECT_EQ(Fault(Output(test, isa), expected), "") << isa.name() << ", " << test.description;
    }
  });
}

TEST(Kernels, TheScaleOfAnEmptyGroupHasNoEffect) {
  Random random(1);
  MatMulValues v({.K = 70, .N = 3, .block_size = 16, .type = kFloat, .grouped = true}, 2, random);
  for (int32_t& group : v.g_idx) group = random.Pick({1, 3});
  const TestNode finite = v.Pack();
  for (int64_t n = 0; n < 3; ++n) {
    for (const int group : {0, 2, 4}) v.scales[n * 5 + group] = std::nan("");
  }
  ExpectEquivalent(finite, v.Pack());
}

TEST(Kernels, WithoutWeightsTheResultIsTheBias) {
  Random random(1);
  for (const auto& [K, N] : {std::pair(0, 3), {20, 0}, {0, 0}}) {
    for (const bool grouped : {false, true}) {
      MatMulValues v({.K = K, .N = N, .block_size = 16, .type = kFloat, .grouped = grouped}, 2,
                     random);
      for (const float bias : {0, 5}) {
        if (bias != 0) v.bias.assign(N, bias);
        for (const bool prepared : {false, true}) {
          std::vector<uint8_t> y(2 * N * sizeof(float), 0x7b);
          Context context;
          RunInto(y, v.Pack(), context, prepared);
          EXPECT_EQ(Elements<float>(y), std::vector<float>(2 * N, bias));
        }
      }
    }
  }
}

// Draws a problem that is large enough to be divided among threads, in every way that the plan has.
TestNode DrawThreaded(Random& random) {
  if (random.OneIn(8)) {
    const int64_t indices = random.Between(70, 200);
    if (random.OneIn(2)) return DrawGather({4, 32, kFloat}, {9, 1000}, indices, random);
    const int gather_axis = random.Between(0, 1);
    const int quantize_axis = random.Between(0, 1);
    return DrawGather({4, 32, kFloat, kInt4}, {999, 1001}, gather_axis, quantize_axis, indices,
                      random);
  }
  MatMulFormat format = DrawFormat(random);
  if (random.OneIn(3)) format = DrawExtensions(format, random);
  const auto [M, N] =
      random.Pick<std::pair<int, int>>({{1, 300}, {6, 70}, {40, 5}, {30, 40}, {300, 2}});
  format.N = N;
  format.K = random.Between(700, random.Pick({1300, 2500}));
  return DrawValues(format, M, random).Pack();
}

TEST(Kernels, ThreadsPreparationAndRepetitionChangeNoBit) {
  ThreadPool two(2);
  ThreadPool many(13);
  ForEachSeed(150, [&](Random& random) {
    const TestNode test = DrawThreaded(random);
    const judge::Expectation expected = Expected(test);
    for (const Isa isa : TestedIsas()) {
      SCOPED_TRACE(Format("{}, {}", isa.name(), test.description));
      const Tensor alone = Output(test, isa);
      EXPECT_EQ(Fault(alone, expected), "");
      for (ThreadPool* pool : {&two, &many}) {
        Context context(pool, isa);
        for (const bool prepared : {false, true, true}) {
          EXPECT_EQ(Fault(Output(test, context, prepared), {alone}), "");
        }
      }
    }
  });
}

TEST(Kernels, ScalesThatArePreparedInSixteenBitsChangeNoBit) {
  ForEachSeed(200, [](Random& random) {
    MatMulFormat format = DrawFormat(random);
    format.type = kFloat;
    format.encoded = false;
    if (format.bits == 3) format.bits = 4;
    const int64_t M = DrawRows(random);
    MatMulValues values = DrawValues(format, M, random);
    const ElementType narrow = random.Pick({kFloat16, kBfloat16});
    for (double& scale : values.scales) scale = reference::RoundTo(narrow, scale);
    // One scale that needs more bits must keep all of them in FLOAT.
    if (random.OneIn(3)) values.scales[random.Between(0, std::ssize(values.scales) - 1)] = 0.1;
    const TestNode test = values.Pack();
    for (const Isa isa : TestedIsas()) {
      Context context(nullptr, isa);
      EXPECT_EQ(Fault(Output(test, context, /*prepared=*/true), {Output(test, isa)}), "")
          << isa.name() << ", " << test.description;
    }
  });
}

TEST(Kernels, ARowsResultDoesNotDependOnTheOtherRows) {
  ForEachSeed(300, [](Random& random) {
    const MatMulFormat format = DrawFormat(random);
    const int64_t M = 1 + DrawRows(random);
    const MatMulValues first = DrawValues(format, M, random);
    const int64_t row = random.Between(0, M - 1);
    MatMulValues second = first;
    second.a = DrawValues(format, M, random).a;
    std::copy_n(&first.a[row * format.K], format.K, &second.a[row * format.K]);
    const TestNode tests[] = {first.Pack(), second.Pack()};
    const int64_t row_bytes = format.N * FloatBytes(format.type);
    for (const Isa isa : TestedIsas()) {
      const auto result = [&](const TestNode& test) {
        return Elements<uint8_t>(Output(test, isa).bytes.subspan(row * row_bytes, row_bytes));
      };
      EXPECT_EQ(result(tests[0]), result(tests[1])) << isa.name() << ", " << tests[0].description;
    }
  });
}

// This is the worst that three digits can meet, at the shortest K that takes them: sums at the edge
// of 32 bits, top digits at the edge of a byte once a weight is added, and beside one large value
// nothing but values that round away. The weights are the largest of one sign.
TEST(Kernels, ExtremesOfFixedPointStayWithinTheBound) {
  ForEachSeed(100, [](Random& random) {
    MatMulFormat format = {.N = 3,
                           .bits = random.Pick({2, 4, 8}),
                           .block_size = random.Pick({16, 32, 64, 256}),
                           .type = kFloat,
                           .zero_points = ZeroPoints::kPacked};
    format.K = random.Between(1, 4) * std::min<int64_t>(format.block_size, 64);
    const int64_t M = random.Pick({1, 30});
    MatMulValues v(format, M, random);
    const int largest_code = (1 << format.bits) - 1;
    for (const double largest : {1.0, 1.7497, -1.7497, 1.7498, 1.78, -1.79, 1.999999}) {
      std::ranges::fill(v.codes, largest < 0 ? 0 : largest_code);
      std::ranges::fill(v.zero_points, largest < 0 ? largest_code : 0);
      for (const double rest : {0x1.fp-24, 0x1.fp-23, 0x1.fp-22, largest / 2, largest}) {
        std::ranges::fill(v.a, rest);
        for (int64_t m = 0; m < M; ++m) v.a[m * format.K] = largest;
        ExpectWithinTheBound(v.Pack());
      }
    }
  });
}

// Outputs that no cache holds are written with other instructions, if they are aligned.
TEST(Kernels, AHugeGatherEqualsTheReferenceAtAnyAlignment) {
  Random random(1);
  for (const auto& [format, quantize_axis] : {std::pair(GatherFormat{4, 32, kFloat}, 1),
                                              {{8, 32, kFloat16}, 1},
                                              {{2, 32, kFloat}, 1},
                                              {{4, 32, kBfloat16, kInt4}, 1},
                                              {{4, 32, kFloat, kUint4}, 0}}) {
    const ElementType type = format.type;
    TestNode test =
        DrawGather(format, {9, 4096}, 0, quantize_axis, 4200 / FloatBytes(type), random);
    const Dims scale_dims = *KnownDims(*test.node.input(gather::kScales)->type.shape);
    // These scales give no NaN, so the outputs can be compared as bytes.
    std::vector<double> scales(ElementCount(scale_dims));
    for (double& scale : scales) scale = random.SignedSignificand();
    test.SetInput(gather::kScales, reference::FloatTensor(type, scale_dims, scales));
    const Tensor expected = Expected(test).value;
    const size_t size = expected.bytes.size();
    const Buffer buffer = Must(Buffer::Allocate(size + 4, "the output"));
    for (const Isa isa : Isa::Supported()) {
      for (const int offset : {0, 4}) {
        const MutableBytes output(buffer.data() + offset, size);
        std::ranges::fill(output, 0x7b);
        Context context(nullptr, isa);
        RunInto(output, test, context);
        EXPECT_EQ(std::memcmp(output.data(), expected.bytes.data(), size), 0) << isa.name();
      }
    }
  }
}

TEST(Kernels, PaddingHasNoEffect) {
  ForEachSeed(300, [](Random& random) {
    MatMulValues v = DrawWithEitherB(random);
    const TestNode padded_with_zeros = v.Pack();
    for (int64_t n = 0; n < v.format.N; ++n) {
      for (int64_t k = v.format.K; k < v.padded_length(); ++k)
        v.code(n, k) = (1 << v.format.bits) - 1;
    }
    ExpectEquivalent(padded_with_zeros, v.Pack());
  });
}

TEST(Kernels, AnEncodedBEqualsItsTensors) {
  ForEachSeed(300, [](Random& random) {
    MatMulValues v = DrawWithEitherB(random);
    const TestNode tensors = v.Pack();
    v.format.encoded = true;
    ExpectEquivalent(tensors, v.Pack());
  });
}

// The two forms take different kernels, which round differently. So only the reference must give
// the same bits.
TEST(Kernels, FloatingZeroPointsEqualOthersOfTheSameValue) {
  ForEachSeed(300, [](Random& random) {
    MatMulValues v = DrawWithEitherB(random);
    const judge::Expectation expected = Expected(v.Pack());
    v.format.zero_points = ZeroPoints::kFloating;
    const TestNode floating = v.Pack();
    SCOPED_TRACE(floating.description);
    EXPECT_EQ(Fault(Expected(floating).value, {expected.value}), "") << "the reference";
    for (const Isa isa : TestedIsas()) {
      EXPECT_EQ(Fault(Output(floating, isa), expected), "") << isa.name();
    }
  });
}

// Row n of B, taken as a table, is column n of W. A that is the identity matrix reads W row by row.
TEST(Kernels, GatherRowsEqualMatMulOnOneHotRows) {
  ForEachSeed(200, [](Random& random) {
    MatMulFormat f = {.N = random.Between(1, 40),
                      .bits = random.Pick({2, 4, 8}),
                      .block_size = random.Pick({16, 32}),
                      .accuracy_level = random.Pick({0, 4}),
                      .type = random.Pick({kFloat, kFloat16}),
                      .zero_points = random.Pick({ZeroPoints::kAbsent, ZeroPoints::kPacked})};
    f.K = random.Between(1, 3) * f.block_size;
    MatMulValues v(f, f.K, random);
    for (int64_t i = 0; i < f.K * f.K; ++i) v.a[i] = i / f.K == i % f.K;
    const TestNode product = v.Pack();

    // Both operators have their scales and zero points in the same slots.
    TestNode lookup = product;
    lookup.is_gather = true;
    lookup.node.attributes = {{"bits", f.bits}, {"block_size", f.block_size}};
    lookup.SetInput(gather::kData,
                    {kUint8, {f.N, f.code_stride()}, *product.node.input(matmul::kB)->bytes});
    lookup.SetInput(gather::kIndices, Int64s({}, {f.N - 1}));

    const auto numbers = [](const Tensor& t) { return reference::LoadFloats(t.type, t.bytes); };
    const judge::Expectation expected = Expected(product);
    const auto tolerances = numbers(*expected.tolerance);
    const auto reference_row = numbers(Expected(lookup).value);
    const auto reference_w = numbers(expected.value);
    const auto row = numbers(Output(lookup, Isa::Best()));
    const auto w = numbers(Output(product, Isa::Best()));
    for (int64_t k = 0; k < f.K; ++k) {
      const int64_t i = k * f.N + f.N - 1;
      ASSERT_EQ(reference_row[k], reference_w[i]) << product.description;
      ASSERT_NEAR(row[k], w[i], tolerances[i]) << product.description;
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

TEST(Kernels, WriteAllOfTheOutputAndTouchNothingOutsideTheirOperands) {
  ForEachSeed(700, [](Random& random) {
    const TestNode test = random.OneIn(2) ? DrawGather(random) : DrawEitherOperator(random);
    const judge::Expectation expected = Expected(test);
    using enum Fenced::Place;
    for (const Fenced::Place place : {kAtStart, kAtEnd, kMisaligned}) {
      std::deque<Fenced> buffers;
      const auto fence = [&](std::optional<Bytes>& bytes) {
        std::ranges::copy(*bytes, buffers.emplace_back(bytes->size(), place).bytes.begin());
        bytes = buffers.back().bytes;
      };
      TestNode fenced = test;
      for (std::optional<Operand>& input : fenced.node.inputs) {
        if (input && input->bytes) fence(input->bytes);
        if (!input || !input->encoded) continue;
        EncodedValue value = *input->encoded;
        fence(value.payload);
        input = Operand::Of(value);
      }
      for (const Isa isa : TestedIsas()) {
        Context context(nullptr, isa);
        const Fenced y(expected.value.bytes.size(), place);
        RunInto(y.bytes, fenced, context);
        EXPECT_EQ(Fault({expected.value.type, expected.value.dims, y.bytes}, expected), "")
            << isa.name() << ", " << test.description;
      }
    }
  });
}

}  // namespace
}  // namespace nbits::optimized
