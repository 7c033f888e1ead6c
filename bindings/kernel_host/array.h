// An operand or an output in memory of its own, between two guards that cannot be touched.
//
//   | guard | slack | the array's bytes | slack | guard |
//
// The slack fills up the pages. It reads as NaN, and a write to it is seen after the call.

#ifndef NBITS_BINDINGS_KERNEL_HOST_ARRAY_H_
#define NBITS_BINDINGS_KERNEL_HOST_ARRAY_H_

#include "nbits.h"
#include "protocol.h"

enum { LONGEST_NAME = 64 };

typedef struct array {
  char name[LONGEST_NAME];
  int32_t type;
  int rank;
  int64_t dims[NBITS_MAX_RANK];
  size_t bytes;
  bool constant;

  uint8_t* data;   // This is null for an omitted input.
  uint8_t* pages;  // These lie between the guards.
  size_t page_bytes;
  size_t guard_bytes;
} array;

// Returns the product of the dimensions from `first` up to `end`.
int64_t array_product(const array* a, int first, int end);

// Gives memory to an array whose type, shape and size are set. It is aligned to `alignment` or to
// the size of an element, whichever is larger.
void array_allocate(array* a, enum host_placement placement, size_t alignment);
// Does nothing to an array without memory.
void array_free(array* a);

void array_make_read_only(const array* a);

// Fills an output with the poison, a NaN that no arithmetic produces.
void array_poison(const array* a);

// Checks an output after a call. If the kernel has written to the slack or left the poison in an
// element, this replies with what it did and returns false.
bool array_verify(const array* a);

// If `address` lies in the array or its guards, this replies with what a kernel did whose access to
// it has faulted, and returns true. `access` is a verb such as "read".
bool array_report_fault(const array* a, const uint8_t* address, const char* access);

#endif  // NBITS_BINDINGS_KERNEL_HOST_ARRAY_H_
