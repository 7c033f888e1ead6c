#include "node.h"

#include <stdlib.h>
#include <string.h>

#include "wire.h"

// Reads a type and a size, and replaces the array's memory.
static void read_layout(array* a, enum host_placement placement, size_t alignment) {
  array_free(a);
  a->type = wire_number();
  a->rank = wire_count(NBITS_MAX_RANK);
  wire_read(a->dims, a->rank * sizeof(int64_t));
  a->bytes = wire_count(PTRDIFF_MAX / 4);
  array_allocate(a, placement, alignment);
}

void node_read_call(node* n, size_t alignment) {
  const enum host_placement placement = wire_count(HOST_LEAST_ALIGNED);
  n->threads = wire_number();
  wire_text(n->op_type, sizeof n->op_type);
  n->attribute_count = wire_count(MOST_ATTRIBUTES);
  for (int i = 0; i < n->attribute_count; ++i) {
    wire_text(n->attributes[i].name, LONGEST_NAME);
    n->attributes[i].value = wire_number();
  }
  const int slots = wire_count(MOST_INPUTS);
  for (array* input = n->inputs; input < n->inputs + slots; ++input) {
    wire_text(input->name, sizeof input->name);
    const enum host_presence presence = wire_count(HOST_KEPT);
    input->constant = presence != HOST_VARIABLE;
    if (presence == HOST_OMITTED || presence == HOST_KEPT) continue;
    read_layout(input, placement, alignment);
    wire_read(input->data, input->bytes);
    array_make_read_only(input);
  }
  wire_text(n->output.name, sizeof n->output.name);
  read_layout(&n->output, placement, alignment);
  array_poison(&n->output);
}

void node_free_arrays(node* n) {
  for (int slot = 0; slot < MOST_INPUTS; ++slot) array_free(&n->inputs[slot]);
  array_free(&n->output);
}

__attribute__((noreturn)) static void missing(const node* n, const char* name) {
  wire_fail(HOST_ERROR, "a call of %s has no %s, expected a host of the command's release",
            n->op_type, name);
  exit(2);
}

int64_t node_attribute(const node* n, const char* name) {
  for (int i = 0; i < n->attribute_count; ++i) {
    if (strcmp(n->attributes[i].name, name) == 0) return n->attributes[i].value;
  }
  missing(n, name);
}

const array* node_input(const node* n, const char* name) {
  for (int slot = 0; slot < MOST_INPUTS; ++slot) {
    if (strcmp(n->inputs[slot].name, name) == 0) return &n->inputs[slot];
  }
  missing(n, name);
}
