// Ops that copy elements to other places.

#include <algorithm>
#include <numeric>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

struct Region {
  size_t tensor;
  Dims strides;
  int64_t offset = 0;
};

Kernel copy_kernel(const TensorType& part, const Region& from, const Region& to) {
  return for_element(part, [&]<typename Element>(Element) {
    return [=, loop = StridedLoop<2>(part.dims, {from.strides, to.strides})](const Io& io) {
      loop.run([&](auto offsets, int64_t length, auto steps) {
        const Element* in = io.in<Element>(from.tensor) + from.offset + offsets[0];
        Element* out = io.out<Element>(to.tensor) + to.offset + offsets[1];
        if (steps[0] == 1 && steps[1] == 1) {
          std::copy_n(in, length, out);
        } else {
          for (int64_t i = 0; i < length; ++i) out[i * steps[1]] = in[i * steps[0]];
        }
      });
    };
  });
}

BoundOp strided_read(const TensorType& output, const Dims& strides, int64_t offset = 0) {
  return BoundOp::with_kernel(
      output, copy_kernel(output, {0, strides, offset}, {0, dense_strides(output.dims)}));
}

Kernel in_turn(std::vector<Kernel> kernels) {
  return [kernels = std::move(kernels)](const Io& io) {
    for (const Kernel& kernel : kernels) kernel(io);
  };
}

Dims counting(size_t count) {
  Dims numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

BoundOp bind_transpose(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims axes = counting(x.dims.size());
  const Dims order = context.attribute<Dims>("perm").value_or(Dims(axes.rbegin(), axes.rend()));
  if (order.size() != axes.size() || !std::ranges::is_permutation(order, axes)) {
    throw Error("perm {} is not an order of {} axes", shape_text(order), axes.size());
  }
  TensorType output{x.element};
  Dims strides;
  for (const int64_t axis : order) {
    output.dims.push_back(x.dims[axis]);
    strides.push_back(dense_strides(x.dims)[axis]);
  }
  // Where only axes of size 1 move, the bytes stay as they are.
  Dims moved = order;
  std::erase_if(moved, [&](int64_t axis) { return x.dims[axis] == 1; });
  if (std::ranges::is_sorted(moved)) return BoundOp::view(x, output.dims);
  Lowering lowering{{PrimitiveSpec::Kind::Transposition}, {{0}}, x.dims, {}, Dims(order.size())};
  for (size_t i = 0; i < order.size(); ++i)
    lowering.result_strides[order[i]] = dense_strides(output.dims)[i];
  return strided_read(output, strides).lower(lowering, x.is_held_as_float() ? nullptr : "integers");
}

BoundOp bind_tile(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims repeats = context.integers(1);
  if (repeats.size() != x.dims.size()) throw Error("it needs one count of repeats for each axis");
  // Each axis is split in two, of which the outer one repeats.
  Dims dims = x.dims, split, strides;
  for (size_t i = 0; i < dims.size(); ++i) {
    dims[i] = checked_count({repeats[i], x.dims[i]});
    for (const auto& [size, stride] :
         {std::pair(repeats[i], int64_t{0}), {x.dims[i], dense_strides(x.dims)[i]}}) {
      if (size != 1) split.push_back(size), strides.push_back(stride);
    }
  }
  checked_count(dims);
  BoundOp op = strided_read({x.element, split}, strides);
  op.outputs[0].dims = dims;
  return op;
}

BoundOp bind_expand(OpContext& context) {
  const TensorType& x = context.input(0);
  const Dims dims = broadcast_shape(x.dims, context.integers(1));
  if (checked_count(dims) == x.count() && x.count() > 0) return BoundOp::view(x, dims);
  return strided_read({x.element, dims}, broadcast_strides(x.dims, dims));
}

BoundOp bind_slice(OpContext& context) {
  TensorType output = context.input(0);
  const Dims starts = context.integers_from("starts", 1).value_or(Dims{});
  const Dims ends = context.integers_from("ends", 2).value_or(Dims{});
  const Dims axes = context.integers_from("axes", 3).value_or(counting(starts.size()));
  const Dims steps = context.has_input(4) ? context.integers(4) : Dims(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size() || std::ranges::count(steps, 0) > 0) {
    throw Error("starts, ends, axes and steps must have one length, and no step may be 0");
  }
  Dims strides = dense_strides(output.dims);
  int64_t offset = 0;
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = normalised_axis(axes[i], output.rank());
    const int64_t size = output.dims[axis];
    if (size == 0) continue;
    const int64_t step = std::clamp(steps[i], -size, size);
    const int64_t last = step > 0 ? size : size - 1;
    const int64_t start =
        std::clamp<int64_t>(starts[i] < 0 ? starts[i] + size : starts[i], 0, last);
    const int64_t end =
        std::clamp<int64_t>(ends[i] < 0 ? ends[i] + size : ends[i], step > 0 ? 0 : -1, last);
    output.dims[axis] = std::max<int64_t>((end - start + step + (step > 0 ? -1 : 1)) / step, 0);
    offset += start * strides[axis];
    strides[axis] *= step;
  }
  return strided_read(output, strides, offset);
}

BoundOp bind_concat(OpContext& context) {
  TensorType output = context.input(0);
  const size_t axis = normalised_axis(context.integer("axis", 1), output.rank());
  output.dims[axis] = 0;
  for (size_t i = 0; i < context.input_count(); ++i) {
    Dims others = context.input(i).dims;
    if (others.size() == output.dims.size()) others[axis] = output.dims[axis];
    if (others != output.dims || context.input(i).element != output.element) {
      throw Error("the inputs {} and {} cannot be joined along axis {}",
                  shape_text(context.input(0).dims), shape_text(context.input(i).dims), axis);
    }
    output.dims[axis] += context.input(i).dims[axis];
    output.count();
  }
  const Dims strides = dense_strides(output.dims);
  std::vector<Kernel> copies;
  Lowering lowering{{.kind = PrimitiveSpec::Kind::Concat, .axis = static_cast<int>(axis)}};
  int64_t done = 0;
  for (size_t i = 0; i < context.input_count(); ++i) {
    const TensorType& part = context.input(i);
    copies.push_back(
        copy_kernel(part, {i, dense_strides(part.dims)}, {0, strides, done * strides[axis]}));
    lowering.operands.push_back({i});
    done += part.dims[axis];
  }
  return BoundOp::with_kernel(output, in_turn(copies))
      .lower(lowering, output.is_float() ? nullptr : "integers");
}

BoundOp bind_split(OpContext& context) {
  const TensorType& x = context.input(0);
  const size_t axis = normalised_axis(context.integer("axis", 0), x.rank());
  const int64_t size = x.dims[axis];
  const auto parts = std::ssize(context.declared_outputs());
  Dims even(static_cast<size_t>(parts), (size + parts - 1) / parts);
  even.back() = size - even.back() * (parts - 1);
  const Dims sizes = context.integers_from("split", 1).value_or(even);
  const bool in_range =
      std::ranges::all_of(sizes, [&](int64_t part) { return part >= 0 && part <= size; });
  if (std::ssize(sizes) != parts || context.integer("num_outputs", parts) != parts || !in_range ||
      std::reduce(sizes.begin(), sizes.end()) != size) {
    throw Error("a size of {} cannot be split into {} for {} outputs", size, shape_text(sizes),
                parts);
  }
  const Dims strides = dense_strides(x.dims);
  std::vector<TensorType> outputs(sizes.size(), x);
  std::vector<Kernel> copies;
  int64_t done = 0;
  for (size_t i = 0; i < sizes.size(); done += sizes[i++]) {
    outputs[i].dims[axis] = sizes[i];
    copies.push_back(copy_kernel(outputs[i], {0, strides, done * strides[axis]},
                                 {i, dense_strides(outputs[i].dims)}));
  }
  BoundOp op = BoundOp::with_kernel(x, in_turn(copies));
  op.outputs = outputs;
  return op;
}

/// Where an output position along one axis reads from; -1 for the constant.
std::vector<int64_t> pad_sources(const std::string& mode, int64_t size, int64_t before,
                                 int64_t after) {
  // Negative padding crops first, and the rest pads what is left.
  const int64_t first = std::max<int64_t>(-before, 0);
  const int64_t kept = size - first - std::max<int64_t>(-after, 0);
  if (kept < 1 && mode != "constant") throw Error("there is nothing to repeat as padding");
  std::vector<int64_t> sources;
  for (int64_t i = 0; i < size + before + after; ++i) {
    int64_t at = i - std::max<int64_t>(before, 0);
    const int64_t period = mode == "wrap" ? kept : std::max<int64_t>(2 * kept - 2, 1);
    if (mode == "edge") at = std::clamp<int64_t>(at, 0, kept - 1);
    if (mode == "wrap" || mode == "reflect") at = (at % period + period) % period;
    if (mode == "reflect" && at >= kept) at = period - at;
    sources.push_back(at >= 0 && at < kept ? first + at : -1);
  }
  return sources;
}

BoundOp bind_pad(OpContext& context) {
  const TensorType& x = context.input(0);
  const std::string mode = context.choice("mode", {"constant", "reflect", "edge", "wrap"});
  const float fixed_value = context.number("value", 0);
  const Dims pads = context.integers_from("pads", 1).value_or(Dims{});
  const Dims axes = context.has_input(3) ? context.integers(3) : counting(x.dims.size());
  const bool has_value = context.has_input(2) && context.input(2).count() > 0;
  if (pads.size() != 2 * axes.size() || x.dims.empty() ||
      (has_value && context.input(2).element != x.element) ||
      std::ranges::any_of(pads, [](int64_t pad) { return pad < -INT32_MAX || pad > INT32_MAX; })) {
    throw Error("the pads {} do not fit the input {}", shape_text(pads), shape_text(x.dims));
  }
  TensorType output = x;
  Dims before(x.dims.size(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = normalised_axis(axes[i], x.rank());
    before[axis] = pads[i];
    output.dims[axis] = x.dims[axis] + pads[i] + pads[i + axes.size()];
  }
  return {output, [=] {
            std::vector<std::vector<int64_t>> sources;
            for (size_t i = 0; i < x.dims.size(); ++i) {
              sources.push_back(
                  pad_sources(mode, x.dims[i], before[i], output.dims[i] - x.dims[i] - before[i]));
            }
            return for_element(x, [&]<typename Element>(Element) {
              return [=, strides = dense_strides(x.dims),
                      rows = product(output.dims, 0, x.dims.size() - 1)](const Io& io) {
                const Element fill =
                    has_value ? *io.in<Element>(2) : static_cast<Element>(fixed_value);
                parallel_for(rows, output.dims.back(), [&](int64_t row) {
                  Element* out = io.out<Element>() + row * output.dims.back();
                  int64_t offset = 0;
                  bool inside = true;
                  for (size_t axis = sources.size() - 1; axis-- > 0; row /= output.dims[axis]) {
                    const int64_t at = sources[axis][row % output.dims[axis]];
                    inside &= at >= 0;
                    offset += at * strides[axis];
                  }
                  for (const int64_t at : sources.back())
                    *out++ = inside && at >= 0 ? io.in<Element>(0)[offset + at] : fill;
                });
              };
            });
          }};
}

}  // namespace

OpTable movement_ops() {
  return {{"Transpose", bind_transpose},
          {"Expand", bind_expand},
          {"Tile", bind_tile},
          {"Slice", bind_slice},
          {"Concat", bind_concat},
          {"Split", bind_split},
          {"Pad", bind_pad}};
}

}  // namespace opscope::runner
