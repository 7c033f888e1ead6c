// Your kernel as a C function that `nbits check --kernel LIBRARY.so` can judge. This header is C99
// and needs no library of ours. docs/kernel-functions.md has an example.
//
// Define the function of either operator, or both, in a shared library. It is called with valid
// operands only, so it need check nothing but whether it supports them. Arrays are dense and
// row-major, and the first code or packed zero point of a byte is in its lowest bits.
//
// The caller owns every buffer. Inputs are read-only, the output starts out as NaN, and no byte
// before or after an array may be touched. Later releases may add members at the end of a struct.
//
// What only ONNX Runtime's schema allows reaches a library only if it defines nbits_kernel_dialect.
// Other libraries can ignore the members that are marked as belonging to that dialect.

#ifndef NBITS_BINDINGS_NBITS_KERNEL_H_
#define NBITS_BINDINGS_NBITS_KERNEL_H_

#include "nbits.h"  // For NBITS_FLOAT and the other types.

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C.

#define NBITS_KERNEL_EXPORT __attribute__((visibility("default")))

// A function returns one of these. Any other number is reported as a crash.
enum {
  NBITS_KERNEL_OK = 0,          // It has written every element of the output.
  NBITS_KERNEL_UNSUPPORTED = 1  // It has no code for these operands.
};

// Y[m][n] = bias[n] + the sum over k of A[m][k] * (code - zero point) * scale, where the code is
// number k of column n, and the zero point and the scale belong to block k / block_size of it.
typedef struct nbits_matmul_args {
  int64_t M;  // This is the product of A's leading dimensions, and may be 0.
  int64_t K;
  int64_t N;
  int64_t block_size;
  int64_t blocks;  // A column has ceil(K / block_size) blocks. The last is stored whole.
  int32_t bits;
  int32_t accuracy_level;   // Only level 4 permits quantizing A to 8 bits.
  int32_t type;             // A, the scales, the bias and Y all have this type.
  int32_t zero_point_type;  // This is NBITS_UINT8 if they are packed, `type`, or 0 without any.

  const void* A;       // [M][K]
  const uint8_t* B;    // [N][blocks][block_size * bits / 8]
  const void* scales;  // [N][blocks]
  // Packed ones are [N][ceil(blocks * bits / 8)], and floating ones [N][blocks]. If this is null,
  // every zero point is 2^(bits - 1).
  const void* zero_points;
  const void* bias;  // [N], or null
  void* Y;           // [M][N]

  // The kernel may use this many threads, the caller's included.
  int32_t threads;
  // If this is not null, then B, the scales and the zero points are constants of the model, and the
  // kernel may keep a repacked copy in *prepared. That is null in a node's first call, and later
  // holds what the kernel left there, until nbits_kernel_release gets it.
  void** prepared;

  // In the onnxruntime dialect K and N may be 0, and floating zero points may have another type
  // than `type`. Also, if this is not null, code k takes the scale and the zero point of block
  // g_idx[k]. It has at least K entries, and is constant if `prepared` is not null.
  const int32_t* g_idx;
} nbits_matmul_args;

NBITS_KERNEL_EXPORT int nbits_kernel_matmul(const nbits_matmul_args* args);

// Each index selects a slice of a table, and each code of the slice gives (code - zero point) *
// scale. A negative index counts from the end. One that is out of range gives a slice of zeros, or
// the kernel may return NBITS_KERNEL_UNSUPPORTED for it.
typedef struct nbits_gather_args {
  int64_t slices;
  int64_t rows;        // A slice has this many rows. It is 1 for a table of rank 2.
  int64_t row_length;  // A row has this many codes.
  int64_t index_count;
  int64_t block_size;
  int64_t blocks;  // A row has ceil(row_length / block_size) blocks. The last is not padded.
  int32_t bits;
  int32_t type;        // The scales and the output have this type.
  int32_t index_type;  // This is NBITS_INT32 or NBITS_INT64.

  const uint8_t* data;  // [slices][rows][row_length * bits / 8]
  const void* indices;  // [index_count]
  const void* scales;   // [slices][rows][blocks]
  // [slices][rows][ceil(blocks * bits / 8)]. If this is null, every zero point is 2^(bits - 1).
  const uint8_t* zero_points;
  void* output;  // [index_count][rows][row_length]

  // The kernel may use this many threads, the caller's included.
  int32_t threads;

  // The rest belongs to the onnxruntime dialect, in which `type` may also be NBITS_BFLOAT16.
  //
  // Unless this is NBITS_UINT8, each element of `data` and of `zero_points` is one code of this
  // type, rows do not start a new byte, and an omitted zero point is 0.
  int32_t data_type;
  // This says that gather_axis is the first axis, that quantize_axis is another and the last, and
  // that no scale is broadcast. If not, `rows`, `row_length` and `blocks` are 0.
  int32_t usual_layout;
  int32_t rank;
  int32_t gather_axis;        // Neither axis is negative.
  int32_t quantize_axis;      // A block_size of 0 stands for the whole of this axis.
  const int64_t* data_dims;   // [rank], in elements of `data_type`
  const int64_t* scale_dims;  // [rank]. A 1 on another axis than quantize_axis is broadcast.
} nbits_gather_args;

NBITS_KERNEL_EXPORT int nbits_kernel_gather(const nbits_gather_args* args);

// The next four definitions are optional.

// With NBITS_ONNXRUNTIME, the functions are also called for nodes that need that dialect. Without
// it, such nodes count as unsupported. Accuracy levels 1 to 3 reach every library, since what is
// right at level 0 is right at those too.
NBITS_KERNEL_EXPORT extern const nbits_dialect nbits_kernel_dialect;

// Every array starts at a multiple of this many bytes, a power of two up to 4096. Without it, an
// array is aligned to the size of its elements and no more.
NBITS_KERNEL_EXPORT extern const size_t nbits_kernel_alignment;

// Frees what the kernel has left in *prepared. It is never called with null.
NBITS_KERNEL_EXPORT void nbits_kernel_release(void* prepared);

// Returns a short line that reports show beside the library's name, such as its version and the
// instruction set that it has chosen.
NBITS_KERNEL_EXPORT const char* nbits_kernel_version(void);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif  // NBITS_BINDINGS_NBITS_KERNEL_H_
