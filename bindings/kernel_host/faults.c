#define _GNU_SOURCE

#include "faults.h"

#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

static const node* volatile watched;
static struct sigaction previous;

static const char* access_of([[maybe_unused]] const ucontext_t* context) {
#if defined(__x86_64__)
  const int write_bit = 2;  // This is a bit of the page fault's error code.
  return context->uc_mcontext.gregs[REG_ERR] & write_bit ? "wrote" : "read";
#else
  return "read or wrote";
#endif
}

static void handle(int signal_number, siginfo_t* info, void* context) {
  // Several threads of the kernel may fault at once. The first speaks, and the others wait.
  static bool taken;
  if (__atomic_test_and_set(&taken, __ATOMIC_SEQ_CST)) {
    for (;;) pause();
  }
  const node* n = watched;
  for (int i = 0; n && i <= MOST_INPUTS; ++i) {
    const array* a = i < MOST_INPUTS ? &n->inputs[i] : &n->output;
    if (array_report_fault(a, info->si_addr, access_of(context))) _exit(1);
  }
  // On return the instruction faults again, for a sanitizer's handler or the default action. A
  // signal that was sent, and so has no instruction, is sent again.
  sigaction(signal_number, &previous, nullptr);
  if (info->si_code <= 0) raise(signal_number);
}

void faults_catch() {
  const struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, &previous);
}

void faults_watch(const node* n) { watched = n; }
