#include "profiler/remedies/catalogue/catalogue.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "traces/support/text.hpp"

namespace opscope::remedies {
namespace {

struct FrameworkAudience {
  Framework framework;
  Audience audience;
  std::string_view name;
};
constexpr std::array<FrameworkAudience, 3> kFrameworks{
    {{Framework::PyTorch, Audience::PyTorch, "PyTorch"},
     {Framework::TensorFlow, Audience::TensorFlow, "TensorFlow"},
     {Framework::Runner, Audience::Runner, "opscope run"}}};

std::vector<std::string> shell_lines(const Settings& settings) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : settings.variables)
    lines.push_back(fmt::format("export {}={}", name, shell_quoted(value)));
  if (!settings.library.empty())
    lines.push_back(fmt::format("export LD_PRELOAD={}", settings.library));
  return lines;
}

Instructions action_words(const Choice& choice, Audience audience) {
  const Action& action = *find_action(choice.id);
  const Settings settings =
      action.settings != nullptr ? action.settings(choice.amount) : Settings();
  Instructions words{fmt::format("{}.", action.does)};
  if (!settings.runner_option.empty() &&
      (audience == Audience::Runner || action.scope == Action::Scope::Runner)) {
    if (!settings.runner_value.empty())
      words.code = {fmt::format("--{} {}", settings.runner_option, settings.runner_value)};
  } else if (action.scope == Action::Scope::Calls ||
             (audience == Audience::PyTorch && !action.frameworks.empty())) {
    const std::string amount = action.most_amount > 0 ? fmt::format("={}", choice.amount) : "";
    words.code = {"import opscope",
                  fmt::format(R"(opscope.apply(remedies=["{}{}"]))", choice.id, amount)};
  } else {
    words.code = shell_lines(settings);
  }
  if (action.remedy_class == RemedyClass::Assuming)
    words.remark = fmt::format("This assumes that {}.", action.assumption);
  if (action.remedy_class == RemedyClass::Approximate)
    words.remark = "That changes the outputs. `opscope tune --similarity` measures by how much.";
  return words;
}

Instructions words_of(const Use& use, const Choice& choice, const Situation& situation) {
  if (!use.text.empty()) return {std::string(use.text)};
  Instructions words =
      use.words != nullptr ? use.words(situation) : action_words(choice, use.audience);
  if (!use.remark.empty()) (words.remark += words.remark.empty() ? "" : " ") += use.remark;
  return words;
}

/// For each change, from the first of the audiences that has a remedy for it.
Fix fix_from(std::initializer_list<Audience> audiences, std::span<const Change> changes,
             const Facts& facts) {
  Fix fix;
  for (const Change& change : changes) {
    const size_t earlier = fix.remedies.size();
    const Situation situation{change, facts};
    for (const Audience audience : audiences) {
      if (fix.remedies.size() > earlier) break;
      for (const Remedy& remedy : all_remedies()) {
        const Choice choice{std::string(remedy.id), change.amount};
        const auto use = std::ranges::find_if(remedy.uses, [&](const Use& each) {
          return each.audience == audience && each.change == change.kind &&
                 (each.applies == nullptr || each.applies(situation));
        });
        if (use == remedy.uses.end() || std::ranges::count(fix.remedies, choice) > 0) continue;
        if (fix.remedies.size() == earlier)
          fix.instructions.push_back(words_of(*use, choice, situation));
        fix.remedies.push_back(choice);
      }
    }
  }
  return fix;
}

}  // namespace

const std::vector<Remedy>& all_remedies() {
  static const std::vector<Remedy> all = [] {
    std::vector<Remedy> remedies;
    for (auto* part : {pytorch_remedies, tensorflow_remedies, runner_remedies, own_code_remedies,
                       general_remedies})
      std::ranges::move(part(), std::back_inserter(remedies));
    return remedies;
  }();
  return all;
}

const Action* find_action(std::string_view id) {
  const auto found = std::ranges::find(all_remedies(), id, &Remedy::id);
  return found != all_remedies().end() && found->action ? &*found->action : nullptr;
}

std::vector<std::string> applicable_ids() {
  std::vector<std::string> ids;
  for (const Remedy& remedy : all_remedies()) {
    if (remedy.action) ids.emplace_back(remedy.id);
  }
  return ids;
}

std::vector<Fix> fixes_for(std::span<const Change> changes, const Facts& facts) {
  std::vector<Fix> fixes;
  for (const auto& [framework, audience, name] : kFrameworks) {
    if (facts.ran_on(framework)) {
      Fix fix = fix_from({audience, Audience::AnyProgram}, changes, facts);
      if (fix.instructions.empty())
        fix.instructions.push_back({fmt::format("opscope knows of none for this in {}.", name)});
      return {fix};
    }
    // A recording would have named its framework, and the runner is always recorded.
    if (facts.command || framework == Framework::Runner) continue;
    Fix fix = fix_from({audience}, changes, facts);
    fix.framework = name;
    if (!fix.remedies.empty()) fixes.push_back(std::move(fix));
  }
  Fix last = fix_from({Audience::OwnCode, Audience::AnyProgram}, changes, facts);
  if (!fixes.empty()) last.framework = "Your own code";
  if (last.instructions.empty()) last.instructions.push_back({"opscope knows of none for this."});
  fixes.push_back(std::move(last));
  return fixes;
}

Instructions instructions_for(const Choice& choice, const Facts& facts) {
  const auto* own = std::ranges::find_if(
      kFrameworks, [&](const FrameworkAudience& each) { return facts.ran_on(each.framework); });
  return action_words(choice, own != kFrameworks.end() ? own->audience : Audience::AnyProgram);
}

std::string installed_library(std::string_view name) {
  // Loading an allocator to see whether it is there would make it ours.
  for (const char* folder : {"/usr/lib/x86_64-linux-gnu/", "/usr/lib/aarch64-linux-gnu/",
                             "/usr/lib64/", "/usr/lib/", "/usr/local/lib/"}) {
    std::string path = folder + std::string(name);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return {};
}

}  // namespace opscope::remedies
