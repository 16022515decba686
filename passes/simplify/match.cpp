#include "passes/simplify/match.h"

#include <algorithm>
#include <cmath>

namespace circlet::passes {

const BinaryOp* asBinary(const Expr& x, BinaryKind kind) {
    const auto* op = x.producer<BinaryOp>();
    return op && op->is(kind) ? op : nullptr;
}

const UnaryOp* asUnary(const Expr& x, UnaryKind kind) {
    const auto* op = x.producer<UnaryOp>();
    return op && op->kind == kind ? op : nullptr;
}

std::optional<Scaled> asScaled(const BinaryOp& op, Builder& b) {
    if (!op.is(BinaryKind::Mul)) {
        return std::nullopt;
    }
    const Expr value = b[op.lhs];
    const Expr factor = b[op.rhs];
    const auto number = factor.uniformValue();
    const bool matches = number && std::isfinite(*number) && isFloat(value.dtype()) &&
                         broadcastShapes(value.shape(), factor.shape()) == value.shape();
    return matches ? std::optional(Scaled{value, *number}) : std::nullopt;
}

std::optional<Scaled> asScaled(const Expr& x) {
    const auto* op = x.producer<BinaryOp>();
    return op ? asScaled(*op, x.builder()) : std::nullopt;
}

std::optional<Expr> asChannelVector(const Expr& constant, std::optional<int> axis,
                                    const Dim& channels) {
    const Dim count = constant.type().elementCount();
    const bool fits =
        count == 1 ||
        (axis && constant.shape() == withElement(Shape(constant.rank(), 1), *axis, channels));
    const auto isFinite = [](double value) { return std::isfinite(value); };
    if (!fits || !channels.isStatic() ||
        !std::ranges::all_of(constant.constant()->reals(), isFinite)) {
        return std::nullopt;
    }
    return broadcastTo(reshape(constant, {count}), {channels});
}

bool isPowerOfTwo(double factor) {
    int exponent = 0;
    return std::abs(std::frexp(factor, &exponent)) == 0.5;
}

} // namespace circlet::passes
