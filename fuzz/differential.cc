// Whatever the validator accepts runs on both implementations, which agree within the bound on
// every instruction set, with the weights prepared or not.

#include "fuzz/edited_node.h"
#include "fuzz/target.h"
#include "graph/operators.h"
#include "judge/expect.h"
#include "optimized/thread_pool.h"

namespace nbits::fuzz {
namespace {

template <class Problem>
void CompareWithTheReference(const graph::Operator& op, const Node& node,
                             const Result<Checked<Problem>>& problem, size_t choice) {
  if (!problem || (*problem)->output_bytes() > kMostOutputBytes) return;
  const judge::Expectation expected = Require(judge::Expect(*problem));
  const std::vector<bool> constant(node.inputs.size(), choice % 2 == 1);
  static optimized::ThreadPool pool(3);
  for (const optimized::Isa isa : optimized::Isa::Supported()) {
    optimized::Context context(choice % 16 == 0 ? &pool : nullptr, isa);
    const auto mismatch =
        judge::Compare(Require(op.make_optimized_kernel(context)->Run(node, constant)), expected);
    if (mismatch) Require(false, Format("{}: {}", isa.name(), mismatch->message));
  }
}

}  // namespace

void Try(Bytes input) {
  const EditedNode edited(input, /*mostly_values=*/true);
  const Node& node = edited.node;
  if (edited.is_matmul) {
    CompareWithTheReference(graph::MatMulOperator(), node, CheckMatMul(node), input.size());
  } else {
    CompareWithTheReference(graph::GatherOperator(), node, CheckGather(node), input.size());
  }
}

}  // namespace nbits::fuzz
