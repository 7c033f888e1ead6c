// The files in which users give a model its inputs.

#ifndef NBITS_GRAPH_INPUT_FILES_H_
#define NBITS_GRAPH_INPUT_FILES_H_

#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "graph/model.h"

namespace nbits::graph {

// Reads what numpy.save has written. The result borrows the file's bytes if they are row-major.
Result<Tensor> ParseNpy(const MappedFile& file);

// Reads each file as .npy if its name ends so, and otherwise as an ONNX TensorProto. The tensor of
// a .npy file is named after the file.
Result<std::vector<NamedTensor>> ReadInputs(std::span<const std::string> paths);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_INPUT_FILES_H_
