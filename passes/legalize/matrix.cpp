// Remedies for matrix products.
#include "ir/ops/network.h"
#include "ir/ops/packed_weight.h"
#include "ir/ops/structure.h"
#include "passes/legalize/legalize.h"
#include "passes/weights/scaled_results.h"

namespace circlet::passes {
namespace {

/// [..., rows, inner] by [..., columns, inner], for the integers that no kernel multiplies.
std::optional<Expr> sumOfProducts(const Expr& rows, const Expr& columns) {
    if (!isInteger(rows.dtype()) || rows.type().quantization) {
        return std::nullopt;
    }
    const Expr left = unsqueeze(rows, -2);
    return squeeze(reduce(ReduceKind::Sum, left * unsqueeze(columns, -3), {-1}), -1);
}

Outcome denseBySums(const DenseOp& op, Rewriter& r) {
    const auto sums = sumOfProducts(r[op.input], r[op.weight]);
    return sums && op.bias ? *sums + r[op.bias] : sums;
}

Outcome matMulBySums(const MatMulOp& op, Rewriter& r) {
    const Expr rows = op.transposeLhs ? moveAxis(r[op.lhs], -2, -1) : r[op.lhs];
    return sumOfProducts(rows, op.transposeRhs ? r[op.rhs] : moveAxis(r[op.rhs], -2, -1));
}

Outcome copyConstantOperand(const MatMulOp& op, Rewriter& r) {
    MatMulOp product = op;
    product.lhs = r.add(CopyOp{.input = op.lhs});
    return r.add(product);
}

Outcome copyConstantInput(const DenseOp& op, Rewriter& r) {
    DenseOp dense = op;
    dense.input = r.add(CopyOp{.input = op.input});
    return r.add(std::move(dense));
}

Outcome splitBias(const DenseOp& op, Rewriter& r) {
    if (!op.bias || !r[op.weight].producer<PackedWeightOp>()) {
        return std::nullopt;
    }
    const Expr product = r.add(DenseOp{.input = op.input, .weight = op.weight});
    return withBiasAndActivation(product, op.bias, op.activation);
}

} // namespace

Rules matrixRemedies() {
    return {
        {"dense-by-sums", Exact, denseBySums, {Obstacle::KernelType}},
        {"mat-mul-by-sums", Exact, matMulBySums, {Obstacle::KernelType}},
        {"split-bias", Exact, splitBias, {Obstacle::FusedActivation}},
        {"copy-constant-operand",
         Exact,
         {copyConstantOperand, copyConstantInput},
         {Obstacle::ConstantOperand}},
    };
}

} // namespace circlet::passes
