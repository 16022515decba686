// Recognises the activations that multiply a value by a gate on itself, however an exporter has
// ordered their arithmetic.
#include "passes/simplify/match.h"
#include "passes/simplify/simplify.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace circlet::passes {
namespace {

/// How many ops deep the arithmetic around a gate may be.
constexpr int kMaxDepth = 6;
/// Exporters round these constants, to half precision at worst.
constexpr double kTolerance = 5e-4;

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

std::optional<Cubic> combine(BinaryKind kind, const Cubic& a, const Cubic& b) {
    Cubic result{};
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (kind == BinaryKind::Add) {
            result[i] = a[i] + b[i];
            continue;
        }
        for (std::size_t j = 0; j < b.size(); ++j) {
            if (i + j < result.size()) {
                result[i + j] += a[i] * b[j];
            } else if (a[i] * b[j] != 0) {
                return std::nullopt;
            }
        }
    }
    return result;
}

std::optional<Cubic> asCubicIn(const Expr& y, const Expr& x, int depth = kMaxDepth) {
    if (y == x) {
        return Cubic{0, 1};
    }
    if (const auto number = y.uniformValue()) {
        return Cubic{*number};
    }
    const auto* op = y.producer<BinaryOp>();
    if (depth == 0 || !op || (!op->is(BinaryKind::Add) && !op->is(BinaryKind::Mul))) {
        return std::nullopt;
    }
    const auto a = asCubicIn(y.operand(op->lhs), x, depth - 1);
    const auto b = a ? asCubicIn(y.operand(op->rhs), x, depth - 1) : std::nullopt;
    return b ? combine(op->kind, *a, *b) : std::nullopt;
}

bool isClose(const std::optional<Cubic>& found, const Cubic& wanted) {
    return found && std::ranges::equal(*found, wanted, [](double a, double b) {
               return std::abs(a - b) <= kTolerance * std::abs(b);
           });
}

/// `activation(x) = x * weight * (gate(argument(x)) + offset)`
struct GatedActivation {
    UnaryKind activation;
    Cubic argument;
    double offset;
    double weight;
};

std::optional<GatedActivation> activationGatedBy(const Expr& gate) {
    using std::numbers::inv_sqrtpi;
    using std::numbers::sqrt2;
    if (asUnary(gate, UnaryKind::Erf)) {
        return GatedActivation{UnaryKind::Gelu, {0, 1 / sqrt2}, 1, 0.5};
    }
    if (asUnary(gate, UnaryKind::Tanh)) {
        const double slope = sqrt2 * inv_sqrtpi;
        return GatedActivation{UnaryKind::GeluTanh, {0, slope, 0, 0.044715 * slope}, 1, 0.5};
    }
    const auto* limited = gate.producer<ClampOp>();
    if (limited && limited->lo == 0 && limited->hi > 0 && std::isfinite(limited->hi)) {
        return GatedActivation{
            UnaryKind::HardSwish, {limited->hi / 2, limited->hi / 6}, 0, 1 / limited->hi};
    }
    return std::nullopt;
}

/// What `y` is made from by adding and multiplying numbers.
Expr stripNumbers(Expr y) {
    for (int step = 0; step < kMaxDepth; ++step) {
        const auto* op = y.producer<BinaryOp>();
        if (!op || !y.operand(op->rhs).uniformValue()) {
            break;
        }
        y = y.operand(op->lhs);
    }
    return y;
}

std::optional<Expr> recognizeProduct(const Expr& value, const Expr& gated, Rewriter& r) {
    const Expr gate = stripNumbers(gated);
    const auto known = activationGatedBy(gate);
    const auto outer = known && r.hasOneUse(gate) ? asCubicIn(gated, gate) : std::nullopt;
    if (!outer || !isClose(outer, {known->offset * (*outer)[1], (*outer)[1]})) {
        return std::nullopt;
    }
    const Expr argument = r[gate.op().operands().front()];
    for (const auto& x : {std::optional(Scaled{value, 1}), asScaled(value)}) {
        if (x && x->value.shape() == r.type().shape &&
            isClose(asCubicIn(argument, x->value), known->argument)) {
            const double factor = x->factor * (*outer)[1] / known->weight;
            return unary(known->activation, x->value) *
                   (std::abs(factor - 1) <= kTolerance ? 1 : factor);
        }
    }
    return std::nullopt;
}

/// Removes the arithmetic of GELU, in both its forms, and of hard swish. Changes rounding.
Outcome recognizeGatedActivation(const BinaryOp& op, Rewriter& r) {
    if (!op.is(BinaryKind::Mul) || !isFloat(r.type().dtype)) {
        return std::nullopt;
    }
    const auto found = recognizeProduct(r[op.lhs], r[op.rhs], r);
    return found ? found : recognizeProduct(r[op.rhs], r[op.lhs], r);
}

} // namespace

Rules gatedActivationRules() {
    return {
        {"recognize-gated-activation", Rounds, recognizeGatedActivation},
    };
}

} // namespace circlet::passes
