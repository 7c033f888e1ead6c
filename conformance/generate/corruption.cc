#include "conformance/generate/corruption.h"

#include <algorithm>
#include <utility>

#include "conformance/generate/changes.h"
#include "graph/session.h"

namespace nbits::conformance {
namespace {

using enum Corruption::Kind;
using enum ElementType;

// These come out as the true value in 32 bits, or in 64 once multiplied by an element's size.
constexpr int64_t kWraps32 = int64_t{1} << 32;
constexpr int64_t kWraps64 = int64_t{1} << 62;

struct Damage {
  changes::Change change;
  std::string purpose;
  bool senseless;  // No reading of the specification could make sense of it.
};

int64_t Pick(size_t choice, std::initializer_list<int64_t> values) {
  return values.begin()[choice % values.size()];
}

Damage OfAttribute(const Draft& draft, const Corruption& c) {
  const Attribute& attribute = draft.attributes[c.target % draft.attributes.size()];
  const char* name = attribute.name.c_str();
  if (c.kind == kUnset) return {changes::Unset(name), Format("{} is absent", name), true};
  const int64_t v = attribute.value;
  const auto plus = [&](uint64_t more) { return static_cast<int64_t>(v + more); };  // It may wrap.
  const int64_t value = Pick(c.choice, {0, -v - 1, v - 1, v + 1, v / 2, plus(v), plus(kWraps32),
                                        plus(kWraps64), INT64_MAX, INT64_MIN});
  const AttributeSchema::Kind kind = draft.schema->FindAttribute(attribute.name)->kind;
  const bool is_size = kind == AttributeSchema::Kind::kSize;
  const bool is_hint = kind == AttributeSchema::Kind::kHint;
  const bool is_axis = kind == AttributeSchema::Kind::kAxis;
  const bool absurd = value >= kWraps32 || value <= (is_axis ? -kWraps32 : 0);
  return {changes::Set(name, value), Format("{} is {} in place of {}", name, value, v),
          is_size || (absurd && !is_hint)};
}

std::optional<Damage> OfOperand(const Draft& draft, const Corruption& c) {
  const size_t slot = c.target % draft.schema->inputs.size();
  if (slot >= draft.runs[0].size() || !draft.runs[0][slot]) return std::nullopt;
  const Tensor& tensor = *draft.runs[0][slot];
  const std::string_view name = draft.schema->inputs[slot];
  if (c.kind == kOmit) return Damage{changes::Omit(slot), Format("{} is omitted", name), true};
  if (tensor.dims.empty() || tensor.size() == 0) return std::nullopt;

  Dims dims = tensor.dims;
  int64_t& dim = dims[dims.size() - 1 - c.axis % dims.size()];
  const auto shaped = [&](const char* verb) {
    return Format("{} {} the shape {} in place of {}", name, verb, ToString(dims),
                  ToString(tensor.dims));
  };
  // A tensor that is fed would be refused by the adapter, and never reach the runtime.
  if (c.kind >= kClaim && draft.fed & Only(slot)) return std::nullopt;
  if (c.kind == kTruncate) {
    return Damage{changes::Truncate(slot), Format("{} is an element short of its shape", name),
                  true};
  }
  if (c.kind == kClaim) {
    dim = Pick(c.choice, {dim + 1, 64 * dim, -dim, dim + kWraps32, dim + kWraps64});
    return Damage{changes::Claim(slot, dims), shaped("claims"), true};
  }
  if (c.kind == kRetype) {
    constexpr ElementType kTypes[] = {kBool,  kInt8,    kUint8, kInt32,
                                      kInt64, kFloat16, kFloat, kDouble};
    const ElementType type = kTypes[c.choice % std::size(kTypes)];
    return Damage{changes::Put(slot, type, dims),
                  Format("{} is {} in place of {}", name, Name(type), Name(tensor.type)),
                  type == kBool};
  }
  if (c.kind == kResize) {
    dim = Pick(c.choice, {0, dim / 2, dim - 1, dim + 1, 2 * dim});
  } else if (c.choice % 2 == 0) {
    dims.pop_back();
  } else {
    dims.push_back(1);
  }
  // Another runtime may reshape the same elements, broadcast along a dimension of 1, ignore what it
  // has too much of, or take an empty operand for an omitted one.
  const int64_t count = ElementCount(dims);
  const bool too_short = c.kind == kResize && dim > 1 && count < tensor.size();
  return Damage{changes::Put(slot, tensor.type, dims), shaped("has"), too_short};
}

}  // namespace

Corruption Corruption::Draw(Random& random) {
  return {.kind = random.Pick({kAttribute, kAttribute, kAttribute, kUnset, kResize, kResize,
                               kResize, kRank, kRetype, kOmit, kClaim, kTruncate}),
          .target = random.Bits() % 120,
          .axis = random.Bits() % 3,
          .choice = random.Bits() % 40,
          .undeclared = random.OneIn(2)};
}

std::optional<Entry> Corrupt(const Recipe& intact, const Corruption& corruption) {
  const Draft original = intact.Build();
  const std::optional<Damage> damage = corruption.kind <= kUnset ? OfAttribute(original, corruption)
                                                                 : OfOperand(original, corruption);
  if (!damage) return std::nullopt;
  Draft draft = original;
  damage->change(draft);

  const CaseInfo twin = intact.Info();
  Case c = Assemble({.id = "corrupted",
                     .kind = damage->senseless ? CaseClass::kMalformed : CaseClass::kOutside,
                     .features = KindOf(twin)},
                    draft);
  if (corruption.undeclared) {
    for (graph::Value& input : c.model.graph.inputs) input.declared.type.shape.reset();
  }
  graph::ReferenceBackend reference;
  const auto outputs = graph::Session(c.model, reference).Run(c.data_sets[0].inputs);
  if (outputs || outputs.error().rule.empty()) return std::nullopt;

  CaseInfo& info = c.info;
  info.rule = outputs.error().rule;
  info.purpose =
      damage->purpose + (corruption.undeclared ? ", and the inputs have no declared shapes." : ".");
  info.id = Format("{}-{}-{}-{:08x}", twin.id.substr(0, twin.id.find('-')),
                   kCaseClassNames[std::to_underlying(info.kind)], info.rule,
                   Random(twin.id + info.purpose).Bits() >> 32);
  info.group = "hunt";
  info.twin = twin.id;
  c.model.graph.name = info.id;
  return Entry{info, [c] { return c; }};
}

}  // namespace nbits::conformance
