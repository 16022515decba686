// Elementwise ops in terms of others.
#include "ir/analysis/value_range.h"
#include "ir/ops/network.h"
#include "passes/legalize/legalize.h"
#include "passes/simplify/single_use_producer.h"

#include <array>
#include <cmath>
#include <numbers>
#include <ranges>

namespace circlet::passes {
namespace {

Expr signOf(const Expr& x) {
    const Expr positive = cast(less(0, x), x.dtype());
    return positive - cast(less(x, 0), x.dtype());
}

Outcome expandUnary(const UnaryOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    switch (op.kind) {
    case UnaryKind::Ceil:
        return -floor(-x);
    case UnaryKind::Sign:
        // Zero and NaN are their own signs.
        return isFloat(x.dtype()) ? where(less(0, x), 1, where(less(x, 0), -1, x)) : signOf(x);
    case UnaryKind::Abs:
        return x * signOf(x);
    case UnaryKind::HardSwish:
        return x * clamp(x + 3, 0, 6) * (1.0 / 6);
    default:
        return std::nullopt;
    }
}

Outcome expandPRelu(const BinaryOp& op, Rewriter& r) {
    if (op.kind != BinaryKind::PRelu) {
        return std::nullopt;
    }
    const Expr positive = relu(r[op.lhs]);
    return positive - relu(-r[op.lhs]) * r[op.rhs];
}

Expr truncatingQuotient(const Expr& a, const Expr& b) {
    if (valueRange(a).lo >= 0 && valueRange(b).lo >= 0) {
        return flooredQuotient(a, b);
    }
    // A negative quotient that is not whole has been rounded away from zero.
    const Expr floored = flooredQuotient(a, b);
    const Expr isNegative = less(floored, 0);
    return floored + cast(logicalAnd(isNegative, notEqual(floored * b, a)), a.dtype());
}

/// An integer power by repeated squaring, bit by bit of the exponent. Beyond 63, any base but 0, 1
/// and -1 overflows, and below 0 any but 1 and -1 gives 0. For those only the parity matters.
Expr integerPower(const Expr& base, const Expr& exponent) {
    constexpr std::uint64_t kMaxExponent = 63;
    const Interval range = valueRange(exponent);
    const bool isSmall = Interval{0, kMaxExponent}.contains(range);
    Expr result = base.builder().scalar(base.dtype(), 1);
    Expr bits = exponent;
    if (!isSmall) {
        const Expr isNegative = less(exponent, 0);
        const Expr isUnit = logicalOr(equal(base, 1), equal(base, -1));
        result = cast(logicalOr(isUnit, logicalNot(isNegative)), base.dtype());
        bits = where(logicalOr(isNegative, less(kMaxExponent, exponent)),
                     flooredRemainder(exponent, 2) + (kMaxExponent - 1), exponent);
    }
    bits = cast(bits, DType::I32);
    Expr square = base;
    for (std::uint64_t rest = isSmall ? range.hi : kMaxExponent; rest > 0; rest /= 2) {
        const Expr higher = flooredQuotient(bits, 2);
        result = result * ((square - 1) * cast(bits - higher * 2, base.dtype()) + 1);
        square = square * square;
        bits = higher;
    }
    return result;
}

Outcome expandIntegerBinary(const BinaryOp& op, Rewriter& r) {
    const Expr a = r[op.lhs];
    const Expr b = r[op.rhs];
    if (!isInteger(a.dtype()) || a.type().quantization) {
        return std::nullopt;
    }
    switch (op.kind) {
    case BinaryKind::Min:
        return where(less(a, b), a, b);
    case BinaryKind::Max:
        return where(less(a, b), b, a);
    case BinaryKind::Div:
        return truncatingQuotient(a, b);
    case BinaryKind::Pow:
        return broadcastTo(integerPower(a, b), r.type().shape);
    default:
        return std::nullopt;
    }
}

Outcome selectByArithmetic(const SelectOp& op, Rewriter& r) {
    const Expr condition = r[op.condition];
    const Expr a = r[op.whenTrue];
    const Expr b = r[op.whenFalse];
    if (a.dtype() == DType::Bool) {
        const Expr chosen = logicalAnd(condition, a);
        return logicalOr(chosen, logicalAnd(logicalNot(condition), b));
    }
    if (!isInteger(a.dtype()) || a.type().quantization) {
        return std::nullopt;
    }
    const Expr mask = cast(condition, a.dtype());
    const Expr chosen = a * mask;
    return chosen + b * (1 - mask);
}

/// The layer before it absorbs the first product, and then the ReLU6.
Outcome clampByRelu6(const ClampOp& op, Rewriter& r) {
    const auto source = singleUseProducerOf(r[op.input], r);
    const bool followsLayer =
        source && (source->value.producer<ConvOp>() || source->value.producer<DenseOp>());
    if (!followsLayer || op.lo != 0 || op.hi != 1 || r.type().quantization) {
        return std::nullopt;
    }
    return clamp(r[op.input] * 6, 0, 6) * (1.0 / 6);
}

Outcome expandClamp(const ClampOp& op, Rewriter& r) {
    // A runtime may drop a NaN in the first operand, so the bound goes there.
    const Expr raised = std::isfinite(op.lo) ? maximum(op.lo, r[op.input]) : r[op.input];
    return std::isfinite(op.hi) ? minimum(op.hi, raised) : raised;
}

/// erf(x) = tanh(x * P(x^2)). P is a minimax fit with a relative error of 1e-7 in the result. It
/// stays positive beyond the fitted range, so the result saturates with no clamp.
Expr errorFunction(const Expr& x) {
    constexpr std::array kCoefficients{1.41852873e-7,  -5.66848725e-6, 8.76374006e-5,
                                       -6.19784859e-4, -1.91830563e-4, 0.102769056,
                                       1.12837927};
    const Expr square = x * x;
    Expr polynomial = x.builder().scalar(x.dtype(), kCoefficients.front());
    for (const double coefficient : kCoefficients | std::views::drop(1)) {
        polynomial = square * polynomial + coefficient;
    }
    return tanh(x * polynomial);
}

Outcome substituteUnary(const UnaryOp& op, Rewriter& r) {
    constexpr double kGeluCubic = 0.044715;
    const Expr x = r[op.input];
    if (!isFloat(x.dtype())) {
        return std::nullopt;
    }
    switch (op.kind) {
    case UnaryKind::Gelu:
        return (unary(UnaryKind::Erf, x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5) * x;
    case UnaryKind::GeluTanh:
        return sigmoid((x * x * kGeluCubic + 1) * x * std::sqrt(8 / std::numbers::pi)) * x;
    case UnaryKind::Sigmoid:
        return 1 / (exp(-x) + 1);
    case UnaryKind::Erf:
        return errorFunction(x);
    case UnaryKind::Rsqrt:
        return 1 / sqrt(x);
    default:
        return std::nullopt;
    }
}

Outcome broadcastFirstOperand(const BinaryOp& op, Rewriter& r) {
    const Shape& shape = r.type().shape;
    const Expr rhs = r[op.rhs];
    const bool isLogical = op.kind == BinaryKind::And || op.kind == BinaryKind::Or;
    if (r[op.lhs].shape() == shape) {
        return std::nullopt;
    }
    // The builder would move a constant back to the right.
    if (isLogical && rhs.shape() == shape && !rhs.constant()) {
        return binary(op.kind, rhs, r[op.lhs]);
    }
    BinaryOp spanning = op;
    spanning.lhs = broadcastTo(r[op.lhs], shape);
    return r.add(spanning);
}

Outcome addNegative(const BinaryOp& op, Rewriter& r) {
    if (op.kind != BinaryKind::Sub || op.quantization) {
        return std::nullopt;
    }
    return r.add(BinaryOp{BinaryKind::Add, op.lhs, -r[op.rhs], op.activation});
}

Outcome compareWithZero(const CastOp& op, Rewriter& r) {
    const bool testsFloats = op.dtype == DType::Bool && isFloat(r[op.input].dtype());
    return testsFloats ? Outcome(notEqual(r[op.input], 0)) : std::nullopt;
}

Outcome negateEqual(const CompareOp& op, Rewriter& r) {
    if (op.kind != CompareKind::NotEqual || isFloat(r[op.lhs].dtype())) {
        return std::nullopt;
    }
    return logicalNot(equal(r[op.lhs], r[op.rhs]));
}

} // namespace

Rules elementwiseRemedies() {
    return {
        {"expand-unary", Rounds, expandUnary, {Obstacle::NoKernel, Obstacle::KernelType}},
        {"expand-prelu",
         Exact,
         expandPRelu,
         {Obstacle::NoKernel, Obstacle::Broadcast, Obstacle::NotQuantizable,
          Obstacle::LostDynamicDim}},
        {"expand-integer-binary", Exact, expandIntegerBinary, {Obstacle::KernelType}},
        {"select-by-arithmetic", Exact, selectByArithmetic, {Obstacle::KernelType}},
        {"clamp-by-relu6", Rounds, clampByRelu6, {Obstacle::NoKernel}},
        {"expand-clamp", Exact, expandClamp, {Obstacle::NoKernel}},
        {"substitute-unary", Rounds, substituteUnary, {Obstacle::NoKernel}},
        {"broadcast-first-operand", Exact, broadcastFirstOperand, {Obstacle::Broadcast}},
        {"add-negative", Exact, addNegative, {Obstacle::LostDynamicDim}},
        {"compare-with-zero", Exact, compareWithZero, {Obstacle::NotQuantizable}},
        {"negate-equal", Exact, negateEqual, {Obstacle::NotQuantizable}},
    };
}

} // namespace circlet::passes
