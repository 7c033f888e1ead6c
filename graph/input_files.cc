#include "graph/input_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <utility>

#include "graph/model_file.h"

namespace nbits::graph {
namespace {

using enum ElementType;

// These are NumPy's names for the types, as a little-endian machine writes them.
constexpr std::pair<std::string_view, ElementType> kNpyTypes[] = {
    {"<f4", kFloat},  {"<f2", kFloat16}, {"<f8", kDouble}, {"<i8", kInt64},
    {"<i4", kInt32},  {"<i2", kInt16},   {"|i1", kInt8},   {"<u8", kUint64},
    {"<u4", kUint32}, {"<u2", kUint16},  {"|u1", kUint8},  {"|b1", kBool}};

// The header is a Python dictionary. This returns the text of a key's value, from the first `open`
// after the key up to the next `close`.
Result<std::string_view> Field(std::string_view header, std::string_view key, char open,
                               char close) {
  const size_t name = header.find(Format("'{}'", key));
  const size_t begin = name == header.npos ? name : header.find(open, name + key.size() + 2);
  const size_t end = begin == header.npos ? begin : header.find(close, begin + 1);
  if (end == header.npos) return Fail("the header has no '{}', expected that of numpy.save", key);
  return header.substr(begin + 1, end - begin - 1);
}

Result<Dims> ShapeOf(std::string_view header) {
  const std::string_view tuple = NBITS_TRY(Field(header, "shape", '(', ')'));
  Dims dims;
  for (const std::string_view size : absl::StrSplit(tuple, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &dims.emplace_back()))
      return Fail("the shape is ({}), expected whole numbers", tuple);
  }
  return dims;
}

// numpy.save writes a transposed array with its first axis running fastest.
Tensor RowMajor(const Tensor& column_major) {
  const size_t size = BitWidth(column_major.type) / 8;
  std::vector<uint8_t> bytes(column_major.bytes.size());
  for (int64_t from = 0; from < column_major.size(); ++from) {
    int64_t to = 0;
    for (int64_t rest = from; const int64_t length : column_major.dims) {
      to = to * length + rest % length;
      rest /= length;
    }
    std::ranges::copy(column_major.bytes.subspan(from * size, size), &bytes[to * size]);
  }
  return Tensor::Of(column_major.type, column_major.dims, std::move(bytes));
}

}  // namespace

Result<Tensor> ParseNpy(const MappedFile& file) {
  // The magic is followed by two bytes of version, and by the header's length.
  constexpr std::string_view kMagic = "\x93NUMPY";
  constexpr size_t kLengthAt = kMagic.size() + 2;
  if (!file.text().starts_with(kMagic) || file.bytes.size() < kLengthAt + sizeof(uint32_t))
    return Fail("found no header of NumPy's, expected a file that numpy.save wrote");
  const bool first_version = file.bytes[kMagic.size()] == 1;
  const Bytes rest = file.bytes.subspan(kLengthAt);
  const size_t length =
      first_version ? LoadElement<uint16_t>(rest, 0) : LoadElement<uint32_t>(rest, 0);
  const size_t start = kLengthAt + (first_version ? sizeof(uint16_t) : sizeof(uint32_t));
  const std::string_view header = file.text().substr(start, length);

  const std::string_view descr = NBITS_TRY(Field(header, "descr", '\'', '\''));
  const auto* type = std::ranges::find(kNpyTypes, descr, [](const auto& t) { return t.first; });
  if (type == std::end(kNpyTypes)) {
    return Fail(
        "the type is '{}', expected one of NumPy's own little-endian numbers; "
        "save any other, such as BFLOAT16, as a .pb file",
        descr);
  }
  const Tensor tensor = {type->second, NBITS_TRY(ShapeOf(header)),
                         file.bytes.subspan(start + header.size()), file.owner};
  NBITS_TRY(CheckTensor("the array", tensor));
  return NBITS_TRY(Field(header, "fortran_order", ':', ',')).contains("True") ? RowMajor(tensor)
                                                                              : tensor;
}

Result<std::vector<NamedTensor>> ReadInputs(std::span<const std::string> paths) {
  std::vector<NamedTensor> inputs;
  for (const Path path : paths) {
    if (path.extension() == ".npy") {
      const MappedFile file = NBITS_TRY(MapFile(path));
      inputs.emplace_back(path.stem(), NBITS_TRY(Within(path.string(), ParseNpy(file))));
    } else {
      inputs.push_back(NBITS_TRY(ReadTensor(path)));
    }
  }
  return inputs;
}

}  // namespace nbits::graph
