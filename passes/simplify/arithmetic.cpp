// Cheaper forms of elementwise arithmetic.
#include "ir/ops/movement.h"
#include "passes/simplify/match.h"
#include "passes/simplify/simplify.h"

#include <cmath>

namespace circlet::passes {
namespace {

/// Removes a Pow. Changes rounding.
Outcome expandSmallPower(const BinaryOp& op, Rewriter& r) {
    const Expr x = r[op.lhs];
    const auto exponent = r[op.rhs].uniformValue();
    if (!op.is(BinaryKind::Pow) || x.shape() != r.type().shape) {
        return std::nullopt;
    }
    if (exponent == 2) {
        return x * x;
    }
    if (exponent == 3) {
        return x * x * x;
    }
    if (exponent == 0.5) {
        return sqrt(x);
    }
    if (exponent == -0.5) {
        return rsqrt(x);
    }
    return std::nullopt;
}

/// Removes a Mul by a number. Exact, since one of the two factors does not round.
Outcome mergeScales(const BinaryOp& op, Rewriter& r) {
    const auto outer = asScaled(op, r);
    const auto inner = outer && r.hasOneUse(outer->value) ? asScaled(outer->value) : std::nullopt;
    if (!inner || (!isPowerOfTwo(outer->factor) && !isPowerOfTwo(inner->factor))) {
        return std::nullopt;
    }
    const double factor = inner->factor * outer->factor;
    return std::isnormal(static_cast<float>(factor)) ? Outcome(inner->value * factor)
                                                     : std::nullopt;
}

/// Moves a Broadcast towards the outputs, so that the op works on fewer elements and often does the
/// broadcasting itself. Exact.
Outcome computeBeforeBroadcast(const Op& op, Rewriter& r) {
    if (op.traits().layout != Layout::Elementwise) {
        return std::nullopt;
    }
    const Op narrow = op.withOperands([&](Value operand) {
        const auto* broadcast = r[operand].producer<BroadcastOp>();
        return broadcast ? broadcast->input : operand;
    });
    if (narrow.operands() == op.operands()) {
        return std::nullopt;
    }
    return broadcastTo(r.add(narrow), r.type().shape);
}

/// Removes `x - x`, by which a model makes zeros. Only for integers, since infinity gives NaN.
Outcome cancelDifference(const BinaryOp& op, Rewriter& r) {
    if (!op.is(BinaryKind::Sub) || op.lhs != op.rhs || !isInteger(r.type().dtype) ||
        !r.type().isStatic()) {
        return std::nullopt;
    }
    return filled(r, r.type().dtype, r.type().shape, 0);
}

} // namespace

Rules arithmeticRules() {
    return {
        {"expand-small-power", Rounds, expandSmallPower},
        {"cancel-difference", Exact, cancelDifference},
        {"merge-scales", Exact, mergeScales},
        {"compute-before-broadcast", Exact, computeBeforeBroadcast},
    };
}

} // namespace circlet::passes
