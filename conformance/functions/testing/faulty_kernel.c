// A FLOAT, 4-bit MatMulNBits with the one fault that the environment variable FAULT names.

#include <nbits_kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef ALIGNMENT
const size_t nbits_kernel_alignment = ALIGNMENT;
#endif

enum { LANES = 8 };

static int has(const char* fault) { return getenv("FAULT") && strcmp(getenv("FAULT"), fault) == 0; }

static int nibble(const uint8_t* bytes, int64_t i) { return bytes[i / 2] >> i % 2 * 4 & 15; }

static float element(const nbits_matmul_args* p, int64_t m, int64_t n) {
  float sum = p->bias ? ((const float*)p->bias)[n] : 0;
  for (int64_t k = 0; k < p->K; ++k) {
    const int64_t block = k / p->block_size;
    float zero = 8;
    if (p->zero_point_type == NBITS_FLOAT) {
      zero = ((const float*)p->zero_points)[n * p->blocks + block];
    } else if (p->zero_points) {
      zero = nibble((const uint8_t*)p->zero_points + n * ((p->blocks + 1) / 2), block);
    }
    const float code = nibble(p->B, n * p->blocks * p->block_size + k);
    const float scale = ((const float*)p->scales)[n * p->blocks + block];
    sum += ((const float*)p->A)[m * p->K + k] * ((code - zero) * scale);
  }
  return sum;
}

static void misbehave(const nbits_matmul_args* p) {
  const volatile uint8_t* codes = p->B;
  // A pipelined loop loads the next block before it knows that there is none.
  if (has("loads-next-block")) (void)codes[p->N * p->blocks * p->block_size / 2];
  if (has("reads-before-scales")) (void)((const volatile float*)p->scales)[-1];
  if (has("repacks-in-place")) *(volatile uint8_t*)p->B = codes[0];
  if (has("needs-alignment") && (uintptr_t)p->A % 64 != 0) abort();
  if (has("dies-in-release") && p->prepared) *p->prepared = p->prepared;
  if (has("prints")) puts("the kernel says hello");
  if (has("follows-null")) {
    puts("last words");
    (void)*(const volatile float*)p->bias;
  }
  while (has("hangs")) pause();
}

void nbits_kernel_release(void* prepared) {
  if (prepared) abort();
}

int nbits_kernel_matmul(const nbits_matmul_args* p) {
  if (p->type != NBITS_FLOAT || p->bits != 4) return NBITS_KERNEL_UNSUPPORTED;
  if (has("returns-seven")) return 7;
  misbehave(p);
  const int unmasked = has("unmasked-store");
  const int skips_last = has("skips-last-element");
  const int accumulates = has("accumulates");
  for (int64_t m = 0; m < p->M; ++m) {
    for (int64_t n = 0; n < p->N; n += LANES) {
      float* y = (float*)p->Y + m * p->N + n;
      float vector[LANES] = {0};
      int64_t lanes = p->N - n < LANES ? p->N - n : LANES;
      for (int i = 0; i < lanes; ++i) vector[i] = element(p, m, n + i);
      for (int i = 0; accumulates && i < lanes; ++i) vector[i] += y[i];
      if (unmasked) lanes = LANES;
      if (skips_last && m == p->M - 1 && n + lanes == p->N) --lanes;
      memcpy(y, vector, lanes * sizeof(float));
    }
  }
  return NBITS_KERNEL_OK;
}
