#include "conformance/mutants/model_kernel.h"

#include <deque>
#include <utility>

namespace nbits::conformance::model {
namespace {

// What a loaded model remembers from run to run.
struct Loaded {
  const Kernel& kernel;
  std::deque<MatMul> matmuls;
  std::deque<Gather> gathers;

  Result<Tensor> Run(const CaseNode& node, Bytes previous) {
    std::vector<uint8_t> output(previous.begin(), previous.end());
    if (node.op_type == matmul::kName) {
      const auto p = NBITS_TRY(CheckMatMul(node.node));
      matmuls.push_back({p->weights, p->M, p->a, p->bias, p->output_dims, node.fed, nullptr});
      matmuls.back().fed.resize(matmul::kBias + 1);
      matmuls.back().first = &matmuls.front();
      return kernel.matmul.Run(matmuls.back(), std::move(output));
    }
    const auto p = NBITS_TRY(CheckGather(node.node));
    gathers.push_back({*p, std::ssize(*node.node.input(gather::kIndices)->type.shape), 0, nullptr});
    for (const Attribute& attribute : node.node.attributes) {
      if (attribute.name == "gather_axis") gathers.back().gather_axis = attribute.value;
    }
    gathers.back().first = &gathers.front();
    return kernel.gather.Run(gathers.back(), std::move(output));
  }
};

}  // namespace

Result<std::vector<Outcome>> Kernel::Run(const Case& c) {
  Loaded loaded = {*this};
  std::vector<std::vector<CaseNode>> runs;
  std::vector<Outcome> outcomes;
  for (const DataSet& data : c.data_sets) {
    Outcome outcome;
    for (const CaseNode& node : runs.emplace_back(NBITS_TRY(NodesOf(c.model, data)))) {
      const size_t j = outcome.outputs.size();
      const auto output =
          loaded.Run(node, outcomes.empty() ? Bytes() : outcomes.back().outputs[j].bytes);
      if (!output) {
        const bool runs_anyway = unchecked && output.error().rule == Name(*unchecked);
        outcomes.push_back({runs_anyway ? Outcome::Kind::kUnreadable : Outcome::Kind::kRefused,
                            {},
                            output.error().message});
        return outcomes;
      }
      outcome.outputs.push_back(*output);
    }
    outcomes.push_back(std::move(outcome));
  }
  return outcomes;
}

}  // namespace nbits::conformance::model
