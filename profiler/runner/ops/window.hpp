#pragma once

#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {

/// Reads strides, dilations, pads and auto_pad, and works out the output's size.
Window sliding_window(OpContext& context, const Dims& input_dims, const Dims& kernel,
                      bool round_up = false);
/// The same for ConvTranspose, with output_padding folded into pad_end, which may turn negative.
Window transposed_window(OpContext& context, const Dims& input_dims, const Dims& kernel);

inline int64_t window_extent(const Window& w, size_t axis) {
  return (w.kernel[axis] - 1) * w.dilations[axis] + 1;
}
Dims with_batch_and_channels(int64_t batch, int64_t channels, Dims spatial);

/// For each kernel tap and output position, the input position that it reads within a channel.
class TapTable {
 public:
  static constexpr int32_t kInPadding = -1;
  /// Past even the padding, which only ceil_mode reaches.
  static constexpr int32_t kOutside = -2;

  explicit TapTable(const Window& window);
  const int32_t* tap(int64_t index) const { return offsets_->data() + index * outputs; }

  int64_t taps, inputs, outputs;

 private:
  std::shared_ptr<std::vector<int32_t>> offsets_;
};

}  // namespace opscope::runner
