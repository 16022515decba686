// Forms of the ops that visit each element once.
#include "ir/ops/movement.h"
#include "passes/forms/forms.h"
#include "passes/simplify/rearrangement.h"

#include <algorithm>

namespace circlet::passes {
namespace {

Outcome leakyReluByProducts(const BinaryOp& op, Rewriter& r) {
    const Expr x = r[op.lhs];
    const auto slope = r[op.rhs].uniformValue();
    // The formula needs a slope between 0 and 1. With any other, its terms have opposite signs, and
    // infinities would give NaN.
    if (!op.is(BinaryKind::PRelu) || !slope || *slope <= 0 || *slope >= 1 ||
        x.shape() != r.type().shape) {
        return std::nullopt;
    }
    const Expr rest =
        r.add(BinaryOp{BinaryKind::Mul, x, r.scalar(x.dtype(), 1 - *slope), Activation::Relu});
    return x * *slope + rest;
}

/// Repeats an operand along the axes after its last real one, so that the op itself only has to
/// repeat it as a whole.
Outcome broadcastInnerAxesFirst(const BinaryOp& op, Rewriter& r) {
    const Op filledOut = Op(op).withOperands([&](Value operand) -> Value {
        Shape shape = r[operand].shape();
        if (product(shape) == 1) {
            return operand;
        }
        for (std::size_t axis = shape.size(); shape[--axis] == 1;) {
            shape[axis] = r.type().shape[axis];
        }
        return broadcastTo(r[operand], shape);
    });
    return filledOut.operands() != Op(op).operands() ? Outcome(r.add(filledOut)) : std::nullopt;
}

/// A small constant would be repeated in the file.
Outcome broadcastIntegersFirst(const BinaryOp& op, Rewriter& r) {
    if (r.type().dtype != DType::I32) {
        return std::nullopt;
    }
    const Expr lhs = broadcastTo(r[op.lhs], r.type().shape);
    const Expr rhs = broadcastTo(r[op.rhs], r.type().shape);
    const auto isStored = [&](const Expr& full, Value given) {
        return full != r[given] && full.constant();
    };
    if ((lhs == r[op.lhs] && rhs == r[op.rhs]) || isStored(lhs, op.lhs) || isStored(rhs, op.rhs)) {
        return std::nullopt;
    }
    return r.add(BinaryOp{op.kind, lhs, rhs, op.activation});
}

Outcome transposeFewestAxes(const TransposeOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    // Only axes of size 1 and neighbours that stay together merge.
    const Ints moved = op.permutation.significantAxes(x.shape());
    const auto stayTogether = [](std::int64_t axis, std::int64_t next) { return next == axis + 1; };
    if (std::ssize(moved) == x.rank() &&
        std::ranges::adjacent_find(moved, stayTogether) == moved.end()) {
        return std::nullopt;
    }
    return Rearrangement(x.shape(), {op.permutation}).withFewestAxes().applyTo(x);
}

} // namespace

Rules elementwiseForms() {
    return {
        {"leaky-relu-by-products", Rounds, leakyReluByProducts},
        {"broadcast-integers-first", Exact, broadcastIntegersFirst},
        {"broadcast-inner-axes-first", Exact, broadcastInnerAxesFirst},
        {"transpose-fewest-axes", Exact, transposeFewestAxes},
    };
}

} // namespace circlet::passes
