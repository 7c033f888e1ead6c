// The kernel host: a program that loads a user's library and calls its functions for
// `nbits check --kernel`. It speaks protocol.h on its standard input and output.
//
// It is plain C23 for Linux and needs only the C library, so that it builds for any target:
//
//   cc -O2 -I PREFIX/include PREFIX/share/nbits/bindings/kernel_host/*.c -ldl -o kernel_host

#define _GNU_SOURCE

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "faults.h"
#include "nbits_kernel.h"
#include "operators.h"
#include "wire.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tensors and the protocol are little-endian."
#endif

enum { LARGEST_ALIGNMENT = 4096, LONGEST_VERSION = 100 };

// What the library exports.
static any_function functions[OPERATOR_COUNT];
static void (*release)(void* prepared);
static size_t alignment;
static bool takes_onnxruntime_dialect;

static node** nodes;
static int64_t node_count;

// ISO C has no cast from what dlsym returns to a pointer to a function.
static any_function find_function(void* library, const char* name) {
  const void* address = dlsym(library, name);
  any_function function;
  memcpy(&function, &address, sizeof function);
  return function;
}

static void open_library() {
  // Without a slash in it, dlopen would take the path for the name of a system library.
  char path[2 + PATH_MAX] = "./";
  char* given = path + 2;
  wire_text(given, PATH_MAX);
  void* library = dlopen(strchr(given, '/') ? given : path, RTLD_NOW);
  if (!library) {
    wire_fail(HOST_ERROR, "cannot load the library: %s", dlerror());
    return;
  }
  release = (void (*)(void*))find_function(library, "nbits_kernel_release");
  const nbits_dialect* dialect = dlsym(library, "nbits_kernel_dialect");
  takes_onnxruntime_dialect = dialect && *dialect == NBITS_ONNXRUNTIME;
  const size_t* declared = dlsym(library, "nbits_kernel_alignment");
  alignment = declared ? *declared : 1;
  if (alignment == 0 || alignment > LARGEST_ALIGNMENT || (alignment & (alignment - 1)) != 0) {
    wire_fail(HOST_ERROR, "nbits_kernel_alignment is %zu, expected a power of two up to %d",
              alignment, LARGEST_ALIGNMENT);
    return;
  }
  char found[OPERATOR_COUNT * LONGEST_NAME + LONGEST_VERSION] = "";
  char expected[OPERATOR_COUNT * LONGEST_NAME] = "";
  for (int i = 0; i < OPERATOR_COUNT; ++i) {
    functions[i] = find_function(library, kernel_operators[i].symbol);
    if (functions[i]) strcat(strcat(found, kernel_operators[i].op_type), " ");
    strcat(strcat(expected, i ? " or " : ""), kernel_operators[i].symbol);
  }
  if (!*found) {
    wire_fail(HOST_ERROR, "the library exports no kernel, expected %s of nbits_kernel.h", expected);
    return;
  }
  const char* (*version)() = (const char* (*)())find_function(library, "nbits_kernel_version");
  const char* text = version ? version() : nullptr;
  if (text) snprintf(found + strlen(found), LONGEST_VERSION, "\n%s", text);
  faults_catch();
  wire_reply(found, strlen(found));
}

// Calls the node's function. If that does not succeed, this replies and returns false.
static bool run(node* n) {
  int returned = NBITS_KERNEL_UNSUPPORTED;
  for (int i = 0; i < OPERATOR_COUNT; ++i) {
    if (!functions[i] || strcmp(kernel_operators[i].op_type, n->op_type) != 0) continue;
    const char* extension =
        takes_onnxruntime_dialect ? nullptr : kernel_operators[i].beyond_core(n);
    if (extension) {
      wire_fail(HOST_REFUSED, "the node has %s, and nbits_kernel_dialect is not NBITS_ONNXRUNTIME",
                extension);
      return false;
    }
    faults_watch(n);
    returned = kernel_operators[i].call(functions[i], n);
    faults_watch(nullptr);
  }
  if (returned == NBITS_KERNEL_UNSUPPORTED) {
    wire_fail(HOST_REFUSED, "returned NBITS_KERNEL_UNSUPPORTED");
  } else if (returned != NBITS_KERNEL_OK) {
    wire_fail(HOST_CRASHED, "returned %d, expected NBITS_KERNEL_OK or NBITS_KERNEL_UNSUPPORTED",
              returned);
  }
  return returned == NBITS_KERNEL_OK;
}

static void call() {
  const int64_t number = wire_count(node_count);
  if (number == node_count) {
    nodes = realloc(nodes, ++node_count * sizeof *nodes);
    if (!nodes || !(nodes[number] = calloc(1, sizeof(node)))) wire_give_up("allocate a node");
  }
  node* n = nodes[number];
  node_read_call(n, alignment);
  if (run(n) && array_verify(&n->output)) wire_reply(n->output.data, n->output.bytes);
}

static int64_t nanoseconds() {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void time_nodes() {
  enum { MOST_PASSES = 1 << 16 };
  static int64_t durations[MOST_PASSES];
  const int64_t microseconds = wire_number();
  const int64_t deadline = nanoseconds() + 1000 * microseconds;
  size_t passes = 0;
  do {
    const int64_t start = nanoseconds();
    for (int64_t i = 0; i < node_count; ++i) {
      if (!run(nodes[i])) return;
    }
    durations[passes++] = nanoseconds() - start;
  } while (passes < MOST_PASSES && nanoseconds() < deadline);
  wire_reply(durations, passes * sizeof *durations);
}

static void forget_nodes() {
  while (node_count > 0) {
    node* n = nodes[--node_count];
    if (n->prepared && release) release(n->prepared);
    node_free_arrays(n);
    free(n);
  }
  wire_reply(nullptr, 0);
}

int main() {
  // A faulty kernel may crash on thousands of cases, and each would leave a core file.
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  wire_open();
  for (;;) {
    switch (wire_count(HOST_FORGET)) {
      case HOST_OPEN:
        open_library();
        break;
      case HOST_CALL:
        call();
        break;
      case HOST_TIME:
        time_nodes();
        break;
      default:
        forget_nodes();
    }
  }
}
