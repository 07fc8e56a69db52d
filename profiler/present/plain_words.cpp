#include "profiler/present/plain_words.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "layouts/names.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {

std::string in_plain_words(const Descriptor& d) {
  const TensorDesc* source = d.source();
  const TensorDesc* result = d.destination();
  std::string kind = d.kind.text;
  std::ranges::replace(kind, '_', ' ');
  if (source == nullptr || source->dims.empty()) return fmt::format("{} {}", kind, d.shape);
  // A reorder alone does not tell weights from activations.
  const Naming naming = d.is_reorder ? Naming::Letters : Naming::Activation;
  const auto tensor = [&](const TensorDesc& t) {
    return fmt::format("{} {} in {}", to_string(t.dims), t.type.text,
                       familiar_name(t.layout(), naming));
  };
  const Dims kernel = spatial_sizes(d.shape, 'k');
  std::string text = (kernel.empty() ? "" : to_string(kernel) + " ") + kind;
  if (d.is_backward) text += " (" + d.propagation.text + ")";
  if (!d.auxiliary.algorithm.empty() && !d.is_convolution())
    text += " (" + d.auxiliary.algorithm + ")";
  if (const Dims strides = spatial_sizes(d.shape, 's'); element_count(strides) > 1)
    text += ", stride " + to_string(strides) + ",";
  if (d.size("g").value_or(1) > 1) text += fmt::format(" in {} groups", d.size("g").value_or(1));
  text += " of " + tensor(*source);
  if (result != nullptr && result != source && !result->dims.empty())
    text += ", giving " + tensor(*result);
  if (!d.attributes.post_ops.empty()) text += ", with fused post-ops";
  return d.impl.text.empty() ? text : text + "; kernel " + d.impl.text;
}

}  // namespace opscope::present
