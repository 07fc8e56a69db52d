#include "profiler/remedies/catalogue/catalogue.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "traces/support/text.hpp"

namespace opscope::remedies {
namespace {

const std::vector<FrameworkRemedies>& all_frameworks() {
  static const std::vector all{pytorch_remedies(), tensorflow_remedies(),  runner_remedies(),
                               paddle_remedies(),  onnxruntime_remedies(), openvino_remedies()};
  return all;
}

template <typename Value>
const FrameworkRemedies* framework_with(Value FrameworkRemedies::* member, Value value) {
  const auto found = std::ranges::find(all_frameworks(), value, member);
  return found != all_frameworks().end() ? &*found : nullptr;
}

const FrameworkRemedies* main_framework(const Facts& facts) {
  return framework_with(&FrameworkRemedies::framework, facts.main_framework().framework);
}

const OwnSetting* setting_in(const FrameworkRemedies* framework, std::string_view id) {
  if (framework == nullptr) return nullptr;
  const auto found = std::ranges::find(framework->settings, id, &OwnSetting::id);
  return found != framework->settings.end() ? &*found : nullptr;
}

bool has_module_in(const Action& action, const FrameworkRemedies* framework) {
  return framework != nullptr && std::ranges::count(action.frameworks, framework->module) > 0;
}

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
  const FrameworkRemedies* framework = framework_with(&FrameworkRemedies::audience, audience);
  if (const OwnSetting* own = setting_in(framework, choice.id);
      own != nullptr && !own->line.empty()) {
    words.code = {fmt::format(fmt::runtime(own->line), fmt::arg("amount", choice.amount))};
    words.remark = framework->place;
  } else if (!settings.runner_option.empty() &&
             (audience == Audience::Runner || action.scope == Action::Scope::Runner)) {
    if (!settings.runner_value.empty())
      words.code = {fmt::format("--{} {}", settings.runner_option, settings.runner_value)};
  } else if (action.scope == Action::Scope::Calls || has_module_in(action, framework)) {
    const std::string amount = action.most_amount > 0 ? fmt::format("={}", choice.amount) : "";
    words.code = {"import opscope",
                  fmt::format(R"(opscope.apply(remedies=["{}{}"]))", choice.id, amount)};
  } else {
    words.code = shell_lines(settings);
  }
  if (action.remedy_class == RemedyClass::Assuming)
    words.remark = fmt::format("This assumes that {}.", action.assumption);
  if (action.remedy_class == RemedyClass::Approximate)
    (words.remark += words.remark.empty() ? "" : " ") +=
        "That changes the outputs. `opscope tune --similarity` measures by how much.";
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
    for (const FrameworkRemedies& framework : all_frameworks())
      std::ranges::copy(framework.remedies, std::back_inserter(remedies));
    for (auto* part : {own_code_remedies, general_remedies})
      std::ranges::move(part(), std::back_inserter(remedies));
    for (const FrameworkRemedies& framework : all_frameworks()) {
      for (const OwnSetting& setting : framework.settings) {
        for (const Change::Kind change : setting.changes)
          std::ranges::find(remedies, setting.id, &Remedy::id)
              ->uses.push_back({framework.audience, change});
      }
    }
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

const OwnSetting* own_setting(std::string_view id, const Facts& facts) {
  return setting_in(main_framework(facts), id);
}

std::map<std::string_view, std::string_view> own_setting_lines(std::string_view id) {
  std::map<std::string_view, std::string_view> lines;
  for (const FrameworkRemedies& framework : all_frameworks()) {
    if (const OwnSetting* setting = setting_in(&framework, id))
      lines[framework.module] = setting->line;
  }
  return lines;
}

bool can_switch(std::string_view id, const Facts& facts,
                const std::map<std::string, std::string>& modules) {
  const Action& action = *find_action(id);
  if (action.switching == Action::Switching::Never) return false;
  if (own_setting(id, facts) != nullptr) return main_framework(facts)->can_switch_settings;
  // A setting's module is for one framework, and the others read the setting only as they start.
  return action.scope == Action::Scope::Calls || action.frameworks.empty() ||
         std::ranges::any_of(action.frameworks, [&](std::string_view name) {
           return modules.contains(std::string(name));
         });
}

bool needs_python(std::string_view id, const Facts& facts) {
  const Action& action = *find_action(id);
  if (const OwnSetting* own = own_setting(id, facts)) {
    const bool acts_on_another = facts.framework.all().size() > 1 && !action.frameworks.empty();
    return own->line.empty() || acts_on_another;
  }
  return action.scope == Action::Scope::Calls || has_module_in(action, main_framework(facts));
}

std::vector<Fix> fixes_for(std::span<const Change> changes, const Facts& facts) {
  const bool is_told = !changes.empty() && changes.front().framework != Framework::Other;
  if (const FrameworkRemedies* own =
          is_told ? framework_with(&FrameworkRemedies::framework, changes.front().framework)
                  : main_framework(facts)) {
    Fix fix = fix_from({own->audience, Audience::AnyProgram}, changes, facts);
    if (facts.framework.all().size() > 1) fix.framework = to_string(own->framework);
    if (fix.instructions.empty())
      fix.instructions.push_back(
          {fmt::format("opscope knows of none for this in {}.", to_string(own->framework))});
    return {fix};
  }
  std::vector<Fix> fixes;
  for (const FrameworkRemedies& framework : all_frameworks()) {
    // A recording would have named its framework.
    if (facts.command || !framework.is_common_in_logs) continue;
    Fix fix = fix_from({framework.audience}, changes, facts);
    fix.framework = to_string(framework.framework);
    if (!fix.remedies.empty()) fixes.push_back(std::move(fix));
  }
  Fix last = fix_from({Audience::OwnCode, Audience::AnyProgram}, changes, facts);
  if (!fixes.empty()) last.framework = "Your own code";
  if (last.instructions.empty()) last.instructions.push_back({"opscope knows of none for this."});
  fixes.push_back(std::move(last));
  return fixes;
}

Instructions instructions_for(const Choice& choice, const Facts& facts) {
  const FrameworkRemedies* own = main_framework(facts);
  return action_words(choice, own != nullptr ? own->audience : Audience::AnyProgram);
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
