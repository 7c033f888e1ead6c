// A kernel as a function for `nbits check --kernel`: FLOAT MatMulNBits with 4-bit codes.

#include <nbits_kernel.h>

// Returns number `i` of an array of 4-bit values.
static int nibble(const uint8_t* bytes, int64_t i) { return (bytes[i / 2] >> (i % 2 * 4)) & 15; }

static float zero_point(const nbits_matmul_args* p, int64_t n, int64_t block) {
  if (!p->zero_points) return 8;
  if (p->zero_point_type == NBITS_FLOAT) {
    return ((const float*)p->zero_points)[n * p->blocks + block];
  }
  return nibble((const uint8_t*)p->zero_points + n * ((p->blocks + 1) / 2), block);
}

int nbits_kernel_matmul(const nbits_matmul_args* p) {
  if (p->type != NBITS_FLOAT || p->bits != 4) return NBITS_KERNEL_UNSUPPORTED;
  const float* A = p->A;
  const float* scales = p->scales;
  const float* bias = p->bias;
  float* Y = p->Y;
  for (int64_t n = 0; n < p->N; ++n) {
    for (int64_t m = 0; m < p->M; ++m) Y[m * p->N + n] = bias ? bias[n] : 0;
    // Each run of 16 weights lies in one block. It is dequantized once, and serves every row.
    for (int64_t k = 0; k < p->K; k += 16) {
      const int64_t count = p->K - k < 16 ? p->K - k : 16;
      const int64_t block = k / p->block_size;
      const float zero = zero_point(p, n, block);
      float weights[16];
      for (int i = 0; i < count; ++i) {
        const int code = nibble(p->B, n * p->blocks * p->block_size + k + i);
        weights[i] = (code - zero) * scales[n * p->blocks + block];
      }
      for (int64_t m = 0; m < p->M; ++m) {
        float sum = 0;
        for (int i = 0; i < count; ++i) sum += A[m * p->K + k + i] * weights[i];
        Y[m * p->N + n] += sum;
      }
    }
  }
  return NBITS_KERNEL_OK;
}
