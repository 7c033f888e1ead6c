// For each operator, the function that a library exports and the way to call it.

#ifndef NBITS_BINDINGS_KERNEL_HOST_OPERATORS_H_
#define NBITS_BINDINGS_KERNEL_HOST_OPERATORS_H_

#include "node.h"

// A pointer to a function of any type, which is cast to the right one for a call.
typedef void (*any_function)();

typedef struct kernel_operator {
  const char* op_type;
  const char* symbol;
  // Fills in the function's arguments from a node, calls it, and returns what it returned.
  int (*call)(any_function function, node* n);
  // Returns what the node has that needs the onnxruntime dialect, or null if it has no such thing.
  const char* (*beyond_core)(const node* n);
} kernel_operator;

enum { OPERATOR_COUNT = 2 };
extern const kernel_operator kernel_operators[OPERATOR_COUNT];

#endif  // NBITS_BINDINGS_KERNEL_HOST_OPERATORS_H_
