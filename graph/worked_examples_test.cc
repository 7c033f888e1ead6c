// Values worked out by hand, on the reference and on every instruction set.

#include <numeric>

#include "graph/operators.h"
#include "reference/floating.h"
#include "schema/encoded_layout.h"
#include "schema/testing.h"

namespace nbits::graph {
namespace {

using enum ElementType;

void ExpectResult(const Operator& op, const Node& node, const Dims& dims,
                  const std::vector<double>& expected) {
  std::vector<std::optional<optimized::Context>> contexts(1);
  for (const optimized::Isa isa : optimized::Isa::Supported())
    contexts.emplace_back(std::in_place, nullptr, isa);
  for (auto& context : contexts) {
    for (const bool constant : {false, true}) {
      SCOPED_TRACE(context ? context->isa().name() : "reference");
      const Tensor result = Must(
          context ? op.make_optimized_kernel(*context)->Run(node, std::vector<bool>(6, constant))
                  : op.run_reference(node));
      EXPECT_EQ(result.dims, dims);
      EXPECT_EQ(reference::LoadFloats(result.type, result.bytes), expected);
    }
  }
}

// With A = [1, 2, ..., K].
void ExpectEncoded(const MatMulFormat& f, std::string_view hex,
                   const std::vector<double>& expected) {
  std::vector<double> counting(f.K);
  std::iota(counting.begin(), counting.end(), 1);
  const Tensor a = reference::FloatTensor(f.type, {f.K}, counting);
  const std::vector<uint8_t> unaligned = FromHex("ee " + std::string(hex));
  EncodedValue b = DeclareEncoded(f);
  b.payload = Bytes(unaligned).subspan(1);
  ExpectResult(
      MatMulOperator(),
      {.attributes = {{"K", f.K}, {"N", f.N}, {"bits", f.bits}, {"block_size", f.block_size}},
       .inputs = {Operand::Of(a), Operand::Of(b)}},
      {f.N}, expected);
}

TEST(EncodedExample, Int2WithPackedZeroPoints) {
  ExpectEncoded({.K = 18,
                 .N = 2,
                 .bits = 2,
                 .block_size = 16,
                 .type = kFloat,
                 .zero_points = ZeroPoints::kPacked},
                "e4 e4 e4 e4 07 00 00 00 1b 1b 1b 1b 0e 00 00 00 "
                "00 00 00 3f 00 00 00 40 00 00 80 3f 00 00 80 3e 09 03",
                {42, -202});
}

TEST(EncodedExample, Int4InFloat16) {
  ExpectEncoded({.K = 5, .N = 2, .bits = 4, .block_size = 16, .type = kFloat16},
                "21 43 0f 00 00 00 00 00 98 07 0c 00 00 00 00 00 00 38 00 40", {-7.5, -26});
}

TEST(EncodedExample, Int8WithAFloatingZeroPoint) {
  ExpectEncoded({.K = 3,
                 .N = 1,
                 .bits = 8,
                 .block_size = 16,
                 .type = kBfloat16,
                 .zero_points = ZeroPoints::kFloating},
                "00 82 ff 00 00 00 00 00 00 00 00 00 00 00 00 00 80 3e ff 42", {65});
}

TEST(EncodedExample, Int3) {
  ExpectEncoded({.K = 35,
                 .N = 1,
                 .bits = 3,
                 .block_size = 32,
                 .type = kFloat,
                 .zero_points = ZeroPoints::kPacked},
                "88 c6 fa 88 c6 fa 88 c6 fa 88 c6 fa 51 01 00 00 00 00 00 00 00 00 00 00 "
                "00 00 00 3f 00 00 00 40 04 01",
                {300});
}

TEST(MatMulExample, IgnoresPaddingAndStartsEachColumnsZeroPointsInANewByte) {
  // Column 0: codes 1, 2, 3 less 2, times 0.5: -0.5, 0, 0.5. Column 1: 15, 0, 9 less 5, times -2:
  // -20, 10, -8.
  const Tensor a = Floats({2, 1, 3}, {1, 2, 3, -4, 0, 2});
  const Tensor b = Uint8s({2, 1, 8}, FromHex("21 f3 ff ff ff ff ff ff 0f a9 aa aa aa aa aa aa"));
  const Tensor scales = Floats({2}, {0.5, -2});
  const Tensor zero_points = Uint8s({2}, {0x72, 0xe5});
  const Tensor bias = Floats({2}, {10, 100});
  ExpectResult(MatMulOperator(),
               {.attributes = {{"K", 3}, {"N", 2}, {"block_size", 16}},
                .inputs = {Operand::Of(a), Operand::Of(b), Operand::Of(scales),
                           Operand::Of(zero_points), std::nullopt, Operand::Of(bias)}},
               {2, 1, 2}, {11, 76, 13, 164});
}

TEST(MatMulExample, TheReferenceRoundsOnlyOnce) {
  // 2048 + 1 + 2^-24 lies just above a tie of FLOAT16. Rounded to FLOAT first it would be the tie,
  // and go down to 2048.
  const double values[] = {2048, 1, 0x1p-24};
  const double one[] = {1};
  const Tensor a = reference::FloatTensor(kFloat16, {3}, values);
  const Tensor b = Uint8s({1, 1, 8}, std::vector<uint8_t>(8, 0x99));
  const Tensor scales = reference::FloatTensor(kFloat16, {1}, one);
  const Tensor y = Must(MatMulOperator().run_reference(
      {.attributes = {{"K", 3}, {"N", 1}, {"block_size", 16}},
       .inputs = {Operand::Of(a), Operand::Of(b), Operand::Of(scales)}}));
  EXPECT_EQ(reference::LoadFloat(kFloat16, y.bytes, 0), 2050);
}

TEST(GatherExample, CountsFromTheEndAndGivesZerosOutOfRange) {
  // Row 0: codes 0, 1, 2, 3 less 1, times 2. Row 1: 3, 3, 0, 2 less 3, times 0.5.
  const Tensor data = Uint8s({2, 1}, {0b11100100, 0b10001111});
  const Tensor indices = Int64s({2, 2}, {-1, 2, 0, INT64_MIN});
  const Tensor scales = Floats({2, 1}, {2, 0.5});
  const Tensor zero_points = Uint8s({2, 1}, {0xfd, 0x03});
  ExpectResult(GatherOperator(),
               {.attributes = {{"bits", 2}},
                .inputs = {Operand::Of(data), Operand::Of(indices), Operand::Of(scales),
                           Operand::Of(zero_points)}},
               {2, 2, 4}, {0, 0, -1.5, -0.5, 0, 0, 0, 0, -2, 0, 2, 4, 0, 0, 0, 0});
}

}  // namespace
}  // namespace nbits::graph
