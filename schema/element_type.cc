#include "schema/element_type.h"

#include <iterator>
#include <utility>

#include "base/text.h"

namespace nbits {
namespace {

struct Facts {
  const char* name;
  int bits;
};

// Indexed by ONNX's number.
constexpr Facts kTypes[] = {
    {"UNDEFINED", 0},      {"FLOAT", 32},       {"UINT8", 8},          {"INT8", 8},
    {"UINT16", 16},        {"INT16", 16},       {"INT32", 32},         {"INT64", 64},
    {"STRING", 0},         {"BOOL", 8},         {"FLOAT16", 16},       {"DOUBLE", 64},
    {"UINT32", 32},        {"UINT64", 64},      {"COMPLEX64", 64},     {"COMPLEX128", 128},
    {"BFLOAT16", 16},      {"FLOAT8E4M3FN", 8}, {"FLOAT8E4M3FNUZ", 8}, {"FLOAT8E5M2", 8},
    {"FLOAT8E5M2FNUZ", 8}, {"UINT4", 4},        {"INT4", 4},           {"FLOAT4E2M1", 4},
    {"FLOAT8E8M0", 8},     {"UINT2", 2},        {"INT2", 2},
};

const Facts* Find(ElementType type) {
  const auto number = static_cast<uint32_t>(type);
  return number < std::size(kTypes) ? &kTypes[number] : nullptr;
}

}  // namespace

std::string Name(ElementType type) {
  return Find(type) ? Find(type)->name : Format("number {}", std::to_underlying(type));
}

int BitWidth(ElementType type) { return Find(type) ? Find(type)->bits : 0; }

}  // namespace nbits
