#include "graph/operators.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace nbits::graph {

std::span<const Operator* const> Operators() {
  static const std::array operators = {&MatMulOperator(), &GatherOperator()};
  return operators;
}

const Operator* FindOperator(const GraphNode& node) {
  if (node.domain != kMicrosoftDomain) return nullptr;
  const auto found = std::ranges::find(Operators(), node.op_type,
                                       [](const Operator* op) { return op->schema.name; });
  return found == Operators().end() ? nullptr : *found;
}

Node WithoutOperands(const GraphNode& node, int64_t opset, Dialect dialect) {
  const bool unnamed = node.outputs.size() == 1 && node.outputs[0].empty();
  return {.attributes = node.attributes,
          .inputs = std::vector<std::optional<Operand>>(node.inputs.size()),
          .outputs = unnamed ? 0 : static_cast<int>(node.outputs.size()),
          .opset = opset,
          .dialect = dialect};
}

Result<Output> Output::Allocate(ElementType type, const Dims& dims) {
  static const int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const int64_t size = NBITS_TRY(ByteCount("the output", type, dims));
  if (size > memory) {
    return Fail("the output {} takes {} bytes, expected at most this machine's memory of {}",
                ToString(dims), size, memory);
  }
  const auto buffer = std::make_shared<optimized::Buffer>(
      NBITS_TRY(optimized::Buffer::Allocate(size, "the output")));
  const MutableBytes bytes(buffer->data(), size);
  return Output{{type, dims, bytes, buffer}, bytes};
}

}  // namespace nbits::graph
