// MatMulNBits for a thin W, one with few columns or few rows.
//
// The other methods spend some work on each activation to save more on each product. With a thin W
// an activation takes part in too few products to repay that. So this method multiplies A in place,
// in FP32, by dequantized weights. It needs no safeguard, and serves level 4 too.

#include <algorithm>
#include <bit>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "optimized/kernels/thin_kernels.cc"
#include <hwy/foreach_target.h>
// clang-format on

#include "optimized/kernels/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nbits::optimized::HWY_NAMESPACE {
namespace {

// Calls body.operator()<kUsed, kFold>() with the way to arrange so many columns in vectors. They
// take kUsed vectors. If they fill at most half of one, it is folded: each column gets kFold
// neighbouring lanes, for as many rows of W. Four lanes multiply as fast as A arrives from a cache.
//
//   kFold = 2    [ column 0, row k ][ column 0, row k + 1 ][ column 1, row k ] ...
template <class Body>
HWY_INLINE void WithArrangement(int columns, const Body& body) {
  if (columns > kLanes) return body.template operator()<kVectors, 1>();
  if (columns > kLanes / 2) return body.template operator()<1, 1>();
  if (columns > kLanes / 4) return body.template operator()<1, 2>();
  body.template operator()<1, 4>();
}

// Returns which of the kFold rows each lane of a folded vector has.
template <int kFold>
HWY_INLINE Words RowInFold() {
  return hn::And(hn::Iota(kU32, 0), hn::Set(kU32, kFold - 1));
}

// Returns the part of a slab's depth that is not padding.
HWY_INLINE int TrueDepth(const Slab& slab) { return std::min(slab.depth, slab.layout->K - slab.k); }

// Dequantizes a slab to folded vectors. The codes of one vector are always in one word.
template <int kBits, int kFold>
void DequantizeFolded(const Slab& slab) {
  const SlabReader<kBits> reader(slab);
  const Words column = hn::ShiftRight<std::countr_zero<unsigned>(kFold)>(hn::Iota(kU32, 0));
  const auto spread = [&]<class V>(V v) NBITS_LAMBDA {
    return hn::TableLookupLanes(v, hn::IndicesFromVec(hn::DFromV<V>(), column));
  };
  const Words shifts = hn::Mul(RowInFold<kFold>(), hn::Set(kU32, kBits));
  const int depth = TrueDepth(slab);
  float* out = reinterpret_cast<float*>(slab.expanded);
  for (int k = 0; k < depth; k += kStep) {
    Floats scales[kVectors];
    Floats zero_points[kVectors];
    reader.LoadBlock(slab.k + k, scales, zero_points);
    Unrolled<kStep / kFold>([&]<int i>() NBITS_LAMBDA {
      constexpr int kBit = i * kFold * kBits;
      const Words word = spread(reader.Word(k * kBits / 32 + kBit / 32, 0));
      const Floats code = FieldOf<kBits>(hn::Shr(word, shifts), kBit % 32);
      hn::Store(hn::Mul(hn::Sub(code, spread(zero_points[0])), spread(scales[0])), kF32, out);
      out += kLanes;
    });
  }
  if (depth % kFold == 0) return;
  // Padding could overflow where the real weights do not, and 0 times infinity is not 0.
  float* const last = reinterpret_cast<float*>(slab.expanded) + depth / kFold * kLanes;
  const auto real = hn::Lt(RowInFold<kFold>(), hn::Set(kU32, depth % kFold));
  hn::Store(hn::IfThenElseZero(hn::RebindMask(kF32, real), hn::Load(kF32, last)), kF32, last);
}

// This is Method::expand.
template <int kBits>
void Expand(const Slab& slab) {
  WithArrangement(slab.columns, [&]<int kUsed, int kFold>() NBITS_LAMBDA {
    if constexpr (kFold == 1) {
      Dequantize<kBits, kUsed>(slab);
    } else {
      DequantizeFolded<kBits, kFold>(slab);
    }
  });
}

// This is Method::stage. The rows of a tile follow each other, so they are widened as one.
void Stage(const PanelLayout& layout, int, const uint8_t* a, const StagedTile& tile) {
  const int64_t count = tile.rows * layout.K;
  Widen(layout.type, a, count, RoundUp(count, kLanes), reinterpret_cast<float*>(tile.values));
}

// Returns kFold activations, repeated for every column.
template <int kFold>
HWY_INLINE Floats Repeated(const uint8_t* a) {
  if constexpr (kFold == 4) {
    return hn::BitCast(kF32, hn::LoadDup128(kU8, a));
  } else {
    using Unit = hwy::FloatFromSize<kFold * sizeof(float)>;
    const hn::Repartition<Unit, decltype(kF32)> units;
    return hn::BitCast(kF32, hn::Set(units, LoadElement<Unit>({a, sizeof(Unit)}, 0)));
  }
}

// Adds up the lanes of each column, and returns one column in each lane.
template <int kFold>
HWY_INLINE Floats Unfolded(Floats v) {
  for (int fold = kFold; fold > 1; fold /= 2) {
    v = hn::Add(hn::ConcatEven(kF32, v, v), hn::ConcatOdd(kF32, v, v));
  }
  return v;
}

// A tile is multiplied in passes of so many rows. With one vector, eight keep the multipliers busy.
// Sixteen registers have room for six.
constexpr int kPassRows = kRegisters == 32 ? 8 : 6;

// Multiplies the kRows rows that start at `values`.
template <int kRows, int kUsed, int kFold>
HWY_INLINE void MultiplyPass(const Slab& slab, const uint8_t* values, Lookahead lookahead,
                             float* HWY_RESTRICT sums, Shortcuts shortcuts) {
  const int64_t stride = slab.layout->K * sizeof(float);
  const uint8_t* a = values + slab.k * sizeof(float);
  const int64_t to_next_pass = std::max<int64_t>(kRows * stride, kLeadBytes);
  const float* w = reinterpret_cast<const float*>(slab.expanded);
  const int64_t depth = TrueDepth(slab);

  Floats dots[kRows][kUsed];
  const auto each_dot = [&](const auto& body) NBITS_LAMBDA {
    Unrolled<kRows * kUsed>([&]<int i>() NBITS_LAMBDA { body(i / kUsed, i % kUsed); });
  };
  const auto add_products = [&](const auto& load) NBITS_LAMBDA {
    each_dot([&](int r, int v) NBITS_LAMBDA {
      dots[r][v] = hn::MulAdd(load(a + r * stride), hn::Load(kF32, w + v * kLanes), dots[r][v]);
    });
    w += kUsed * kLanes;
    a += kFold * sizeof(float);
  };
  for (int64_t k = 0; k < depth;) {
    // No lane sums more products than a group has, which keeps the rounding errors small.
    const int64_t end = std::min(depth, k + kMaxGroupLength * kFold);
    each_dot([&](int r, int v) NBITS_LAMBDA { dots[r][v] = hn::Zero(kF32); });
    for (; k + kStep <= end; k += kStep) {
      lookahead.Step();
      Unrolled<kRows>([&]<int r>() NBITS_LAMBDA { hwy::Prefetch(a + r * stride + to_next_pass); });
#pragma GCC unroll 4
      for (int i = 0; i < kStep / kFold; ++i) add_products(Repeated<kFold>);
    }
#pragma GCC unroll 1
    for (; k + kFold <= end; k += kFold) add_products(Repeated<kFold>);
    if (kFold > 1 && k < end) {
      add_products([count = end - k](const uint8_t* rest) NBITS_LAMBDA {
        return hn::TableLookupLanes(LoadFirst(ElementType::kFloat, rest, count),
                                    hn::IndicesFromVec(kF32, RowInFold<kFold>()));
      });
    }
    k = end;
    each_dot([&](int r, int v) NBITS_LAMBDA {
      dots[r][v] = Unfolded<kFold>(dots[r][v]);
      if (!shortcuts.from_zero)
        dots[r][v] = hn::Add(dots[r][v], hn::Load(kF32, sums + r * kWidth + v * kLanes));
    });
    PutSums(dots, slab, sums, k < depth ? Shortcuts{} : shortcuts);
    shortcuts.from_zero = false;
  }
}

// Multiplies the tile from row `first` on: in passes of kRows rows, and what is left in lower ones.
template <int kRows, int kUsed, int kFold>
HWY_NOINLINE void MultiplyFrom(int first, const Slab& slab, const StagedTile& tile,
                               Lookahead lookahead, float* sums, const Shortcuts& shortcuts) {
  for (; first + kRows <= tile.rows; first += kRows) {
    const int64_t row_bytes = first * sizeof(float);
    uint8_t* const y = shortcuts.y ? shortcuts.y + row_bytes * slab.layout->N : nullptr;
    MultiplyPass<kRows, kUsed, kFold>(slab, tile.values + row_bytes * slab.layout->K, lookahead,
                                      sums + first * kWidth,
                                      {shortcuts.from_zero, y, shortcuts.bias});
  }
  if constexpr (kRows > 1) {
    if (first < tile.rows)
      MultiplyFrom<kRows / 2, kUsed, kFold>(first, slab, tile, lookahead, sums, shortcuts);
  }
}

// This is Method::multiply, for tiles of any height.
void Multiply(const Slab& slab, const StagedTile& tile, Lookahead lookahead, float* sums,
              const Shortcuts& shortcuts) {
  WithArrangement(slab.columns, [&]<int kUsed, int kFold>() NBITS_LAMBDA {
    MultiplyFrom<kPassRows, kUsed, kFold>(0, slab, tile, lookahead, sums, shortcuts);
  });
}

// The two scopes end where the other methods become as fast, as measured with AVX-512 VNNI. Fewer
// rows do not repay dequantizing W.

bool PaysAtLevel0(const MatMulFormat& f, int64_t M) {
  if (M >= 12) return f.N <= 4 * kLanes || f.K < 128 || f.K * f.N <= 25'000;
  return M >= 4 && (f.N <= kLanes || f.K * f.N <= 2048);
}

bool PaysAtLevel4(const MatMulFormat& f, int64_t M) {
  return (M >= 4 && f.N <= kLanes / 2) || (M >= 12 && f.K * f.N <= 4096);
}

template <int kBits>
Method ThinMethod(decltype(Scope::accepts) pays) {
  // A pass is short, so a tile has several, to spread the cost of the call.
  constexpr int kRows = 4 * kPassRows;
  // Shallower slabs would read the rows of A in pieces that are too short.
  constexpr int kDepth = 256;
  return {.scope = {.accepts = pays},
          .tile_rows = kRows,
          .row_multiple = kPassRows,
          .max_group_length = kMaxGroupLength,
          .value_bytes = sizeof(float),
          .slab_depth = kDepth,
          .expanded_bytes = kDepth * kRowBytes,
          .in_place = true,
          .takes_shortcuts = true,
          .stage = Stage,
          .expand = Expand<kBits>,
          .multiply = ForEachHeight<kRows>([]<int>() { return Multiply; })};
}

}  // namespace

void AddThinKernels(Kernels& kernels) {
  ForEachCodeWidth(kernels, []<int kBits>(Methods& methods) {
    methods.level0.push_back(ThinMethod<kBits>(PaysAtLevel0));
    methods.level4.push_back(ThinMethod<kBits>(PaysAtLevel4));
  });
}

}  // namespace nbits::optimized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
