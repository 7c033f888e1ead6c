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
  kFloat8E4M3Fn = 17,
  kFloat8E4M3Fnuz = 18,
  kFloat8E5M2 = 19,
  kFloat8E5M2Fnuz = 20,
  kUint4 = 21,
  kInt4 = 22,
  kFloat4E2M1 = 23,
};

// Returns ONNX's name for the type, such as "FLOAT16".
std::string Name(ElementType type);

// Returns the bits that an element takes, or 0 if the type has no fixed size or is unknown to us.
int BitWidth(ElementType type);

// These are the types in which the operators compute.
inline constexpr ElementType kFloatingTypes[] = {ElementType::kFloat, ElementType::kFloat16,
                                                 ElementType::kBfloat16};
constexpr bool IsFloating(ElementType type) {
  return type == ElementType::kFloat || type == ElementType::kFloat16 ||
         type == ElementType::kBfloat16;
}

// A minifloat is one of the four FP8 types or FP4. Only the codes of a table can have such a type.
constexpr bool IsMinifloat(ElementType type) {
  return (type >= ElementType::kFloat8E4M3Fn && type <= ElementType::kFloat8E5M2Fnuz) ||
         type == ElementType::kFloat4E2M1;
}

// Returns the bytes that an element takes. The type must be FLOAT, FLOAT16 or BFLOAT16.
constexpr int FloatBytes(ElementType type) { return type == ElementType::kFloat ? 4 : 2; }

}  // namespace nbits

#endif  // NBITS_SCHEMA_ELEMENT_TYPE_H_
