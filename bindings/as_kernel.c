// Our optimized kernels as the functions of nbits_kernel.h, in libnbits_kernel.so. With that
// library
// `--kernel` judges and times them wherever a kernel host runs, such as on an Arm board.
//
// The environment variable NBITS_ISA may name the instruction set. Otherwise it is the CPU's best.

#include <nbits_kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const nbits_dialect nbits_kernel_dialect = NBITS_ONNXRUNTIME;

static nbits_context* context;
static int context_threads;

static void ensure(nbits_status status) {
  if (status == NBITS_OK) return;
  fputs(nbits_error(), stderr);
  abort();
}

static void start(int threads) {
  if (threads == context_threads) return;
  nbits_context_destroy(context);
  ensure(nbits_context_create(&(nbits_options){getenv("NBITS_ISA"), threads}, &context));
  context_threads = threads;
}

const char* nbits_kernel_version() {
  static char version[64];
  start(1);
  snprintf(version, sizeof version, "%s on %s", nbits_version(), nbits_context_isa(context));
  return version;
}

static size_t bits_of(int32_t type) {
  if (type == NBITS_INT4 || type == NBITS_UINT4 || type == NBITS_FLOAT4E2M1) return 4;
  if (type == NBITS_FLOAT16 || type == NBITS_BFLOAT16) return 16;
  if (type == NBITS_FLOAT || type == NBITS_INT32) return 32;
  return type == NBITS_INT64 ? 64 : 8;
}

static nbits_tensor tensor(int32_t type, int32_t rank, const int64_t* dims, const void* data) {
  size_t bits = bits_of(type);
  for (int axis = 0; axis < rank; ++axis) bits *= dims[axis];
  return (nbits_tensor){type, rank, dims, data, (bits + 7) / 8};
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
  const nbits_tensor g_idx = TENSOR(NBITS_INT32, p->g_idx, p->K);
  const nbits_tensor bias = TENSOR(p->type, p->bias, p->N);
  const size_t y_bytes = TENSOR(p->type, p->Y, p->M, p->N).bytes;
  const nbits_tensor* inputs[] = {&a,
                                  &b,
                                  &scales,
                                  p->zero_points ? &zeros : nullptr,
                                  p->g_idx ? &g_idx : nullptr,
                                  p->bias ? &bias : nullptr};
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
  }
  ensure(nbits_run_prepared(context, *p->prepared, &a, inputs[5], p->Y, y_bytes));
  return NBITS_KERNEL_OK;
}

void nbits_kernel_release(void* prepared) { nbits_weights_destroy(prepared); }

// Runs a table of `rank` axes. The zero points are shaped like the scales, and then packed.
static void gather(const nbits_gather_args* p, int rank, const int64_t* data_dims,
                   const int64_t* scale_dims, int quantize_axis) {
  int64_t zero_point_dims[NBITS_MAX_RANK];
  memcpy(zero_point_dims, scale_dims, rank * sizeof(int64_t));
  if (p->data_type == NBITS_UINT8) {
    zero_point_dims[rank - 1] = (scale_dims[rank - 1] * p->bits + 7) / 8;
  }
  const nbits_tensor data = tensor(p->data_type, rank, data_dims, p->data);
  const nbits_tensor indices = TENSOR(p->index_type, p->indices, p->index_count);
  const nbits_tensor scales = tensor(p->type, rank, scale_dims, p->scales);
  const nbits_tensor zeros = tensor(p->data_type, rank, zero_point_dims, p->zero_points);
  const nbits_tensor* inputs[] = {&data, &indices, &scales, p->zero_points ? &zeros : nullptr};
  const nbits_attribute attributes[] = {{"bits", p->bits},
                                        {"block_size", p->block_size},
                                        {"gather_axis", p->gather_axis},
                                        {"quantize_axis", quantize_axis}};
  const nbits_node node = {"GatherBlockQuantized", attributes, 4, inputs, 4};
  nbits_shape output;
  ensure(nbits_check(&node, &output));
  ensure(nbits_run(context, &node, p->output, output.bytes));
}

int nbits_kernel_gather(const nbits_gather_args* p) {
  start(p->threads);
  if (p->usual_layout) {
    const int64_t row = p->data_type == NBITS_UINT8 ? p->row_length * p->bits / 8 : p->row_length;
    gather(p, 3, (int64_t[]){p->slices, p->rows, row}, (int64_t[]){p->slices, p->rows, p->blocks},
           2);
  } else {
    gather(p, p->rank, p->data_dims, p->scale_dims, p->quantize_axis);
  }
  return NBITS_KERNEL_OK;
}
