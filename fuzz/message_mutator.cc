// Mutates protobuf messages field by field. Mutating their bytes would nearly always break the
// length of an enclosing field. It needs no schema, and so reaches into encoded values too.

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "base/random.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace nbits::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

std::string MutateBytes(std::string bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  return bytes;
}

uint64_t MutateNumber(uint64_t old, Random& random) {
  const uint64_t small = random.Between(-2, 30);
  const uint64_t power = uint64_t{1} << random.Between(0, 63);
  return random.Pick<uint64_t>(
      {small, small, old + 1, old - 1, 2 * old, power, power - 1, old + power});
}

std::string Mutate(const std::string& bytes, Random& random) {
  // The offset and the length of external data are numbers in text.
  uint64_t number = 0;
  if (std::from_chars(bytes.data(), bytes.data() + bytes.size(), number).ec == std::errc() &&
      !random.OneIn(4)) {
    return std::to_string(MutateNumber(number, random));
  }
  UnknownFieldSet fields;
  if (!fields.ParseFromString(bytes) || random.OneIn(16)) return MutateBytes(bytes);
  const int action = fields.empty() ? 0 : random.Between(0, 15);
  if (action == 0) {
    const int tag = random.OneIn(8) ? 1000 : random.Between(1, 20);
    random.OneIn(2) ? fields.AddVarint(tag, MutateNumber(0, random))
                    : fields.AddLengthDelimited(tag, std::string_view());
  } else {
    const int index = random.Between(0, fields.field_count() - 1);
    UnknownField& field = *fields.mutable_field(index);
    if (action == 1) {
      fields.DeleteSubrange(index, 1);
    } else if (action == 2) {
      UnknownFieldSet copy;
      copy.AddField(field);
      fields.MergeFrom(copy);
    } else if (field.type() == UnknownField::TYPE_VARINT) {
      field.set_varint(MutateNumber(field.varint(), random));
    } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      field.set_length_delimited(Mutate(std::string(field.length_delimited()), random));
    }
  }
  std::string mutated;
  return fields.SerializeToString(&mutated) ? mutated : bytes;
}

}  // namespace
}  // namespace nbits::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  nbits::Random random(seed);
  const std::string mutated = nbits::fuzz::Mutate(std::string(data, data + size), random);
  if (mutated.size() > most) return LLVMFuzzerMutate(data, size, most);
  std::ranges::copy(mutated, data);
  return mutated.size();
}
