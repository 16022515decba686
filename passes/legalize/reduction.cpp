// Remedies for the ops that work along axes.
#include "ir/algorithms/sort.h"
#include "ir/analysis/value_range.h"
#include "passes/legalize/legalize.h"

namespace circlet::passes {
namespace {

Outcome minimumByMaximum(const ReduceOp& op, Rewriter& r) {
    if (op.kind != ReduceKind::Min) {
        return std::nullopt;
    }
    return mirrored(reduce(ReduceKind::Max, mirrored(r[op.input]), op.axes));
}

Outcome meanBySum(const ReduceOp& op, Rewriter& r) {
    if (op.kind != ReduceKind::Mean) {
        return std::nullopt;
    }
    const auto sum = [&](const Expr& terms) { return reduce(ReduceKind::Sum, terms, op.axes); };
    const Expr x = r[op.input];
    const Dim count = product(Permutation{op.axes}.apply(x.shape()));
    if (!isInteger(x.dtype())) {
        return sum(x) / count;
    }
    // The mean of integers fits their type, though their sum may not.
    const Dim divisor = max(count, 1);
    const Expr wide = cast(x, DType::I64);
    if (valueRange(sum(wide)) != Interval{}) {
        return cast(sum(wide) / divisor, x.dtype());
    }
    const Expr remainders = sum(flooredRemainder(wide, divisor));
    const Expr whole = sum(flooredQuotient(wide, divisor));
    const Expr floored = whole + flooredQuotient(remainders, divisor);
    const Expr isInexact = notEqual(flooredRemainder(remainders, divisor), 0);
    return cast(floored + cast(logicalAnd(less(floored, 0), isInexact), DType::I64), x.dtype());
}

Outcome moveAxisLast(const SoftmaxOp& op, Rewriter& r) {
    const Expr moved = moveAxis(r[op.input], op.axis, -1);
    return moveAxis(r.add(SoftmaxOp{moved, moved.rank() - 1, op.log}), -1, op.axis);
}

Outcome allByAny(const ReduceOp& op, Rewriter& r) {
    if (op.kind != ReduceKind::All) {
        return std::nullopt;
    }
    return logicalNot(reduce(ReduceKind::Any, logicalNot(r[op.input]), op.axes));
}

Outcome anyByMaximum(const ReduceOp& op, Rewriter& r) {
    if (op.kind != ReduceKind::Any) {
        return std::nullopt;
    }
    return less(0.5, reduce(ReduceKind::Max, cast(r[op.input], DType::F32), op.axes));
}

Outcome argMinByArgMax(const ArgReduceOp& op, Rewriter& r) {
    if (!op.least) {
        return std::nullopt;
    }
    return r.add(ArgReduceOp{mirrored(r[op.input]), op.axis, false, op.dtype});
}

} // namespace

Rules reductionRemedies() {
    return {
        {"minimum-by-maximum", Exact, minimumByMaximum, {Obstacle::NoKernel}},
        {"mean-by-sum", Rounds, meanBySum, {Obstacle::NoKernel, Obstacle::KernelType}},
        {"move-axis-last", Exact, moveAxisLast, {Obstacle::AxisNotLast}},
        {"all-by-any", Exact, allByAny, {Obstacle::NoKernel}},
        {"any-by-maximum", Exact, anyByMaximum, {Obstacle::NoKernel}},
        {"arg-min-by-arg-max", Exact, argMinByArgMax, {Obstacle::NoKernel}},
    };
}

} // namespace circlet::passes
