// An ONNX model as plain data: the parts that running, inspecting or building one needs.

#ifndef NBITS_GRAPH_MODEL_H_
#define NBITS_GRAPH_MODEL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/node.h"

namespace nbits::graph {

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

// A named value: a graph's input, output, value_info or initializer.
struct Value {
  std::string name;
  Operand declared;  // This has the type or, for an encoded value, the whole value.
  // This is set for a constant tensor. Data is decoded or mapped only when it is asked for, so one
  // bad or missing tensor spoils only the nodes that use it.
  std::function<Result<Tensor>()> load;

  static Value Typed(std::string name, const Tensor& like) {
    return {std::move(name), {{like.type, ToShape(like.dims)}}};
  }
  static Value Constant(std::string name, const Tensor& tensor) {
    Value value = Typed(std::move(name), tensor);
    value.load = [tensor] { return tensor; };
    return value;
  }
};

struct Graph;

// An attribute of a node inside a function, which takes its value from the call.
struct AttributeReference {
  std::string name;          // This is the node's attribute.
  std::string source;        // This is the function's attribute that supplies the value.
  std::string type = "INT";  // This is ONNX's name for the attribute's type.
};

struct GraphNode {
  std::string op_type;
  std::string domain;  // The standard domain is empty, also if the model spells it ai.onnx.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Attribute> attributes;
  std::string name;
  std::vector<Graph> subgraphs;   // They are in the order of the attributes that hold them.
  std::optional<Value> constant;  // A Constant node gives this value.
  // An Attribute holds only an integer. On other nodes than Constant, the value of an attribute of
  // type FLOAT, FLOATS, INTS or TENSOR is here as well, as a tensor with the attribute's name.
  std::vector<Value> tensor_attributes;
  std::vector<AttributeReference> references;
  std::string overload;  // This chooses among functions that have the same domain and name.

  // Returns the value of an integer attribute, or nothing if the node lacks it.
  std::optional<int64_t> Int(std::string_view attribute) const {
    for (const Attribute& given : attributes) {
      if (given.name == attribute) return given.value;
    }
    return std::nullopt;
  }
  bool Is(std::string_view standard_op) const { return domain.empty() && op_type == standard_op; }
  // Returns the node's name or, if it has none, that of its first output.
  std::string Label() const { return name.empty() && !outputs.empty() ? outputs[0] : name; }
};

struct Graph {
  std::string name;  // A subgraph is named after the attribute that holds it.
  std::vector<GraphNode> nodes;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Value> initializers;
  std::vector<Value> value_info;
};

// Calls visit(name) for each value that the node or anything in its subgraphs reads.
template <class Visit>
void ForEachRead(const GraphNode& node, const Visit& visit) {
  for (const std::string& name : node.inputs) visit(name);
  for (const Graph& subgraph : node.subgraphs) {
    for (const GraphNode& inner : subgraph.nodes) ForEachRead(inner, visit);
    for (const Value& output : subgraph.outputs) visit(output.name);
  }
}

// A model-local function. A node calls it by having its domain, and its name as op_type.
struct Function {
  std::string domain;
  std::string name;
  // The body sees no names but its own. It has no initializers, and its inputs and outputs need no
  // types.
  Graph body;
  std::vector<std::string> attributes;  // These attributes have no default.
  std::vector<Attribute> defaults;      // These have one.
  std::vector<Value> tensor_defaults;   // See GraphNode::tensor_attributes.
  std::string overload;
  int64_t opset = 1;  // The function imports this version of com.microsoft.
};

struct Model {
  Graph graph;
  int64_t opset = 1;  // The model imports this version of com.microsoft.
  std::vector<Function> functions;
  Dialect dialect = Dialect::kOnnxRuntime;  // Its user chooses this, for no model file says it.
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_MODEL_H_
