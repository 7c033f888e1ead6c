// Reading and writing .onnx models and .pb tensors.

#ifndef NBITS_GRAPH_MODEL_FILE_H_
#define NBITS_GRAPH_MODEL_FILE_H_

#include <string>
#include <vector>

#include "base/file.h"
#include "graph/model.h"

namespace nbits::graph {

// kInferred adds to value_info whatever ONNX's whole-model shape inference finds.
enum class Types { kAsDeclared, kInferred };

Result<Model> ReadModel(const Path& path, Types types = Types::kAsDeclared);
Result<Model> ParseModel(Bytes bytes, Types types = Types::kAsDeclared);

// Returns the files that hold the external data of a model, as far as they can be found.
Result<std::vector<Path>> ExternalFiles(const Path& model);

// Writes IR version 10 with standard opset 21. Attributes that hold strings or types are left
// out. Initializers of 64 MB or more go to `<name of the model file>.data`.
// With Storage::kAwkward every initializer goes there, each at an odd offset.
enum class Storage { kUsual, kAwkward };
Status WriteModel(const Model& model, const Path& path, Storage storage = Storage::kUsual);
// Returns the same model as bytes, with every initializer inline.
Result<std::string> SerializeModel(const Model& model);

// With kChecked, a tensor whose bytes do not fill its shape is an error.
enum class Validity { kChecked, kAsFound };

Result<NamedTensor> ReadTensor(const Path& path, Validity validity = Validity::kChecked);
Status WriteTensor(const NamedTensor& tensor, const Path& path);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_MODEL_FILE_H_
