// The expected outputs of a model in which quantized nodes have neighbours.
//
// The model runs in a session, and each computed value carries a bound on how far a correct
// runtime's value may be from ours. docs/error-bound.md derives the bounds. They allow a runtime to
// fuse nodes, and so to leave out any rounding between them.

#ifndef NBITS_CONFORMANCE_GENERATE_GRAPH_ORACLE_H_
#define NBITS_CONFORMANCE_GENERATE_GRAPH_ORACLE_H_

#include <vector>

#include "conformance/case/case.h"
#include "judge/compare.h"
#include "judge/profile.h"

namespace nbits::conformance {

// Returns an expectation for each output. Fails if a quantized node reads a value that is not
// known exactly, since its bound would not hold.
Result<std::vector<judge::Expectation>> ExpectOfGraph(const graph::Model& model,
                                                      const DataSet& data,
                                                      const judge::LibertiesOf& liberties);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_GRAPH_ORACLE_H_
