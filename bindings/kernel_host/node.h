// A node as the host keeps it between calls: its attributes and the arrays of its last call.

#ifndef NBITS_BINDINGS_KERNEL_HOST_NODE_H_
#define NBITS_BINDINGS_KERNEL_HOST_NODE_H_

#include "array.h"

enum { MOST_ATTRIBUTES = 16, MOST_INPUTS = 8 };

typedef struct node {
  char op_type[LONGEST_NAME];
  int threads;
  int attribute_count;
  struct {
    char name[LONGEST_NAME];
    int64_t value;
  } attributes[MOST_ATTRIBUTES];
  array inputs[MOST_INPUTS];
  array output;
  void* prepared;  // This belongs to the kernel.
} node;

// Reads the rest of a CALL request, from the placement on, into a node that is all zeros or holds
// its previous call. `alignment` is the one that the library declares.
void node_read_call(node* n, size_t alignment);

void node_free_arrays(node* n);

// These end the program if the request had no attribute or input slot of that name.
int64_t node_attribute(const node* n, const char* name);
const array* node_input(const node* n, const char* name);

#endif  // NBITS_BINDINGS_KERNEL_HOST_NODE_H_
