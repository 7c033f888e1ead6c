// Attention over a whole batch, cut into tiles for the kernels and spread over the threads.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_ATTENTION_H_
#define NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_ATTENTION_H_

#include <cstdint>
#include <vector>

#include "base/result.h"
#include "optimized/context.h"

namespace nbits::onnxruntime {

// A tensor with one row for each head of each token of each sequence. A stride counts elements, and
// is 0 along an axis that is broadcast.
struct HeadRows {
  const float* data = nullptr;
  int64_t sequence_stride = 0;
  int64_t head_stride = 0;
  int64_t token_stride = 0;

  const float* At(int64_t sequence, int64_t head, int64_t token) const {
    return data + sequence * sequence_stride + head * head_stride + token * token_stride;
  }
};

struct Attention {
  // Token t of a sequence attends to its first min(keys, seen_by_first + t) keys.
  struct Sequence {
    int64_t keys;
    int64_t seen_by_first;
  };

  std::vector<Sequence> sequences;
  int64_t tokens;
  int64_t heads;
  int64_t key_heads;  // This divides `heads`. Neighbouring heads share their keys and values.
  int64_t head_size;
  float scale;
  HeadRows queries;
  HeadRows keys;
  HeadRows values;
  HeadRows mask;        // Its rows have an element for each key. It may have no data.
  int64_t mask_stride;  // This is 1, or 0 if the mask is the same for all keys.
  float* output;        // This is [sequences, tokens, heads, head_size], and may hold the queries.
};

bool HasAttentionKernel(int64_t head_size);

// The result does not depend on the number of threads.
Status Attend(const Attention& attention, optimized::Context& context);

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_ATTENTION_H_
