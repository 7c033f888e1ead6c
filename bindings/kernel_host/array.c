#define _GNU_SOURCE

#include "array.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wire.h"

// Bytes of this value make a NaN in every floating type.
enum { SLACK = 0xff };

// A guard is as long as its array and this much more, so that an access which is off by whole rows
// lands in it too. It takes addresses and no memory.
enum { LEAST_GUARD_BYTES = 1 << 20 };

// The poison is a signalling NaN. Arithmetic on it sets the quiet bit and keeps the others, so an
// element that was added to before it was written can be told from one that was never written.
typedef struct poison {
  uint32_t bits;
  uint32_t quiet_bit;
} poison;

static poison poison_of(int32_t type) {
  if (type == NBITS_FLOAT16) return (poison){0x7da5, 0x0200};
  if (type == NBITS_BFLOAT16) return (poison){0x7fa5, 0x0040};
  return (poison){0x7fa5a5a5, 0x00400000};
}

int64_t array_product(const array* a, int first, int end) {
  int64_t product = 1;
  for (int axis = first; axis < end; ++axis) product *= a->dims[axis];
  return product;
}

static int64_t element_count(const array* a) { return array_product(a, 0, a->rank); }

static size_t element_bytes(const array* a) {
  return a->bytes == 0 ? sizeof(int64_t) : a->bytes / element_count(a);
}

static size_t round_up(size_t size, size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

void array_allocate(array* a, enum host_placement placement, size_t alignment) {
  if (alignment < element_bytes(a)) alignment = element_bytes(a);
  const size_t page = sysconf(_SC_PAGESIZE);
  size_t offset = placement == HOST_LEAST_ALIGNED ? alignment : 0;
  a->page_bytes = round_up(offset + a->bytes, page);
  a->guard_bytes = round_up(a->bytes + LEAST_GUARD_BYTES, page);
  if (placement == HOST_AT_END) offset = a->page_bytes - round_up(a->bytes, alignment);

  uint8_t* all = mmap(nullptr, a->page_bytes + 2 * a->guard_bytes, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) wire_give_up("reserve memory for an array");
  a->pages = all + a->guard_bytes;
  if (mprotect(a->pages, a->page_bytes, PROT_READ | PROT_WRITE) != 0) {
    wire_give_up("allocate an array");
  }
  // The weights of our own kernels lie in huge pages, so a fair benchmark asks for them here too.
  madvise(a->pages, a->page_bytes, MADV_HUGEPAGE);
  a->data = a->pages + offset;
  memset(a->pages, SLACK, offset);
  memset(a->data + a->bytes, SLACK, a->page_bytes - offset - a->bytes);
}

void array_free(array* a) {
  if (a->data) munmap(a->pages - a->guard_bytes, a->page_bytes + 2 * a->guard_bytes);
  a->data = nullptr;
}

void array_make_read_only(const array* a) {
  if (mprotect(a->pages, a->page_bytes, PROT_READ) != 0) wire_give_up("protect an input");
}

void array_poison(const array* a) {
  const uint32_t bits = poison_of(a->type).bits;
  const int64_t count = element_count(a);
  if (a->type == NBITS_FLOAT) {
    for (int64_t i = 0; i < count; ++i) ((uint32_t*)a->data)[i] = bits;
  } else {
    for (int64_t i = 0; i < count; ++i) ((uint16_t*)a->data)[i] = bits;
  }
}

typedef struct index_text {
  char text[24 * NBITS_MAX_RANK];
} index_text;

// Writes a shape or a position as "[2, 3]".
static index_text bracketed(const int64_t* numbers, int count) {
  index_text out = {"["};
  size_t length = 1;
  for (int i = 0; i < count; ++i) {
    length += snprintf(out.text + length, sizeof out.text - length, "%s%lld", i ? ", " : "",
                       (long long)numbers[i]);
  }
  out.text[length] = ']';
  return out;
}

static void report_stray(const array* a, enum host_status status, const uint8_t* address,
                         const char* access) {
  wire_fail(status, "%s %s of %s: at offset %td, and %s %s has %zu bytes", access,
            address < a->data ? "before the start" : "past the end", a->name, address - a->data,
            a->name, bracketed(a->dims, a->rank).text, a->bytes);
}

static bool slack_is_intact(const array* a) {
  const uint8_t* end = a->data + a->bytes;
  const uint8_t* ranges[2][2] = {{end, a->pages + a->page_bytes}, {a->pages, a->data}};
  for (int i = 0; i < 2; ++i) {
    for (const uint8_t* byte = ranges[i][0]; byte < ranges[i][1]; ++byte) {
      if (*byte == SLACK) continue;
      report_stray(a, HOST_CRASHED, byte, "wrote");
      return false;
    }
  }
  return true;
}

// Replies and returns true if any element has exactly these bits.
static bool report_elements(const array* a, uint32_t bits, const char* what) {
  const int64_t count = element_count(a);
  int64_t found = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t element =
        a->type == NBITS_FLOAT ? ((uint32_t*)a->data)[i] : ((uint16_t*)a->data)[i];
    if (element == bits && found++ == 0) first = i;
  }
  if (found == 0) return false;
  int64_t position[NBITS_MAX_RANK];
  for (int axis = a->rank - 1; axis >= 0; --axis) {
    position[axis] = first % a->dims[axis];
    first /= a->dims[axis];
  }
  wire_fail(HOST_WRONG, "%s at %s %s (%lld of %lld elements)", a->name,
            bracketed(position, a->rank).text, what, (long long)found, (long long)count);
  return true;
}

bool array_verify(const array* a) {
  const poison p = poison_of(a->type);
  return slack_is_intact(a) && !report_elements(a, p.bits, "was never written") &&
         !report_elements(a, p.bits | p.quiet_bit, "was read before it was written");
}

bool array_report_fault(const array* a, const uint8_t* address, const char* access) {
  if (!a->data || address < a->pages - a->guard_bytes ||
      address >= a->pages + a->page_bytes + a->guard_bytes) {
    return false;
  }
  if (address >= a->data && address < a->data + a->bytes) {
    wire_fail(HOST_DYING, "wrote to the read-only input %s, at offset %td", a->name,
              address - a->data);
  } else {
    report_stray(a, HOST_DYING, address, access);
  }
  return true;
}
