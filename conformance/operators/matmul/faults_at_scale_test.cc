// Faults that no small single node shows, each planted in our otherwise correct kernels.

#include <map>
#include <set>
#include <tuple>

#include "conformance/generate/audit.h"
#include "conformance/generate/entries.h"
#include "conformance/generate/model_runtime.h"
#include "conformance/generate/suites.h"
#include "conformance/operators/families.h"
#include "conformance/operators/matmul/recipe.h"
#include "conformance/operators/matmul/stages.h"
#include "conformance/operators/matmul/threshold_faults.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"
#include "reference/floating.h"
#include "reference/matmul_nbits.h"

namespace nbits::conformance {
namespace {

using enum ElementType;
using model::ThresholdFault;
using enum ThresholdFault::Mistake;
using enum ThresholdFault::Part::Kind;
using testing::IsEmpty;

// Returns what `nbits check --only ...` runs of a suite for a usual kernel.
Suite ForAUsualKernel(SuiteName name) {
  const std::string conditions[] = {"op=MatMulNBits", "type=FLOAT", "bits=4",
                                    "block_size=32,64,128"};
  return GeneratedSuite({&name, 1}, Must(Subset::Parse(conditions, KnownFeatures())));
}

Result<std::vector<Outcome>> Optimized(const Case& c) {
  static const auto runtime = Must(OwnRuntime::Create("optimized", {{"threads", "1"}}));
  return runtime->Run(c);
}

bool IsCaught(const Case& c, const Scripted::Script& script) {
  Scripted runtime(script);
  return Must(Judge(c, runtime)).verdict == Verdict::kWrong;
}

bool IsCaught(const Case& c, const ThresholdFault& fault, std::vector<Outcome> outcomes) {
  bool damaged = false;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    Tensor& y = outcomes[i].outputs[0];
    std::vector<uint8_t> bytes;
    fault.AsMutant().damage(Must(NodesOf(c.model, c.data_sets[i]))[0].node, y, INT64_MAX,
                            [&](int64_t index, double value) {
                              if (bytes.empty()) bytes.assign_range(y.bytes);
                              reference::StoreFloat(y.type, value, bytes, index);
                              return damaged = true;
                            });
    if (!bytes.empty()) y = Tensor::Of(y.type, y.dims, std::move(bytes));
  }
  return damaged && IsCaught(c, [&](const Case&) { return outcomes; });
}

TEST(Layers, CatchFaultsOfKernelsForLargeProblems) {
  std::map<std::string, ThresholdFault> alive = {
      {"the last row of a tail is its neighbour's",
       {.when = {.least_rows = 32}, .rows = {kLastOfRemainder, 6}, .mistake = kRowBefore}},
      {"a split along K loses blocks",
       {.when = {.most_rows = 1, .least_depth = 8192}, .mistake = kLeftoverBlocksLost, .count = 4}},
      {"three threads leave columns unwritten",
       {.when = {.most_rows = 1, .least_weights = 1 << 20}, .columns = {kRemainder, 3}}},
      {"a column's index wraps", {.when = {.least_rows = 8}, .columns = {kBeyond, 1 << 15}}},
      {"a row's index wraps", {.rows = {kBeyond, 1 << 15}}},
      {"a later panel skips a block",
       {.when = {.least_rows = 32, .least_depth = 8192, .level = 4},
        .mistake = kFirstBlockLost,
        .panel = 4096}},
      {"each panel adds the bias", {.when = {.least_rows = 32}, .mistake = kBiasInEachPanel}}};
  // The cheap cases are enough for these faults.
  Suite suite = ForAUsualKernel(SuiteName::kLayers);
  std::erase_if(suite, [](const Entry& e) {
    return e.info.group != "layers-small" && e.info.group != "layers-thin";
  });
  std::ranges::sort(suite, {},
                    [](const Entry& e) { return Must(ParseId(e.info.id)).Estimate().work; });
  for (size_t i = 0; i < suite.size() && !alive.empty(); ++i) {
    const Case c = Must(suite[i].make());
    std::vector<Outcome> right = Must(Optimized(c));
    ASSERT_FALSE(IsCaught(c, [&](const Case&) { return right; })) << c.info.id;
    std::erase_if(alive, [&](const auto& named) { return IsCaught(c, named.second, right); });
  }
  for (const auto& [name, fault] : alive) ADD_FAILURE() << "not caught: " << name;
}

// Cuts K into pieces of `length`, and counts those that a kernel could lose in every column and
// still pass. It loses them in the runs whose rows are in the given range.
int64_t PiecesOutOfSight(const Case& c, int64_t length, int64_t least_rows = 1,
                         int64_t most_rows = INT64_MAX) {
  std::vector<std::vector<double>> columns;
  std::vector<bool> seen;
  for (const DataSet& data : c.data_sets) {
    const CaseNode node = Must(NodesOf(c.model, data))[0];
    const MatMulProblem p = *Must(CheckMatMul(node.node));
    const auto [K, N, type] = std::tuple(p.format.K, p.format.N, p.format.type);
    while (std::ssize(columns) < N) columns.push_back(reference::Column(p.weights, columns.size()));
    seen.resize(K / length);
    if (p.M < least_rows || p.M > most_rows) continue;
    const auto y = reference::LoadFloats(type, data.expected[0].output.tensor.bytes);
    const auto tolerance = reference::LoadFloats(kDouble, data.expected[0].tolerance->bytes);
    const int64_t bytes = length * FloatBytes(type);
    for (int64_t i = 0; i < p.M * std::ssize(seen); ++i) {
      const auto [m, piece] = std::div(i, std::ssize(seen));
      const Bytes a = p.a.subspan(i * bytes, bytes);
      if (seen[piece] || std::ranges::count(a, 0) == bytes) continue;
      for (int64_t n = 0; n < N && !seen[piece]; ++n) {
        double rest = y[m * N + n];
        for (int64_t k = 0; k < length; ++k) {
          rest -= reference::LoadFloat(type, a, k) * columns[n][piece * length + k];
        }
        seen[piece] =
            std::abs(reference::RoundTo(type, rest) - y[m * N + n]) > tolerance[m * N + n];
      }
    }
  }
  return std::ranges::count(seen, false);
}

TEST(Layers, KeepEveryTermInSightAndUnderRelaxedEveryBlock) {
  for (const ElementType type : {kFloat, kFloat16, kBfloat16}) {
    for (const int bits : {2, 4, 8}) {
      for (const int level : {0, 4}) {
        for (const int64_t M : {1, 35}) {
          const MatMulFormat f = {14'560, 127, bits, 32, level, type, ZeroPoints::kPacked};
          Case c =
              Must(EntryOf(
                       MatMulRecipe{
                           .format = f, .rows = {M}, .bias = true, .values = MatMulValues::kLayer},
                       "")
                       .make());
          EXPECT_EQ(PiecesOutOfSight(c, 1), 0) << c.info.id;
          Must(Loosen(c, Liberties::Relaxed));
          EXPECT_EQ(PiecesOutOfSight(c, f.block_size), 0) << c.info.id;
        }
      }
    }
  }
}

TEST(Layers, ShowActivationsInLessPrecisionOnBothPaths) {
  for (const model::Mutant& mutant : model::Mutants()) {
    const std::map<std::string, int> levels = {
        {"matmul/A-in-float16", 0},        {"matmul/A-in-bfloat16", 0},
        {"matmul/A-in-two-pieces", 0},     {"matmul/scales-in-float16", 0},
        {"matmul/seven-bits", 4},          {"matmul/quantizes-rows", 4},
        {"matmul/truncating-quantizer", 4}};
    if (!levels.contains(mutant.name)) continue;
    for (const int64_t M : {1, 9}) {
      const MatMulFormat f = {4096, 32, 4, 32, levels.at(mutant.name), kFloat};
      const Case c =
          Must(EntryOf(MatMulRecipe{.format = f, .rows = {M}, .values = MatMulValues::kLayer}, "")
                   .make());
      EXPECT_TRUE(IsCaught(c, [&](const Case& x) { return model::ModelRuntime(mutant).Run(x); }))
          << mutant.name << " on " << c.info.id;
    }
  }
}

// Returns the audit of a node with ordinary random weights.
Case AuditOf(const MatMulFormat& format) {
  const MatMulRecipe recipe = {.format = format, .values = MatMulValues::kDense};
  return Must(conformance::AuditOf(Must(EntryOf(recipe, "").make()).model).suite[0].make());
}

TEST(Audit, ReadsEveryTermInAPromptAndEveryBlockInSingleRows) {
  for (const ElementType type : {kFloat, kFloat16, kBfloat16}) {
    for (const int level : {0, 4}) {
      Case c = AuditOf({14'336, 32, 4, 32, level, type});
      EXPECT_EQ(PiecesOutOfSight(c, 1, 513), 0) << Name(type) << level;
      EXPECT_EQ(PiecesOutOfSight(c, 32, 1, 1), 0) << Name(type) << level;
      Must(Loosen(c, Liberties::Relaxed));
      EXPECT_EQ(PiecesOutOfSight(c, 32, 1, 1), 0) << Name(type) << level;
      EXPECT_EQ(PiecesOutOfSight(c, 32, 513), 0) << Name(type) << level;
    }
  }
}

TEST(Audit, FindsOneWrongCodeThatOnlyAPromptHas) {
  for (const int level : {0, 4}) {
    const Case c = AuditOf({1024, 4, 4, 32, level, kFloat});
    Random random(level);
    for (int i = 0; i < 8; ++i) {
      const int64_t wrong = random.Between(0, 4 * 1024 - 1);
      model::MatMulStages faulty;
      faulty.code = [&](const model::MatMul& p, int64_t n, int64_t k) {
        return LoadCode(p, n, k) ^ (p.M > 512 && n * p.K + k == wrong);
      };
      EXPECT_TRUE(IsCaught(
          c, [&](const Case& x) { return model::ModelRuntime(matmul::kName, faulty).Run(x); }))
          << "weight " << wrong << " at level " << level;
    }
  }
}

TEST(Audit, FindsActivationsInEightBitsAtLevel0) {
  model::MatMulStages faulty;
  faulty.move = [](const model::MatMul& p, std::span<float> a) {
    model::QuantizeGroups(a, p.block_size);
  };
  for (const ElementType type : {kFloat, kFloat16}) {
    for (const int64_t K : {384, 4096}) {
      EXPECT_TRUE(IsCaught(
          AuditOf({K, 16, 4, 32, 0, type}),
          [&](const Case& x) { return model::ModelRuntime(matmul::kName, faulty).Run(x); }))
          << Name(type) << K;
    }
  }
}

TEST(Audit, FindsZerosForDenseRowsUnderRelaxed) {
  Case c = AuditOf({4096, 4, 4, 32, 4, kFloat});
  Must(Loosen(c, Liberties::Relaxed));
  model::MatMulStages faulty;
  faulty.move = [](const model::MatMul&, std::span<float> a) {
    if (!std::ranges::contains(a, 0)) std::ranges::fill(a, 0);
  };
  EXPECT_TRUE(IsCaught(
      c, [&](const Case& x) { return model::ModelRuntime(matmul::kName, faulty).Run(x); }));
}

// Returns the surroundings in which a runtime is caught that first makes `mistake` on the model.
std::set<std::string_view> CaughtIn(const std::function<void(graph::Graph&)>& mistake) {
  std::set<std::string_view> caught;
  for (const Entry& entry : ForAUsualKernel(SuiteName::kGraphs)) {
    if (entry.info.features.Get(feature::kM) != 4) continue;
    const bool wrong = IsCaught(Must(entry.make()), [&](Case c) {
      mistake(c.model.graph);
      return Optimized(c);
    });
    if (wrong) caught.insert(feature::kGraph.Text(*entry.info.features.Get(feature::kGraph)));
  }
  return caught;
}

// Adds a copy of the constant `name` whose bytes are in another order, and returns the copy's name.
std::string Reordered(graph::Graph& graph, const std::string& name) {
  const auto constant = std::ranges::find(graph.initializers, name, &graph::Value::name);
  if (constant == graph.initializers.end()) return name;
  const Tensor codes = Must(constant->load());
  const std::vector<uint8_t> bytes(codes.bytes.rbegin(), codes.bytes.rend());
  return graph.initializers
      .emplace_back(graph::Value::Constant(name + "'", Tensor::Of(codes.type, codes.dims, bytes)))
      .name;
}

TEST(Graphs, CatchFaultsOfANodeInCompany) {
  using testing::ElementsAre;
  EXPECT_THAT(CaughtIn([](graph::Graph&) {}), IsEmpty());

  const auto outer_weights_prepared_wrongly = [](graph::Graph& graph) {
    for (graph::GraphNode& node : graph.nodes) {
      for (graph::Graph& branch : node.subgraphs) {
        std::vector<std::string>& inputs = branch.nodes[0].inputs;
        if (inputs.size() > matmul::kB) inputs[matmul::kB] = Reordered(graph, inputs[matmul::kB]);
      }
    }
  };
  EXPECT_THAT(CaughtIn(outer_weights_prepared_wrongly), ElementsAre("ifouter", "ifshared"));

  const auto b_reordered_in_place = [](graph::Graph& graph) {
    for (graph::GraphNode& node : graph.nodes) {
      if (node.Is("Reshape") && node.inputs[0] == "B") node.inputs[0] = Reordered(graph, "B");
    }
  };
  EXPECT_THAT(CaughtIn(b_reordered_in_place), testing::Contains("tied"));

  const auto second_node_has_the_firsts_level = [](graph::Graph& graph) {
    if (graph.nodes.size() == 2 && graph.nodes[0].inputs == graph.nodes[1].inputs) {
      graph.nodes[1].attributes = graph.nodes[0].attributes;
    }
  };
  EXPECT_THAT(CaughtIn(second_node_has_the_firsts_level), ElementsAre("otherlevel"));
}

// A runtime that folds the Add into the bias, and so skips a rounding, is right.
TEST(Graphs, AllowEveryCorrectKernelToFuseABias) {
  size_t fused = 0;
  for (const Entry& entry : GeneratedSuite(SuiteName::kGraphs)) {
    const Features& features = entry.info.features;
    if (features.Get(feature::kGraph) != Surroundings::kAddBias ||
        features.Get(feature::kBiasSource) != Source::kAbsent || features.Get(feature::kK) > 256) {
      continue;
    }
    Case c = Must(entry.make());
    std::vector<graph::GraphNode>& nodes = c.model.graph.nodes;
    nodes[0].inputs.resize(matmul::kBias);
    nodes[0].inputs.push_back(nodes[1].inputs[1]);
    nodes[0].outputs = nodes[1].outputs;
    nodes.pop_back();
    ++fused;
    for (const model::CorrectKernel& correct : model::CorrectKernels()) {
      if (correct.profile != Profile::kStrict) continue;
      EXPECT_FALSE(IsCaught(
          c, [&](const Case& x) { return model::ModelRuntime(correct.op, correct.kernel).Run(x); }))
          << correct.name << " on " << c.info.id;
    }
  }
  EXPECT_GT(fused, 30);
}

}  // namespace
}  // namespace nbits::conformance
