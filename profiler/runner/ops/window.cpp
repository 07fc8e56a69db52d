#include "profiler/runner/ops/window.hpp"

#include <algorithm>

namespace opscope::runner {
namespace {

/// Keeps every product of a size, stride and dilation far from overflow.
constexpr int64_t kLargestSetting = 1 << 24;

Dims checked(Dims values, const char* name, size_t count, int64_t least) {
  const bool in_range = std::ranges::all_of(
      values, [&](int64_t value) { return value >= least && value <= kLargestSetting; });
  if (values.size() != count || !in_range) {
    throw Error("{} is {}, and needs {} values from {} to {}", name, shape_text(values), count,
                least, kLargestSetting);
  }
  return values;
}

Dims setting(OpContext& context, const char* name, size_t count, int64_t least) {
  return checked(context.attribute<Dims>(name).value_or(Dims(count, least)), name, count, least);
}

std::string read_common(OpContext& context, const Dims& input_dims, const Dims& kernel, Window& w) {
  const size_t rank = input_dims.size() - 2;
  w.input =
      checked({input_dims.begin() + 2, input_dims.end()}, "the input's spatial size", rank, 1);
  w.kernel = checked(kernel, "the kernel", rank, 1);
  w.strides = setting(context, "strides", rank, 1);
  w.dilations = setting(context, "dilations", rank, 1);
  const Dims pads = setting(context, "pads", 2 * rank, 0);
  w.pad_begin = {pads.begin(), pads.begin() + static_cast<ptrdiff_t>(rank)};
  w.pad_end = {pads.begin() + static_cast<ptrdiff_t>(rank), pads.end()};
  std::string auto_pad =
      context.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (auto_pad == "VALID") w.pad_begin = w.pad_end = Dims(rank, 0);
  return auto_pad;
}

void share_padding(Window& w, size_t axis, int64_t total, bool more_at_end) {
  w.pad_begin[axis] = more_at_end ? total / 2 : total - total / 2;
  w.pad_end[axis] = total - w.pad_begin[axis];
}

}  // namespace

Window sliding_window(OpContext& context, const Dims& input_dims, const Dims& kernel,
                      bool round_up) {
  Window w;
  const std::string auto_pad = read_common(context, input_dims, kernel, w);
  for (size_t i = 0; i < w.input.size(); ++i) {
    const int64_t stride = w.strides[i];
    if (auto_pad.starts_with("SAME")) {
      const int64_t reach = (w.input[i] - 1) / stride * stride + window_extent(w, i);
      share_padding(w, i, std::max<int64_t>(reach - w.input[i], 0), auto_pad == "SAME_UPPER");
    }
    const bool rounds_up = round_up && auto_pad == "NOTSET";
    const int64_t room = w.input[i] + w.pad_begin[i] + w.pad_end[i] - window_extent(w, i) +
                         (rounds_up ? stride - 1 : 0);
    if (room < 0)
      throw Error("the kernel {} is larger than the padded input {}", shape_text(w.kernel),
                  shape_text(w.input));
    w.output.push_back(room / stride + 1);
    // A window may not start in the end padding.
    if (rounds_up && (w.output[i] - 1) * stride >= w.input[i] + w.pad_begin[i]) --w.output[i];
  }
  return w;
}

Window transposed_window(OpContext& context, const Dims& input_dims, const Dims& kernel) {
  Window w;
  const std::string auto_pad = read_common(context, input_dims, kernel, w);
  const size_t rank = w.input.size();
  const Dims extra = setting(context, "output_padding", rank, 0);
  auto wanted = context.attribute<Dims>("output_shape");
  if (wanted && wanted->size() == rank + 2) wanted->erase(wanted->begin(), wanted->begin() + 2);
  if (wanted) checked(*wanted, "output_shape", rank, 1);
  for (size_t i = 0; i < rank; ++i) {
    const int64_t full = w.strides[i] * (w.input[i] - 1) + window_extent(w, i);
    int64_t size = full + extra[i] - w.pad_begin[i] - w.pad_end[i];
    if (wanted || auto_pad.starts_with("SAME")) {
      size = wanted ? (*wanted)[i] : w.input[i] * w.strides[i];
      share_padding(w, i, std::max<int64_t>(full + extra[i] - size, 0), auto_pad == "SAME_UPPER");
    }
    if (size < 1) throw Error("the padding leaves no output");
    w.output.push_back(size);
    w.pad_end[i] = full - w.pad_begin[i] - size;
  }
  return w;
}

Dims with_batch_and_channels(int64_t batch, int64_t channels, Dims spatial) {
  spatial.insert(spatial.begin(), {batch, channels});
  return spatial;
}

TapTable::TapTable(const Window& w)
    : taps(checked_count(w.kernel)),
      inputs(checked_count(w.input)),
      outputs(checked_count(w.output)) {
  if (inputs > INT32_MAX)
    throw Error("the reference kernel takes at most {} values per channel", INT32_MAX);
  require_memory(static_cast<double>(checked_count({taps, outputs})) * sizeof(int32_t),
                 "the reference kernel's table");
  offsets_ = std::make_shared<std::vector<int32_t>>();
  offsets_->reserve(static_cast<size_t>(taps * outputs));
  for (int64_t tap = 0; tap < taps; ++tap) {
    for (int64_t position = 0; position < outputs; ++position) {
      int64_t offset = 0;
      int32_t missed = 0;
      int64_t tap_rest = tap;
      int64_t position_rest = position;
      for (int64_t i = std::ssize(w.input) - 1, stride = 1; i >= 0; stride *= w.input[i--]) {
        const int64_t at = position_rest % w.output[i] * w.strides[i] +
                           tap_rest % w.kernel[i] * w.dilations[i] - w.pad_begin[i];
        if (at < 0 || at >= w.input[i]) {
          missed = std::min(missed, at >= w.input[i] + w.pad_end[i] ? kOutside : kInPadding);
        } else {
          offset += at * stride;
        }
        tap_rest /= w.kernel[i];
        position_rest /= w.output[i];
      }
      offsets_->push_back(missed != 0 ? missed : static_cast<int32_t>(offset));
    }
  }
}

}  // namespace opscope::runner
