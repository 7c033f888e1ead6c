// The files that a model keeps its tensors in.

#ifndef NBITS_GRAPH_EXTERNAL_DATA_H_
#define NBITS_GRAPH_EXTERNAL_DATA_H_

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "base/file.h"

namespace nbits::graph {

class ExternalData {
 public:
  // `owner` is the model or tensor file that refers to the data. It is empty for a model that
  // came from memory.
  explicit ExternalData(Path owner) : owner_(std::move(owner)) {}

  // Returns the file that `location` names. With all links followed, it must lie under the owner's
  // directory or under that of the file which the owner links to. So a model cannot read other
  // files, but a Hugging Face cache, where both are links into one folder, works.
  Result<Path> Resolve(const std::string& location) const;

  // Maps each file once.
  Result<MappedFile> Map(const std::string& location);

 private:
  Path owner_;
  std::mutex mutex_;
  std::map<std::string, MappedFile> files_;
};

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_EXTERNAL_DATA_H_
