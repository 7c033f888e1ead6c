#include "conformance/generate/audit.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "conformance/cases/recipe.h"
#include "graph/analysis.h"
#include "reference/floating.h"

namespace nbits::conformance {
namespace {

// A dense row meets every weight, but its bound is loose. A sparse row pins a few weights down.
std::vector<double> Activations(int64_t K, int64_t dense_rows, int64_t sparse_rows,
                                Random& random) {
  constexpr int kNonzeros = 4;
  std::vector<double> a(dense_rows * K);
  for (double& value : a) value = random.Bell();
  a.resize((dense_rows + sparse_rows) * K);
  for (int64_t m = dense_rows; m < dense_rows + sparse_rows; ++m) {
    for (int i = 0; i < kNonzeros; ++i) {
      const int64_t anywhere = random.Between(0, K - 1);
      a[m * K + (i == 0 && m % 2 == 0 ? K - 1 : anywhere)] = random.SignedSignificand();
    }
  }
  return a;
}

// Kernels for one row and for several are seldom the same.
std::vector<Tensor> Probes(const MatMulRecipe& r, Random& random) {
  std::vector<Tensor> probes;
  for (const auto& [dense, sparse] : {std::pair(1, 0), {0, 1}, {2, 15}}) {
    probes.push_back(reference::FloatTensor(r.format.type, {dense + sparse, r.format.K},
                                            Activations(r.format.K, dense, sparse, random)));
  }
  return probes;
}

std::vector<Tensor> Probes(const GatherRecipe& r, Random& random) {
  const int64_t slices = r.table[0];
  const int64_t count = std::clamp<int64_t>(
      (4 << 20) / std::max<int64_t>(ElementCount(r.table) / slices, 1), 3, 1024);
  Dims indices = {0, slices - 1, -1};
  while (std::ssize(indices) < count) indices.push_back(random.Between(0, slices - 1));
  const auto tensor = [&](const Dims& values) {
    return r.index_type == ElementType::kInt32
               ? Tensor::Of(r.index_type, {std::ssize(values)},
                            std::vector<int32_t>(values.begin(), values.end()))
               : Tensor::Of(r.index_type, {std::ssize(values)}, values);
  };
  return {tensor({indices.back()}), tensor(indices)};
}

// The recipe that has the node's format. It names the case's parameters, and makes no weights.
Result<Recipe> RecipeOf(const graph::QuantizedNode& found) {
  const Node& node = *found.operands;
  if (found.op.schema.name == matmul::kName) {
    MatMulRecipe r = {.format = NBITS_TRY(InferMatMul(node)).format,
                      .bias = node.input(matmul::kBias) != nullptr};
    if (r.format.type == ElementType::kUnknown) return Fail("the type of A is unknown");
    return r;
  }
  GatherRecipe r = {.format = NBITS_TRY(InferGather(node)).format,
                    .table = *node.input(gather::kData)->type.shape.and_then(KnownDims),
                    .zero_points = node.input(gather::kZeroPoints) != nullptr};
  r.table.back() *= 8 / r.format.bits;
  if (r.table[0] == 0) return Fail("its table is empty");
  if (node.input(gather::kIndices)->type.element == ElementType::kInt32)
    r.index_type = ElementType::kInt32;
  return r;
}

// Only the node's own weights, without the input in slot `probed`.
Result<Draft> DraftOf(const graph::QuantizedNode& found, size_t probed) {
  Draft draft = {.op_type = found.op.schema.name,
                 .input_names = found.op.schema.inputs,
                 .attributes = found.node.attributes,
                 .runs = {Draft::Operands(found.node.inputs.size())},
                 .fed = Only(probed),
                 .outputs = {"Y"}};
  for (size_t slot = 0; slot < found.node.inputs.size(); ++slot) {
    const Operand* operand = found.operands->input(slot);
    if (!operand || slot == probed) continue;
    if (!operand->has_value())
      return Fail("{} is computed or fed, and so has no value to test",
                  found.op.schema.inputs[slot]);
    if (operand->encoded) {
      draft.encoded = *operand->encoded;
    } else {
      draft.runs[0][slot] = found.Constant(slot);
    }
  }
  return draft;
}

Result<Case> Probe(const CaseInfo& info, Draft draft, const Recipe& recipe, size_t probed) {
  for (std::optional<Tensor>& weights : draft.runs[0]) {
    // So that the pages of a mapped model go when each case does.
    if (weights)
      weights->owner = std::shared_ptr<void>(
          nullptr, [tensor = *weights](void*) { ReleasePages(tensor.bytes, tensor.owner); });
  }
  Random random(info.id);
  const auto probes = std::visit([&](const auto& r) { return Probes(r, random); }, recipe);
  draft.runs.resize(probes.size(), Draft::Operands(draft.runs[0]));
  for (size_t i = 0; i < probes.size(); ++i) draft.runs[i][probed] = probes[i];
  if (const auto* r = std::get_if<MatMulRecipe>(&recipe)) {
    draft.output_type = {r->format.type, Shape{1, r->format.N}};
  } else {
    const auto& g = std::get<GatherRecipe>(recipe);
    draft.output_type = {g.format.type, ToShape(g.table)};
    draft.output_type.shape->front() = 1;
  }
  return Finish(info, draft);
}

std::string IdOf(size_t number, const std::string& label) {
  constexpr size_t kLongestName = 80;
  std::string id = Format("node{}-", number);
  for (const unsigned char c : label.substr(0, kLongestName)) {
    if (std::isalnum(c) || c == '.' || c == '_') {
      id += static_cast<char>(c);
    } else if (id.back() != '-') {
      id += '-';
    }
  }
  return id;
}

Result<Entry> EntryOf(const graph::QuantizedNode& found, size_t number) {
  NBITS_TRY(found.description);
  const size_t probed =
      found.op.schema.name == matmul::kName ? size_t{matmul::kA} : size_t{gather::kIndices};
  const Draft draft = NBITS_TRY(DraftOf(found, probed));
  const Recipe recipe = NBITS_TRY(RecipeOf(found));
  CaseInfo info = std::visit([](const auto& r) { return r.Info(); }, recipe);
  for (const char* name : {"M", "rank", "values", "use", "attributes", "scales_shape",
                           "zero_points_shape", "index_count", "indices"}) {
    info.parameters.erase(name);
  }
  info.id = IdOf(number, found.label);
  info.group = "audit";
  info.purpose = Format("The node '{}' with its own weights.", found.label);
  return Entry{info, [=] { return Probe(info, draft, recipe, probed); }};
}

}  // namespace

Audit AuditOf(const graph::Model& model) {
  Audit audit;
  graph::ForEachQuantizedNode(model, 1, [&](const graph::QuantizedNode& found) {
    if (Result<Entry> entry = EntryOf(found, audit.suite.size() + audit.skipped.size())) {
      audit.suite.push_back(*std::move(entry));
    } else {
      audit.skipped.push_back({found.label, entry.error().ToString()});
    }
  });
  return audit;
}

}  // namespace nbits::conformance
