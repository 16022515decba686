// Exact forms of the integer ops that a target has kernels for only in f32.
#include "ir/algorithms/halving.h"
#include "ir/analysis/value_range.h"
#include "ir/ops/movement.h"
#include "passes/legalize/legalize.h"

namespace circlet::passes {
namespace {

bool holdsIntegers(const Expr& x) {
    return isInteger(x.dtype()) && !x.type().quantization;
}

Outcome negateBySubtracting(const UnaryOp& op, Rewriter& r) {
    if (op.kind != UnaryKind::Neg || !holdsIntegers(r[op.input])) {
        return std::nullopt;
    }
    return 0 - r[op.input];
}

/// The two quotients differ, by one, where their remainders do.
Outcome floorByTruncating(const BinaryOp& op, Rewriter& r) {
    const Expr a = r[op.lhs];
    const Expr b = r[op.rhs];
    if (op.kind != BinaryKind::FloorDiv || !holdsIntegers(a)) {
        return std::nullopt;
    }
    const Expr truncated = a / b;
    if (r.meets(truncated, Obstacle::KernelType)) {
        return std::nullopt;
    }
    if (valueRange(a).lo >= 0 && valueRange(b).lo >= 0) {
        return truncated;
    }
    const Expr remainder = a - truncated * b;
    return truncated - cast(notEqual(remainder, flooredRemainder(a, b)), a.dtype());
}

Outcome reduceElementwise(const ReduceOp& op, Rewriter& r) {
    if (!holdsIntegers(r[op.input])) {
        return std::nullopt;
    }
    return reduceByHalving(op.kind, r[op.input], op.axes);
}

/// The floats only mark where the extreme is, so that no rounding can make a tie.
Outcome markExtreme(const ArgReduceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (!holdsIntegers(x)) {
        return std::nullopt;
    }
    if (Interval{0, 1}.contains(valueRange(x))) {
        return r.add(ArgReduceOp{cast(x, DType::F32), op.axis, op.least, op.dtype});
    }
    const Expr extreme = reduce(op.least ? ReduceKind::Min : ReduceKind::Max, x, {op.axis});
    return r.add(ArgReduceOp{cast(equal(x, extreme), DType::F32), op.axis, false, op.dtype});
}

Outcome broadcastByGather(const BroadcastOp& op, Rewriter& r) {
    Expr x = r[op.input];
    if (x.dtype() == DType::I64) { // Its halves are moved instead.
        return std::nullopt;
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (x.dim(axis) != op.shape[axis]) {
            x = gather(x, r.integers(DType::I32, Ints(op.shape[axis].value(), 0)), axis);
        }
    }
    return x;
}

} // namespace

Rules integerRemedies() {
    return {
        {"negate-by-subtracting", Exact, negateBySubtracting, {Obstacle::KernelType}},
        {"floor-by-truncating", Exact, floorByTruncating, {Obstacle::KernelType}},
        {"reduce-elementwise", Exact, reduceElementwise, {Obstacle::KernelType}},
        {"mark-extreme", Exact, markExtreme, {Obstacle::KernelType}},
        {"broadcast-by-gather",
         Exact,
         broadcastByGather,
         {Obstacle::KernelType, Obstacle::NoKernel}},
    };
}

} // namespace circlet::passes
