#pragma once

// The layout conversions that a framework makes without oneDNN. They show in its copies' strides.

#include "layouts/layout.hpp"
#include "traces/model/trace.hpp"

namespace opscope {

struct FrameworkConversion {
  std::string from_tag, to_tag;  ///< as oneDNN would write them
  Dims dims;
  std::optional<double> bytes;  ///< read and written
  /// To or from channels-last, so that "nchw" and "nhwc" are likely what its dimensions mean.
  bool is_of_image = false;
};

/// Empty where strides are unknown, or repeat elements, as those of a broadcast do.
std::optional<Layout> layout_from_strides(const OpInput& tensor);

/// By label: what an op with that label converts, if it does. Empty if no op does.
std::vector<std::optional<FrameworkConversion>> framework_conversions(const Trace& trace);

}  // namespace opscope
