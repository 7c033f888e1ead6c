#include "conformance/generate/changes.h"

#include <memory>

#include "reference/floating.h"

namespace nbits::conformance::changes {

using enum ElementType;

Change Set(const char* name, int64_t value) {
  return [=](Draft& d) { d.Set(name, value); };
}

Change Unset(const char* name) {
  return [=](Draft& d) { d.Unset(name); };
}

Change AsFloat(const char* name, int64_t value) {
  return [=](Draft& d) {
    d.Unset(name);
    d.attributes.push_back({name, value, "FLOAT"});
  };
}

Change Put(size_t slot, ElementType type, const Dims& dims) {
  return [=](Draft& d) {
    Draft::Operands& operands = d.runs[0];
    operands.resize(std::max(operands.size(), slot + 1));
    operands[slot] =
        IsFloating(type)
            ? reference::FloatTensor(type, dims, std::vector<double>(ElementCount(dims), 1))
            : Tensor::Of(type, dims, std::vector<uint8_t>(*ByteCount("", type, dims)));
  };
}

Change Claim(size_t slot, const Dims& dims) {
  return [=](Draft& d) { d.runs[0][slot]->dims = dims; };
}

Change Truncate(size_t slot) {
  return [=](Draft& d) {
    Tensor& tensor = *d.runs[0][slot];
    tensor.bytes = tensor.bytes.first(tensor.bytes.size() - CeilDiv(BitWidth(tensor.type), 8));
  };
}

Change Omit(size_t slot) {
  return [=](Draft& d) { d.runs[0][slot].reset(); };
}

Change KeepSlots(size_t count) {
  return [=](Draft& d) { d.runs[0].resize(count); };
}

Change Payload(const std::function<void(std::vector<uint8_t>&)>& edit) {
  return [=](Draft& d) {
    const auto bytes = std::make_shared<std::vector<uint8_t>>(d.encoded->payload->begin(),
                                                              d.encoded->payload->end());
    edit(*bytes);
    d.encoded->payload = *bytes;
    d.encoded->owner = bytes;
  };
}

Change SetBits(size_t offset, const std::vector<uint8_t>& bits) {
  return Payload([=](std::vector<uint8_t>& bytes) {
    for (size_t i = 0; i < bits.size(); ++i) bytes[offset + i] |= bits[i];
  });
}

Change Both(const Change& first, const Change& second) {
  return [=](Draft& d) {
    first(d);
    second(d);
  };
}

}  // namespace nbits::conformance::changes
