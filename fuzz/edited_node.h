// A fuzzer's input as a node: the generator makes a valid one from the input's last bytes, in
// either dialect, and the rest are edits to it. So most inputs are valid or nearly so, and any raw
// node can be reached.

#ifndef NBITS_FUZZ_EDITED_NODE_H_
#define NBITS_FUZZ_EDITED_NODE_H_

#include <deque>
#include <vector>

#include "schema/node.h"

namespace nbits::fuzz {

struct EditedNode {
  // With `mostly_values` few edits touch types, shapes or attributes.
  EditedNode(Bytes input, bool mostly_values);
  EditedNode(const EditedNode&) = delete;

  bool is_matmul;
  Node node;
  // Each operand has an allocation of just its size, so that a sanitizer sees any read beyond it.
  std::deque<std::vector<uint8_t>> buffers;
};

}  // namespace nbits::fuzz

#endif  // NBITS_FUZZ_EDITED_NODE_H_
