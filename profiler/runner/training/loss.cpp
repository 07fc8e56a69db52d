#include "profiler/runner/training/loss.hpp"

#include <algorithm>
#include <cmath>

namespace opscope::runner {
namespace {

Kernel cross_entropy_kernel(int64_t rows, int64_t classes) {
  return [=](const Io& io) {
    // Below this a probability would make denormal gradients, and slow all that follows.
    constexpr float kNegligibleScore = -40;
    double loss = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const float* scores = io.in(0) + row * classes;
      float* gradient = io.out(1) + row * classes;
      const int64_t label = io.in<int64_t>(1)[row];
      const float largest = *std::max_element(scores, scores + classes);
      double sum = 0;
      for (int64_t i = 0; i < classes; ++i)
        sum += gradient[i] =
            scores[i] - largest < kNegligibleScore ? 0 : std::exp(scores[i] - largest);
      loss += std::log(sum) + largest - scores[label];
      for (int64_t i = 0; i < classes; ++i)
        gradient[i] = static_cast<float>((gradient[i] / sum - (i == label ? 1 : 0)) /
                                         static_cast<double>(rows));
    }
    *io.out() = static_cast<float>(loss / static_cast<double>(rows));
  };
}

Kernel squared_error_kernel(int64_t count) {
  return [=](const Io& io) {
    const float factor = 2 / static_cast<float>(count);
    double sum = 0;
    for (int64_t i = 0; i < count; ++i) {
      const float difference = io.in(0)[i] - io.in(1)[i];
      sum += difference * difference;
      io.out(1)[i] = factor * difference;
    }
    *io.out() = static_cast<float>(sum / static_cast<double>(count));
  };
}

}  // namespace

TensorType target_type(const TensorType& output) {
  return is_classified(output) ? TensorType{ElementType::Int64, {output.dims[0]}} : output;
}

BoundOp bind_loss(const TensorType& output) {
  if (!output.is_float() || output.count() == 0)
    throw Error("the first output must hold floats to have a loss");
  BoundOp op = BoundOp::with_kernel({ElementType::Float, {}},
                                    is_classified(output)
                                        ? cross_entropy_kernel(output.dims[0], output.dims[1])
                                        : squared_error_kernel(output.count()));
  op.outputs.push_back(output);
  return op;
}

}  // namespace opscope::runner
