#include "operators.h"

#include "nbits_kernel.h"

static int call_matmul(void* function, node* n) {
  const array* a = node_input(n, "A");
  const array* b = node_input(n, "B");
  const array* scales = node_input(n, "scales");
  const array* zero_points = node_input(n, "zero_points");
  const bool constant_weights = b->constant && scales->constant && zero_points->constant;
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
      .prepared = constant_weights ? &n->prepared : NULL,
  };
  return ((int (*)(const nbits_matmul_args*))function)(&args);
}

static int call_gather(void* function, node* n) {
  const array* data = node_input(n, "data");
  const array* indices = node_input(n, "indices");
  const array* scales = node_input(n, "scales");
  const nbits_gather_args args = {
      .slices = data->dims[0],
      .rows = array_product(data, 1, data->rank - 1),
      .row_length = n->output.dims[n->output.rank - 1],
      .index_count = array_product(indices, 0, indices->rank),
      .block_size = node_attribute(n, "block_size"),
      .blocks = scales->dims[scales->rank - 1],
      .bits = node_attribute(n, "bits"),
      .type = scales->type,
      .index_type = indices->type,
      .data = data->data,
      .indices = indices->data,
      .scales = scales->data,
      .zero_points = node_input(n, "zero_points")->data,
      .output = n->output.data,
      .threads = n->threads,
  };
  return ((int (*)(const nbits_gather_args*))function)(&args);
}

const kernel_operator kernel_operators[OPERATOR_COUNT] = {
    {"MatMulNBits", "nbits_kernel_matmul", call_matmul},
    {"GatherBlockQuantized", "nbits_kernel_gather", call_gather},
};
