// The number that a code of a table stands for, before its zero point and scale apply.

#ifndef NBITS_REFERENCE_CODES_H_
#define NBITS_REFERENCE_CODES_H_

#include "schema/element_type.h"

namespace nbits::reference {

// `code` has the bits of one element of INT4 or of a minifloat type. A code of any other type is
// an unsigned integer, and stands for itself.
double CodeValue(ElementType type, int code);

}  // namespace nbits::reference

#endif  // NBITS_REFERENCE_CODES_H_
