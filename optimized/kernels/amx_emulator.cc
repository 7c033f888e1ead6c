#include "optimized/kernels/amx_emulator.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace nbits::optimized {
namespace {

void Require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "AMX emulator: expected %s\n", rule);
  std::abort();
}

// An instruction with a three-byte VEX prefix.
struct Instruction {
  Instruction(const uint8_t* code, const greg_t* registers) {
    Require(code[0] == 0xc4 && (code[1] & 31) == 2, "an instruction of AMX");
    const auto value = [&](int low_bits, int extension_bit) {
      constexpr int kByNumber[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                   REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                   REG_R12, REG_R13, REG_R14, REG_R15};
      return registers[kByNumber[(low_bits & 7) + (code[1] >> extension_bit & 1 ? 0 : 8)]];
    };
    operation = (code[2] & 3) << 8 | code[3];
    const int mode = code[4] >> 6;
    operands = {code[4] >> 3 & 7, code[4] & 7, ~code[2] >> 3 & 15};
    if (mode == 3) return;

    int base = code[4];
    if ((base & 7) == 4) {
      base = code[length++];
      stride = value(base >> 3, 6) << (base >> 6);
    }
    Require(mode != 0 || (base & 7) != 5, "an address with a base register");
    int32_t displacement = 0;
    if (mode == 1) displacement = code[length] - (code[length] & 128) * 2;
    if (mode == 2) std::memcpy(&displacement, code + length, 4);
    length += mode * mode;
    address = std::bit_cast<uint8_t*>(value(base, 5) + displacement);
  }

  int operation;  // The implied prefix, then the opcode.
  std::array<int, 3> operands;
  uint8_t* address = nullptr;
  int64_t stride = 0;
  int length = 5;
};

struct Register {
  int rows;
  int row_bytes;
  int8_t bytes[16][64];
};

std::array<uint8_t, 64> configuration;
std::array<Register, 8> unit;
int64_t multiplication_count = 0;

Register& Configured(int number) {
  Require(number < 8 && unit[number].rows > 0 && unit[number].row_bytes % 4 == 0,
          "a configured register of whole words");
  return unit[number];
}

void Configure(const uint8_t* shapes) {
  std::memcpy(configuration.data(), shapes, configuration.size());
  unit = {};
  auto rest = configuration;
  if (rest[0] == 0) return configuration.fill(0);
  Require(std::exchange(rest[0], 0) == 1, "palette 0 or 1");
  for (int i = 0; i < 8; ++i) {
    unit[i] = {std::exchange(rest[48 + i], 0), std::exchange(rest[16 + 2 * i], 0)};
    Require(unit[i].rows <= 16 && unit[i].row_bytes <= 64 &&
                (unit[i].rows == 0) == (unit[i].row_bytes == 0),
            "up to 16 rows of up to 64 bytes");
  }
  Require(std::ranges::count(rest, 0) == 64, "zeros in the rest of the configuration");
}

void MultiplyAdd(Register& c, const Register& a, const Register& b) {
  Require(&c != &a && &c != &b && &a != &b, "three different registers");
  Require(c.rows == a.rows && c.row_bytes == b.row_bytes && a.row_bytes == 4 * b.rows,
          "shapes that fit");
  ++multiplication_count;
  for (int m = 0; m < c.rows; ++m) {
    for (int n = 0; n < c.row_bytes; n += 4) {
      uint32_t sum;
      std::memcpy(&sum, &c.bytes[m][n], 4);
      for (int k = 0; k < a.row_bytes; ++k) sum += a.bytes[m][k] * b.bytes[k / 4][n + k % 4];
      std::memcpy(&c.bytes[m][n], &sum, 4);
    }
  }
}

void Execute(const Instruction& i) {
  enum {
    kConfigure = 0x049,
    kTellConfiguration = 0x149,
    kZero = 0x349,
    kLoad = 0x34b,
    kStore = 0x24b,
    kSignedDots = 0x35e
  };
  if (i.operation == kConfigure && i.address) return Configure(i.address);
  if (i.operation == kTellConfiguration && i.address) {
    std::ranges::copy(configuration, i.address);
    return;
  }
  Register& r = Configured(i.operands[0]);
  if (i.operation == kSignedDots)
    return MultiplyAdd(r, Configured(i.operands[1]), Configured(i.operands[2]));
  Require(i.operation == kZero || (i.address && (i.operation == kLoad || i.operation == kStore)),
          "an instruction that is emulated");
  for (int row = 0; row < r.rows; ++row) {
    if (i.operation == kZero) std::memset(r.bytes[row], 0, r.row_bytes);
    if (i.operation == kLoad) std::memcpy(r.bytes[row], i.address + row * i.stride, r.row_bytes);
    if (i.operation == kStore) std::memcpy(i.address + row * i.stride, r.bytes[row], r.row_bytes);
  }
}

void OnIllegalInstruction(int, siginfo_t* info, void* context) {
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const Instruction instruction(static_cast<const uint8_t*>(info->si_addr), registers);
  Execute(instruction);
  registers[REG_RIP] += instruction.length;
}

}  // namespace

AmxEmulator::AmxEmulator() {
  struct sigaction action = {};
  action.sa_sigaction = OnIllegalInstruction;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGILL, &action, &previous_);
}

AmxEmulator::~AmxEmulator() { sigaction(SIGILL, &previous_, nullptr); }

int64_t AmxEmulator::multiplications() { return multiplication_count; }

}  // namespace nbits::optimized
