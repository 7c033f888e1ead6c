// A copy of a model file that gives some of its inner values as outputs too.

#ifndef NBITS_GRAPH_EXPOSURE_H_
#define NBITS_GRAPH_EXPOSURE_H_

#include <span>

#include "base/file.h"
#include "graph/model.h"

namespace nbits::graph {

// Copies the model at `from` to `to`, with `values` of its main graph after its own outputs.
// Nothing else changes. External data is copied beside it unless a file of that name is there,
// since runtimes refuse links that lead out of a model's directory.
Status WriteExposed(const Path& from, std::span<const Value> values, const Path& to);

}  // namespace nbits::graph

#endif  // NBITS_GRAPH_EXPOSURE_H_
