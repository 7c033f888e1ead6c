// com.microsoft GroupQueryAttention, as onnxruntime-genai's builder writes it for Llama and its
// kin: causal, with a FLOAT cache of keys and values, and with or without rotary position
// embeddings.

#include <algorithm>
#include <cmath>

#include "bindings/onnxruntime/attributes.h"
#include "bindings/onnxruntime/kernels/kernels.h"
#include "bindings/onnxruntime/neighbours/attention.h"
#include "bindings/onnxruntime/neighbours/neighbours.h"
#include "bindings/onnxruntime/neighbours/rows.h"

namespace nbits::onnxruntime {
namespace {

// These are the operator's first inputs. We take no node that has one of the later ones. If the key
// and the value are omitted, they follow the query in each of its rows.
enum Slot : size_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPositions,  // The schema calls it seqlens_k. It has each sequence's length, less one.
  kTotalLength,
  kCosines,
  kSines,
  kSlots,
};
enum OutputSlot : size_t { kOutput, kPresentKey, kPresentValue, kOutputSlots };

struct Layout {
  int64_t heads;
  int64_t key_heads;
  int64_t head_size;
  float scale;
  bool interleaved;
};

// One run. It appends the new tokens to the cache, and then attends to that.
class GroupQueryRun {
 public:
  GroupQueryRun(const Step& step, const Layout& layout, StepCall& call)
      : step_(step), layout_(layout), call_(call) {}

  Status Run() {
    NBITS_TRY(CheckShapes());
    NBITS_TRY(ReadLengths());
    output_ = NBITS_TRY(
        FloatOutput(call_, kOutput, {batch_, tokens_, layout_.heads * layout_.head_size}));
    const Dims cache = {batch_, layout_.key_heads, capacity_, layout_.head_size};
    keys_ = NBITS_TRY(FloatOutput(call_, kPresentKey, cache));
    values_ = NBITS_TRY(FloatOutput(call_, kPresentValue, cache));
    CopyPast(kPastKey, keys_);
    CopyPast(kPastValue, values_);
    AppendTokens();

    const int64_t width = layout_.heads * layout_.head_size;
    const int64_t per_head = capacity_ * layout_.head_size;
    return Attend({.sequences = sequences_,
                   .tokens = tokens_,
                   .heads = layout_.heads,
                   .key_heads = layout_.key_heads,
                   .head_size = layout_.head_size,
                   .scale = layout_.scale,
                   .queries = {output_, tokens_ * width, layout_.head_size, width},
                   .keys = {keys_, layout_.key_heads * per_head, per_head, layout_.head_size},
                   .values = {values_, layout_.key_heads * per_head, per_head, layout_.head_size},
                   .output = output_},
                  call_.context());
  }

 private:
  Status Expect(Slot slot, std::initializer_list<int64_t> shape) const {
    return ExpectShape(step_, call_, slot, shape);
  }

  Status CheckShapes() {
    const int64_t heads = layout_.heads + (call_.input(kKey) ? 0 : 2 * layout_.key_heads);
    NBITS_TRY(Expect(kQuery, {-1, -1, heads * layout_.head_size}));
    batch_ = call_.input(kQuery)->dims[0];
    tokens_ = call_.input(kQuery)->dims[1];
    for (const Slot slot : {kKey, kValue})
      NBITS_TRY(Expect(slot, {batch_, tokens_, layout_.key_heads * layout_.head_size}));
    NBITS_TRY(Expect(kPastKey, {batch_, layout_.key_heads, -1, layout_.head_size}));
    if (call_.input(kPastKey)) past_capacity_ = call_.input(kPastKey)->dims[2];
    NBITS_TRY(Expect(kPastValue, {batch_, layout_.key_heads, past_capacity_, layout_.head_size}));
    // Exporters give these two various ranks.
    if (call_.input(kLastPositions)->size() != batch_) return Expect(kLastPositions, {batch_});
    if (call_.input(kTotalLength)->size() != 1) return Expect(kTotalLength, {1});
    return {};
  }

  // A run whose tokens make up the total length is a first prompt, and ignores the past. There a
  // shorter sequence is padded at its end.
  Status ReadLengths() {
    const int64_t total = LoadElement<int32_t>(call_.input(kTotalLength)->bytes, 0);
    if (total < std::max<int64_t>(tokens_, 1)) {
      return Fail("total_sequence_length is {}, expected a positive one of at least the {} new",
                  total, Counted(tokens_, "token"));
    }
    capacity_ = std::max(total, past_capacity_);
    const bool is_first = total == tokens_;
    const int64_t least = is_first ? 1 : std::max<int64_t>(tokens_, 1);
    const int64_t most = is_first ? tokens_ : std::min(capacity_, past_capacity_ + tokens_);
    for (int64_t s = 0; s < batch_; ++s) {
      const int64_t length =
          int64_t{LoadElement<int32_t>(call_.input(kLastPositions)->bytes, s)} + 1;
      if (length < least || length > most)
        return Fail("seqlens_k[{}] is {}, expected {} to {}", s, length - 1, least - 1, most - 1);
      const int64_t past = is_first ? 0 : length - tokens_;
      if (const Tensor* cosines = call_.input(kCosines);
          cosines && past + tokens_ > cosines->dims[0])
        return Fail("cos_cache has {} rows, expected at least {}", cosines->dims[0],
                    past + tokens_);
      sequences_.push_back({.keys = length, .seen_by_first = past + 1});
    }
    return {};
  }

  int64_t PastOf(int64_t sequence) const { return sequences_[sequence].seen_by_first - 1; }

  // The caller can bind the past and the present to one buffer, which saves this copy.
  void CopyPast(Slot slot, float* present) const {
    const float* past = FloatsOf(call_.input(slot));
    if (past == present) return;
    const int64_t heads = batch_ * layout_.key_heads;
    call_.context().ForEach(heads, WorkersFor(heads * capacity_), [&](int64_t head, int) {
      const int64_t kept = PastOf(head / layout_.key_heads) * layout_.head_size;
      float* to = present + head * capacity_ * layout_.head_size;
      std::copy_n(past + head * past_capacity_ * layout_.head_size, kept, to);
      std::fill(to + kept + tokens_ * layout_.head_size, to + capacity_ * layout_.head_size, 0.0f);
    });
  }

  // The rotated queries wait in the output, until the attention overwrites each with its result.
  void AppendTokens() const {
    const FloatKernels& kernels = FloatKernelsFor(call_.context().isa());
    const int64_t size = layout_.head_size;
    const int64_t rows = batch_ * tokens_;
    call_.context().ForEach(rows, WorkersFor(rows * layout_.heads), [&](int64_t row, int) {
      const int64_t sequence = row / tokens_;
      const int64_t position = PastOf(sequence) + row % tokens_;
      const Rotation rotation = RotationAt(position);
      const float* query = RowOf(kQuery, row);
      const float* key = call_.input(kKey) ? RowOf(kKey, row) : query + layout_.heads * size;
      const float* value =
          call_.input(kValue) ? RowOf(kValue, row) : key + layout_.key_heads * size;
      for (int64_t head = 0; head < layout_.heads; ++head)
        kernels.rotate(rotation, query + head * size, size,
                       output_ + (row * layout_.heads + head) * size);
      for (int64_t head = 0; head < layout_.key_heads; ++head) {
        const int64_t at = ((sequence * layout_.key_heads + head) * capacity_ + position) * size;
        kernels.rotate(rotation, key + head * size, size, keys_ + at);
        std::copy_n(value + head * size, size, values_ + at);
      }
    });
  }

  const float* RowOf(Slot slot, int64_t row) const {
    return FloatsOf(call_.input(slot)) + row * call_.input(slot)->dims.back();
  }

  Rotation RotationAt(int64_t position) const {
    if (!call_.input(kCosines)) return {};
    return {call_.input(kCosines)->dims[1], layout_.interleaved, RowOf(kCosines, position),
            RowOf(kSines, position)};
  }

  // Returns the number of threads that copying so many heads repays.
  int WorkersFor(int64_t heads) const {
    constexpr double kLeastElementsPerWorker = 4096;
    return optimized::WorkersFor(heads * layout_.head_size, kLeastElementsPerWorker,
                                 call_.context().threads());
  }

  const Step& step_;
  const Layout& layout_;
  StepCall& call_;
  int64_t batch_ = 0;
  int64_t tokens_ = 0;
  int64_t past_capacity_ = 0;  // A capacity is the number of tokens that a cache has room for.
  int64_t capacity_ = 0;
  std::vector<Attention::Sequence> sequences_;
  float* output_ = nullptr;
  float* keys_ = nullptr;
  float* values_ = nullptr;
};

class GroupQueryStep final : public Step {
 public:
  explicit GroupQueryStep(const Layout& layout) : layout_(layout) {}
  Status Run(StepCall& call) const override { return GroupQueryRun(*this, layout_, call).Run(); }

 private:
  Layout layout_;
};

// Returns whether a separate key or value is known to have one row for each of the query's.
bool MatchesQuery(GraphValue value, GraphValue query, int64_t width) {
  const auto tokens = [](GraphValue each) {
    const std::optional<Shape> shape = TypeOf(each).shape;
    return shape && shape->size() == 3 ? (*shape)[1] : Dim();
  };
  return RowWidth(value) == width && tokens(value) != Dim() && tokens(value) == tokens(query);
}

bool AreRotaryTables(GraphValue cosines, GraphValue sines, int64_t head_size) {
  const std::optional<int64_t> pairs = RowWidth(cosines);
  return IsConstant(cosines) && IsConstant(sines) && TypeOf(cosines) == TypeOf(sines) && pairs &&
         TypeOf(cosines).shape->size() == 2 && 2 * *pairs <= head_size;
}

// Returns nothing if the node asks for more than the step does.
std::optional<Layout> ReadLayout(GraphNode node, bool rotates) {
  const auto number = [&](const char* name) { return AttributeOr<int64_t>(node, name, 0); };
  const std::optional<int64_t> width = RowWidth(Input(node, kQuery));
  Layout layout = {number("num_heads"), number("kv_num_heads")};
  if (!width || layout.heads <= 0 || layout.heads > *width || layout.key_heads <= 0 ||
      layout.heads % layout.key_heads != 0)
    return std::nullopt;
  const bool packed = !Input(node, kKey) && !Input(node, kValue);
  const int64_t heads = layout.heads + (packed ? 2 * layout.key_heads : 0);
  layout.head_size = *width / heads;
  if (*width % heads != 0 || !HasAttentionKernel(layout.head_size)) return std::nullopt;
  for (const Slot slot : {kKey, kValue}) {
    if (!packed &&
        !MatchesQuery(Input(node, slot), Input(node, kQuery), layout.key_heads * layout.head_size))
      return std::nullopt;
  }
  if (rotates && !AreRotaryTables(Input(node, kCosines), Input(node, kSines), layout.head_size))
    return std::nullopt;
  layout.interleaved = number("rotary_interleaved") == 1;
  layout.scale = AttributeOr(node, "scale", 0.0f);
  if (layout.scale == 0) layout.scale = 1 / std::sqrt(static_cast<float>(layout.head_size));
  return layout;
}

bool HasFloatCache(GraphNode node) {
  const auto is_float = [](GraphValue value) {
    return TypeOf(value).element == ElementType::kFloat;
  };
  const bool has_past = Input(node, kPastKey) || Input(node, kPastValue);
  return is_float(Output(node, kPresentKey)) && is_float(Output(node, kPresentValue)) &&
         (!has_past || (is_float(Input(node, kPastKey)) && is_float(Input(node, kPastValue))));
}

}  // namespace

std::optional<Match> MatchGroupQueryAttention(GraphNode node) {
  if (!Is(node, "GroupQueryAttention", kMicrosoft) || !HasFloatCache(node)) return std::nullopt;
  std::vector<std::string> inputs = NamesOf(node.GetInputs());
  std::vector<std::string> outputs = NamesOf(node.GetOutputs());
  for (auto [names, count] :
       {std::pair<std::vector<std::string>*, size_t>(&inputs, kSlots), {&outputs, kOutputSlots}}) {
    while (names->size() > count && names->back().empty()) names->pop_back();
    if (names->size() > count) return std::nullopt;
    names->resize(count);
  }
  const bool rotates = AttributeOr<int64_t>(node, "do_rotary", 0) == 1;
  if (!rotates) inputs[kCosines] = inputs[kSines] = "";
  const std::optional<Layout> layout = ReadLayout(node, rotates);
  // The schema has no default for softcap, and builders write the 0 that turns it off.
  if (!layout || AttributeOr(node, "softcap", 0.0f) != 0 ||
      !CheckAttributes(node, {"num_heads", "kv_num_heads", "scale", "do_rotary",
                              "rotary_interleaved", "softcap"})) {
    return std::nullopt;
  }
  auto step = std::make_unique<GroupQueryStep>(*layout);
  step->inputs = std::move(inputs);
  step->outputs = std::move(outputs);
  return Match{{node}, std::move(step)};
}

}  // namespace nbits::onnxruntime
