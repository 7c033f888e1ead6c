// Our optimized kernels as kernel functions. The nodes are rebuilt from the functions' arguments
// alone, so a pass shows that those describe every case fully.

#include <nbits_kernel.h>
#include <stdio.h>
#include <stdlib.h>

static nbits_context* context;
static int weights_held;

static void ensure(nbits_status status) {
  if (status == NBITS_OK) return;
  fputs(nbits_error(), stderr);
  abort();
}

static void start(int threads) {
  if (!context) ensure(nbits_context_create(&(nbits_options){.threads = threads}, &context));
}

static nbits_tensor tensor(int32_t type, int32_t rank, const int64_t* dims, const void* data) {
  size_t bytes = type == NBITS_UINT8                          ? 1
                 : type == NBITS_INT64                        ? 8
                 : type == NBITS_FLOAT || type == NBITS_INT32 ? 4
                                                              : 2;
  for (int axis = 0; axis < rank; ++axis) bytes *= dims[axis];
  return (nbits_tensor){type, rank, dims, data, bytes};
}

#define TENSOR(type, data, ...) \
  tensor(type, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__}, data)

int nbits_kernel_matmul(const nbits_matmul_args* p) {
  start(p->threads);
  const int64_t zero_point_count =
      p->zero_point_type == NBITS_UINT8 ? (p->blocks * p->bits + 7) / 8 : p->blocks;
  const nbits_tensor a = TENSOR(p->type, p->A, p->M, p->K);
  const nbits_tensor b = TENSOR(NBITS_UINT8, p->B, p->N, p->blocks, p->block_size * p->bits / 8);
  const nbits_tensor scales = TENSOR(p->type, p->scales, p->N, p->blocks);
  const nbits_tensor zeros = TENSOR(p->zero_point_type, p->zero_points, p->N, zero_point_count);
  const nbits_tensor bias = TENSOR(p->type, p->bias, p->N);
  const size_t y_bytes = TENSOR(p->type, p->Y, p->M, p->N).bytes;
  const nbits_tensor* inputs[] = {
      &a, &b, &scales, p->zero_points ? &zeros : NULL, NULL, p->bias ? &bias : NULL};
  const nbits_attribute attributes[] = {{"K", p->K},
                                        {"N", p->N},
                                        {"bits", p->bits},
                                        {"block_size", p->block_size},
                                        {"accuracy_level", p->accuracy_level}};
  const nbits_node node = {"MatMulNBits", attributes, 5, inputs, 6};
  if (!p->prepared) {
    ensure(nbits_run(context, &node, p->Y, y_bytes));
    return NBITS_KERNEL_OK;
  }
  if (!*p->prepared) {
    nbits_weights* weights;
    ensure(nbits_prepare(context, &node, &weights));
    *p->prepared = weights;
    // No model has this many nodes, so more means that the host never releases any.
    if (++weights_held > 300) abort();
  }
  ensure(nbits_run_prepared(context, *p->prepared, &a, inputs[5], p->Y, y_bytes));
  return NBITS_KERNEL_OK;
}

void nbits_kernel_release(void* prepared) {
  nbits_weights_destroy(prepared);
  --weights_held;
}

int nbits_kernel_gather(const nbits_gather_args* p) {
  start(p->threads);
  const nbits_tensor data =
      TENSOR(NBITS_UINT8, p->data, p->slices, p->rows, p->row_length * p->bits / 8);
  const nbits_tensor indices = TENSOR(p->index_type, p->indices, p->index_count);
  const nbits_tensor scales = TENSOR(p->type, p->scales, p->slices, p->rows, p->blocks);
  const nbits_tensor zeros =
      TENSOR(NBITS_UINT8, p->zero_points, p->slices, p->rows, (p->blocks * p->bits + 7) / 8);
  const size_t bytes = TENSOR(p->type, p->output, p->index_count, p->rows, p->row_length).bytes;
  const nbits_tensor* inputs[] = {&data, &indices, &scales, p->zero_points ? &zeros : NULL};
  const nbits_attribute attributes[] = {
      {"bits", p->bits}, {"block_size", p->block_size}, {"quantize_axis", -1}};
  const nbits_node node = {"GatherBlockQuantized", attributes, 3, inputs, 4};
  ensure(nbits_run(context, &node, p->output, bytes));
  return NBITS_KERNEL_OK;
}
