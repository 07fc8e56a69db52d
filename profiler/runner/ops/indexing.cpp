// Ops that read or write at places which another input gives.

#include <algorithm>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

const TensorType& indices_of(const OpContext& context) {
  if (context.input(1).is_held_as_float()) throw Error("the indices must be integers");
  return context.input(1);
}

/// Counts from the end if negative. No thread but the caller's may throw, so loops of this are
/// serial.
int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size)
    throw Error("the index {} is out of range for a size of {}", index, size);
  return index < 0 ? index + size : index;
}

BoundOp bind_gather(OpContext& context) {
  const TensorType& x = context.input(0);
  const TensorType& indices = indices_of(context);
  const size_t axis = normalised_axis(context.integer("axis", 0), x.rank());
  const auto check = [size = x.dims[axis], count = indices.count()](const int64_t* values) {
    for (const int64_t index : std::span(values, static_cast<size_t>(count)))
      checked_index(index, size);
  };
  if (const Tensor* known = context.known(1)) check(known->integers.data());
  Dims dims = x.dims;
  dims.insert(dims.erase(dims.begin() + static_cast<ptrdiff_t>(axis)), indices.dims.begin(),
              indices.dims.end());
  return BoundOp::with_kernel(
      {x.element, dims}, for_element(x, [&]<typename Element>(Element) {
        return [=, outer = product(x.dims, 0, axis), size = x.dims[axis],
                inner = product(x.dims, axis + 1), count = indices.count()](const Io& io) {
          check(io.in<int64_t>(1));
          parallel_for(outer * count, inner, [&](int64_t i) {
            const int64_t index = (io.in<int64_t>(1)[i % count] + size) % size;
            std::copy_n(io.in<Element>(0) + (i / count * size + index) * inner, inner,
                        io.out<Element>() + i * inner);
          });
        };
      }));
}

/// Calls visit(i, offset) for each index, with the place in the data that it stands for.
auto element_walk(OpContext& context) {
  const TensorType& x = context.input(0);
  const TensorType& indices = indices_of(context);
  const size_t axis = normalised_axis(context.integer("axis", 0), x.rank());
  bool fits = indices.rank() == x.rank();
  for (size_t i = 0; fits && i < x.dims.size(); ++i)
    fits = i == axis || indices.dims[i] <= x.dims[i];
  if (!fits)
    throw Error("the indices {} do not fit the data {}", shape_text(indices.dims),
                shape_text(x.dims));
  return [=, count = indices.count(), strides = dense_strides(x.dims)](const Io& io,
                                                                       const auto& visit) {
    for (int64_t i = 0; i < count; ++i) {
      int64_t offset = 0, rest = i;
      for (size_t d = strides.size(); d-- > 0; rest /= indices.dims[d])
        offset += strides[d] * (d == axis ? checked_index(io.in<int64_t>(1)[i], x.dims[d])
                                          : rest % indices.dims[d]);
      visit(i, offset);
    }
  };
}

/// Likewise where the indices' last axis holds the coordinates of a slice. `picked` gets the sizes
/// of all that they pick.
auto slice_walk(OpContext& context, int64_t batch_dims, Dims& picked) {
  const TensorType& x = context.input(0);
  const TensorType& indices = indices_of(context);
  if (batch_dims < 0 || batch_dims >= std::min(indices.rank(), x.rank()) ||
      indices.dims.back() > x.rank() - batch_dims ||
      !std::equal(x.dims.begin(), x.dims.begin() + batch_dims, indices.dims.begin()))
    throw Error("the indices {} do not fit the data {}", shape_text(indices.dims),
                shape_text(x.dims));
  const auto first = static_cast<size_t>(batch_dims),
             depth = static_cast<size_t>(indices.dims.back());
  picked.assign(indices.dims.begin(), indices.dims.end() - 1);
  const int64_t slices = checked_count(picked), per_batch = product(picked, first);
  picked.insert(picked.end(), x.dims.begin() + static_cast<ptrdiff_t>(first + depth), x.dims.end());
  return [=, inner = product(x.dims, first + depth)](const Io& io, const auto& visit) {
    const int64_t* index = io.in<int64_t>(1);
    for (int64_t slice = 0; slice < slices; ++slice) {
      int64_t place = slice / per_batch;
      for (size_t d = first; d < first + depth; ++d)
        place = place * x.dims[d] + checked_index(*index++, x.dims[d]);
      for (int64_t i = 0; i < inner; ++i) visit(slice * inner + i, place * inner + i);
    }
  };
}

template <typename Walk>
BoundOp gathering(const TensorType& output, const Walk& walk) {
  return BoundOp::with_kernel(output, for_element(output, [&]<typename Element>(Element) {
                                return [=](const Io& io) {
                                  walk(io, [&](int64_t i, int64_t offset) {
                                    io.out<Element>()[i] = io.in<Element>(0)[offset];
                                  });
                                };
                              }));
}

template <typename Walk>
BoundOp scattering(OpContext& context, const Dims& picked, const Walk& walk) {
  const TensorType& x = context.input(0);
  if (context.input(2).dims != picked || context.input(2).element != x.element)
    throw Error("the updates must be {} of shape {}", to_string(x.element), shape_text(picked));
  const std::string reduction = context.choice("reduction", {"none", "add", "mul"});
  if (reduction != "none" && !x.is_float()) throw Error("a reduction of integers is not supported");
  return BoundOp::with_kernel(
      x, for_element(x, [&]<typename Element>(Element) {
        return [=, count = x.count(), adds = reduction == "add",
                multiplies = reduction == "mul"](const Io& io) {
          std::copy_n(io.in<Element>(0), count, io.out<Element>());
          walk(io, [&](int64_t i, int64_t offset) {
            Element& held = io.out<Element>()[offset];
            const Element update = io.in<Element>(2)[i];
            held = adds ? held + update : multiplies ? held * update : update;
          });
        };
      }));
}

BoundOp bind_gather_nd(OpContext& context) {
  Dims picked;
  const auto walk = slice_walk(context, context.integer("batch_dims", 0), picked);
  return gathering({context.input(0).element, picked}, walk);
}

BoundOp bind_scatter_nd(OpContext& context) {
  Dims picked;
  const auto walk = slice_walk(context, 0, picked);
  return scattering(context, picked, walk);
}

BoundOp bind_trilu(OpContext& context) {
  const TensorType& x = context.input(0);
  const bool is_upper = context.integer("upper", 1) != 0;
  const Dims shift = context.has_input(1) ? context.integers(1) : Dims{0};
  if (x.rank() < 2 || shift.size() != 1) throw Error("it takes matrices, and one diagonal");
  return BoundOp::with_kernel(
      x, for_element(x, [&]<typename Element>(Element) {
        return [=, count = x.count(), rows = x.dims.end()[-2],
                columns = x.dims.back()](const Io& io) {
          parallel_for(count, 1, [&](int64_t i) {
            const int64_t diagonal = i % columns - i / columns % rows;
            io.out<Element>()[i] =
                (is_upper ? diagonal >= shift[0] : diagonal <= shift[0]) ? io.in<Element>(0)[i] : 0;
          });
        };
      }));
}

}  // namespace

OpTable indexing_ops() {
  return {{"Gather", bind_gather},
          {"GatherElements",
           [](OpContext& c) {
             return gathering({c.input(0).element, c.input(1).dims}, element_walk(c));
           }},
          {"ScatterElements",
           [](OpContext& c) { return scattering(c, c.input(1).dims, element_walk(c)); }},
          {"GatherND", bind_gather_nd},
          {"ScatterND", bind_scatter_nd},
          {"Trilu", bind_trilu}};
}

}  // namespace opscope::runner
