#include "conformance/operators/matmul/probe_rows.h"

#include <algorithm>
#include <map>
#include <utility>

#include "reference/floating.h"

namespace nbits::conformance {
namespace {

using Fill = RowKind::Fill;

// Each kind comes in so many versions, which the rows of a batch take in turn. Few distinct rows
// keep the expected values cheap. The number is a prime that no tile size is a multiple of, so a
// row that lands in another's place shows.
constexpr int64_t kVersions = 11;

// Activations of this size lift a term well above FLOAT16's underflow. Rows of more than kLongRow
// terms have smaller ones, so that their sums stay below its overflow.
constexpr double kMagnitude = 16;
constexpr double kMagnitudeInLongRows = 2;
constexpr int64_t kLongRow = 1024;

// At level 4 each activation may move by 1/254 of its block's largest. So the tolerance of a row of
// this length is about its average term, and a lost term shows in the many columns where it is
// larger than that.
constexpr int64_t kSweepLength = 256;

// A case of a layer gets more runs, so that each row meets more kinds, until it has taken so many
// multiplications. Judging an output element counts as kWorkOfAnElement of them.
constexpr double kSpareProducts = 2e9;
constexpr double kWorkOfAnElement = 1000;

// So many rows at the end of a batch may be left over by a kernel's tiles.
constexpr int64_t kTailRows = 32;

std::vector<uint8_t> MakeRow(const MatMulFormat& f, const RowKind& kind, Random& random) {
  std::vector<uint8_t> row(f.K * FloatBytes(f.type));
  const auto put = [&](int64_t k, double value) {
    reference::StoreFloat(f.type, value * random.Sign(), row, std::min(k, f.K - 1));
  };
  const auto somewhere_in = [&](int64_t i) {
    return kind.first + i * kind.stride + random.Between(0, kind.stride - 1);
  };
  switch (kind.fill) {
    case Fill::kEdges:
      for (int64_t i = 0; i < kind.count; ++i) {
        put(i * kind.stride, kMagnitude);
        put((i + 1) * kind.stride - 1, kMagnitude);
      }
      break;
    case Fill::kSigns:
    case Fill::kSignsAndWide:
      for (int64_t i = 0; i < kind.count; ++i) {
        put(somewhere_in(i), kind.count > kLongRow ? kMagnitudeInLongRows : kMagnitude);
      }
      if (kind.fill == Fill::kSignsAndWide) {
        const auto odd = static_cast<double>(2 * random.Between(1024, 2047) + 1);
        put(random.Between(0, f.K - 1), odd * kMagnitudeInLongRows);
      }
      break;
    case Fill::kFullPrecision:
    case Fill::kOutlier:
      for (int64_t i = 0; i < kind.count; ++i) {
        const int64_t k = somewhere_in(i);
        const bool huge = kind.fill == Fill::kOutlier && i == 0;
        put(k, (huge ? 128 : 1) * kMagnitude / 4 * random.Significand());
      }
      break;
    case Fill::kPair: {
      // The first makes the step 1/8. The second lies just below an odd multiple of that.
      const int64_t k = somewhere_in(0) / 2 * 2;
      put(k + 1, (2 * static_cast<double>(random.Between(0, 3)) + 0.9375) / 8);
      put(k, 127.0 / 8);
      break;
    }
    case Fill::kPeaked:
      for (int64_t i = 0; i < kind.count; ++i) put(i, 0x1p-12 * random.Significand());
      put(random.Between(0, f.K - 1), 16 * kMagnitude);
      break;
  }
  return row;
}

// Makes batches from kinds of rows, and makes each distinct row only once.
class BatchMaker {
 public:
  BatchMaker(const MatMulFormat& format, const Dims& rows, Random& random)
      : format_(format), rows_(rows), random_(random) {}

  // kind_of(m) returns a reference to the kind of row m, which must outlive this object.
  template <class KindOf>
  Tensor Make(const KindOf& kind_of) {
    const int64_t M = ElementCount(rows_);
    std::vector<uint8_t> bytes;
    bytes.reserve(M * format_.K * FloatBytes(format_.type));
    for (int64_t m = 0; m < M; ++m) {
      const RowKind& kind = kind_of(m);
      std::vector<uint8_t>& row = made_[{&kind, m % kVersions}];
      if (row.empty()) row = MakeRow(format_, kind, random_);
      bytes.insert(bytes.end(), row.begin(), row.end());
    }
    Dims dims = rows_;
    dims.push_back(format_.K);
    return Tensor::Of(format_.type, dims, std::move(bytes));
  }

 private:
  const MatMulFormat& format_;
  const Dims& rows_;
  Random& random_;
  std::map<std::pair<const RowKind*, int64_t>, std::vector<uint8_t>> made_;
};

double SpareRuns(const MatMulFormat& f, double M) {
  return kSpareProducts /
         ((M + 1) * static_cast<double>(f.N) * (static_cast<double>(f.K) + kWorkOfAnElement));
}

// Returns the kind that sees the most of K in a single row.
RowKind WidestRow(const MatMulFormat& f) {
  if (f.accuracy_level == 4) {
    // This has a term in every block, and on both sides of the edge of any usual panel.
    const int64_t stride = 2 * std::min<int64_t>(f.block_size, 32);
    return {Fill::kEdges, 0, CeilDiv(f.K, stride), stride};
  }
  // Dense sums are exact, so every term counts. Narrow codes leave room for a wide activation.
  const bool wide = f.type == ElementType::kFloat && f.bits <= 4;
  return {wide ? Fill::kSignsAndWide : Fill::kSigns, 0, f.K};
}

}  // namespace

std::vector<RowKind> Sweep(int64_t K, int64_t length) {
  std::vector<RowKind> kinds;
  for (int64_t k = 0; k < K; k += length)
    kinds.push_back({Fill::kSigns, k, std::min(length, K - k)});
  return kinds;
}

std::vector<RowKind> OnePerBlock(const MatMulFormat& f, int64_t count) {
  std::vector<RowKind> kinds;
  for (int64_t g = 0; g < f.blocks(); g += count) {
    kinds.push_back(
        {Fill::kSigns, g * f.block_size, std::min(count, f.blocks() - g), f.block_size});
  }
  return kinds;
}

std::vector<RowKind> PrecisionRows(const MatMulFormat& f) {
  const auto spread = [&](Fill fill, int64_t count) {
    return RowKind{fill, 0, count, CeilDiv(f.K, count)};
  };
  if (f.accuracy_level == 4) return {spread(Fill::kPair, 1), spread(Fill::kOutlier, 8)};
  return {spread(Fill::kFullPrecision, 4), spread(Fill::kFullPrecision, 1),
          spread(Fill::kFullPrecision, 3)};
}

int64_t MostTermsUnderRelaxed(ElementType type) { return type == ElementType::kBfloat16 ? 8 : 16; }

std::vector<Tensor> Batches(const MatMulFormat& f, std::span<const RowKind> kinds, const Dims& rows,
                            int64_t least_runs, Random& random) {
  const int64_t M = ElementCount(rows);
  const int64_t count = std::ssize(kinds);
  const int64_t runs = std::max(least_runs, CeilDiv(count, std::max<int64_t>(M, 1)));
  // A run goes on where the last one ended, unless that could keep a row on the same few kinds.
  const int64_t advance = M < count && runs < count ? M : 1;
  BatchMaker maker(f, rows, random);
  std::vector<Tensor> batches(runs);
  for (int64_t run = 0; run < runs; ++run) {
    batches[run] =
        maker.Make([&](int64_t m) -> const RowKind& { return kinds[(run * advance + m) % count]; });
  }
  return batches;
}

std::vector<Tensor> LayerBatches(const MatMulFormat& f, const Dims& rows, Random& random) {
  const bool level4 = f.accuracy_level == 4;
  std::vector<RowKind> kinds = PrecisionRows(f);
  // BFLOAT16 rounds one term of a dense row away.
  if (level4 || f.type == ElementType::kBfloat16) kinds.append_range(Sweep(f.K, kSweepLength));
  if (f.type != ElementType::kFloat) {
    kinds.append_range(OnePerBlock(f, MostTermsUnderRelaxed(f.type)));
  }
  if (level4) kinds.push_back({Fill::kSigns, 0, f.K});

  const int64_t M = ElementCount(rows);
  const int64_t count = std::ssize(kinds);
  const auto runs = static_cast<int64_t>(
      std::min(SpareRuns(f, static_cast<double>(M)), static_cast<double>(count)));
  // The first run gives each row the widest view. If the case can pay for no other, and has rows
  // enough, every second row before the tail takes the other kinds in turn.
  const bool only_run = runs == 0 && M >= 2 * count + kTailRows;
  const RowKind widest = WidestRow(f);
  std::vector<Tensor> batches = {BatchMaker(f, rows, random).Make([&](int64_t m) -> const RowKind& {
    return only_run && m % 2 == 1 && m < M - kTailRows ? kinds[m / 2 % count] : widest;
  })};
  if (!only_run) batches.append_range(Batches(f, kinds, rows, runs, random));
  return batches;
}

double EstimateLayerRows(const MatMulFormat& f, double M) {
  const double kinds =
      4 + static_cast<double>(f.K) / kSweepLength + static_cast<double>(f.blocks()) / 8;
  return M + std::max({M, kinds, M * std::min(SpareRuns(f, M), kinds)});
}

}  // namespace nbits::conformance
