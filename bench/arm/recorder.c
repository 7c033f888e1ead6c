// A plug-in for qemu that records the instructions which an Arm program executes in one call.
//
// The program starts and stops a recording by asking for its scheduling policy, a system call that
// nothing else makes. Recording number i goes to the file i of the working directory, as two 32-bit
// words for each instruction: the low half of its address, and its code. Only one thread may run
// meanwhile.

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// The package of qemu has no header, so these declare what we use of version 4 of its interface.
typedef void on_translation(uint64_t id, void* block);
typedef void on_execution(unsigned cpu, void* user);
typedef void on_system_call(uint64_t id, unsigned cpu, int64_t number);  // Its arguments follow.
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, on_translation* callback);
void qemu_plugin_register_vcpu_tb_exec_cb(void* block, on_execution* callback, int flags,
                                          void* user);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, on_system_call* callback);
size_t qemu_plugin_tb_n_insns(const void* block);
void* qemu_plugin_tb_get_insn(const void* block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const void* instruction);
size_t qemu_plugin_insn_data(const void* instruction, void* to, size_t bytes);

int qemu_plugin_version = 4;

enum { SCHED_GETSCHEDULER = 120 };  // This is its number on 64-bit Arm.

// qemu translates and executes a block at a time, which is the instructions up to a branch.
typedef struct {
  size_t count;
  uint32_t instructions[][2];
} block_copy;

static FILE* recording;

static void executed(unsigned, void* user) {
  const block_copy* copy = user;
  if (!recording) return;
  if (!fwrite(copy->instructions, copy->count * sizeof *copy->instructions, 1, recording)) abort();
}

static void translated(uint64_t, void* block) {
  const size_t count = qemu_plugin_tb_n_insns(block);
  block_copy* copy = malloc(sizeof *copy + count * sizeof *copy->instructions);
  if (!copy) abort();
  copy->count = count;
  for (size_t i = 0; i < count; ++i) {
    const void* instruction = qemu_plugin_tb_get_insn(block, i);
    copy->instructions[i][0] = qemu_plugin_insn_vaddr(instruction);
    qemu_plugin_insn_data(instruction, &copy->instructions[i][1], sizeof(uint32_t));
  }
  qemu_plugin_register_vcpu_tb_exec_cb(block, executed, 0, copy);
}

static void called_system(uint64_t, unsigned, int64_t number) {
  static int recordings;
  if (number != SCHED_GETSCHEDULER) return;
  if (recording) {
    if (fclose(recording) != 0) abort();
    recording = nullptr;
    return;
  }
  char name[16];
  snprintf(name, sizeof name, "%d", recordings++);
  if (!(recording = fopen(name, "wb"))) abort();
}

int qemu_plugin_install(uint64_t id) {
  qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
  qemu_plugin_register_vcpu_syscall_cb(id, called_system);
  return 0;
}
