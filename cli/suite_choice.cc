#include "cli/suite_choice.h"

#include <algorithm>
#include <set>

#include "cli/environment.h"
#include "conformance/case/case_files.h"
#include "conformance/generate/entries.h"
#include "conformance/generate/suites.h"
#include "conformance/operators/families.h"

namespace nbits::cli {
namespace {

using conformance::kSuiteNames;
using conformance::Suite;

// Each of these is a directory of testdata. The first is the default suite.
constexpr std::string_view kStoredSuites[] = {"golden", "golden-extended"};

Result<Suite> SuiteOfIds(const std::vector<std::string>& ids) {
  conformance::Plan plan;
  for (const std::string& id : ids) {
    plan.Add("named", NBITS_TRY(Within("--id", conformance::ParseId(id))));
  }
  return SuiteOf(plan);
}

Result<Suite> NamedSuites(const std::vector<std::string>& names,
                          const conformance::Subset& subset) {
  std::vector<conformance::SuiteName> generated;
  for (size_t i = 0; i < std::size(kSuiteNames); ++i) {
    if (std::ranges::contains(names, kSuiteNames[i])) {
      generated.push_back(static_cast<conformance::SuiteName>(i));
    }
  }
  Suite suite;
  for (const std::string_view name : kStoredSuites) {
    if (!std::ranges::contains(names, name)) continue;
    const Path directory = NBITS_TRY(FindResource(Format("testdata/{}", name)));
    suite.append_range(Restricted(NBITS_TRY(conformance::ReadSuite(directory)), subset));
  }
  std::set<std::string> stored;
  for (const conformance::Entry& entry : suite) stored.insert(entry.info.id);
  for (conformance::Entry& entry : GeneratedSuite(generated, subset)) {
    if (!stored.contains(entry.info.id)) suite.push_back(std::move(entry));
  }
  return suite;
}

// Conditions that no case of one operator can meet must not pass on the other operator's cases.
Status CheckEachKeyIsMet(const Suite& suite, const conformance::Subset& subset) {
  for (const conformance::Family* family : conformance::Families()) {
    if (!subset.Admits(conformance::feature::kOperator, family->schema.name)) continue;
    for (const conformance::Domain& domain : family->features) {
      const auto has_key = [&](const conformance::Entry& entry) {
        return entry.info.features.Find(domain.feature->name) != nullptr;
      };
      if (subset.HasConditionOn(*domain.feature) && std::ranges::none_of(suite, has_key)) {
        return Fail("no case with the key {} meets --only, expected conditions that some meet{}",
                    domain.feature->name,
                    domain.extended.empty() ? "" : "; the suite extended has more of its values");
      }
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> SuiteNames() {
  std::vector<std::string> names(std::begin(kSuiteNames), std::end(kSuiteNames));
  names.insert(names.begin(), std::begin(kStoredSuites), std::end(kStoredSuites));
  return names;
}

Result<conformance::Subset> ParseSubset(const std::vector<std::string>& conditions) {
  return conformance::Subset::Parse(conditions, conformance::KnownFeatures());
}

Result<Suite> SuiteChoice::Load() const {
  if (!ids.empty()) return SuiteOfIds(ids);
  const conformance::Subset subset = NBITS_TRY(ParseSubset(conditions));
  Suite suite = directory.empty()
                    ? NBITS_TRY(NamedSuites(Suites(), subset))
                    : Restricted(NBITS_TRY(conformance::ReadSuite(directory)), subset);
  if (suite.empty())
    return Fail("found no case in {}, expected conditions that some meet", Label());
  NBITS_TRY(Within(Label(), CheckEachKeyIsMet(suite, subset)));
  return suite;
}

std::vector<std::string> SuiteChoice::Suites() const {
  if (!names.empty() || !directory.empty() || !ids.empty()) return names;
  // Someone who names a subset wants it proved.
  if (!conditions.empty()) return {"full", "layers", "graphs"};
  return {std::string(kStoredSuites[0])};
}

std::string SuiteChoice::Label() const {
  if (!ids.empty()) return "--id";
  const std::string whole = directory.empty() ? Join(Suites(), ",") : directory;
  return conditions.empty() ? whole : Format("{} where {}", whole, Join(conditions, " "));
}

std::vector<std::string> SuiteChoice::Arguments() const {
  std::vector<std::string> arguments;
  for (const std::string& condition : conditions) {
    arguments.insert(arguments.end(), {"--only", condition});
  }
  if (!directory.empty()) arguments.insert(arguments.end(), {"--cases", directory});
  for (const std::string& id : ids) arguments.insert(arguments.end(), {"--id", id});
  if (!names.empty() && names != SuiteChoice{.conditions = conditions}.Suites()) {
    arguments.insert(arguments.end(), {"--suite", Join(names, ",")});
  }
  return arguments;
}

}  // namespace nbits::cli
