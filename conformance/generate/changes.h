// The changes that turn the draft of a valid case, with one run, into a refused one.

#ifndef NBITS_CONFORMANCE_GENERATE_CHANGES_H_
#define NBITS_CONFORMANCE_GENERATE_CHANGES_H_

#include <functional>
#include <vector>

#include "conformance/generate/draft.h"

namespace nbits::conformance::changes {

using Change = std::function<void(Draft&)>;

// These set an attribute, remove it, or give it the type FLOAT.
Change Set(const char* name, int64_t value);
Change Unset(const char* name);
Change AsFloat(const char* name, int64_t value);

// Puts a tensor of zeros, or of ones if it is floating, into a slot.
Change Put(size_t slot, ElementType type, const Dims& dims);
// Changes what an initializer says of its shape, and not its bytes.
Change Claim(size_t slot, const Dims& dims);
// Takes the bytes of an element away, and leaves the shape.
Change Truncate(size_t slot);
Change Omit(size_t slot);
Change KeepSlots(size_t count);

// These edit the payload of an encoded value.
Change Payload(const std::function<void(std::vector<uint8_t>&)>& edit);
Change SetBits(size_t offset, const std::vector<uint8_t>& bits);

Change Both(const Change& first, const Change& second);

}  // namespace nbits::conformance::changes

#endif  // NBITS_CONFORMANCE_GENERATE_CHANGES_H_
