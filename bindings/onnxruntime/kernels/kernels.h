// The SIMD kernels for the operators around the quantized ones. All of them work in FP32.
//
// A kernel holds no state, allocates nothing, starts no thread and trusts its arguments.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_KERNELS_KERNELS_H_
#define NBITS_BINDINGS_ONNXRUNTIME_KERNELS_KERNELS_H_

#include <cstdint>
#include <span>

#include "optimized/isa.h"

namespace nbits::onnxruntime {

enum class Activation {
  kGelu,      // This is x times the normal distribution function of x.
  kTanhGelu,  // This is ONNX's Gelu with `approximate` set to tanh.
  kSwish,     // This is x times the sigmoid of x, also called SiLU.
};

// Describes the normalization of one row. Each array has `width` elements.
struct Normalization {
  int64_t width;
  float epsilon;
  bool centred;  // The mean is subtracted first. Without that this is an RMS normalization.
  const float* scale;
  const float* shift;  // This is added last, unless it is null.
};

// Describes the rotary position embedding of one token, which turns pairs of a head's elements.
struct Rotation {
  int64_t pairs;     // Elements beyond these pairs stay as they are.
  bool interleaved;  // Pair i is elements 2i and 2i + 1, and otherwise i and i + pairs.
  const float* cosines;
  const float* sines;
};

// A head's size is a multiple of the first and at most the second. Its tiles then fit on the stack.
inline constexpr int kHeadSizeMultiple = 8;
inline constexpr int kMostHeadSize = 256;

// These are the most queries and keys that one call of `attend_few` takes. So many keys and values
// of a usual head stay in the L2 cache from one query to the next.
inline constexpr int kFewQueries = 8;
inline constexpr int kChunkKeys = 128;

// No call of `attend_many` takes more queries, on any instruction set.
inline constexpr int kMostTileQueries = 32;

// A query is one head of one token.
struct Query {
  const float* input;
  const float* mask;  // This is added to the scores. It is null for all queries or for none.
  int64_t visible;    // The query attends to so many keys from the first on, and at least to one.
  float* output;      // This may be `input`.
};

// A tile is a set of queries that attend to the same keys and values.
struct AttentionTile {
  std::span<const Query> queries;
  int64_t head_size;
  float scale;  // This multiplies each dot product of a query and a key.
  const float* keys;
  const float* values;
  // A stride is the number of elements from one key's data to the next one's.
  int64_t key_stride;
  int64_t value_stride;
  int64_t mask_stride;
};

// What one query has made of one chunk of keys. A key's weight is exp(score - largest).
struct PartialAttention {
  float largest;
  float total;                // This is the sum of the weights.
  float sums[kMostHeadSize];  // This is the sum of the values, each times its weight.
};

struct FloatKernels {
  // Sets y = activation(x) * factor. `factor` may be null.
  void (*activate)(Activation, const float* x, const float* factor, int64_t count, float* y);

  // Sets sum = the sum of `terms`, and y to its normalization. `sum` may be `y`.
  void (*normalize)(const Normalization&, std::span<const float* const> terms, float* sum,
                    float* y);

  void (*rotate)(const Rotation&, const float* x, int64_t head_size, float* y);

  // Writes the outputs of at most `tile_queries` queries.
  void (*attend_many)(const AttentionTile&);
  int tile_queries;

  // Writes one partial result for each query, of the chunk of keys that starts at `first_key`.
  void (*attend_few)(const AttentionTile&, int64_t first_key, PartialAttention* partials);
};

const FloatKernels& FloatKernelsFor(optimized::Isa isa);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_KERNELS_KERNELS_H_
