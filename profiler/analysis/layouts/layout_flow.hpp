#pragma once

#include "layouts/conversions.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

enum class LayoutFamily : uint8_t { Unknown, Plain, ChannelsLast, Blocked };

/// An op or a conversion. The texts are empty for what an op outside oneDNN does not show.
struct FlowLink {
  std::string name, from, to, shape, layer;
  double ms = 0;
  LayoutFamily family = LayoutFamily::Unknown;  ///< of its result
  std::optional<Conversion> conversion;
  uint32_t event = 0;
  /// Of an op: how its family is known, if it is.
  enum class Evidence : uint8_t { Kernel, Strides, Order } evidence = Evidence::Kernel;
  /// Its op went on to copy the result, so the next op may get another layout.
  bool is_copied = false;
};

struct LayoutFlow {
  std::optional<uint32_t> step;  ///< empty where the whole selection is shown
  std::vector<FlowLink> links;
  bool shows_primitives = true;  ///< so that an op without a layout ran outside oneDNN
};

/// One step as a chain of ops, with the layout on each link: the first selected step, or else a
/// typical one.
LayoutFlow layout_flow(const Profile& profile, const Conversions& conversions,
                       const Selection& selection = {});

}  // namespace opscope
