#include <iostream>

#include "cli/commands.h"
#include "graph/fusion.h"

namespace nbits::cli {

Result<int> Fuse(const FuseArguments& arguments) {
  const graph::FusionCount count =
      NBITS_TRY(graph::FuseBias(Path(arguments.input), arguments.output, arguments.dialect));
  std::cout << Format("Fused a bias into {} of {} {} nodes, and wrote {}\n", count.fused,
                      count.candidates, count.op_type, arguments.output);
  for (const auto& [op_type, nodes] : count.without_fusion) {
    std::cout << Format("{} has no fusion; {} left unchanged\n", op_type, nodes);
  }
  return 0;
}

}  // namespace nbits::cli
