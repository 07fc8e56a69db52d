#include <algorithm>
#include <cmath>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

using Role = Operand::Role;

struct Planes {
  int64_t batch, channels, size;

  /// Calls visit(offset) for each element of a channel.
  template <typename Visit>
  void for_channel(int64_t channel, Visit visit) const {
    for (int64_t image = 0; image < batch; ++image) {
      const int64_t first = (image * channels + channel) * size;
      for (int64_t i = first; i < first + size; ++i) visit(i);
    }
  }
  template <typename Term>
  double mean_of(int64_t channel, Term term) const {
    double sum = 0;
    for_channel(channel, [&](int64_t i) { sum += term(i); });
    return sum / static_cast<double>(batch * size);
  }
};

/// In training it normalises by the batch's own mean and biased variance, and gives those too.
Kernel forward_kernel(const Planes& p, float epsilon, bool is_training) {
  return [=](const Io& io) {
    parallel_for(p.channels, p.batch * p.size, [&](int64_t c) {
      const float* x = io.in(0);
      float* y = io.out();
      if (is_training) {
        const double mean = p.mean_of(c, [&](int64_t i) { return x[i]; });
        io.out(1)[c] = static_cast<float>(mean);
        io.out(2)[c] = static_cast<float>(
            p.mean_of(c, [&](int64_t i) { return (x[i] - mean) * (x[i] - mean); }));
      }
      const float mean = is_training ? io.out(1)[c] : io.in(3)[c];
      const float variance = is_training ? io.out(2)[c] : io.in(4)[c];
      const float scale = io.in(1)[c] / std::sqrt(variance + epsilon);
      const float shift = io.in(2)[c];
      p.for_channel(c, [=](int64_t i) { y[i] = (x[i] - mean) * scale + shift; });
    });
  };
}

Kernel gradient_kernel(const Planes& p, float epsilon) {
  return [=](const Io& io) {
    parallel_for(p.channels, p.batch * p.size, [&](int64_t c) {
      const float* dy = io.in(0);
      const float* x = io.in(1);
      float* dx = io.out();
      const double mean = io.in(6)[c];
      const double inverse = 1 / std::sqrt(double{io.in(7)[c]} + epsilon);
      const double mean_dy = p.mean_of(c, [&](int64_t i) { return dy[i]; });
      const double along_x =
          inverse * p.mean_of(c, [&](int64_t i) { return dy[i] * (x[i] - mean); });
      const double scale = io.in(2)[c] * inverse;
      p.for_channel(c, [=](int64_t i) {
        dx[i] = static_cast<float>(scale * (dy[i] - mean_dy - (x[i] - mean) * inverse * along_x));
      });
      io.out(1)[c] = static_cast<float>(along_x * static_cast<double>(p.batch * p.size));
      io.out(2)[c] = static_cast<float>(mean_dy * static_cast<double>(p.batch * p.size));
    });
  };
}

BoundOp bind_batch_norm(OpContext& context) {
  const TensorType& x = context.float_input(0, 2);
  const float epsilon = context.number("epsilon", 1e-5F);
  context.refuse_old_opset();
  // Until opset 14 the number of outputs told the mode.
  const auto& outputs = context.declared_outputs();
  const bool has_training_mode =
      context.integer("training_mode", 0) != 0 ||
      (context.opset() < 14 && std::ssize(outputs) - std::ranges::count(outputs, "") > 1);
  if ((has_training_mode && !context.will_be_trained()) || context.output_count() > 1)
    throw Error(
        "training mode is not supported; export the model in evaluation mode, or use --train");
  if (context.integer("spatial", 1) != 1) throw Error("spatial=0 is not supported");
  const Planes planes{x.dims[0], x.dims[1], product(x.dims, 2)};
  for (size_t i = 1; i <= 4; ++i) {
    if (context.float_input(i).dims != Dims{planes.channels}) {
      throw Error("input {} has the shape {}, for {} channels", i,
                  shape_text(context.input(i).dims), planes.channels);
    }
  }
  BoundOp op = BoundOp::with_kernel(x, forward_kernel(planes, epsilon, context.is_training()));
  op.momentum = context.number("momentum", 0.9F);
  op.gradients = {{{0, 1, 2}, [=] { return gradient_kernel(planes, epsilon); }}};
  Lowering lowering{{.kind = PrimitiveSpec::Kind::BatchNorm, .epsilon = epsilon},
                    {{0}, {1, Role::Scale}, {2, Role::Shift}}};
  if (context.is_training()) {
    op.outputs.resize(3, context.input(1));
    lowering.further_results = {{1, Role::Mean}, {2, Role::Variance}};
  } else {
    lowering.operands.insert(lowering.operands.end(), {{3, Role::Mean}, {4, Role::Variance}});
  }
  return op.lower(lowering);
}

}  // namespace

OpTable batch_norm_ops() { return {{"BatchNormalization", bind_batch_norm}}; }

}  // namespace opscope::runner
