#include "optimized/isa.h"

#include <hwy/highway.h>
#include <hwy/x86_cpuid.h>
#include <sys/auxv.h>

#include <algorithm>
#include <vector>

#include "optimized/kernels/kernels.h"

namespace nbits::optimized {

// Each file in kernels/ is compiled once for each target, and fills in its part of the table. The
// last six exist for one target each.
#define NBITS_DECLARE(TARGET, NAMESPACE)      \
  namespace NAMESPACE {                       \
  void AddPanelKernels(Kernels& kernels);     \
  void AddFloatKernels(Kernels& kernels);     \
  void AddIntegerKernels(Kernels& kernels);   \
  void AddGatherKernels(Kernels& kernels);    \
  void AddLoweringKernels(Kernels& kernels);  \
  void AddSafeguardKernels(Kernels& kernels); \
  void AddThinKernels(Kernels& kernels);      \
  void AddBfloat16Kernels(Kernels& kernels);  \
  void AddAvxVnniKernels(Kernels& kernels);   \
  void AddPairedKernels(Kernels& kernels);    \
  void AddAmxKernels(Kernels& kernels);       \
  void AddDotprodKernels(Kernels& kernels);   \
  void AddI8mmKernels(Kernels& kernels);      \
  }
HWY_VISIT_TARGETS(NBITS_DECLARE)
#undef NBITS_DECLARE

namespace {

struct Table {
  std::string_view name;
  Kernels kernels;
  int rank = 0;  // This orders the tables of one target. Lower is better.

  // Returns a copy of this table to which `add` has added methods.
  Table With(std::string_view new_name, void (*add)(Kernels&), int new_rank) const {
    Table table = {new_name, kernels, new_rank};
    add(table.kernels);
    return table;
  }
};

// Highway's targets do not tell these apart.
struct CpuFeatures {
  bool avx_vnni = false;
  bool amx_int8 = false;
  bool avx512_bf16 = false;
  bool amd = false;
  bool dotprod = false;
  bool i8mm = false;
};

CpuFeatures DetectFeatures() {
#if HWY_ARCH_X86
  enum { kEax, kEbx, kEcx, kEdx };
  constexpr uint32_t kExtendedFeatures = 7;  // This is a leaf of CPUID.
  uint32_t first[4];
  uint32_t second[4];
  hwy::x86::Cpuid(kExtendedFeatures, 0, first);
  hwy::x86::Cpuid(kExtendedFeatures, 1, second);
  return {.avx_vnni = hwy::x86::IsBitSet(second[kEax], 4),
          .amx_int8 = hwy::x86::IsBitSet(first[kEdx], 25),
          .avx512_bf16 = hwy::x86::IsBitSet(second[kEax], 5),
          .amd = hwy::x86::IsAMD()};
#elif HWY_ARCH_ARM_A64
  constexpr uint64_t kI8mm = 1 << 13;  // This is HWCAP2_I8MM, which glibc 2.28 lacks.
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .i8mm = (getauxval(AT_HWCAP2) & kI8mm) != 0};
#else
  return {};
#endif
}

// Adds the tables that have more methods than `base`.
void AddVariants([[maybe_unused]] const Table& base, [[maybe_unused]] const CpuFeatures& cpu,
                 [[maybe_unused]] std::vector<Table>& tables) {
  [[maybe_unused]] constexpr int kBeforeBase = -1;
  [[maybe_unused]] constexpr int kAfterBase = 1;
  [[maybe_unused]] constexpr int kLast = 2;
#if HWY_ARCH_ARM_A64
  if (!cpu.dotprod) return;
  tables.push_back(base.With("NEON_DOTPROD", HWY_NAMESPACE::AddDotprodKernels, kBeforeBase));
  if (cpu.i8mm)
    tables.push_back(
        tables.back().With("NEON_I8MM", HWY_NAMESPACE::AddI8mmKernels, kBeforeBase - 1));
#endif
#if HWY_TARGETS & HWY_AVX2
  if (base.kernels.target == HWY_AVX2 && cpu.avx_vnni) {
    tables.push_back(base.With("AVX2_VNNI", N_AVX2::AddAvxVnniKernels, kBeforeBase));
  }
#endif
#if HWY_TARGETS & HWY_AVX3_DL
  if (base.kernels.target != HWY_AVX3_DL) return;
  tables.push_back(
      base.With("AVX3_ZEN4", N_AVX3_DL::AddPairedKernels, cpu.amd ? kBeforeBase : kAfterBase));
  if (cpu.avx512_bf16) N_AVX3_DL::AddBfloat16Kernels(tables.back().kernels);
  // Nobody gets AMX unasked, since it has been tested on an emulator only, and never timed.
  if (cpu.amx_int8) tables.push_back(base.With("AVX3_AMX", N_AVX3_DL::AddAmxKernels, kLast));
#endif
}

// Highway calls the baseline of Arm NEON_WITHOUT_AES.
std::string_view NameOf(int64_t target) { return HWY_ARCH_ARM ? "NEON" : hwy::TargetName(target); }

std::vector<Table> SupportedTables() {
  const CpuFeatures cpu = DetectFeatures();
  std::vector<Table> tables;
  // Highway visits the baseline twice, so each target is struck off once it has its table.
  int64_t missing = HWY_SUPPORTED_TARGETS;
#define NBITS_ADD(TARGET, NAMESPACE)                            \
  if (missing & (TARGET)) {                                     \
    missing &= ~(TARGET);                                       \
    Table table = {NameOf(TARGET)};                             \
    NAMESPACE::AddPanelKernels(table.kernels);                  \
    NAMESPACE::AddFloatKernels(table.kernels);                  \
    NAMESPACE::AddIntegerKernels(table.kernels);                \
    NAMESPACE::AddSafeguardKernels(table.kernels);              \
    NAMESPACE::AddGatherKernels(table.kernels);                 \
    NAMESPACE::AddLoweringKernels(table.kernels);               \
    const size_t first = tables.size();                         \
    AddVariants(table, cpu, tables);                            \
    tables.push_back(std::move(table));                         \
    /* Thin methods come last, so that they take precedence. */ \
    for (Table& added : std::span(tables).subspan(first))       \
      NAMESPACE::AddThinKernels(added.kernels);                 \
  }
  HWY_VISIT_TARGETS(NBITS_ADD)
#undef NBITS_ADD
  // Highway's number for a target is lower for a better one.
  std::ranges::sort(tables, {}, [](const Table& t) { return std::pair(t.kernels.target, t.rank); });
  return tables;
}

}  // namespace

std::span<const Isa> Isa::Supported() {
  static const std::vector<Table> tables = SupportedTables();
  static const std::vector<Isa> supported = [] {
    std::vector<Isa> list;
    list.reserve(tables.size());
    for (const Table& table : tables) list.emplace_back(table.name, &table.kernels);
    return list;
  }();
  return supported;
}

Result<Isa> Isa::Named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Isa& isa : Supported()) {
    if (isa.name() == name) return isa;
    names.push_back(isa.name());
  }
  return Fail("isa is '{}', expected one that this CPU has: {}", name, Join(names, ", "));
}

}  // namespace nbits::optimized
