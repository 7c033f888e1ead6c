#include "graph/exposure.h"

#include <algorithm>
#include <set>
#include <system_error>

#include "graph/model_proto.h"
#include "graph/tensor_proto.h"

namespace nbits::graph {

Status WriteExposed(const Path& from, std::span<const Value> values, const Path& to) {
  const auto model = NBITS_TRY(ReadModelProto(from));
  std::set<std::string> locations;
  CollectLocations(*model, locations);
  for (const std::string& location : locations) {
    const Path source = NBITS_TRY(ExternalData(from).Resolve(location));
    const Path copy = to.parent_path() / location;
    if (std::ranges::contains(Path(location), "..") || IsSameFile(copy, to)) {
      return Fail("the external data location is '{}', expected one without '..' and other than {}",
                  location, to.filename().string());
    }
    std::error_code error;
    std::filesystem::create_directories(copy.parent_path(), error);
    std::filesystem::copy_file(source, copy, std::filesystem::copy_options::skip_existing, error);
    if (error)
      return Fail("cannot copy {} to {}: {}", source.string(), copy.string(), error.message());
  }
  for (const Value& value : values) {
    onnx::ValueInfoProto& output = *model->mutable_graph()->add_output();
    output.set_name(value.name);
    *output.mutable_type() = EncodeType(value.declared.type);
  }
  return WriteFile(to, NBITS_TRY(Serialize(*model)));
}

}  // namespace nbits::graph
