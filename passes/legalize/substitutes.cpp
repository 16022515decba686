// Ops that some targets lack, in terms of those that all have.
#include "ir/ops/control.h"
#include "ir/ops/structure.h"
#include "passes/legalize/legalize.h"

#include <array>
#include <memory>
#include <ranges>
#include <utility>

namespace circlet::passes {
namespace {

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
    switch (op.kind) {
    case UnaryKind::Erf:
        return errorFunction(r[op.input]);
    case UnaryKind::Rsqrt:
        return 1 / sqrt(r[op.input]);
    default:
        return std::nullopt;
    }
}

Outcome allByAny(const ReduceOp& op, Rewriter& r) {
    if (op.kind != ReduceKind::All) {
        return std::nullopt;
    }
    return logicalNot(reduce(ReduceKind::Any, logicalNot(r[op.input]), op.axes));
}

/// The branches take the condition, and ignore it.
Outcome captureCondition(const IfOp& op, Rewriter& r) {
    IfOp capturing = op;
    capturing.captures.push_back(op.condition);
    return r.addAll(Op(capturing).withRegions([&](const Region& branch) {
        Editor editor(*branch);
        Builder(editor).add(InputOp{.type = r[op.condition].type()});
        return std::make_shared<const Graph>(std::move(editor).finish());
    }));
}

} // namespace

Rules substituteRemedies() {
    return {
        {"substitute-unary", Rounds, substituteUnary, {Reason::NoKernel}},
        {"all-by-any", Exact, allByAny, {Reason::NoKernel}},
        {"capture-condition", Exact, captureCondition, {Reason::ConstantOperand}},
    };
}

} // namespace circlet::passes
