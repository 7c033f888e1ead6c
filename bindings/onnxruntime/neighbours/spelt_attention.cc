// Attention as exporters spell it with standard operators. Parts in brackets are optional.
//
//   heads(x) = Transpose(Reshape(x))
//   scores   = MatMul([scale] heads(q), [scale] heads(k)) [scale] [+ mask]
//   output   = Reshape(Transpose(MatMul(Softmax(scores), heads(v))))
//
// q, k, v and the output are [batch, tokens, heads * head_size]. A scale is a Mul or a Div by a
// constant. ONNX's version converter puts a Flatten before the Softmax and a Reshape after it.

#include <algorithm>
#include <cmath>

#include "bindings/onnxruntime/attributes.h"
#include "bindings/onnxruntime/neighbours/attention.h"
#include "bindings/onnxruntime/neighbours/neighbours.h"
#include "bindings/onnxruntime/neighbours/rows.h"

namespace nbits::onnxruntime {
namespace {

enum Slot : size_t { kQ, kK, kV, kMask };

class SpeltAttentionStep final : public Step {
 public:
  SpeltAttentionStep(int64_t heads, int64_t head_size, float scale)
      : heads_(heads), head_size_(head_size), scale_(scale) {}

  Status Run(StepCall& call) const override {
    const int64_t width = heads_ * head_size_;
    for (const Slot slot : {kQ, kK}) NBITS_TRY(ExpectShape(*this, call, slot, {-1, -1, width}));
    const int64_t tokens = call.input(kQ)->dims[1];
    const int64_t keys = call.input(kK)->dims[1];
    NBITS_TRY(ExpectShape(*this, call, kV, {-1, keys, width}));

    // Any of the inputs can be broadcast along the batch.
    Dims dims[kMask + 1];
    int64_t batch = 1;
    for (const Slot slot : {kQ, kK, kV, kMask}) {
      if (call.input(slot)) dims[slot] = call.input(slot)->dims;
      while (slot == kMask && dims[slot].size() < 4) dims[slot].insert(dims[slot].begin(), 1);
      if (batch == 1) batch = dims[slot][0];
    }
    Dims strides[kMask + 1];
    for (const Slot slot : {kQ, kK, kV, kMask}) {
      const Dims whole =
          slot == kMask ? Dims{batch, heads_, tokens, keys} : Dims{batch, dims[slot][1], width};
      strides[slot] = NBITS_TRY(Strides(slot, dims[slot], whole));
    }
    const auto heads_of = [&](Slot slot) {
      return HeadRows{FloatsOf(call.input(slot)), strides[slot][0], head_size_, width};
    };
    const Dims& mask = strides[kMask];
    float* output = NBITS_TRY(FloatOutput(call, 0, {batch, tokens, width}));
    if (tokens == 0) return {};
    return Attend({.sequences = std::vector<Attention::Sequence>(batch, {keys, keys}),
                   .tokens = tokens,
                   .heads = heads_,
                   .key_heads = heads_,
                   .head_size = head_size_,
                   .scale = scale_,
                   .queries = heads_of(kQ),
                   .keys = heads_of(kK),
                   .values = heads_of(kV),
                   .mask = {FloatsOf(call.input(kMask)), mask[0], mask[1], mask[2]},
                   .mask_stride = mask[3],
                   .output = output},
                  call.context());
  }

 private:
  // Returns the strides with which an input of `dims` is read as if it had the shape `whole`.
  Result<Dims> Strides(Slot slot, const Dims& dims, const Dims& whole) const {
    const auto fits = [](int64_t from, int64_t to) { return from == to || from == 1; };
    if (!std::ranges::equal(dims, whole, fits)) {
      return Fail("'{}' has shape {}, expected one that broadcasts to {}", Printable(inputs[slot]),
                  ToString(dims), ToString(whole));
    }
    Dims strides(dims.size());
    for (size_t axis = 0; axis < dims.size(); ++axis)
      strides[axis] = dims[axis] == 1 ? 0 : ElementCount(std::span(dims).subspan(axis + 1));
    return strides;
  }

  int64_t heads_;
  int64_t head_size_;
  float scale_;
};

// Returns the constant target of a Reshape if that has `rank` axes, and keeps the first two axes of
// `like`. It is empty otherwise.
Dims TargetOf(GraphNode reshape, size_t rank, GraphValue like) {
  Dims target = ElementsOf<int64_t>(Input(reshape, 1), ElementType::kInt64);
  const std::optional<Shape> shape = TypeOf(like).shape;
  if (target.size() != rank || !shape || shape->size() != 3) return {};
  const bool zero_copies = AttributeOr<int64_t>(reshape, "allowzero", 0) == 0;
  for (const size_t axis : {0, 1}) {
    const int64_t length = target[axis];
    if (length == 0 ? !zero_copies : length != -1 && (*shape)[axis] != Dim(length)) return {};
  }
  return target;
}

// Walks from the last node back to the inputs. Each Take moves a value to the first input of the
// node that makes it, if that is the node which the pattern has there.
class Walk {
 public:
  std::optional<Match> From(GraphNode last) && {
    GraphValue value = Output(last);
    if (!Take(value, "Reshape", {"allowzero"}) || !TakeTranspose(value, {0, 2, 1, 3})) return {};
    const GraphNode mix = Take(value, "MatMul");
    if (!mix || !TakeSoftmax(value)) return {};
    const GraphValue mask = TakeMask(value);
    TakeScale(value);
    const GraphNode dot = Take(value, "MatMul");
    GraphValue q = value;
    GraphValue k = Input(dot, 1);
    GraphValue v = Input(mix, 1);
    TakeScale(q);
    TakeScale(k);
    if (!dot || !TakeHeads(q, {0, 2, 1, 3}) || !TakeHeads(k, {0, 2, 3, 1}) ||
        !TakeHeads(v, {0, 2, 1, 3}) || !HasAttentionKernel(head_size_)) {
      return {};
    }
    const Dims joined = TargetOf(last, 3, q);
    if (joined.empty() || (joined[2] != -1 && joined[2] != heads_ * head_size_)) return {};
    if (mask && !FitsScores(mask)) return {};
    auto step = std::make_unique<SpeltAttentionStep>(heads_, head_size_, scale_);
    step->inputs = NamesOf({q, k, v, mask});
    step->outputs = {NameOf(Output(last))};
    return Match{std::move(nodes_), std::move(step)};
  }

 private:
  GraphNode Take(GraphValue& value, std::string_view op_type,
                 const std::vector<std::string_view>& attributes = {}) {
    const GraphNode node = Producer(value);
    if (!Is(node, op_type) || !CheckAttributes(node, attributes)) return {};
    value = Input(node, 0);
    // The inputs can share nodes, as when the keys are the queries.
    if (!std::ranges::contains(nodes_, node.GetId(), &GraphNode::GetId)) nodes_.push_back(node);
    return node;
  }

  bool TakeTranspose(GraphValue& value, const Dims& order) {
    const GraphNode node = Take(value, "Transpose", {"perm"});
    Ort::ConstOpAttr attribute;
    Dims found;
    return node && node.GetAttributeByName("perm", attribute).IsOK() && attribute &&
           attribute.GetValueArray(found).IsOK() && found == order;
  }

  bool TakeSoftmax(GraphValue& value) {
    const auto is_along = [](GraphNode node, int64_t last) {
      const auto axis = AttributeOr<int64_t>(node, "axis", 0);
      return axis == -1 || axis == last;
    };
    const GraphNode restore = Take(value, "Reshape", {"allowzero"});
    if (!is_along(Take(value, "Softmax", {"axis"}), restore ? 1 : 3)) return false;
    if (!restore) return true;
    GraphValue measured = Input(restore, 1);
    const GraphNode shape = Take(measured, "Shape", {"start"});
    return shape && AttributeOr<int64_t>(shape, "start", 0) == 0 &&
           is_along(Take(value, "Flatten", {"axis"}), 3) && NameOf(value) == NameOf(measured);
  }

  GraphValue TakeMask(GraphValue& value) {
    const GraphNode add = Take(value, "Add");
    if (!add) return {};
    Walk trial;
    GraphValue first = value;
    trial.TakeScale(first);
    if (!trial.Take(first, "MatMul")) value = Input(add, 1);
    return OtherInput(add, value);
  }

  void TakeScale(GraphValue& value) {
    const GraphNode node = Producer(value);
    const bool divides = Is(node, "Div");
    if (!divides && !Is(node, "Mul")) return;
    const GraphValue constant = Input(node, divides || IsConstant(Input(node, 1)) ? 1 : 0);
    const std::vector<float> factor = ElementsOf<float>(constant, ElementType::kFloat);
    if (factor.size() != 1 || !std::isnormal(factor[0]) || !FitsScores(constant)) return;
    if (!Take(value, divides ? "Div" : "Mul")) return;
    value = OtherInput(node, constant);
    scale_ = divides ? scale_ / factor[0] : scale_ * factor[0];
  }

  // Takes the nodes that cut rows into heads. All three inputs must be cut alike.
  bool TakeHeads(GraphValue& value, const Dims& order) {
    if (!TakeTranspose(value, order)) return false;
    const GraphNode reshape = Take(value, "Reshape", {"allowzero"});
    const Dims target = TargetOf(reshape, 4, value);
    const std::optional<int64_t> width = RowWidth(value);
    if (target.empty() || !width || target[2] == 0) return false;
    const int64_t size = target[3] == -1 ? *width / target[2] : target[3];
    if (size <= 0 || *width % size != 0 || (target[2] != -1 && target[2] != *width / size))
      return false;
    if (heads_ == 0) {
      heads_ = *width / size;
      head_size_ = size;
    }
    return heads_ == *width / size && head_size_ == size;
  }

  // Returns whether an operand leaves the scores with their four axes.
  static bool FitsScores(GraphValue value) {
    const std::optional<Shape> shape = TypeOf(value).shape;
    return shape && shape->size() <= 4;
  }

  std::vector<GraphNode> nodes_;
  int64_t heads_ = 0;
  int64_t head_size_ = 0;
  float scale_ = 1;
};

}  // namespace

std::optional<Match> MatchSpeltAttention(GraphNode node) { return Walk().From(node); }

}  // namespace nbits::onnxruntime
