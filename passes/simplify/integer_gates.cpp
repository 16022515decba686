// A quantiser gives the gate of a swish a scale of its own, which the kernels do not need.
#include "ir/ops/structure.h"
#include "passes/quantize/quantized_type.h"
#include "passes/simplify/simplify.h"

#include <cmath>

namespace circlet::passes {
namespace {

/// The other operand, if `x` is a quantised sum or product with that constant.
std::optional<Expr> withoutConstant(const Expr& x, BinaryKind kind, double constant) {
    constexpr double kTolerance = 1e-6;
    const auto* op = x.producer<BinaryOp>();
    const auto* stored = op ? x.operand(op->rhs).producer<ConstOp>() : nullptr;
    if (!stored || op->kind != kind || !op->quantization || op->activation != Activation::None ||
        stored->value.size() != 1 || x.operand(op->lhs).shape() != x.shape()) {
        return std::nullopt;
    }
    const auto type = QuantizedType::of(x.operand(op->rhs));
    const double real =
        (stored->value.reals().front() - static_cast<double>(type.zeroPoint)) * type.scale;
    return std::abs(real - constant) < kTolerance ? std::optional(x.operand(op->lhs))
                                                  : std::nullopt;
}

/// Whether the type of `x` saturates within a step of the ends of `range`.
bool spans(const Expr& x, RealRange range) {
    const auto type = QuantizedType::of(x);
    return std::abs(type.reals().lo - range.lo) <= type.scale &&
           std::abs(type.reals().hi - range.hi) <= type.scale;
}

/// Removes the Mul that takes a factor to nearly its own scale. That is one rounding fewer.
Outcome skipRescaling(const BinaryOp& op, Rewriter& r) {
    if (op.kind != BinaryKind::Mul || !op.quantization) {
        return std::nullopt;
    }
    const Op direct = Op(op).withOperands([&](Value operand) -> Value {
        const auto source = withoutConstant(r[operand], BinaryKind::Mul, 1);
        return source && spans(r[operand], QuantizedType::of(*source).reals()) ? Value(*source)
                                                                               : operand;
    });
    return direct.operands() != Op(op).operands() ? Outcome(r.add(direct)) : std::nullopt;
}

/// Removes the three ops of `x * (x / 6 + 0.5)`, where the sum saturates at 0 and 1. That is one
/// rounding fewer.
Outcome recognizeIntegerHardSwish(const BinaryOp& op, Rewriter& r) {
    if (op.kind != BinaryKind::Mul || !op.quantization || op.activation != Activation::None) {
        return std::nullopt;
    }
    for (const auto& [x, gate] : {std::pair(op.lhs, op.rhs), std::pair(op.rhs, op.lhs)}) {
        const auto sixth = withoutConstant(r[gate], BinaryKind::Add, 0.5);
        if (sixth && spans(r[gate], {0, 1}) &&
            withoutConstant(*sixth, BinaryKind::Mul, 1.0 / 6) == r[x]) {
            return r.add(UnaryOp{UnaryKind::HardSwish, x, op.quantization});
        }
    }
    return std::nullopt;
}

} // namespace

Rules integerGateRules() {
    return {
        {"skip-rescaling", Rounds, skipRescaling},
        {"recognize-integer-hard-swish", Rounds, recognizeIntegerHardSwish},
    };
}

} // namespace circlet::passes
