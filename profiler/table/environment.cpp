#include "profiler/table/environment.hpp"

namespace opscope {

Environment::Environment(const Facts& run) : facts(run.texts()) {
  for (const auto& [name, value] : run.variables) variables.emplace_back(name, value.text());
  for (const auto& [key, value] : run.notes) notes.emplace_back(key, value.text());
}

void Environment::set(std::string_view key, std::string_view text) {
  const auto found = std::ranges::find(facts, key, &NamedTexts::value_type::first);
  (found != facts.end() ? *found : facts.emplace_back(key, "")).second = text;
}

NamedTexts Environment::flattened() const {
  NamedTexts all = facts;
  for (const auto& [name, text] : variables) all.emplace_back("env." + name, text);
  for (const auto& [key, text] : notes) all.emplace_back("notes." + key, text);
  return all;
}

}  // namespace opscope
