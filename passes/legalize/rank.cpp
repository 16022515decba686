// For a kernel that takes fewer axes than the op has: merge axes.
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/symbolic/reshape_groups.h"
#include "passes/legalize/legalize.h"
#include "passes/simplify/rearrangement.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// The tensor as [everything before the axis, the axis, everything after it].
Expr around(const Expr& x, int axis) {
    return reshape(
        x, {product(x.shape(), 0, axis), x.dim(axis), product(x.shape(), axis + 1, x.rank())});
}

/// Applies `change` to each axis in turn, as the middle one of three.
Expr axisByAxis(Expr x, const std::function<Expr(const Expr& view, int axis)>& change) {
    for (int axis = 0; axis < x.rank(); ++axis) {
        const Expr changed = change(around(x, axis), axis);
        x = reshape(changed, withElement(x.shape(), axis, changed.dim(1)));
    }
    return x;
}

/// Merges the neighbouring axes that every operand either spans or repeats alike.
Shape mergedForBroadcast(const Shape& result, const Exprs& operands) {
    Shape merged;
    std::optional<int> previous;
    for (int axis = 0; axis < std::ssize(result); ++axis) {
        if (result[axis] == 1) {
            continue;
        }
        const auto alike = [&](const Expr& x) {
            return x.rank() == 0 || (x.dim(axis) == 1 && x.dim(*previous) == 1) ||
                   (x.dim(axis) == result[axis] && x.dim(*previous) == result[*previous]);
        };
        if (previous && std::ranges::all_of(operands, alike)) {
            merged.back() = merged.back() * result[axis];
        } else {
            merged.push_back(result[axis]);
        }
        previous = axis;
    }
    return merged;
}

Outcome mergeElementwiseAxes(const Op& op, Rewriter& r) {
    if (op.traits().layout != Layout::Elementwise) {
        return std::nullopt;
    }
    const Shape& shape = r.type().shape;
    Shape merged = mergedForBroadcast(shape, r[op.operands()]);
    if (merged.size() == shape.size()) { // Then all operands are broadcast in full.
        merged = {product(shape)};
    }
    const ReshapeGroups groups(shape, merged);
    const Op flat = op.withOperands([&](Value operand) -> Value {
        const Expr x = r[operand];
        if (x.rank() == 0) {
            return x;
        }
        const auto carried = groups.carryOperand(x.shape());
        return carried ? reshape(x, *carried) : reshape(broadcastTo(x, shape), merged);
    });
    return reshape(r.add(flat), shape);
}

Outcome mergeTransposeAxes(const TransposeOp& op, Rewriter& r) {
    Expr x = r[op.input];
    const Expr merged = Rearrangement(x.shape(), {op.permutation}).withFewestAxes().applyTo(x);
    const Expr core = merged.producer<ReshapeOp>() ? r[merged.op().operands().front()] : merged;
    if (!core.producer<TransposeOp>() || core.rank() < x.rank()) {
        return merged;
    }
    // Move one axis at a time: each such transpose needs only four axes.
    Ints order = range(0, x.rank());
    for (int place = 0; place < x.rank(); ++place) {
        const int from =
            static_cast<int>(std::ranges::find(order, op.permutation.axes[place]) - order.begin());
        if (from != place) {
            const Shape& shape = x.shape();
            const Expr view = reshape(x, {product(shape, 0, place), product(shape, place, from),
                                          shape[from], product(shape, from + 1, x.rank())});
            const Permutation step = Permutation::moving(x.rank(), from, place);
            x = reshape(transpose(view, {{0, 2, 1, 3}}), step.apply(shape));
            order = step.apply(order);
        }
    }
    return x;
}

Outcome sliceAxisByAxis(const SliceOp& op, Rewriter& r) {
    return axisByAxis(r[op.input], [&](const Expr& view, int axis) {
        return slice(view, 1, op.begin[axis], op.size[axis], op.step[axis]);
    });
}

Outcome padAxisByAxis(const PadOp& op, Rewriter& r) {
    return axisByAxis(r[op.input], [&](const Expr& view, int axis) {
        return pad(view, {0, op.before[axis], 0}, {0, op.after[axis], 0}, r[op.fill]);
    });
}

Outcome broadcastAxisByAxis(const BroadcastOp& op, Rewriter& r) {
    return axisByAxis(r[op.input], [&](const Expr& view, int axis) {
        return broadcastTo(view, withElement(view.shape(), 1, op.shape[axis]));
    });
}

Outcome reduceAxisByAxis(const ReduceOp& op, Rewriter& r) {
    return axisByAxis(r[op.input], [&](const Expr& view, int axis) {
        return op.axes.contains(axis) ? reduce(op.kind, view, {1}) : view;
    });
}

Outcome concatOnThreeAxes(const ConcatOp& op, Rewriter& r) {
    Exprs parts;
    for (const Expr& part : r[op.inputs]) {
        parts.push_back(around(part, op.axis));
    }
    return reshape(concat(parts, 1), r.type().shape);
}

Outcome gatherOnThreeAxes(const GatherOp& op, Rewriter& r) {
    const Expr indices = reshape(r[op.indices], {r[op.indices].type().elementCount()});
    return reshape(gather(around(r[op.input], op.axis), indices, 1), r.type().shape);
}

Outcome argReduceOnThreeAxes(const ArgReduceOp& op, Rewriter& r) {
    return reshape(r.add(ArgReduceOp{around(r[op.input], op.axis), 1, op.least, op.dtype}),
                   r.type().shape);
}

Expr asRows(const Expr& x) {
    return reshape(x, {product(x.shape(), 0, x.rank() - 1), x.dim(-1)});
}

Outcome softmaxOnRows(const SoftmaxOp& op, Rewriter& r) {
    return reshape(r.add(SoftmaxOp{asRows(r[op.input]), 1, op.log, op.quantization}),
                   r.type().shape);
}

Outcome denseOnRows(const DenseOp& op, Rewriter& r) {
    DenseOp dense = op;
    dense.input = asRows(r[op.input]);
    return reshape(r.add(std::move(dense)), r.type().shape);
}

Outcome mergeBatchAxes(const MatMulOp& op, Rewriter& r) {
    const Shape batch = subrange(r.type().shape, 0, r.type().rank() - 2);
    const auto stacked = [&](const Expr& x) -> Value {
        const Shape matrix{x.dim(-2), x.dim(-1)};
        const bool single = product(x.shape(), 0, x.rank() - 2) == 1;
        return single ? reshape(x, concatenated({1}, matrix))
                      : reshape(broadcastTo(x, concatenated(batch, matrix)),
                                concatenated({product(batch)}, matrix));
    };
    return reshape(r.add(MatMulOp{stacked(r[op.lhs]), stacked(r[op.rhs]), op.transposeLhs,
                                  op.transposeRhs, op.quantization}),
                   r.type().shape);
}

/// Once its neighbours work on fewer axes, a reshape to many merges with the one before or after.
Outcome mergeReshapes(const ReshapeOp& op, Rewriter& r) {
    return op.fold(r);
}

} // namespace

Rules rankRemedies() {
    return {
        {"merge-elementwise-axes", Exact, mergeElementwiseAxes, {Obstacle::RankTooHigh}},
        {"merge-transpose-axes", Exact, mergeTransposeAxes, {Obstacle::RankTooHigh}},
        {"slice-axis-by-axis", Exact, sliceAxisByAxis, {Obstacle::RankTooHigh}},
        {"pad-axis-by-axis", Exact, padAxisByAxis, {Obstacle::RankTooHigh}},
        {"broadcast-axis-by-axis", Exact, broadcastAxisByAxis, {Obstacle::RankTooHigh}},
        {"reduce-axis-by-axis", Rounds, reduceAxisByAxis, {Obstacle::RankTooHigh}},
        {"concat-on-three-axes", Exact, concatOnThreeAxes, {Obstacle::RankTooHigh}},
        {"gather-on-three-axes", Exact, gatherOnThreeAxes, {Obstacle::RankTooHigh}},
        {"arg-reduce-on-three-axes", Exact, argReduceOnThreeAxes, {Obstacle::RankTooHigh}},
        {"softmax-on-rows", Exact, softmaxOnRows, {Obstacle::RankTooHigh}},
        {"dense-on-rows", Exact, denseOnRows, {Obstacle::RankTooHigh}},
        {"merge-batch-axes", Exact, mergeBatchAxes, {Obstacle::RankTooHigh}},
        {"merge-reshapes", Exact, mergeReshapes, {Obstacle::RankTooHigh}},
    };
}

} // namespace circlet::passes
