#pragma once

// The loops that reference kernels share.

#include <omp.h>

#include <array>

#include "profiler/runner/model/tensor.hpp"

namespace opscope::runner {

/// Runs body(i) for i in [0, count), on all threads if `cost` operations each make it worth it.
template <typename Body>
void parallel_for(int64_t count, int64_t cost, const Body& body) {
  constexpr double kWorthThreads = 16384;
  // A region of one thread would allocate its team each time.
  if (count < 2 || static_cast<double>(count) * static_cast<double>(cost) < kWorthThreads ||
      omp_get_max_threads() == 1) {
    for (int64_t i = 0; i < count; ++i) body(i);
    return;
  }
#pragma omp parallel for schedule(static)
  for (int64_t i = 0; i < count; ++i) body(i);
}

/// Floats of each thread's own.
class Workspace {
 public:
  explicit Workspace(int64_t per_thread)
      : per_thread_(per_thread),
        floats_(std::make_shared<Tensor>(
            TensorType{ElementType::Float, {omp_get_max_threads(), per_thread}})) {}
  float* mine() const { return floats_->floats.data() + omp_get_thread_num() * per_thread_; }

 private:
  int64_t per_thread_;
  std::shared_ptr<Tensor> floats_;
};

/// NumPy's rule; throws if the shapes do not broadcast.
Dims broadcast_shape(const Dims& a, const Dims& b);
/// Strides that read a dense tensor as if it had the larger shape; throws if it cannot have.
Dims broadcast_strides(const Dims& dims, const Dims& target);
Dims with_rank(Dims dims, size_t rank);

/// Walks one index space through several tensors with strides of their own, a row at a time.
template <size_t Count>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, Count>;

  StridedLoop(const Dims& dims, const std::array<Dims, Count>& strides) {
    for (size_t i = dims.size(); i-- > 0;) {
      if (dims[i] == 1) continue;
      Axis axis{dims[i]};
      bool continues = !axes_.empty();
      for (size_t t = 0; t < Count; ++t) {
        axis.steps[t] = strides[t][i];
        continues = continues && axis.steps[t] == axes_.back().steps[t] * axes_.back().size;
      }
      continues ? void(axes_.back().size *= axis.size) : axes_.push_back(axis);
    }
    if (axes_.empty()) axes_.push_back({1});
    for (size_t i = 1; i < axes_.size(); ++i) rows_ *= axes_[i].size;
  }

  /// Calls row(offsets, length, steps) for each piece of a row.
  template <typename Row>
  void run(const Row& row) const {
    constexpr int64_t kPiece = 8192;
    const Axis& inner = axes_.front();
    const int64_t pieces = (inner.size + kPiece - 1) / kPiece;
    parallel_for(rows_ * pieces, std::min(inner.size, kPiece), [&](int64_t item) {
      const int64_t first = item % pieces * kPiece;
      Offsets offsets;
      for (size_t t = 0; t < Count; ++t) offsets[t] = first * inner.steps[t];
      item /= pieces;
      for (size_t i = 1; i < axes_.size(); item /= axes_[i++].size) {
        for (size_t t = 0; t < Count; ++t) offsets[t] += item % axes_[i].size * axes_[i].steps[t];
      }
      row(offsets, std::min(kPiece, inner.size - first), inner.steps);
    });
  }

 private:
  struct Axis {
    int64_t size;
    Offsets steps{};
  };
  std::vector<Axis> axes_;  ///< innermost first
  int64_t rows_ = 1;
};

/// The least and the largest of some floats and 0.
std::pair<float, float> extremes(const float* values, int64_t count);

/// The lines of a dense tensor that run along one axis.
struct Lines {
  Lines(const Dims& dims, size_t axis);
  int64_t start(int64_t line) const { return line / step * size * step + line % step; }

  int64_t size, step, count;
};

struct MatrixView {
  const float* data;
  int64_t row_stride, column_stride;
};

constexpr int64_t kPanelWidth = 16;

/// c[rows x columns] = a[rows x depth] * panel[depth x kPanelWidth], for columns <= kPanelWidth.
void multiply_panel(MatrixView a, int64_t rows, int64_t depth, const float* panel, float* c,
                    int64_t c_stride, int64_t columns);
/// Copies `columns` columns of b into a panel.
void pack_panel(MatrixView b, int64_t depth, int64_t columns, float* panel);

inline int64_t panel_count(int64_t columns) { return (columns + kPanelWidth - 1) / kPanelWidth; }

}  // namespace opscope::runner
