#include "schema/operator_schema.h"

#include <algorithm>
#include <ranges>

#include "schema/gather_block_quantized.h"
#include "schema/matmul_nbits.h"

namespace nbits {

const AttributeSchema* OperatorSchema::FindAttribute(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &AttributeSchema::name);
  return found == attributes.end() ? nullptr : &*found;
}

std::span<const OperatorSchema* const> OperatorSchemas() {
  static constexpr const OperatorSchema* kAll[] = {&matmul::kSchema, &gather::kSchema};
  return kAll;
}

Result<const OperatorSchema*> FindOperatorSchema(std::string_view name) {
  const auto found = std::ranges::find(OperatorSchemas(), name, &OperatorSchema::name);
  if (found != OperatorSchemas().end()) return *found;
  return Fail("op_type is '{}', expected {}", name,
              Join(OperatorSchemas() | std::views::transform(&OperatorSchema::name), " or "));
}

}  // namespace nbits
