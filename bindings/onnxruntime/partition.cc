#include "bindings/onnxruntime/partition.h"

#include <algorithm>
#include <map>
#include <set>

#include "bindings/onnxruntime/neighbours/neighbours.h"
#include "bindings/onnxruntime/products.h"
#include "bindings/onnxruntime/quantized_node.h"

namespace nbits::onnxruntime {
namespace {

constexpr std::optional<Match> (*kNeighbours[])(GraphNode) = {
    MatchActivation, MatchNormalization, MatchSpeltAttention, MatchGroupQueryAttention};

// Returns whether no value leaves the match but its step's outputs.
bool IsClosed(const Match& match) {
  for (const GraphNode node : match.nodes) {
    for (const GraphValue value : node.GetOutputs()) {
      if (!value || std::ranges::contains(match.step->outputs, NameOf(value))) continue;
      if (value.IsGraphOutput()) return false;
      for (const auto& reader : value.GetConsumers()) {
        if (!std::ranges::contains(match.nodes, reader.node.GetId(), &GraphNode::GetId))
          return false;
      }
    }
  }
  return true;
}

class Partitioner {
 public:
  explicit Partitioner(const Settings& settings) : settings_(settings) {}

  // `nodes` are in topological order.
  Partition Run(const std::vector<GraphNode>& nodes) && {
    for (const GraphNode node : nodes) {
      if (const Status taken = TakeIfQuantized(node); !taken) Leave(node, taken.error());
    }
    if (settings_.fusion == Fusion::kAll) {
      for (const GraphNode node : nodes) TakeIfNeighbour(node);
    }
    FormRegions(nodes);
    return std::move(partition_);
  }

 private:
  Status TakeIfQuantized(GraphNode node) {
    const OperatorSchema* schema = SchemaOf(node);
    if (!schema && !IsDequantizeForm(node)) return {};
    ++partition_.quantized;
    if (!schema) {
      Add(NBITS_TRY(MatchDequantizeForm(node, settings_)));
      return {};
    }
    const Node read = NBITS_TRY(ReadQuantizedNode(node, *schema));
    if (schema == &matmul::kSchema && settings_.fusion != Fusion::kNone &&
        HasConstantWeights(node)) {
      Add(MatchMatMulNBits(node, read));
    } else {
      partition_.lone_nodes.push_back(node);
    }
    return {};
  }

  void Leave(GraphNode node, const Error& error) {
    std::vector<LeftNodes>& left = partition_.left;
    const auto same = std::ranges::find(left, error.ToString(), &LeftNodes::reason);
    (same == left.end() ? left.emplace_back(error.ToString()) : *same).nodes.push_back(node);
  }

  // A neighbour is taken only if it reads what a step of ours has made.
  void TakeIfNeighbour(GraphNode node) {
    const auto is_taken = [&](GraphNode each) { return match_of_.contains(each.GetId()); };
    const auto is_ours = [&](const std::string& name) { return made_.contains(name); };
    for (const auto find : kNeighbours) {
      std::optional<Match> match = is_taken(node) ? std::nullopt : find(node);
      if (match && std::ranges::none_of(match->nodes, is_taken) && IsClosed(*match) &&
          std::ranges::any_of(match->step->inputs, is_ours)) {
        Add(*std::move(match));
      }
    }
  }

  void Add(Match match) {
    for (const GraphNode node : match.nodes) match_of_[node.GetId()] = matches_.size();
    made_.insert_range(match.step->outputs);
    made_.erase("");
    matches_.push_back(std::move(match));
  }

  // A run alternates between phases. Even phases have the nodes that are not fused, and each odd
  // phase is a region. Everything goes into the first phase of its kind in which its inputs exist.
  void FormRegions(const std::vector<GraphNode>& nodes) {
    std::map<std::string, size_t> phase_of;
    const auto place = [&](const std::vector<std::string>& inputs,
                           const std::vector<std::string>& outputs, size_t parity) {
      size_t phase = 0;
      for (const std::string& name : inputs) phase = std::max(phase, phase_of[name]);
      phase += phase % 2 != parity;
      for (const std::string& name : outputs) phase_of[name] = name.empty() ? 0 : phase;
      return phase;
    };
    for (const GraphNode node : nodes) {
      const auto found = match_of_.find(node.GetId());
      if (found == match_of_.end()) {
        std::vector<GraphValue> inputs = node.GetInputs();
        inputs.append_range(node.GetImplicitInputs());
        place(NamesOf(inputs), NamesOf(node.GetOutputs()), 0);
        continue;
      }
      // A match is placed at the first of its nodes that makes an output of its step.
      Match& match = matches_[found->second];
      if (!match.step || !std::ranges::contains(match.step->outputs, NameOf(Output(node))))
        continue;
      const size_t region = place(match.step->inputs, match.step->outputs, 1) / 2;
      if (region == partition_.regions.size()) partition_.regions.emplace_back();
      Join(match, partition_.regions[region]);
    }
  }

  static void Join(Match& match, Region& region) {
    region.nodes.append_range(match.nodes);
    std::unique_ptr<Step> step = std::move(match.step);
    for (const std::unique_ptr<Step>& earlier : region.steps) {
      if (earlier->Absorb(*step)) return;
    }
    region.steps.push_back(std::move(step));
  }

  const Settings& settings_;
  Partition partition_;
  std::vector<Match> matches_;
  std::map<size_t, size_t> match_of_;  // This maps a node's id to its position in `matches_`.
  std::set<std::string> made_;         // These are the outputs of all steps.
};

}  // namespace

Partition PartitionGraph(Ort::ConstGraph graph, const Settings& settings) {
  return Partitioner(settings).Run(graph.GetNodes());
}

}  // namespace nbits::onnxruntime
