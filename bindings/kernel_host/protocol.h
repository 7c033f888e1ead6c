// The protocol between the nbits command and a host, which is a program that calls a user's kernel
// functions. The host in this directory calls C functions, and the Python package has one for
// Python functions. Both ends come from the same release, so the protocol is not an interface.
//
// A number is 8 bytes, little-endian. A blob is a number and then that many bytes, and a text is a
// blob. A type is ONNX's number of the element type, the rank, and each dimension. The command
// sends a request, which starts with its kind, and the host answers before the next one comes.
//
//   Request  Is followed by                                     The reply's payload
//   OPEN     The library's path                                 The operators, with spaces between,
//                                                               and any version on a second line
//   CALL     The node's number, a placement, the threads,       The output's bytes
//            the operator's name,
//            the count of attributes, each a name and a value,
//            the count of input slots, each a name, a presence
//              and, if its bytes follow, a type and a blob,
//            the output's name, type and size in bytes
//   TIME     Microseconds for which to repeat the last call     For each pass over the nodes, its
//            of every node                                      nanoseconds as a number
//   FORGET   Nothing. The host drops all nodes                  Empty
//
// Nodes are numbered from 0 in the order of their first calls. A reply is the marker, a status, a
// message as a text, and the payload as a blob, which is empty unless the status is DONE.

#ifndef NBITS_BINDINGS_KERNEL_HOST_PROTOCOL_H_
#define NBITS_BINDINGS_KERNEL_HOST_PROTOCOL_H_

// NOLINTBEGIN(readability-identifier-naming): this is C.

// The command skips what a launcher prints before this. Its last character is the version.
#define HOST_MARKER "\001nbits:1"

enum host_request { HOST_OPEN = 1, HOST_CALL = 2, HOST_TIME = 3, HOST_FORGET = 4 };

enum host_presence {
  HOST_OMITTED = 0,
  HOST_VARIABLE = 1,  // Its bytes follow.
  HOST_CONSTANT = 2,  // Its bytes follow, and later calls of the node will not send them again.
  HOST_KEPT = 3       // It is the constant that an earlier call of the node sent.
};

// Where each array of a call lies between its two guards, which are pages that cannot be touched.
enum host_placement {
  HOST_AT_START = 0,      // It starts where the first guard ends.
  HOST_AT_END = 1,        // It ends as near to the second guard as its alignment allows.
  HOST_LEAST_ALIGNED = 2  // Its address is an odd multiple of its alignment.
};

enum host_status {
  HOST_DONE = 0,
  HOST_REFUSED = 1,  // The function does not support the operands.
  HOST_WRONG = 2,    // It returned without giving a whole output of the right type and shape.
  HOST_CRASHED = 3,  // It failed, or touched memory that is not its own. The host lives on.
  HOST_DYING = 4,    // The same, but the host cannot go on and must be started again.
  HOST_ERROR = 5     // This is no verdict on the function: the library is missing, say.
};

// NOLINTEND(readability-identifier-naming)

#endif  // NBITS_BINDINGS_KERNEL_HOST_PROTOCOL_H_
