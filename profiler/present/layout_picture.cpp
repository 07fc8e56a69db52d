#include "profiler/present/layout_picture.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/layouts/layer_map.hpp"
#include "profiler/present/terms.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

constexpr size_t kMostColumns = 2000, kMostMarks = 8, kWidestName = 120;

std::string bounded(const std::string& text) { return shortened(printable(text), kWidestName); }

const Finding* finding_for(const Advice& advice, const Conversion& conversion) {
  const auto found = std::ranges::find_if(advice.findings, [&](const Finding& finding) {
    const auto* rows = std::get_if<ConversionRows>(&finding.rows);
    return rows != nullptr && (rows->cause == conversion.cause ||
                               std::ranges::binary_search(finding.events, conversion.event));
  });
  return found != advice.findings.end() ? &*found : nullptr;
}

std::string describe_layout(const FlowLink& op) {
  constexpr std::array kFamilies{"", "a plain layout", "channels-last", "a blocked layout"};
  const std::string family = kFamilies.at(static_cast<size_t>(op.family));
  if (family.empty()) return "Its layout is unknown.";
  switch (op.evidence) {
    case FlowLink::Evidence::Kernel:
      return fmt::format("It reads {} and writes {}, which is {}.", bounded(op.from),
                         bounded(op.to), family);
    case FlowLink::Evidence::Strides: return fmt::format("Its input is in {}.", family);
    case FlowLink::Evidence::Order: break;
  }
  return fmt::format("It is inferred to be in {}, as the op before it is.", family);
}

std::string describe_work(const MappedLayer& layer) {
  const FlowLink& op = layer.main;
  if (op.name.empty()) return "It only converts.";
  std::string text = fmt::format("{}{}: {}. {}", bounded(op.name),
                                 op.shape.empty() ? "" : ", giving " + bounded(op.shape),
                                 format_duration(op.ms), describe_layout(op));
  if (layer.ops > 1)
    text += fmt::format(" With {}, it takes {}.", counted(layer.ops - 1, "other op"),
                        format_duration(layer.ms));
  return text;
}

class Describer {
 public:
  explicit Describer(LayoutPicture& picture) : picture_(&picture) {}

  LayoutPicture::Cell cell_of(const PicturedRun& run, const MappedLayer& layer) {
    const FlowLink& op = layer.main;
    const std::string& op_name = op.name.empty() ? layer.conversions.front().name : op.name;
    LayoutPicture::Cell cell{
        bounded(layer.layer.empty() ? std::string(short_op_name(op_name)) : layer.layer),
        describe_work(layer), op.name.empty() ? layer.conversions.back().family : op.family,
        op.evidence == FlowLink::Evidence::Order};
    std::vector<FlowLink> conversions = layer.conversions;
    if (conversions.size() > kMostMarks) {
      std::ranges::stable_sort(conversions, std::greater(), &FlowLink::ms);
      cell.description +=
          fmt::format(" These are the longest of its {} conversions.", conversions.size());
      conversions.resize(kMostMarks);
    }
    for (const FlowLink& link : conversions) {
      const Conversion& conversion = link.conversion.value();
      std::vector<std::string> parts{
          conversion.role != Role::Unknown ? std::string(to_string(conversion.role)) : "",
          link.from.empty() ? bounded(link.name) : bounded(link.from + " to " + link.to),
          bounded(link.shape)};
      std::erase(parts, "");
      cell.marks.push_back({link.ms, conversion.is_avoidable,
                            join(parts, ", ") + ": " + format_duration(link.ms),
                            reason_for(run, conversion)});
      picture_->longest_ms = std::max(picture_->longest_ms, link.ms);
    }
    return cell;
  }

 private:
  size_t reason_for(const PicturedRun& run, const Conversion& conversion) {
    const Finding* finding =
        conversion.is_avoidable ? finding_for(*run.advice, conversion) : nullptr;
    const auto [entry, is_new] =
        reasons_.try_emplace({conversion.cause, conversion.is_avoidable, finding}, reasons_.size());
    if (!is_new) return entry->second;
    LayoutPicture::Reason& reason = picture_->reasons.emplace_back();
    // Without a framework there is a fix for each, and the findings have them all.
    if (const auto fixes =
            finding != nullptr ? fix_options(*run.profile, *finding) : std::vector<FixOption>();
        !fixes.empty() && fixes.front().framework.empty())
      reason.fix = fixes.front();
    reason.text =
        fmt::format("{}: {} {}", to_string(conversion.cause), explain(conversion.cause),
                    conversion.cause == Cause::Unknown ? "Whether it can be avoided is unknown."
                    : !conversion.is_avoidable         ? "No way to avoid it is known."
                                                       : "It can be avoided.");
    if (conversion.is_avoidable && !reason.fix)
      reason.text += fmt::format(" {}", usual_fix(conversion.cause));
    return entry->second;
  }

  LayoutPicture* picture_;
  std::map<std::tuple<Cause, bool, const Finding*>, size_t> reasons_;
};

/// The least at which no block holds most of the model, as an "encoder" does.
size_t telling_depth(const std::vector<MappedLayer>& layers) {
  constexpr size_t kDeepest = 4;
  for (size_t depth = 1; depth < kDeepest; ++depth) {
    std::map<std::string, size_t> sizes;
    size_t largest = 0;
    for (const MappedLayer& one : layers)
      largest = std::max(largest, ++sizes[block_of(one.layer, depth)]);
    if (2 * largest <= layers.size()) return depth;
  }
  return kDeepest;
}

std::string describe_side(const LayoutFlow& flow) {
  uint64_t count = 0;
  double ms = 0, avoidable_ms = 0;
  for (const FlowLink& link : flow.links) {
    if (!link.conversion) continue;
    ++count;
    ms += link.ms;
    avoidable_ms += link.conversion->is_avoidable ? link.ms : 0;
  }
  const std::string scope = flow.step ? fmt::format("step {}", *flow.step) : "the run";
  if (count == 0) return scope + ", no conversion is seen";
  return fmt::format("{}: {} in {}, of which {} can be avoided", scope,
                     counted(count, "conversion"), format_duration(ms),
                     avoidable_ms > 0 ? format_duration(avoidable_ms) : "none");
}

}  // namespace

LayoutPicture layout_picture(const std::vector<PicturedRun>& runs) {
  LayoutPicture picture;
  std::vector<std::vector<MappedLayer>> sides;
  size_t most_layers = 0;
  for (const PicturedRun& run : runs) {
    const char* lead = runs.size() == 1 ? "In " : sides.empty() ? "Before, in " : "After, in ";
    picture.sides.push_back(lead + describe_side(run.flow) + ".");
    auto& layers = sides.emplace_back(map_layers(run.flow));
    most_layers = std::max(most_layers, layers.size());
    layers.resize(std::min(layers.size(), kMostColumns));
  }
  Describer describer(picture);
  const size_t depth = telling_depth(sides.back());
  for (const LayerPair& pair : align_layers(sides.front(), sides.back())) {
    LayoutPicture::Column& column = picture.columns.emplace_back();
    for (size_t side = 0; side < runs.size(); ++side) {
      column.cells.emplace_back();
      if (pair.at(side) == nullptr) continue;
      column.cells.back() = describer.cell_of(runs[side], *pair.at(side));
      column.block = bounded(block_of(pair.at(side)->layer, depth));
    }
  }
  if (picture.longest_ms > 0)
    picture.scale = fmt::format("A mark is as tall as its time, and the tallest is {}.",
                                format_duration(picture.longest_ms));
  if (most_layers == 1 && sides.back().size() == 1 && sides.back().front().ops > 1)
    picture.scale += " A recording with --layers --shapes would show each layer and its layout.";
  if (most_layers > kMostColumns)
    picture.scale += fmt::format(" These are the first {} of {} layers.",
                                 with_thousands(kMostColumns), with_thousands(most_layers));
  return picture;
}

}  // namespace opscope::present
