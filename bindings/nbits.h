// The C interface to nbits: the validator, the reference, the tolerance and the optimized kernels
// of com.microsoft MatMulNBits and GatherBlockQuantized. It is C99, and docs/c-interface.md has an
// example.
//
// Every argument is borrowed for the length of the call. Tensors are dense, row-major and
// little-endian, and need no alignment. Elements of 4 bits are packed as in ONNX: two to a byte,
// the first in the low half, with padding only at the end of the tensor.

#ifndef NBITS_BINDINGS_NBITS_H_
#define NBITS_BINDINGS_NBITS_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C.

const char* nbits_version(void);

// Errors.

typedef enum nbits_status {
  NBITS_OK = 0,
  NBITS_REFUSED = 1,  // By the validator. Nothing was written.
  NBITS_FAILED = 2,   // For another reason, such as a null argument or a lack of memory.
  NBITS_WRONG = 3     // Only from nbits_compare, which found the output wrong.
} nbits_status;

// About the calling thread's last call that did not return NBITS_OK, until its next such call.
const char* nbits_error(void);       // Which input, what was found and what was expected.
const char* nbits_error_rule(void);  // Such as "block-size". Empty unless it was refused.

// Nodes.

// Types are numbered as in ONNX. These are the ones that the operators take.
enum {
  NBITS_FLOAT = 1,
  NBITS_UINT8 = 2,
  NBITS_INT8 = 3,
  NBITS_INT32 = 6,
  NBITS_INT64 = 7,
  NBITS_FLOAT16 = 10,
  NBITS_BFLOAT16 = 16,
  NBITS_FLOAT8E4M3FN = 17,
  NBITS_FLOAT8E4M3FNUZ = 18,
  NBITS_FLOAT8E5M2 = 19,
  NBITS_FLOAT8E5M2FNUZ = 20,
  NBITS_UINT4 = 21,
  NBITS_INT4 = 22,
  NBITS_FLOAT4E2M1 = 23
};

enum { NBITS_UNKNOWN = -1, NBITS_MAX_RANK = 64 };

// Without `data` only its type and shape count, and then the type, the rank or any dimension may be
// NBITS_UNKNOWN. An empty tensor needs no data.
typedef struct nbits_tensor {
  int32_t type;
  int32_t rank;
  const int64_t* dims;
  const void* data;
  size_t bytes;
} nbits_tensor;

typedef struct nbits_attribute {
  const char* name;
  int64_t value;
} nbits_attribute;

// As in ONNX. The inputs are A, B, scales, zero_points, g_idx and bias, or data, indices, scales
// and zero_points. An omitted one is null, or beyond `input_count`.
typedef struct nbits_node {
  const char* op_type;  // "MatMulNBits" or "GatherBlockQuantized"
  const nbits_attribute* attributes;
  size_t attribute_count;
  const nbits_tensor* const* inputs;
  size_t input_count;
} nbits_node;

// Any member may be NBITS_UNKNOWN if something about the inputs is.
typedef struct nbits_shape {
  int32_t type;
  int32_t rank;
  int64_t dims[NBITS_MAX_RANK];
  int64_t bytes;
} nbits_shape;

// Applies every rule that what is known of the inputs decides. `output` may be null.
nbits_status nbits_check(const nbits_node* node, nbits_shape* output);

// A dialect is a set of legal nodes, and docs/operators.md states both. Every function takes all
// that ONNX Runtime's schema allows. The core dialect is a subset with the same results.
typedef enum nbits_dialect { NBITS_CORE = 0, NBITS_ONNXRUNTIME = 1 } nbits_dialect;

// Does what nbits_check does, by the rules of a dialect.
nbits_status nbits_check_dialect(const nbits_node* node, nbits_dialect dialect,
                                 nbits_shape* output);

// Makes the MatMulNBits that equals MatMul(A, W), where W is the output of a blocked
// DequantizeLinear. `dequantize` has that op_type, the inputs x, x_scale and x_zero_point, and the
// attributes axis and block_size.
//
// The result owns its weights. It has four inputs: an A of which nothing is known, B, the scales,
// and zero points that may be null. nbits_prepare takes it as it is. For the other functions, copy
// it and give the copy a list of inputs that starts with your A.
nbits_status nbits_from_dequantize_linear(const nbits_node* dequantize, nbits_node** matmul);
// Takes only what nbits_from_dequantize_linear has made, or null.
void nbits_node_destroy(nbits_node* node);

// The formula in double, rounded once. Here and below, `bytes` must be just the output's size.
nbits_status nbits_run_reference(const nbits_node* node, void* output, size_t bytes);

// Judging an output of your own. docs/error-bound.md says what each profile permits a kernel.

typedef enum nbits_profile { NBITS_STRICT = 0, NBITS_RELAXED = 1 } nbits_profile;

// Writes the largest distance from the reference's value that a correct kernel may have, for each
// of the output's `count` elements. Infinity means that the element is not judged. All are 0 for
// GatherBlockQuantized, except for values that the relaxed profile lets a kernel flush to zero.
nbits_status nbits_tolerance(const nbits_node* node, nbits_profile profile, double* tolerances,
                             size_t count);

typedef struct nbits_comparison {
  int64_t elements;
  int64_t not_judged;  // The tolerance of this many elements is too wide to show anything.
  int64_t wrong;       // If the output's type or shape is wrong, all of its elements are.
} nbits_comparison;

// Compares `output` with the reference as `nbits check` does. If it returns NBITS_WRONG, then
// nbits_error() gives the first wrong element and a picture of where the others lie. An output that
// has elements but none that can be judged gives NBITS_FAILED. `comparison` may be null.
nbits_status nbits_compare(const nbits_node* node, nbits_profile profile,
                           const nbits_tensor* output, nbits_comparison* comparison);

// Contexts: an instruction set, threads and scratch memory. Each serves one call at a time.

// Calls task(work, i) for each i below `count`, and returns when all have returned. No task waits
// for another, so they may also run one after the other.
typedef void nbits_parallel_for(void* user, size_t count, void (*task)(void* work, size_t i),
                                void* work);

// All zeros ask for the best instruction set, and a thread of the context's own for each CPU.
typedef struct nbits_options {
  const char* isa;                   // Such as "AVX2". An unknown name gets the list as its error.
  int32_t threads;                   // Up to 1024, the caller's included.
  nbits_parallel_for* parallel_for;  // If set, the context starts no threads.
  void* user;                        // For it. This one must outlive the context.
} nbits_options;

typedef struct nbits_context nbits_context;

// `options` may be null.
nbits_status nbits_context_create(const nbits_options* options, nbits_context** context);
void nbits_context_destroy(nbits_context* context);
const char* nbits_context_isa(const nbits_context* context);

// The optimized kernels, straight from the caller's buffers.
nbits_status nbits_run(nbits_context* context, const nbits_node* node, void* output, size_t bytes);

// Prepared weights of MatMulNBits. Any number of contexts with one instruction set may share them.

typedef struct nbits_weights nbits_weights;

// Packs a copy of B, the scales, the zero points and g_idx. A and the bias need no data here.
nbits_status nbits_prepare(nbits_context* context, const nbits_node* node, nbits_weights** weights);
void nbits_weights_destroy(nbits_weights* weights);

// `bias` may be null.
nbits_status nbits_check_prepared(const nbits_weights* weights, const nbits_tensor* a,
                                  const nbits_tensor* bias, nbits_shape* output);
nbits_status nbits_run_prepared(nbits_context* context, const nbits_weights* weights,
                                const nbits_tensor* a, const nbits_tensor* bias, void* output,
                                size_t bytes);

// Memory, apart from inputs and outputs.

typedef struct nbits_memory {
  int64_t prepared_bytes;
  int64_t scratch_bytes;  // A context keeps the most that any call has needed.
} nbits_memory;

// For a node on this context, `prepared` or not. It needs the type of the scales and no data. If
// A's rows are unknown, it is the most that any number of them takes.
nbits_status nbits_memory_needed(const nbits_context* context, const nbits_node* node, int prepared,
                                 nbits_memory* memory);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // NBITS_BINDINGS_NBITS_H_
