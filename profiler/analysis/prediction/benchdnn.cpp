#include "profiler/analysis/prediction/benchdnn.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Words = std::vector<std::string>;

/// How a driver names its tensors' types and layouts.
enum class Style : uint8_t { Weighted, Single, SourcesAndResult };

struct Driver {
  const char* name;
  Style style;
};

const std::map<PrimitiveKind, Driver> kDrivers{
    {PrimitiveKind::Convolution, {"conv", Style::Weighted}},
    {PrimitiveKind::Deconvolution, {"deconv", Style::Weighted}},
    {PrimitiveKind::InnerProduct, {"ip", Style::Weighted}},
    {PrimitiveKind::Matmul, {"matmul", Style::Weighted}},
    {PrimitiveKind::Pooling, {"pool", Style::Single}},
    {PrimitiveKind::BatchNormalization, {"bnorm", Style::Single}},
    {PrimitiveKind::LayerNormalization, {"lnorm", Style::Single}},
    {PrimitiveKind::Eltwise, {"eltwise", Style::Single}},
    {PrimitiveKind::Softmax, {"softmax", Style::SourcesAndResult}},
    {PrimitiveKind::Binary, {"binary", Style::SourcesAndResult}},
    {PrimitiveKind::Sum, {"sum", Style::SourcesAndResult}},
    {PrimitiveKind::Concat, {"concat", Style::SourcesAndResult}},
    {PrimitiveKind::Reorder, {"reorder", Style::SourcesAndResult}}};

enum class Field : uint8_t { Type, Tag, Flags };

/// This field of the tensors with such a name, joined by colons. Only these drivers take several.
std::string of_all(const Descriptor& d, std::string_view name, Field field) {
  const bool takes_several = d.kind.is_any_of(PrimitiveKind::Binary, PrimitiveKind::Sum) ||
                             (d.kind == PrimitiveKind::Concat && field == Field::Tag);
  Words values;
  for (const TensorDesc& tensor : d.tensors) {
    const bool is_named_so =
        tensor.name == name || tensor.name == "diff_" + std::string(name) || tensor.name == "data";
    if (is_named_so && (takes_several || values.empty()))
      values.push_back(field == Field::Type  ? tensor.type.text
                       : field == Field::Tag ? tensor.tag
                                             : tensor.flags);
  }
  return join(values, ":");
}

Words tensor_words(const Descriptor& d, Style style) {
  const auto type = [&](const char* name) { return of_all(d, name, Field::Type); };
  const auto tag = [&](const char* name) { return of_all(d, name, Field::Tag); };
  if (style == Style::Single) {
    const bool converts =
        (d.kind == PrimitiveKind::LayerNormalization || d.kind == PrimitiveKind::Pooling) &&
        !type("dst").empty() && type("dst") != d.source()->type.text;
    return {"--dt=" + d.source()->type.text + (converts ? ":" + type("dst") : ""),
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
  if (const std::string flags = of_all(d, "bia", Field::Flags); contains(flags, "_mask"))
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
  static const std::map<Propagation, const char*> directions{
      {Propagation::ForwardTraining, "FWD_D"},
      {Propagation::ForwardInference, "FWD_I"},
      {Propagation::BackwardData, "BWD_D"},
      {Propagation::BackwardWeights, "BWD_W"},
      {Propagation::Backward, "BWD_DW"}};
  if (!kDrivers.contains(d.kind.value) || d.source() == nullptr || d.source()->type.text.empty())
    return {};
  const auto [driver, style] = kDrivers.at(d.kind.value);
  Words words{"benchdnn", std::string("--") + driver, "--mode=P", "--allow-enum-tags-only=0"};
  left_out = unspoken_traits(d);
  if (d.engine == Engine::Gpu) words.emplace_back("--engine=gpu");
  if (directions.contains(d.propagation.value))
    words.push_back(std::string("--dir=") + directions.at(d.propagation.value));
  for (std::string& word : tensor_words(d, style)) words.push_back(std::move(word));
  const auto add_option = [&](const Setting& setting) {
    const std::string& name = setting.name;
    std::string value = setting.value;
    if (name == "alg" && (style == Style::Weighted || d.kind == PrimitiveKind::Binary))
      value = value.substr(value.find('_') + 1);
    if (value == "winograd") value = "wino";
    // 2.x has one flag for both scale and shift.
    if (name == "flags" && contains(value, "S")) value.replace(value.find('S'), 1, "CH");
    const bool has_same_syntax =
        name == "attr-post-ops"
            ? !d.attributes.has(PostOp::Kind::Binary) && !d.attributes.has(PostOp::Kind::Prelu) &&
                  !d.attributes.has(PostOp::Kind::Depthwise)
            : name == "alg" || name == "alpha" || name == "beta" || name == "axis" ||
                  name == "flags" || name == "attr-scratchpad" || name == "attr-fpmath";
    has_same_syntax ? words.push_back(fmt::format("--{}={}", name, value))
                    : left_out.push_back(name);
  };
  std::ranges::for_each(d.auxiliary.settings, add_option);
  std::ranges::for_each(d.attributes.settings, add_option);
  // Older versions add the result's sizes, which benchdnn works out itself.
  auto sizes = split(split(d.shape, ' ').front(), ':');
  if (d.kind == PrimitiveKind::Matmul) sizes.resize(std::min<size_t>(sizes.size(), 2));
  words.push_back(join({sizes.begin(), sizes.end()}, ":"));
  for (std::string& word : words) word = shell_quoted(word);
  return join(words, " ");
}

}  // namespace

std::vector<BenchdnnCommand> benchdnn_commands(const Profile& profile, size_t most) {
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
  std::vector<BenchdnnCommand> commands;
  for (size_t i = 0; i < std::min(most, ranked.size()) && ranked[i].first > 0; ++i) {
    const auto [ms, event] = ranked[i];
    const Descriptor& d = trace.descriptor(event);
    BenchdnnCommand entry{d.kind.text, d.impl.text, ms};
    if (steps > 0) entry.ms_per_step = ms / steps;
    entry.command = command_for(d, entry.left_out);
    commands.push_back(std::move(entry));
  }
  return commands;
}

}  // namespace opscope
