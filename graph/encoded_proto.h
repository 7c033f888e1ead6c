// Encoded values in ONNX messages, where a stock parser keeps them as the unknown field 1000.

#ifndef NBITS_GRAPH_ENCODED_PROTO_H_
#define NBITS_GRAPH_ENCODED_PROTO_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/model.h"

namespace nbits::graph {

// This holds a model's struct types by their type_id.
using Catalogue = std::map<uint64_t, EncodedValue>;

// Refuses a missing or repeated type_id, a type_ref with no target, and a cycle of references.
Result<Catalogue> ReadCatalogue(const onnx::ModelProto& model);

// Reads both the wrapped and the direct form. The payloads point into `graph`, which `owner` keeps
// alive.
Result<std::vector<Value>> ReadEncodedInitializers(const onnx::GraphProto& graph,
                                                   const Catalogue& catalogue,
                                                   const std::shared_ptr<const void>& owner);

// These convert the tensor or struct type of a graph's input, output or value_info.
Result<Operand> ReadDeclaredType(const onnx::TypeProto& type, const Catalogue& catalogue);
onnx::TypeProto WriteDeclaredType(const Operand& operand);

// Appends the wrapped form.
void AddEncodedInitializer(const std::string& name, const EncodedValue& value,
                           onnx::GraphProto& graph);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_ENCODED_PROTO_H_
