#include "ir/algorithms/halving.h"

namespace circlet {
namespace {

BinaryKind combiner(ReduceKind kind) {
    switch (kind) {
    case ReduceKind::Prod:
        return BinaryKind::Mul;
    case ReduceKind::Min:
        return BinaryKind::Min;
    case ReduceKind::Max:
        return BinaryKind::Max;
    case ReduceKind::Any:
        return BinaryKind::Or;
    case ReduceKind::All:
        return BinaryKind::And;
    default:
        return BinaryKind::Add;
    }
}

Expr halve(BinaryKind kind, const Expr& x, int axis) {
    const std::int64_t size = x.dim(axis).value();
    if (size == 1) {
        return x;
    }
    const std::int64_t half = size / 2;
    const Expr paired =
        halve(kind, binary(kind, slice(x, axis, 0, half), slice(x, axis, half, half)), axis);
    return size % 2 == 0 ? paired : binary(kind, paired, slice(x, axis, size - 1, 1));
}

} // namespace

Expr reduceByHalving(ReduceKind kind, Expr x, const Ints& axes) {
    for (const std::int64_t axis : axes) {
        x = halve(combiner(kind), x, static_cast<int>(axis));
    }
    return x;
}

} // namespace circlet
