// What the kernels' tests share: random problems, ways to run them, and the judge's verdict.

#ifndef NBITS_OPTIMIZED_TESTING_H_
#define NBITS_OPTIMIZED_TESTING_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"
#include "judge/compare.h"
#include "optimized/context.h"
#include "schema/gather_block_quantized.h"
#include "schema/matmul_nbits.h"

namespace nbits::optimized {

// Calls body(random) `count` times, with a new seed each time, and stops at the first failure. The
// seeds are the same in every run, unless --gtest_random_seed chooses others.
void ForEachSeed(int count, const std::function<void(Random&)>& body);

// Returns every instruction set that this CPU has, the kernels of forced_methods.h, and every
// instruction set again without the thin method.
std::span<const Isa> TestedIsas();

// A node, and the tensors that its operands borrow.
struct TestNode {
  Node node;
  std::vector<Tensor> tensors;
  bool is_gather = false;
  std::string description;

  void SetInput(size_t slot, Tensor tensor);
};

// The operands of MatMulNBits as plain numbers, which a test can change before it packs them.
struct MatMulValues {
  // Draws normally distributed activations, uniform codes and zero points, scales near 0.01 of
  // either sign, and no bias. If the format is grouped, it draws a g_idx of any kind.
  MatMulValues(const MatMulFormat& format, int64_t M, Random& random);

  int64_t padded_length() const { return format.blocks() * format.block_size; }
  int& code(int64_t n, int64_t k) { return codes[n * padded_length() + k]; }
  int64_t BlockIndex(int64_t n, int64_t k) const {
    return n * format.blocks() + (format.grouped ? g_idx[k] : k / format.block_size);
  }

  // Makes row `k` of W zero, or as small as it can be beside a zero point that is no whole number.
  void ClearWeights(int64_t k);

  // Rounds the numbers to the format's type and packs the codes.
  TestNode Pack() const;

  MatMulFormat format;
  int64_t M;
  std::vector<double> a;            // [M][K]
  std::vector<int> codes;           // [N][padded_length()], with zeros beyond K
  std::vector<double> scales;       // [N][blocks]
  std::vector<double> zero_points;  // [N][blocks], even if the format has none
  std::vector<double> bias;         // [N], or empty
  std::vector<int32_t> g_idx;       // [K] or [padded_length()], or empty
};

// Draws any format of the core dialect. K and N are small, and often no multiple of a block or a
// panel.
MatMulFormat DrawFormat(Random& random);

// Adds to a format any of what only the onnxruntime dialect has, apart from a K or N of 0.
MatMulFormat DrawExtensions(MatMulFormat format, Random& random);

// Draws a number of rows, so that every method has its turn.
int64_t DrawRows(Random& random);

// Draws values of the kinds that kernels get wrong: whole numbers, whose sums must be exact, zeros,
// outliers, tiny and huge magnitudes, infinities and NaN. Half of them have a bias.
MatMulValues DrawValues(const MatMulFormat& format, int64_t M, Random& random);

// Draws a table of that shape in codes, and indices, some of them negative or out of range.
TestNode DrawGather(const GatherFormat& format, Dims table, int64_t index_count, Random& random);

// Does the same for any axes. Scales of a minifloat table may be broadcast.
TestNode DrawGather(const GatherFormat& format, Dims table, int gather_axis, int quantize_axis,
                    int64_t index_count, Random& random);

// These draw the format and the shape too, from both dialects.
TestNode DrawGather(Random& random);
TestNode DrawEitherOperator(Random& random);

// Returns the reference's output, and how far from it the strict profile lets a kernel be.
judge::Expectation Expected(const TestNode& test);

// Runs the optimized implementation. Only MatMulNBits has weights that can be `prepared`.
void RunInto(MutableBytes output, const TestNode& test, Context& context, bool prepared = false);
Tensor Output(const TestNode& test, Context& context, bool prepared = false);
Tensor Output(const TestNode& test, Isa isa);

// Returns what is wrong with an output, or an empty string. An expectation without tolerances
// demands the same bits, except that any NaN equals any other.
std::string Fault(const Tensor& got, const judge::Expectation& expected);

}  // namespace nbits::optimized

#endif  // NBITS_OPTIMIZED_TESTING_H_
