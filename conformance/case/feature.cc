#include "conformance/case/feature.h"

#include <utility>

#include "absl/strings/numbers.h"

namespace nbits::conformance {

std::string TextOf(const FeatureValue& value) {
  const auto* number = std::get_if<int64_t>(&value);
  return number ? std::to_string(*number) : std::get<std::string>(value);
}

FeatureValue ParseFeatureValue(std::string_view text) {
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && std::to_string(number) == text) return number;
  return std::string(text);
}

Features Features::Parse(const Parameters& parameters) {
  Features features;
  for (const auto& [name, text] : parameters) features.Set(name, ParseFeatureValue(text));
  return features;
}

Parameters Features::ToParameters() const {
  Parameters parameters;
  for (const auto& [name, value] : values_) parameters[name] = TextOf(value);
  return parameters;
}

Features& Features::Set(std::string_view name, FeatureValue value) {
  values_.insert_or_assign(std::string(name), std::move(value));
  return *this;
}

void Features::Erase(const Feature& feature) { values_.erase(std::string(feature.name)); }

const FeatureValue* Features::Find(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? nullptr : &found->second;
}

std::vector<FeatureValue> Domain::AllValues() const {
  std::vector<FeatureValue> all = values;
  all.append_range(extended);
  return all;
}

}  // namespace nbits::conformance
