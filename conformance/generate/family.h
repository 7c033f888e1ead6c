// A family is everything that the conformance code knows of one operator. Each folder of
// conformance/operators fills in one, and operators/families.cc lists them. All other code reaches
// the operators through this struct.

#ifndef NBITS_CONFORMANCE_GENERATE_FAMILY_H_
#define NBITS_CONFORMANCE_GENERATE_FAMILY_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/generate/id_words.h"
#include "conformance/generate/mutant.h"
#include "conformance/generate/plan.h"
#include "conformance/generate/threshold_mutant.h"
#include "judge/compare.h"

namespace nbits::conformance {

// update_golden picks cases of `full` until golden has every pair of feature classes and every
// goal, and prefers cases with few unusual features. This says what one valid case offers it.
struct Coverage {
  // These are the case's features, with sizes sorted into a few classes. Golden has every pair.
  Features classes;
  // This counts the case's features that a runtime may well lack, such as BFLOAT16.
  int unusual = 0;
  // Golden also has a case for each of these combinations, which are named by any distinct text.
  std::vector<std::string> goals;
};

// This says how `nbits audit` tests a node of a real model on the node's own weights.
struct Probes {
  size_t slot;        // The probes go into this slot. The other operands are the node's constants.
  Features features;  // These are the features that do not depend on the probes.
  ElementType output_type;
  // Makes one tensor for each run.
  std::function<std::vector<Tensor>(Random&)> make;
};

// equality.h defines these.
struct Equality;
struct WrongCall;

struct Family {
  const OperatorSchema& schema;
  std::string_view id_prefix;  // This is the first word of the operator's ids.

  // These are all features of the operator's valid cases. Where several describe a failure equally
  // well, the diagnosis takes the earliest.
  std::vector<Domain> features;
  const NumberFeature& rows;  // This one counts the rows of a call.
  // The product of these counts the weights. The last is the length of the output's last axis.
  std::vector<const NumberFeature*> weight_sizes;
  // This one is the length of the reduction, such as K. It is null if the operator sums nothing.
  const NumberFeature* depth = nullptr;

  // Adds the operator's cases of a suite.
  void (*plan)(SuiteName suite, Plan& plan);
  // Draws a small case of one node. It may change freely, since no released case depends on it.
  Recipe (*draw)(Random& random);
  // Draws such a case that needs the onnxruntime dialect.
  Recipe (*draw_extended)(Random& random) = nullptr;
  int draw_weight;  // This is the operator's share of the draws, relative to the others'.
  // Reads the words of an id after the prefix.
  std::optional<Recipe> (*parse)(IdReader& words);
  Coverage (*coverage)(const Features& features);

  // Returns the right output of each call, and how far from it a correct kernel may be. The calls
  // are the runs of one node, so work on the weights can be shared.
  Result<std::vector<judge::Expectation>> (*expect)(std::span<const Node> calls,
                                                    const judge::LibertiesOf& liberties);
  // The node is valid, and has the values of its constant operands.
  Result<Probes> (*probes)(const Node& node);

  model::Kernel model_kernel;
  std::vector<model::Mutant> (*mutants)();
  std::vector<model::CorrectKernel> (*correct_kernels)();
  model::ThresholdMutant (*draw_threshold_mutant)(Random& random) = nullptr;  // This is optional.

  // Returns what the wrong elements of all these runs of one node equal. This is optional.
  std::vector<Equality> (*equalities)(std::span<const WrongCall> calls) = nullptr;
  // Returns the operand in the probes' slot as accuracy level 4 leaves it: rounded to 8 bits, and
  // stored in its own type again. This is null if the operator has no such level.
  Result<Tensor> (*input_at_level4)(const Node& call) = nullptr;

  // Returns null if the operator's cases lack the feature.
  const Domain* FindDomain(std::string_view name) const;
};

// The next three serve Family::coverage.

// Returns the part that is the same for all operators, without goals.
Coverage CommonCoverage(const Features& features, int64_t rows);
// Sorts a size into the classes 0, 1, "few" and "many".
FeatureValue SizeClass(int64_t size);
// Names the combination that the case has of the `chosen` features and, if given, of `one_row`.
std::string GoalOf(const Features& features, std::optional<bool> one_row,
                   std::initializer_list<const Feature*> chosen);

}  // namespace nbits::conformance

#endif  // NBITS_CONFORMANCE_GENERATE_FAMILY_H_
