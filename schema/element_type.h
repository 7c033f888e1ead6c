// The types of a tensor's elements.

#ifndef NBITS_SCHEMA_ELEMENT_TYPE_H_
#define NBITS_SCHEMA_ELEMENT_TYPE_H_

#include <cstdint>
#include <string>

namespace nbits {

// The numbers are those of ONNX's TensorProto.DataType. A value may also hold a number that is not
// listed here, so that an error can name the type that it found.
enum class ElementType : int32_t {
  kUnknown = 0,
  kFloat = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kDouble = 11,
  kUint32 = 12,
  kUint64 = 13,
  kBfloat16 = 16,
  kUint4 = 21,
  kInt4 = 22,
};

// Returns ONNX's name for the type, such as "FLOAT16".
std::string Name(ElementType type);

// Returns the bits that an element takes, or 0 if the type has no fixed size or is unknown to us.
int BitWidth(ElementType type);

// Returns the bytes that an element takes. The type must be FLOAT, FLOAT16 or BFLOAT16.
constexpr int FloatBytes(ElementType type) { return type == ElementType::kFloat ? 4 : 2; }

}  // namespace nbits

#endif  // NBITS_SCHEMA_ELEMENT_TYPE_H_
