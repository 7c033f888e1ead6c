#include "operators.h"

#include <string.h>

#include "nbits_kernel.h"

static int call_matmul(any_function function, node* n) {
  const array* a = node_input(n, "A");
  const array* b = node_input(n, "B");
  const array* scales = node_input(n, "scales");
  const array* zero_points = node_input(n, "zero_points");
  const array* g_idx = node_input(n, "g_idx");
  const bool constant_weights =
      b->constant && scales->constant && zero_points->constant && g_idx->constant;
  const nbits_matmul_args args = {
      .M = array_product(a, 0, a->rank - 1),
      .K = node_attribute(n, "K"),
      .N = node_attribute(n, "N"),
      .block_size = node_attribute(n, "block_size"),
      .blocks = b->dims[1],
      .bits = node_attribute(n, "bits"),
      .accuracy_level = node_attribute(n, "accuracy_level"),
      .type = a->type,
      .zero_point_type = zero_points->type,
      .A = a->data,
      .B = b->data,
      .scales = scales->data,
      .zero_points = zero_points->data,
      .bias = node_input(n, "bias")->data,
      .Y = n->output.data,
      .threads = n->threads,
      .prepared = constant_weights ? &n->prepared : nullptr,
      .g_idx = (const int32_t*)g_idx->data,
  };
  return ((int (*)(const nbits_matmul_args*))function)(&args);
}

static const char* matmul_beyond_core(const node* n) {
  const array* zero_points = node_input(n, "zero_points");
  if (node_input(n, "g_idx")->data) return "g_idx";
  if (node_attribute(n, "K") == 0 || node_attribute(n, "N") == 0) return "a K or N of 0";
  if (zero_points->data && zero_points->type != NBITS_UINT8 &&
      zero_points->type != node_input(n, "A")->type) {
    return "zero points of another type than A";
  }
  return nullptr;
}

// Returns an axis of the table, counted from the front.
static int table_axis(const node* n, const char* name) {
  const int64_t axis = node_attribute(n, name);
  return axis < 0 ? axis + node_input(n, "data")->rank : axis;
}

static bool has_usual_layout(const node* n) {
  const array* data = node_input(n, "data");
  const int last = data->rank - 1;
  return last > 0 && table_axis(n, "gather_axis") == 0 && table_axis(n, "quantize_axis") == last &&
         memcmp(data->dims, node_input(n, "scales")->dims, last * sizeof(int64_t)) == 0;
}

static int call_gather(any_function function, node* n) {
  const array* data = node_input(n, "data");
  const array* indices = node_input(n, "indices");
  const array* scales = node_input(n, "scales");
  const bool usual = has_usual_layout(n);
  const nbits_gather_args args = {
      .slices = data->dims[table_axis(n, "gather_axis")],
      .rows = usual ? array_product(data, 1, data->rank - 1) : 0,
      .row_length = usual ? n->output.dims[n->output.rank - 1] : 0,
      .index_count = array_product(indices, 0, indices->rank),
      .block_size = node_attribute(n, "block_size"),
      .blocks = usual ? scales->dims[scales->rank - 1] : 0,
      .bits = node_attribute(n, "bits"),
      .type = scales->type,
      .index_type = indices->type,
      .data = data->data,
      .indices = indices->data,
      .scales = scales->data,
      .zero_points = node_input(n, "zero_points")->data,
      .output = n->output.data,
      .threads = n->threads,
      .data_type = data->type,
      .usual_layout = usual,
      .rank = data->rank,
      .gather_axis = table_axis(n, "gather_axis"),
      .quantize_axis = table_axis(n, "quantize_axis"),
      .data_dims = data->dims,
      .scale_dims = scales->dims,
  };
  return ((int (*)(const nbits_gather_args*))function)(&args);
}

static const char* gather_beyond_core(const node* n) {
  if (node_input(n, "data")->type != NBITS_UINT8) return "a table of another type than UINT8";
  if (node_input(n, "scales")->type == NBITS_BFLOAT16) return "BFLOAT16 scales";
  return has_usual_layout(n) ? nullptr : "blocks along another axis than the last";
}

const kernel_operator kernel_operators[OPERATOR_COUNT] = {
    {"MatMulNBits", "nbits_kernel_matmul", call_matmul, matmul_beyond_core},
    {"GatherBlockQuantized", "nbits_kernel_gather", call_gather, gather_beyond_core},
};
