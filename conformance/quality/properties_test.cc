// The optimized implementation on the random recipes that `nbits hunt` uses, run as whole models.
// optimized/properties_test.cc has the properties that need no model.

#include <rapidcheck.h>

#include "conformance/generate/entries.h"
#include "conformance/run/own.h"
#include "conformance/run/testing.h"
#include "optimized/isa.h"

namespace nbits::conformance {

// How rapidcheck shows a counterexample.
// NOLINTNEXTLINE(readability-identifier-naming): rapidcheck looks for this name.
void showValue(const Recipe& recipe, std::ostream& out) { out << recipe.Id(); }

namespace {

using optimized::Isa;

// Checks a property on recipes that `draw` makes from random seeds, and shrinks a counterexample.
void ForAll(const std::function<Recipe(Random&)>& draw,
            const std::function<void(const Recipe&)>& property) {
  const auto seeds =
      rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>()));
  const auto drawn = rc::gen::map(seeds, [&](uint64_t seed) {
    Random random(seed);
    return draw(random).WithVariant(seed % 1000);
  });
  const auto recipes =
      rc::gen::shrink(drawn, [](const Recipe& r) { return rc::seq::fromContainer(r.Simpler()); });
  EXPECT_TRUE(rc::check([&] { property(*recipes); }));
}

TEST(Property, EveryInstructionSetAgreesWithTheReference) {
  for (const Isa isa : Isa::Supported()) {
    const auto runtime = Must(OwnRuntime::Create("optimized", {{"isa", std::string(isa.name())}}));
    const auto passes = [&](const Recipe& recipe) {
      const CaseResult result = Must(RunEntry(EntryOf(recipe, ""), *runtime, Profile::kStrict));
      if (result.verdict != Verdict::kPass) RC_FAIL(Format("{}: {}", isa.name(), result.message));
    };
    ForAll(DrawRecipe, passes);
    ForAll(DrawExtendedRecipe, passes);
  }
}

}  // namespace
}  // namespace nbits::conformance
