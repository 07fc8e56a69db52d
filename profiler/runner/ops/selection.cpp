// Ops that pick some of their input by its values, as a detector does at its end.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

/// An order that sorting can rely on: a NaN is larger than any number.
template <typename Element>
bool is_larger(Element a, Element b) {
  return a > b || (std::isnan(a) && !std::isnan(b));
}

BoundOp bind_top_k(OpContext& context) {
  const TensorType& x = context.input(0);
  const size_t axis = normalised_axis(context.integer("axis", -1), x.rank());
  const bool takes_largest = context.integer("largest", 1) != 0;
  context.ignore({"sorted"});
  const Dims k = context.has_input(1) ? context.integers(1) : Dims{context.integer("k", -1)};
  if (k.size() != 1 || k[0] < 0 || k[0] > x.dims[axis])
    throw Error("k must be one number from 0 to {}", x.dims[axis]);
  TensorType output = x;
  output.dims[axis] = k[0];
  BoundOp op(output, [=] {
    const Lines from(x.dims, axis), to(output.dims, axis);
    const auto orders = std::make_shared<Tensor>(
        TensorType{ElementType::Int64, {omp_get_max_threads(), from.size}});
    return for_element(x, [&]<typename Element>(Element) {
      return [=](const Io& io) {
        parallel_for(from.count, 4 * from.size, [&](int64_t line) {
          const Element* in = io.in<Element>(0) + from.start(line);
          int64_t* order = orders->integers.data() + omp_get_thread_num() * from.size;
          std::iota(order, order + from.size, 0);
          std::partial_sort(order, order + to.size, order + from.size, [&](int64_t i, int64_t j) {
            const Element a = in[i * from.step], b = in[j * from.step];
            return is_larger(a, b) ? takes_largest : is_larger(b, a) ? !takes_largest : i < j;
          });
          for (int64_t i = 0; i < to.size; ++i) {
            io.out<Element>()[to.start(line) + i * to.step] = in[order[i] * from.step];
            io.out<int64_t>(1)[to.start(line) + i * to.step] = order[i];
          }
        });
      };
    });
  });
  op.outputs.push_back({ElementType::Int64, output.dims});
  return op;
}

/// For an op that had to find its result to tell its size.
BoundOp giving(Dims dims, std::vector<int64_t> values) {
  return BoundOp::with_kernel(
      {ElementType::Int64, std::move(dims)},
      [values = std::move(values)](const Io& io) { std::ranges::copy(values, io.out<int64_t>()); });
}

BoundOp bind_non_zero(OpContext& context) {
  const SharedTensor x = context.data(0);
  std::vector<int64_t> places, coordinates;
  for (int64_t i = 0, count = x->type.count(); i < count; ++i) {
    if (x->floats.empty() ? x->integers[i] != 0 : x->floats[i] != 0) places.push_back(i);
  }
  const Dims dims = x->type.dims, strides = dense_strides(dims);
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (const int64_t place : places) coordinates.push_back(place / strides[axis] % dims[axis]);
  }
  return giving({std::ssize(dims), std::ssize(places)}, std::move(coordinates));
}

/// The boxes that were kept, by coordinate, so that a new one meets many at once.
class KeptBoxes {
 public:
  /// Keeps the box unless it overlaps a kept one by more than this share of their union.
  bool add(const float* box, bool is_centred, float most_overlap) {
    std::array<float, 4> edges{};
    for (size_t i = 0; i < 2; ++i) {
      edges[i] = is_centred ? box[i] - box[i + 2] / 2 : std::min(box[i], box[i + 2]);
      edges[i + 2] = is_centred ? box[i] + box[i + 2] / 2 : std::max(box[i], box[i + 2]);
    }
    const float area = (edges[2] - edges[0]) * (edges[3] - edges[1]);
    int overlaps = 0;
    for (size_t i = 0; i < areas_.size(); ++i) {
      const float height = std::min(edges[2], edges_[2][i]) - std::max(edges[0], edges_[0][i]);
      const float width = std::min(edges[3], edges_[3][i]) - std::max(edges[1], edges_[1][i]);
      const float shared = std::max(height, 0.0F) * std::max(width, 0.0F);
      overlaps += shared / (area + areas_[i] - shared) > most_overlap ? 1 : 0;
    }
    if (overlaps > 0) return false;
    for (size_t i = 0; i < edges.size(); ++i) edges_[i].push_back(edges[i]);
    areas_.push_back(area);
    return true;
  }
  int64_t count() const { return std::ssize(areas_); }

 private:
  std::array<std::vector<float>, 4> edges_;
  std::vector<float> areas_;
};

BoundOp bind_non_max_suppression(OpContext& context) {
  const Dims& box_dims = context.float_input(0).dims;
  const Dims& dims = context.float_input(1).dims;
  if (dims.size() != 3 || box_dims != Dims{dims[0], dims[2], 4})
    throw Error("the boxes {} do not fit the scores {}", shape_text(box_dims), shape_text(dims));
  const bool is_centred = context.integer("center_point_box", 0) != 0;
  for (size_t i = 2; i < 5; ++i) {
    if (context.has_input(i) && context.input(i).count() != 1)
      throw Error("input {} must be one value", i);
  }
  const int64_t most_kept = context.has_input(2) ? context.integers(2)[0] : 0;
  const float most_overlap = context.has_input(3) ? context.floats(3)[0] : 0;
  const float least_score = context.has_input(4) ? context.floats(4)[0] : -INFINITY;
  const SharedTensor boxes = context.data(0), scores = context.data(1);
  std::vector<int64_t> selected;
  for (int64_t row = 0; dims[2] > 0 && row < dims[0] * dims[1]; ++row) {
    const int64_t image = row / dims[1];
    const float* score = &scores->floats[row * dims[2]];
    std::vector<int64_t> order;
    for (int64_t i = 0; i < dims[2]; ++i) {
      if (score[i] > least_score) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return score[i]; });
    KeptBoxes kept;
    for (const int64_t i : order) {
      if (kept.count() < most_kept &&
          kept.add(&boxes->floats[4 * (image * dims[2] + i)], is_centred, most_overlap))
        selected.insert(selected.end(), {image, row % dims[1], i});
    }
  }
  return giving({std::ssize(selected) / 3, 3}, selected);
}

}  // namespace

OpTable selection_ops() {
  return {{"TopK", bind_top_k},
          {"NonZero", bind_non_zero},
          {"NonMaxSuppression", bind_non_max_suppression}};
}

}  // namespace opscope::runner
