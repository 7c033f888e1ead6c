// FLOAT tensors as lists of rows. A row runs along the last axis.

#ifndef NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_ROWS_H_
#define NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_ROWS_H_

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "bindings/onnxruntime/step.h"

namespace nbits::onnxruntime {

// Returns the length of a value's rows, if it is a FLOAT tensor and that is known and positive.
std::optional<int64_t> RowWidth(GraphValue value);

// Returns null for an omitted input.
inline const float* FloatsOf(const Tensor* tensor) {
  return tensor ? reinterpret_cast<const float*>(tensor->bytes.data()) : nullptr;
}

Result<float*> FloatOutput(StepCall& call, size_t index, const Dims& dims);

// A model can declare a shape that its values turn out not to have. So each step checks again, with
// this, what it was matched for. A negative length in `expected` stands for any.
Status ExpectShape(const Step& step, const StepCall& call, size_t input,
                   std::initializer_list<int64_t> expected);

// The rows of an element-wise operator on a step's first two inputs, under ONNX's broadcasting. The
// second input may be omitted.
class Rows {
 public:
  // Refuses inputs that do not broadcast, or whose rows do not have `width` elements.
  static Result<Rows> Of(const Step& step, const StepCall& call, int64_t width);

  const Dims& dims() const { return dims_; }

  // Returns the row of an input that goes into this row of the output, or null if that is omitted.
  const float* Source(size_t input, int64_t row) const;

  // Calls body(row) for each row of the output, on the context's threads.
  template <class Body>
  void ForEach(const optimized::Context& context, const Body& body) const {
    // So many elements take about as long as handing work to another thread.
    constexpr int64_t kElementsPerTask = 4096;
    const int64_t per_task = CeilDiv(kElementsPerTask, dims_.back());
    context.ForEach(CeilDiv(count_, per_task), context.threads(), [&](int64_t task, int) {
      const int64_t end = std::min(count_, (task + 1) * per_task);
      for (int64_t row = task * per_task; row < end; ++row) body(row);
    });
  }

 private:
  const Tensor* inputs_[2] = {};
  bool is_whole_[2] = {};  // The input has as many rows as the output.
  Dims dims_;
  int64_t count_ = 0;
};

}  // namespace nbits::onnxruntime

#endif  // NBITS_BINDINGS_ONNXRUNTIME_NEIGHBOURS_ROWS_H_
