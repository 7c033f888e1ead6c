#include "fuzz/edited_node.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <utility>

#include "conformance/generate/entries.h"
#include "conformance/operators/families.h"
#include "conformance/operators/matmul/recipe.h"
#include "fuzz/target.h"
#include "schema/gather_block_quantized.h"

namespace nbits::fuzz {
namespace {

using conformance::MatMulRecipe;

class Editor {
 public:
  Editor(Bytes input, EditedNode& edited)
      : data_(input.data(), input.size()), edited_(edited), node_(edited.node) {}

  void Generate() {
    const auto seed = data_.ConsumeIntegral<uint32_t>();
    Random random(seed);
    node_.dialect = seed % 2 == 0 ? Dialect::kCore : Dialect::kOnnxRuntime;
    conformance::Recipe recipe = seed % 2 == 0 ? conformance::DrawReleasedRecipe(random)
                                               : conformance::DrawExtendedRecipe(random);
    if (const auto* drawn = recipe.As<MatMulRecipe>()) {
      MatMulRecipe r = *drawn;
      r.use = conformance::Use::kOnce;
      // Sizes that the fuzzer can steer, to reach every height of tile and every edge.
      if (data_.ConsumeBool()) {
        r.rows = {Below(48)};
        r.format.N = 1 + Below(70);
        r.format.K =
            1 + data_.ConsumeIntegralInRange<int64_t>(0, 20'000 / (r.rows[0] + r.format.N));
      }
      recipe = r;
    }
    const auto draft = recipe.Build();
    edited_.is_matmul = draft.schema == &matmul::kSchema;
    node_.attributes = draft.attributes;
    for (const std::optional<Tensor>& tensor : draft.runs[0]) {
      node_.inputs.push_back(tensor.transform([](const Tensor& t) { return Operand::Of(t); }));
      if (tensor) Own(node_.inputs.back()->bytes);
    }
    if (!draft.encoded) return;
    EncodedValue value = *draft.encoded;
    Own(value.payload);
    node_.inputs[matmul::kB] = Operand::Of(value);
  }

  void Edit(bool mostly_values) {
    while (data_.remaining_bytes() > 0) {
      const int kind = Below(mostly_values ? 128 : 8);
      if (kind == 0) {
        EditNode();
      } else if (kind == 1) {
        EditAttribute();
      } else if (!node_.inputs.empty()) {
        EditOperand(node_.inputs[Below(node_.inputs.size())], kind);
      }
    }
  }

 private:
  int Below(size_t count) {
    return data_.ConsumeIntegralInRange<int>(0, static_cast<int>(count) - 1);
  }

  // Small, beside a power of two, or any.
  int64_t Number() {
    const int form = Below(4);
    if (form == 0) return data_.ConsumeIntegral<int64_t>();
    if (form > 1) return data_.ConsumeIntegral<int8_t>();
    const uint64_t power = uint64_t{1} << Below(64);
    return static_cast<int64_t>(power + Below(3) - 1);
  }

  // Points `bytes` at a copy, which may be cut or lengthened.
  MutableBytes Own(std::optional<Bytes>& bytes, int64_t change = 0) {
    const Bytes old = bytes.value_or(Bytes());
    auto& copy = edited_.buffers.emplace_back(std::max<int64_t>(std::ssize(old) + change, 0));
    std::ranges::copy(old.first(std::min(old.size(), copy.size())), copy.begin());
    bytes = copy;
    return copy;
  }

  // Writes a few bytes, once or at a stride.
  void EditBytes(std::optional<Bytes>& bytes, int kind) {
    if (kind == 4 && data_.ConsumeBool()) return bytes.reset();
    if (kind == 4) return void(Own(bytes, data_.ConsumeIntegral<int8_t>()));
    if (!bytes || bytes->empty()) return;
    // Every operand lies in one of our buffers.
    const MutableBytes all(const_cast<uint8_t*>(bytes->data()), bytes->size());
    const size_t stride = data_.ConsumeBool() ? all.size() : size_t{1} << Below(10);
    const size_t first = Below(all.size());
    const std::vector<uint8_t> patch = data_.ConsumeBytes<uint8_t>(1 + Below(8));
    for (size_t at = first; at < all.size(); at += stride) {
      std::copy_n(patch.begin(), std::min(patch.size(), all.size() - at), &all[at]);
    }
  }

  void EditNode() {
    const int part = Below(4);
    if (part == 0) node_.opset = Number();
    if (part == 1) node_.outputs = Below(3);
    if (part == 2) node_.inputs.resize(Below(8));
    if (part == 3 && !node_.inputs.empty()) {
      const int from = Below(node_.inputs.size());
      node_.inputs[Below(node_.inputs.size())] =
          data_.ConsumeBool() ? node_.inputs[from] : std::nullopt;
    }
  }

  void EditAttribute() {
    const auto names = (edited_.is_matmul ? matmul::kSchema : gather::kSchema).attributes;
    const std::string name(names[Below(names.size())].name);
    const int form = Below(8);
    if (form != 0)
      std::erase_if(node_.attributes, [&](const Attribute& a) { return a.name == name; });
    if (form != 1) node_.attributes.push_back({name, Number(), form == 2 ? "FLOAT" : "INT"});
  }

  void EditType(TensorType& type) {
    const int part = Below(8);
    if (part < 2) type.element = static_cast<ElementType>(part == 0 ? Number() : Below(30));
    if (part == 2) type.shape.reset();
    if (part < 3) return;
    Shape& shape = type.shape ? *type.shape : type.shape.emplace();
    if (part == 3) return shape.resize(Below(kMaxRank + 4), 1);
    if (part == 4 || shape.empty()) return shape.resize(Below(4), 1);
    Dim& dim = shape[Below(shape.size())];
    dim = part == 5 ? Dim::Symbol(std::string(Below(3), 'n')) : Dim(Number());
  }

  void EditDeclaration(EncodedValue& value) {
    const int part = Below(9);
    if (part == 0)
      value.layout = value.layout.substr(0, Below(64)) + data_.ConsumeRandomLengthString(8);
    if (part == 1) value.extra = "doc_string";
    if (part == 2) value.other_storage = "external_data";
    if (part == 3) value.logical_type.reset();
    if (part == 4 && value.logical_type) EditType(*value.logical_type);
    if (part == 5) value.fields.resize(Below(6));
    if (part < 6 || value.fields.empty()) return;
    EncodedValue::Field& field = value.fields[Below(value.fields.size())];
    if (part == 6) field.name += "s";
    if (part == 7) EditType(field.type);
    if (part == 8)
      std::ranges::generate(field.constant.emplace(Below(4)), [&] { return Number(); });
  }

  void EditOperand(std::optional<Operand>& operand, int kind) {
    if (!operand) operand.emplace();
    if (operand->encoded) {
      EncodedValue value = *operand->encoded;
      kind < 4 ? EditDeclaration(value) : EditBytes(value.payload, kind);
      operand = Operand::Of(value);
      return;
    }
    kind < 4 ? EditType(operand->type) : EditBytes(operand->bytes, kind);
    // Half the new types get data to match, or nearly all would be refused for their size.
    const auto dims = operand->type.shape.and_then(KnownDims);
    if (kind != 3 || !dims || !operand->bytes) return;
    const Result<int64_t> size = ByteCount("", operand->type.element, *dims);
    if (size && *size <= kMostOutputBytes) Own(operand->bytes, *size - std::ssize(*operand->bytes));
  }

  FuzzedDataProvider data_;
  EditedNode& edited_;
  Node& node_;
};

}  // namespace

EditedNode::EditedNode(Bytes input, bool mostly_values) {
  Editor editor(input, *this);
  editor.Generate();
  editor.Edit(mostly_values);
}

}  // namespace nbits::fuzz
