#include "conformance/run/in_process.h"

#include "graph/session.h"

namespace nbits::conformance {

std::vector<Outcome> RunInProcess(const Case& c, graph::Backend& backend) {
  graph::Session session(c.model, backend);
  std::vector<Outcome> outcomes;
  for (const DataSet& data : c.data_sets) {
    const auto outputs = session.Run(data.inputs);
    Outcome& outcome = outcomes.emplace_back();
    if (!outputs) {
      const Error& error = outputs.error();
      outcome = {Outcome::Kind::kRefused, {}, error.ToString()};
      outcome.rule = error.rule;
      break;
    }
    for (const graph::NamedTensor& output : *outputs) outcome.outputs.push_back(output.tensor);
  }
  return outcomes;
}

}  // namespace nbits::conformance
