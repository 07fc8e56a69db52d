#include "profiler/analysis/layouts/framework_conversions.hpp"

#include <algorithm>
#include <numeric>

#include "layouts/layout.hpp"
#include "traces/frameworks/op_work.hpp"
#include "traces/model/problem_shape.hpp"

namespace opscope {
namespace {

std::optional<FrameworkConversion> conversion_in(const Label& op) {
  const auto copy = copy_of(op);
  if (!copy || copy->from->dims != copy->to->dims) return std::nullopt;
  const Dims& dims = copy->to->dims;
  const auto from = layout_from_strides(*copy->from);
  const auto to = layout_from_strides(*copy->to);
  if (!from || !to || from->same_bytes(*to, dims)) return std::nullopt;
  FrameworkConversion conversion{from->tag(), to->tag(), dims};
  conversion.is_of_image = dims.size() > 3 && ((from->is_row_major() && to->is_channels_last()) ||
                                               (to->is_row_major() && from->is_channels_last()));
  const auto read = type_size(copy->from->type);
  const auto written = type_size(copy->to->type);
  if (read && written) conversion.bytes = element_count(dims) * (*read + *written);
  return conversion;
}

}  // namespace

std::optional<Layout> layout_from_strides(const OpInput& tensor) {
  constexpr size_t kMostDimensions = 12;
  const size_t rank = tensor.dims.size();
  if (rank < 2 || rank > kMostDimensions || tensor.strides.size() != rank) return std::nullopt;
  for (size_t i = 0; i < rank; ++i) {
    if (tensor.dims[i] < 1 || (tensor.dims[i] > 1 && tensor.strides[i] < 1)) return std::nullopt;
  }
  Layout layout{std::vector<size_t>(rank)};
  std::iota(layout.order.begin(), layout.order.end(), 0U);
  // A batch of one has any stride, and reads best in front.
  const auto sorted = layout.order.begin() + (tensor.dims[0] == 1 ? 1 : 0);
  std::ranges::stable_sort(sorted, layout.order.end(), std::greater(),
                           [&](size_t dimension) { return tensor.strides[dimension]; });
  return layout;
}

std::vector<std::optional<FrameworkConversion>> framework_conversions(const Trace& trace) {
  std::vector<std::optional<FrameworkConversion>> by_label;
  for (size_t label = 0; label < trace.labels.size(); ++label) {
    auto conversion = conversion_in(trace.labels[label]);
    if (!conversion) continue;
    by_label.resize(trace.labels.size());
    by_label[label] = std::move(conversion);
  }
  return by_label;
}

}  // namespace opscope
