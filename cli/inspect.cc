#include <algorithm>
#include <iostream>

#include "cli/commands.h"
#include "cli/table.h"
#include "graph/analysis.h"
#include "graph/model_file.h"

namespace nbits::cli {
namespace {

std::string Size(double bytes) {
  if (bytes < 1e3) return Format("{} B", bytes);
  if (bytes < 1e6) return Format("{:.1f} kB", bytes / 1e3);
  return bytes < 1e9 ? Format("{:.1f} MB", bytes / 1e6) : Format("{:.2f} GB", bytes / 1e9);
}

}  // namespace

Result<int> Inspect(const InspectArguments& arguments) {
  graph::Model model = NBITS_TRY(graph::ReadModel(arguments.model, graph::Types::kInferred));
  model.dialect = arguments.dialect;
  const int threads = arguments.threads > 0 ? arguments.threads : optimized::AvailableThreads();
  Table table = {{"node", "operator", "configuration", "output", "prepared", "scratch"}};
  size_t refused = 0;
  double prepared = 0;
  double scratch = 0;
  graph::ForEachQuantizedNode(model, threads, [&](const graph::QuantizedNode& found) {
    auto& row = table.emplace_back(std::vector{found.label, found.node.op_type});
    if (found.deferred) row.back() += " of DequantizeLinear";
    if (!found.description) {
      row.push_back("refused: " + found.description.error().ToString());
      ++refused;
      return;
    }
    const auto& [inference, configuration, memory, assumed_rows] = *found.description;
    row.insert(row.end(), {configuration, inference.output.ToString()});
    if (!memory) {
      row.insert(row.end(), {"?", "?"});
    } else if (!*memory) {
      row.push_back(memory->error().ToString());
    } else {
      const auto [prepared_bytes, scratch_bytes] = **memory;
      row.insert(row.end(),
                 {Size(prepared_bytes), (assumed_rows ? "<= " : "") + Size(scratch_bytes)});
      prepared += prepared_bytes;
      scratch = std::max<double>(scratch, scratch_bytes);
    }
  });

  const size_t nodes = table.size() - 1;
  if (nodes == 0) {
    std::cout << "The model has no quantized node.\n";
    return 0;
  }
  std::cout << Layout(table)
            << Format(
                   "\n{} valid, {} refused. Prepared weights take {}, and scratch at most {} ({}, "
                   "threads={}).\n",
                   nodes - refused, refused, Size(prepared), Size(scratch),
                   optimized::Isa::Best().name(), threads);
  return 0;
}

}  // namespace nbits::cli
