#include "optimized/isa.h"

#include <hwy/highway.h>
#include <hwy/x86_cpuid.h>

#include <algorithm>
#include <vector>

#include "optimized/kernels/kernels.h"

namespace nbits::optimized {

// Each file in kernels/ is compiled once for each target, and fills in its part of the table. The
// last three exist for one target each.
#define NBITS_DECLARE(TARGET, NAMESPACE)    \
  namespace NAMESPACE {                     \
  void AddPanelKernels(Kernels& kernels);   \
  void AddFloatKernels(Kernels& kernels);   \
  void AddIntegerKernels(Kernels& kernels); \
  void AddGatherKernels(Kernels& kernels);  \
  void AddVexKernels(Kernels& kernels);     \
  void AddPairedKernels(Kernels& kernels);  \
  void AddAmxKernels(Kernels& kernels);     \
  }
HWY_VISIT_TARGETS(NBITS_DECLARE)
#undef NBITS_DECLARE

namespace {

struct Table {
  std::string_view name;
  Kernels kernels;
  int rank = 0;  // Among the tables of one target. Lower is better.

  Table With(std::string_view new_name, void (*add)(Kernels&), int new_rank) const {
    Table table = {new_name, kernels, new_rank};
    add(table.kernels);
    return table;
  }
};

// Adds the tables that have more methods than `base`, for what Highway's targets do not tell apart.
void AddVariants([[maybe_unused]] const Table& base, [[maybe_unused]] std::vector<Table>& tables) {
#if HWY_ARCH_X86
  uint32_t features[4];
  uint32_t more_features[4];
  hwy::x86::Cpuid(7, 0, features);
  hwy::x86::Cpuid(7, 1, more_features);
#endif
#if HWY_TARGETS & HWY_AVX2
  if (base.kernels.target == HWY_AVX2 && hwy::x86::IsBitSet(more_features[0], 4)) {
    tables.push_back(base.With("AVX2_VNNI", N_AVX2::AddVexKernels, -1));
  }
#endif
#if HWY_TARGETS & HWY_AVX3_DL
  if (base.kernels.target != HWY_AVX3_DL) return;
  tables.push_back(base.With("AVX3_ZEN4", N_AVX3_DL::AddPairedKernels, hwy::x86::IsAMD() ? -1 : 1));
  // Nobody gets it unasked, since it has been tested on an emulator only, and never timed.
  if (hwy::x86::IsBitSet(features[3], 25)) {
    tables.push_back(base.With("AVX3_AMX", N_AVX3_DL::AddAmxKernels, 2));
  }
#endif
}

std::vector<Table> SupportedTables() {
  std::vector<Table> tables;
#define NBITS_ADD(TARGET, NAMESPACE)             \
  if (hwy::SupportedTargets() & (TARGET)) {      \
    Table table = {hwy::TargetName(TARGET)};     \
    NAMESPACE::AddPanelKernels(table.kernels);   \
    NAMESPACE::AddFloatKernels(table.kernels);   \
    NAMESPACE::AddIntegerKernels(table.kernels); \
    NAMESPACE::AddGatherKernels(table.kernels);  \
    AddVariants(table, tables);                  \
    tables.push_back(std::move(table));          \
  }
  HWY_VISIT_TARGETS(NBITS_ADD)
#undef NBITS_ADD
  // Highway's number for a target is lower for a better one. It visits the baseline twice.
  std::ranges::sort(tables, {}, [](const Table& t) { return std::pair(t.kernels.target, t.rank); });
  tables.erase(std::ranges::unique(tables, {}, &Table::name).begin(), tables.end());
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
