// Questions about the graph that ONNX Runtime offers to a provider. A null node or value stands for
// one that is not there, and every function takes it, so a chain of calls needs only one test.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_ORT_GRAPH_H_
#define NBITS_BINDINGS_ONNXRUNTIME_ORT_GRAPH_H_

#include <onnxruntime_cxx_api.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/node.h"

namespace nbits::onnxruntime {

using GraphNode = Ort::ConstNode;
using GraphValue = Ort::ConstValueInfo;

inline constexpr const char* kProviderName = "nbits";
inline constexpr const char* kMicrosoft = "com.microsoft";

// Returns whether the node has this operator, and no other provider has taken it.
bool Is(GraphNode node, std::string_view op_type, std::string_view domain = "");

GraphValue Input(GraphNode node, size_t slot);
GraphValue Output(GraphNode node, size_t slot = 0);

// Returns the input of a node with two that is not `value`.
GraphValue OtherInput(GraphNode node, GraphValue value);

GraphNode Producer(GraphValue value);

// Returns the node that reads the value, if it reads it once and nothing else does. A value that
// the graph returns has no such node.
GraphNode SoleReader(GraphValue value);

// A value that is not there has an empty name.
std::string NameOf(GraphValue value);
std::vector<std::string> NamesOf(const std::vector<GraphValue>& values);

TensorType TypeOf(GraphValue value);

// Returns whether the value is an initializer that no input can override.
bool IsConstant(GraphValue value);

// The bytes of a constant are borrowed from the graph.
std::optional<Tensor> ConstantOf(GraphValue value);

// Returns the elements of a constant of this type, which T must match. Any other value has none.
template <class T>
std::vector<T> ElementsOf(GraphValue value, ElementType type) {
  const std::optional<Tensor> constant = ConstantOf(value);
  std::vector<T> elements(constant && constant->type == type ? constant->size() : 0);
  for (size_t i = 0; i < elements.size(); ++i) elements[i] = LoadElement<T>(constant->bytes, i);
  return elements;
}

// The bytes are borrowed from `value`.
Tensor Borrow(Ort::ConstValue value);

// Returns a tensor that owns a copy of the bytes.
Tensor Copy(const Tensor& tensor);

// T is int64_t, float or std::string.
template <class T>
T AttributeOr(GraphNode node, const char* name, const T& fallback) {
  Ort::ConstOpAttr attribute;
  T value;
  const bool found = node && node.GetAttributeByName(name, attribute).IsOK() && attribute &&
                     attribute.GetValue(value).IsOK();
  return found ? value : fallback;
}

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_ORT_GRAPH_H_
