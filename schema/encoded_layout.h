// An encoded B is one value that carries all of MatMulNBits' weights, in place of the three tensors
// B, scales and zero_points. docs/encoded-weights.md describes its four layouts.
//
// Its declaration names the layout and lists the fields. Its payload is the bytes: the codes, then
// the scales, then any zero points, with nothing between them. So an encoded value becomes ordinary
// MatMulWeights that point into the payload.

#ifndef NBITS_SCHEMA_ENCODED_LAYOUT_H_
#define NBITS_SCHEMA_ENCODED_LAYOUT_H_

#include "schema/matmul_weights.h"
#include "schema/node.h"

namespace nbits {

// Returns the declaration and the logical type of weights in this format, without a payload.
EncodedValue DeclareEncoded(const MatMulFormat& format);

// Returns an encoded value that owns a copy of `weights`. Their padding must already be zero.
EncodedValue Encode(const MatMulWeights& weights);

// Checks a declaration, and the size of any payload, against the format that the node's attributes
// give. Returns that format with what the declaration adds: the type and the kind of zero points.
Result<MatMulFormat> MatchEncodedDeclaration(const EncodedValue& value, MatMulFormat format);

// Checks the bytes of a payload whose declaration has been matched. The result points into them.
Result<MatMulWeights> SplitEncodedPayload(Bytes payload, const MatMulFormat& format);

}  // namespace nbits

#endif  // NBITS_SCHEMA_ENCODED_LAYOUT_H_
