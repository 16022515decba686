#include "ir/build/expr.h"

#include "ir/analysis/value_range.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/sizes.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {
namespace {

Exprs alignedPair(const Operand& a, const Operand& b) {
    const Expr& known = a.expr() ? *a.expr() : *b.expr();
    return alignRanks(
        {a.toExpr(known.builder(), known.dtype()), b.toExpr(known.builder(), known.dtype())});
}

} // namespace

Expr Operand::toExpr(Builder& b, DType dtype) const {
    return std::visit(Overloaded{
                          [](const Expr& expr) { return expr; },
                          [&](const Dim& size) { return b.size(dtype, size); },
                          [&](double real) { return b.scalar(dtype, real); },
                      },
                      value_);
}

Exprs alignRanks(Exprs operands) {
    const int rank = std::ranges::max(operands, {}, &Expr::rank).rank();
    for (Expr& operand : operands) {
        if (operand.rank() > 0) {
            operand = withRank(operand, rank);
        }
    }
    return operands;
}

Expr unary(UnaryKind kind, const Expr& x) {
    return x.builder().add(UnaryOp{kind, x});
}

Expr binary(BinaryKind kind, const Operand& a, const Operand& b) {
    const Exprs pair = alignedPair(a, b);
    return pair[0].builder().add(BinaryOp{kind, pair[0], pair[1]});
}

Expr compare(CompareKind kind, const Operand& a, const Operand& b) {
    const Exprs pair = alignedPair(a, b);
    return pair[0].builder().add(CompareOp{kind, pair[0], pair[1]});
}

Expr where(const Expr& condition, const Operand& whenTrue, const Operand& whenFalse) {
    const Exprs all = alignRanks(concatenated({condition}, alignedPair(whenTrue, whenFalse)));
    return condition.builder().add(SelectOp{all[0], all[1], all[2]});
}

Expr clamp(const Expr& x, double lo, double hi) {
    if (isFloat(x.dtype())) {
        return x.builder().add(ClampOp{x, lo, hi});
    }
    const Interval range = exactIntegers(x.dtype());
    const Expr raised = lo > static_cast<double>(range.lo) ? maximum(x, lo) : x;
    return hi < static_cast<double>(range.hi) ? minimum(raised, hi) : raised;
}

Expr cast(const Expr& x, DType dtype) {
    return x.builder().add(CastOp{.input = x, .dtype = dtype});
}

int normalizeAxis(std::int64_t axis, int rank) {
    require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
    return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Expr reshape(const Expr& x, Shape shape) {
    return x.builder().add(ReshapeOp{x, std::move(shape)});
}

Expr withRank(const Expr& x, int rank) {
    require(x.rank() <= rank, "{} does not broadcast to rank {}", x.type(), rank);
    return x.rank() == rank ? x : reshape(x, concatenated(Shape(rank - x.rank(), 1), x.shape()));
}

Expr unsqueeze(const Expr& x, int axis) {
    Shape shape = x.shape();
    shape.insert(shape.begin() + normalizeAxis(axis, x.rank() + 1), 1);
    return reshape(x, std::move(shape));
}

Expr squeeze(const Expr& x, int axis) {
    return reshape(x, withoutElement(x.shape(), normalizeAxis(axis, x.rank())));
}

Expr alongAxis(const Expr& vector, int axis, int rank) {
    return reshape(vector, withElement(Shape(rank, 1), normalizeAxis(axis, rank),
                                       vector.type().elementCount()));
}

Expr transpose(const Expr& x, Permutation permutation) {
    return x.builder().add(TransposeOp{x, std::move(permutation)});
}

Expr moveAxis(const Expr& x, int from, int to) {
    return transpose(x, Permutation::moving(x.rank(), normalizeAxis(from, x.rank()),
                                            normalizeAxis(to, x.rank())));
}

Expr broadcastTo(const Expr& x, const Shape& shape) {
    return x.builder().add(BroadcastOp{withRank(x, static_cast<int>(shape.size())), shape});
}

Expr slice(const Expr& x, int axis, const Dim& begin, const Dim& size, std::int64_t step) {
    const int index = normalizeAxis(axis, x.rank());
    return x.builder().add(SliceOp{
        .input = x,
        .begin = withElement(Dims(x.rank(), 0), index, begin),
        .size = withElement(x.shape(), index, size),
        .step = withElement(Ints(x.rank(), 1), index, size == 1 ? 1 : step),
    });
}

Expr reverse(const Expr& x, int axis) {
    return slice(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
}

Expr concat(const Exprs& parts, int axis) {
    require(!parts.empty(), "nothing to concatenate");
    return parts.front().builder().add(
        ConcatOp{{parts.begin(), parts.end()}, normalizeAxis(axis, parts.front().rank())});
}

Expr pad(const Expr& x, const Dims& before, const Dims& after, const Operand& fill) {
    return x.builder().add(PadOp{x, fill.toExpr(x.builder(), x.dtype()), before, after});
}

Expr gather(const Expr& x, const Expr& indices, int axis) {
    return x.builder().add(GatherOp{x, indices, normalizeAxis(axis, x.rank())});
}

Expr wrapIndices(const Expr& indices, const Dim& size) {
    const Interval range = valueRange(indices);
    if (range.lo >= 0) {
        return indices;
    }
    return range.hi < 0 ? indices + size : indices + cast(less(indices, 0), indices.dtype()) * size;
}

Expr iota(Builder& b, DType dtype, const Dim& count) {
    return cast(b.add(IotaOp{count}), dtype);
}

Expr filled(Builder& b, DType dtype, const Shape& shape, double value) {
    return broadcastTo(b.scalar(dtype, value), shape);
}

Expr reduce(ReduceKind kind, const Expr& x, const Ints& axes) {
    Ints normalized;
    for (const std::int64_t axis : axes) {
        normalized.push_back(normalizeAxis(axis, x.rank()));
    }
    return x.builder().add(ReduceOp{kind, x, std::move(normalized)});
}

Expr softmax(const Expr& x, int axis) {
    return x.builder().add(SoftmaxOp{.input = x, .axis = normalizeAxis(axis, x.rank())});
}

Expr matmul(const Expr& a, const Expr& b) {
    require(a.rank() > 0 && b.rank() > 0, "cannot multiply scalars as matrices");
    if (a.rank() == 1) {
        const Expr rows = matmul(unsqueeze(a, 0), b);
        return squeeze(rows, b.rank() == 1 ? -1 : -2);
    }
    if (b.rank() == 1) {
        return squeeze(matmul(a, unsqueeze(b, 1)), -1);
    }
    if (a.dim(-1) == 0) {
        // A product over an empty axis is all zeros. Kernels refuse it or leave its result
        // unwritten.
        const Expr rows =
            filled(a.builder(), a.dtype(), withElement(a.shape(), a.rank() - 1, 1), 0);
        return rows * filled(a.builder(), a.dtype(), withElement(b.shape(), b.rank() - 2, 1), 0);
    }
    if (b.rank() == 2 && (a.rank() == 2 || isConstantExpression(b))) {
        return a.builder().add(DenseOp{.input = a, .weight = transpose(b, {{1, 0}})});
    }
    const int rank = std::max(a.rank(), b.rank());
    return a.builder().add(MatMulOp{.lhs = withRank(a, rank), .rhs = withRank(b, rank)});
}

} // namespace circlet
