#include "profiler/runner/ops/loops.hpp"

#include <algorithm>
#include <cstring>

#include "traces/support/error.hpp"

#if defined(__x86_64__) && !defined(__clang__)
#define OPSCOPE_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define OPSCOPE_WIDE_VECTORS
#endif

namespace opscope::runner {
namespace {

/// Several rows at once, so that the sums stay in registers and each panel row is loaded once.
template <int64_t Rows>
[[gnu::always_inline]] inline void multiply_rows(MatrixView a, int64_t depth, const float* panel,
                                                 float* c, int64_t c_stride, int64_t columns) {
  using Half = float __attribute__((vector_size(kPanelWidth / 2 * sizeof(float)),
                                    aligned(sizeof(float)), may_alias));
  Half sums[Rows][2] = {};
  for (int64_t k = 0; k < depth; ++k) {
    const auto* b = reinterpret_cast<const Half*>(panel + k * kPanelWidth);
    for (int64_t row = 0; row < Rows; ++row) {
      const float factor = a.data[row * a.row_stride + k * a.column_stride];
      sums[row][0] += factor * b[0];
      sums[row][1] += factor * b[1];
    }
  }
  for (int64_t row = 0; row < Rows; ++row) {
    const Half whole[2] = {sums[row][0], sums[row][1]};
    std::memcpy(c + row * c_stride, whole, static_cast<size_t>(columns) * sizeof(float));
  }
}

}  // namespace

Lines::Lines(const Dims& dims, size_t axis) : size(dims[axis]), step(dense_strides(dims)[axis]) {
  Dims others = dims;
  others[axis] = 1;
  count = checked_count(others);
}

Dims with_rank(Dims dims, size_t rank) {
  if (dims.size() < rank) dims.insert(dims.begin(), rank - dims.size(), 1);
  return dims;
}

Dims broadcast_shape(const Dims& a, const Dims& b) {
  Dims result = with_rank(a, b.size());
  const Dims other = with_rank(b, a.size());
  for (size_t i = 0; i < result.size(); ++i) {
    if (result[i] == 1) result[i] = other[i];
    if (other[i] != 1 && other[i] != result[i])
      throw Error("the shapes {} and {} do not broadcast", shape_text(a), shape_text(b));
  }
  checked_count(result);
  return result;
}

Dims broadcast_strides(const Dims& dims, const Dims& target) {
  if (broadcast_shape(dims, target) != target)
    throw Error("the shape {} does not broadcast to {}", shape_text(dims), shape_text(target));
  const Dims padded = with_rank(dims, target.size());
  Dims strides = dense_strides(padded);
  for (size_t i = 0; i < padded.size(); ++i) {
    if (padded[i] == 1) strides[i] = 0;
  }
  return strides;
}

OPSCOPE_WIDE_VECTORS
void multiply_panel(MatrixView a, int64_t rows, int64_t depth, const float* panel, float* c,
                    int64_t c_stride, int64_t columns) {
  constexpr int64_t kRowsAtOnce = 4;
  const auto from = [&](int64_t row) {
    return MatrixView{a.data + row * a.row_stride, a.row_stride, a.column_stride};
  };
  int64_t row = 0;
  for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce)
    multiply_rows<kRowsAtOnce>(from(row), depth, panel, c + row * c_stride, c_stride, columns);
  for (; row < rows; ++row)
    multiply_rows<1>(from(row), depth, panel, c + row * c_stride, c_stride, columns);
}

OPSCOPE_WIDE_VECTORS
std::pair<float, float> extremes(const float* values, int64_t count) {
  float low = 0, high = 0;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (int64_t i = 0; i < count; ++i) {
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  return {low, high};
}

void pack_panel(MatrixView b, int64_t depth, int64_t columns, float* panel) {
  for (int64_t k = 0; k < depth; ++k) {
    for (int64_t j = 0; j < kPanelWidth; ++j) {
      panel[k * kPanelWidth + j] = j < columns ? b.data[k * b.row_stride + j * b.column_stride] : 0;
    }
  }
}

}  // namespace opscope::runner
