#include <algorithm>

#include "profiler/runner/ops/loops.hpp"
#include "profiler/runner/ops/op.hpp"

namespace opscope::runner {
namespace {

using Kind = PrimitiveSpec::Kind;
using Role = Operand::Role;

struct Product {
  int64_t rows, depth, columns;
  bool transpose_a = false, transpose_b = false;
  Dims batch, a_strides, b_strides;  ///< in whole matrices
};

Kernel product_kernel(const Product& p) {
  const int64_t panels = panel_count(p.columns);
  return [=, items = checked_count(p.batch) * panels,
          workspace = Workspace(p.depth * kPanelWidth)](const Io& io) {
    parallel_for(items, p.rows * p.depth * kPanelWidth, [&](int64_t item) {
      MatrixView a{io.in(0), p.transpose_a ? 1 : p.depth, p.transpose_a ? p.rows : 1};
      MatrixView b{io.in(1), p.transpose_b ? 1 : p.columns, p.transpose_b ? p.depth : 1};
      int64_t rest = item / panels;
      for (size_t i = p.batch.size(); i-- > 0; rest /= p.batch[i]) {
        a.data += rest % p.batch[i] * p.a_strides[i] * p.rows * p.depth;
        b.data += rest % p.batch[i] * p.b_strides[i] * p.depth * p.columns;
      }
      const int64_t first = item % panels * kPanelWidth;
      const int64_t columns = std::min(kPanelWidth, p.columns - first);
      b.data += first * b.column_stride;
      pack_panel(b, p.depth, columns, workspace.mine());
      multiply_panel(a, p.rows, p.depth, workspace.mine(),
                     io.out() + item / panels * p.rows * p.columns + first, p.columns, columns);
    });
  };
}

[[noreturn]] void refuse_shapes(const OpContext& context) {
  throw Error("the shapes {} and {} cannot be multiplied", shape_text(context.input(0).dims),
              shape_text(context.input(1).dims));
}

BoundOp bind_matmul(OpContext& context) {
  const TensorType& left = context.float_input(0, 1);
  const TensorType& right = context.float_input(1, 1);
  Dims b = right.dims;
  if (b.size() == 1) b.push_back(1);
  Dims a = with_rank(left.dims, b.size());
  b = with_rank(b, a.size());
  if (a.back() != b[b.size() - 2]) refuse_shapes(context);
  const Dims a_batch(a.begin(), a.end() - 2);
  const Dims b_batch(b.begin(), b.end() - 2);
  Product p{.rows = a[a.size() - 2],
            .depth = a.back(),
            .columns = b.back(),
            .batch = broadcast_shape(a_batch, b_batch)};
  p.a_strides = broadcast_strides(a_batch, p.batch);
  p.b_strides = broadcast_strides(b_batch, p.batch);
  Dims whole = p.batch;
  whole.insert(whole.end(), {p.rows, p.columns});
  Dims output = p.batch;
  if (left.rank() > 1) output.push_back(p.rows);
  if (right.rank() > 1) output.push_back(p.columns);
  // One matrix on the right is a linear layer, which is fastest as a single product.
  if (checked_count(b_batch) == 1) {
    a = {product(a, 0, a.size() - 1), p.depth};
    b = {p.depth, p.columns};
    whole = {a[0], p.columns};
  }
  BoundOp op({ElementType::Float, output}, [=] { return product_kernel(p); });
  op.terms_in_a_sum = p.depth;
  return op.lower({{Kind::MatMul}, {{0, Role::Source, a}, {1, Role::Weights, b}}, whole});
}

/// alpha times the product of two of a gradient kernel's inputs.
Kernel scaled_product(const Product& p, size_t left, size_t right, float alpha) {
  return [=, multiply = rewired(product_kernel(p), {left, right})](const Io& io) {
    multiply(io);
    if (alpha != 1) parallel_for(p.rows * p.columns, 1, [&](int64_t i) { io.out()[i] *= alpha; });
  };
}

std::vector<Gradient> gemm_gradients(const Product& p, float alpha, float beta,
                                     const std::optional<Dims>& bias) {
  constexpr size_t kIncoming = 0, kA = 1, kB = 2;
  const auto of_a = [=] {
    return p.transpose_a ? scaled_product({p.depth, p.columns, p.rows, p.transpose_b, true}, kB,
                                          kIncoming, alpha)
                         : scaled_product({p.rows, p.columns, p.depth, false, !p.transpose_b},
                                          kIncoming, kB, alpha);
  };
  const auto of_b = [=]() -> Kernel {
    Kernel weights = p.transpose_b
                         ? scaled_product({p.columns, p.rows, p.depth, true, p.transpose_a},
                                          kIncoming, kA, alpha)
                         : scaled_product({p.depth, p.rows, p.columns, !p.transpose_a, false}, kA,
                                          kIncoming, alpha);
    if (!bias) return weights;
    return [=, sum = rewired(summing_kernel({p.rows, p.columns}, *bias, beta), {kIncoming}, 1)](
               const Io& io) {
      weights(io);
      sum(io);
    };
  };
  return {{{0}, of_a}, {bias ? std::vector<size_t>{1, 2} : std::vector<size_t>{1}, of_b}};
}

BoundOp bind_gemm(OpContext& context) {
  const Dims& a = context.float_input(0, 2).dims;
  const Dims& b = context.float_input(1, 2).dims;
  const bool transpose_a = context.integer("transA", 0) != 0;
  const bool transpose_b = context.integer("transB", 0) != 0;
  const float alpha = context.number("alpha", 1);
  const float beta = context.number("beta", 1);
  const Product p{a[transpose_a ? 1 : 0], a[transpose_a ? 0 : 1], b[transpose_b ? 0 : 1],
                  transpose_a, transpose_b};
  if (a.size() != 2 || b.size() != 2 || p.depth != b[transpose_b ? 1 : 0]) refuse_shapes(context);
  const Dims output{p.rows, p.columns};
  const Dims bias = context.has_input(2) ? context.float_input(2).dims : Dims{};
  const Dims bias_strides = broadcast_strides(bias, output);
  BoundOp op({ElementType::Float, output}, [=]() -> Kernel {
    return [=, multiply = product_kernel(p)](const Io& io) {
      multiply(io);
      parallel_for(p.rows, p.columns, [&](int64_t i) {
        for (int64_t j = 0; j < p.columns; ++j) {
          float& value = io.out()[i * p.columns + j];
          value = alpha * value + (io.in(2) != nullptr
                                       ? beta * io.in(2)[i * bias_strides[0] + j * bias_strides[1]]
                                       : 0);
        }
      });
    };
  });
  op.gradients =
      gemm_gradients(p, alpha, beta, context.has_input(2) ? std::optional(bias) : std::nullopt);
  Lowering lowering{{Kind::InnerProduct}, {{0}, {1, Role::Weights}}};
  if (!transpose_b) lowering.operands[1] = {1, Role::Weights, {p.columns, p.depth}, {1, p.columns}};
  if (context.has_input(2)) lowering.operands.push_back({2, Role::Bias, {p.columns}});
  const bool plain_bias =
      !context.has_input(2) || (beta == 1 && with_rank(bias, 2) == Dims{1, p.columns});
  return op.lower(lowering, transpose_a || alpha != 1 || !plain_bias
                                ? "transA, a scale, or a bias that is not one row"
                                : nullptr);
}

}  // namespace

OpTable matrix_ops() { return {{"MatMul", bind_matmul}, {"Gemm", bind_gemm}}; }

}  // namespace opscope::runner
