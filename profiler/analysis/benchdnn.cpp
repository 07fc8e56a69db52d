#include "profiler/analysis/benchdnn.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/text.hpp"

namespace opscope {
namespace {

using Words = std::vector<std::string>;

/// How a driver names its tensors' types and layouts.
enum class Style : uint8_t { Weighted, Single, SourcesAndResult };

struct Driver {
  const char* name;
  Style style;
};

const std::map<std::string, Driver> kDrivers{{"convolution", {"conv", Style::Weighted}},
                                             {"deconvolution", {"deconv", Style::Weighted}},
                                             {"inner_product", {"ip", Style::Weighted}},
                                             {"matmul", {"matmul", Style::Weighted}},
                                             {"pooling", {"pool", Style::Single}},
                                             {"pooling_v2", {"pool", Style::Single}},
                                             {"batch_normalization", {"bnorm", Style::Single}},
                                             {"layer_normalization", {"lnorm", Style::Single}},
                                             {"eltwise", {"eltwise", Style::Single}},
                                             {"softmax", {"softmax", Style::SourcesAndResult}},
                                             {"softmax_v2", {"softmax", Style::SourcesAndResult}},
                                             {"binary", {"binary", Style::SourcesAndResult}},
                                             {"sum", {"sum", Style::SourcesAndResult}},
                                             {"concat", {"concat", Style::SourcesAndResult}},
                                             {"reorder", {"reorder", Style::SourcesAndResult}}};

/// This field of the tensors with such a name, joined by colons. Only these drivers take several.
std::string of_all(const Descriptor& d, std::string_view name, std::string TensorDesc::* field) {
  const bool takes_several =
      d.kind == "binary" || d.kind == "sum" || (d.kind == "concat" && field == &TensorDesc::tag);
  Words values;
  for (const TensorDesc& tensor : d.tensors) {
    const bool is_named_so =
        tensor.name == name || tensor.name == "diff_" + std::string(name) || tensor.name == "data";
    if (is_named_so && (takes_several || values.empty())) values.push_back(tensor.*field);
  }
  return join(values, ":");
}

Words tensor_words(const Descriptor& d, Style style) {
  const auto type = [&](const char* name) { return of_all(d, name, &TensorDesc::type); };
  const auto tag = [&](const char* name) { return of_all(d, name, &TensorDesc::tag); };
  if (style == Style::Single) {
    const bool converts = (d.kind == "layer_normalization" || d.kind.starts_with("pooling")) &&
                          !type("dst").empty() && type("dst") != d.source()->type;
    return {"--dt=" + d.source()->type + (converts ? ":" + type("dst") : ""),
            "--tag=" + d.source()->tag};
  }
  if (style == Style::SourcesAndResult)
    return {"--sdt=" + type("src"), "--ddt=" + type("dst"), "--stag=" + tag("src"),
            "--dtag=" + tag("dst")};
  // Blocked weights are the kernel's choice, and may carry more than their tag says.
  const bool is_packed = tag("wei") != lowercase(tag("wei")) || tag("wei").empty();
  Words words{fmt::format("--dt={}:{}:{}", type("src"), type("wei"), type("dst")),
              "--stag=" + tag("src"), "--wtag=" + (is_packed ? "any" : tag("wei")),
              "--dtag=" + tag("dst")};
  if (!type("bia").empty()) words.push_back("--bia-dt=" + type("bia"));
  if (const std::string flags = of_all(d, "bia", &TensorDesc::flags); contains(flags, "_mask"))
    words.push_back("--bia_mask=" + flags.substr(flags.find("_mask") + 5));
  return words;
}

Words unspoken_traits(const Descriptor& d) {
  Words traits;
  if (std::ranges::any_of(d.tensors, &TensorDesc::is_view)) traits.emplace_back("strides");
  const auto compensates = [](const TensorDesc& t) {
    return contains(t.flags, "s8m") || contains(t.flags, "zpm");
  };
  if (d.is_reorder && std::ranges::any_of(d.tensors, compensates))
    traits.emplace_back("compensation");
  return traits;
}

/// `left_out` gets what the command cannot say.
std::string command_for(const Descriptor& d, Words& left_out) {
  static const std::map<std::string, const char*> directions{{"forward_training", "FWD_D"},
                                                             {"forward_inference", "FWD_I"},
                                                             {"backward_data", "BWD_D"},
                                                             {"backward_weights", "BWD_W"},
                                                             {"backward", "BWD_DW"}};
  if (!kDrivers.contains(d.kind) || d.source() == nullptr || d.source()->type.empty()) return {};
  const auto [driver, style] = kDrivers.at(d.kind);
  Words words{"benchdnn", std::string("--") + driver, "--mode=P", "--allow-enum-tags-only=0"};
  left_out = unspoken_traits(d);
  if (d.engine.starts_with("gpu")) words.emplace_back("--engine=gpu");
  if (directions.contains(d.propagation))
    words.push_back(std::string("--dir=") + directions.at(d.propagation));
  for (std::string& word : tensor_words(d, style)) words.push_back(std::move(word));
  const auto add_option = [&](std::string_view word) {
    const size_t colon = word.find(':');
    const std::string name(word.substr(0, colon));
    std::string value(word.substr(colon + 1));
    if (name == "alg" && (style == Style::Weighted || d.kind == "binary"))
      value = value.substr(value.find('_') + 1);
    if (value == "winograd") value = "wino";
    // 2.x has one flag for both scale and shift.
    if (name == "flags" && contains(value, "S")) value.replace(value.find('S'), 1, "CH");
    const bool has_same_syntax =
        name == "attr-post-ops"
            ? !contains(value, "binary") && !contains(value, "prelu") && !contains(value, "dw:")
            : name == "alg" || name == "alpha" || name == "beta" || name == "axis" ||
                  name == "flags" || name == "attr-scratchpad" || name == "attr-fpmath";
    has_same_syntax ? words.push_back(fmt::format("--{}={}", name, value))
                    : left_out.push_back(name);
  };
  for (const std::string* text : {&d.auxiliary, &d.attributes}) {
    for (const std::string_view word : split(*text, ' ')) {
      if (!word.empty()) add_option(word);
    }
  }
  // Older versions add the result's sizes, which benchdnn works out itself.
  auto sizes = split(split(d.shape, ' ').front(), ':');
  if (d.kind == "matmul") sizes.resize(std::min<size_t>(sizes.size(), 2));
  words.push_back(join({sizes.begin(), sizes.end()}, ":"));
  for (std::string& word : words) word = shell_quoted(word);
  return join(words, " ");
}

}  // namespace

Result benchdnn_commands(const Profile& profile, size_t most) {
  const Trace& trace = profile.trace;
  trace.require_primitives("whatif");
  const double steps = profile.steps.steady_count();
  std::vector<std::pair<double, uint32_t>> ranked(trace.descriptors.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Execution ||
        (steps > 0 && !profile.steps.is_steady(event)))
      continue;
    ranked[trace.events.subject[event]].first += trace.events.duration_ms[event];
    ranked[trace.events.subject[event]].second = event;
  }
  std::ranges::sort(ranked, std::greater());
  Result result = profile.start_result();
  result.totals = {{"step_ms", or_unknown(profile.steps.steady_wall_ms())}};
  result.table.columns = {{"primitive", "Primitive"},
                          {"impl", "Implementation"},
                          {"ms_per_step", "ms a step", Unit::Milliseconds},
                          {"total_ms"},
                          {"command", "Command"},
                          {"left_out", "Left out"}};
  for (size_t i = 0; i < std::min(most, ranked.size()) && ranked[i].first > 0; ++i) {
    const auto [ms, event] = ranked[i];
    const Descriptor& d = trace.descriptor(event);
    Words left_out;
    const std::string command = command_for(d, left_out);
    result.table.rows.push_back({d.kind, d.impl, known_if(steps > 0, ms / steps), ms,
                                 text_or_unknown(command), text_or_unknown(join(left_out, " "))});
  }
  return result;
}

}  // namespace opscope
