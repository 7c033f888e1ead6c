// Between ONNX's messages for tensors, types and attributes, and ours.

#ifndef NBITS_GRAPH_TENSOR_PROTO_H_
#define NBITS_GRAPH_TENSOR_PROTO_H_

#include <onnx/onnx_pb.h>

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "graph/external_data.h"
#include "schema/node.h"

namespace nbits::graph {

// Parses a whole message. `what` is its name for the error, such as "an ONNX model".
Status ParseMessage(Bytes bytes, std::string_view what, google::protobuf::MessageLite& message);
Result<std::string> Serialize(const google::protobuf::MessageLite& message);

// Borrows raw_data, which `owner` keeps alive, maps external data, and converts the typed fields.
// The size of the data is left for the validator to check.
Result<Tensor> DecodeTensor(const onnx::TensorProto& proto, std::shared_ptr<const void> owner,
                            ExternalData& external);

// Returns the dense tensor. Its elements must be whole bytes, and take less than 2 GB in all.
Result<Tensor> DecodeSparse(const onnx::SparseTensorProto& proto,
                            const std::shared_ptr<const void>& owner, ExternalData& external);

// Returns the message with everything but the data.
onnx::TensorProto TensorHeader(std::string_view name, const Tensor& tensor);

TensorType TypeOf(const onnx::TensorProto& proto);
// A type that is not a tensor comes back with an unknown element type and shape.
TensorType DecodeType(const onnx::TypeProto& proto);
onnx::TypeProto EncodeType(const TensorType& type);

// Adds the location of the external data of every tensor, anywhere in a message.
void CollectLocations(const google::protobuf::Message& message, std::set<std::string>& locations);

Attribute DecodeAttribute(const onnx::AttributeProto& proto);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_TENSOR_PROTO_H_
