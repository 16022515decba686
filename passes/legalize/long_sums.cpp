// Remedies for sums of floats that are too long for one running total: they are summed in stages.
#include "ir/algorithms/blocks.h"
#include "ir/ops/network.h"
#include "ir/symbolic/emptiness.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/windows.h"

#include <algorithm>
#include <bit>

namespace circlet::passes {
namespace {

constexpr std::int64_t kReductionBlock = 1 << 11;
/// A matrix product is cut into fewer blocks than a sum, since each block gives a whole matrix.
constexpr std::int64_t kProductBlock = 1 << 14;

/// The elements of `x` with zeros after the axes `first` to `last`, to fill the blocks.
Expr filledUp(const Expr& x, int first, int last, const Blocks& blocks) {
    const Dim row = product(x.shape(), first, x.rank());
    const Dim fullRow = blocks.capacity() * product(x.shape(), last + 1, x.rank());
    return pad(reshape(x, {product(x.shape(), 0, first), row}), {0, 0}, {0, fullRow - row}, 0);
}

/// Reduces [outer, terms, inner] as rows or as an image, which have the fastest kernels.
Expr reduceMiddle(ReduceKind kind, const Expr& x, const Dim& outer, const Dim& terms,
                  const Dim& inner) {
    return inner == 1 ? reduce(kind, reshape(x, {outer, terms}), {1})
                      : reduce(kind, reshape(x, {outer, 1, terms, inner}), {1, 2});
}

Outcome reduceInStages(const ReduceOp& op, Rewriter& r) {
    if (op.kind != ReduceKind::Sum && op.kind != ReduceKind::Mean) {
        return std::nullopt;
    }
    const Expr x = r[op.input];
    Ints axes = op.axes;
    std::ranges::sort(axes);
    const int first = static_cast<int>(axes.front());
    const int last = static_cast<int>(axes.back());
    const Dim terms = product(x.shape(), first, last + 1);
    if (first != last && (terms.isStatic() || axes != range(first, last + 1))) {
        axes.pop_back();
        return reduce(op.kind, reduce(op.kind, x, {last}), axes);
    }
    const Dim outer = product(x.shape(), 0, first);
    const Dim inner = product(x.shape(), last + 1, x.rank());
    const Blocks blocks = blocksFor(terms, kReductionBlock);
    const Expr partial = reduceMiddle(op.kind, filledUp(x, first, last, blocks),
                                      outer * blocks.count, blocks.length, inner);
    const Expr total =
        reshape(reduceMiddle(op.kind, partial, outer, blocks.count, inner), r.type().shape);
    if (op.kind == ReduceKind::Sum || blocks.capacity() == terms) {
        return total;
    }
    // The mean has counted the zeros that fill the blocks, so it is rescaled. A divisor that is
    // seen to be positive needs no guard.
    const Dim divisor = mayTurnEmpty(terms) ? terms : blocks.terms;
    return total * (r.size(x.dtype(), blocks.capacity()) / divisor);
}

Outcome expandSoftmax(const SoftmaxOp& op, Rewriter& r) {
    const Expr shifted = r[op.input] - reduce(ReduceKind::Max, r[op.input], {op.axis});
    const Expr powers = exp(shifted);
    const Expr total = reduce(ReduceKind::Sum, powers, {op.axis});
    return op.log ? shifted - log(total) : powers * (1 / total);
}

/// Adds the sums over two parts of the terms. The cut is at a power of two, which leaves the blocks
/// of compressed weights whole.
Expr sumOfParts(const Dim& terms,
                const std::function<Expr(std::int64_t first, std::int64_t count)>& sumOver) {
    const auto cut =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(terms.value() - 1)));
    const Expr front = sumOver(0, cut);
    return front + sumOver(cut, terms.value() - cut);
}

/// Each block of the depth becomes one more product of the batch.
Expr multiplyBlocks(const MatMulOp& op, int lhsDepth, int rhsDepth, Rewriter& r) {
    const int stackAxis = r[op.lhs].rank() - 2;
    const Blocks blocks = blocksFor(r[op.lhs].dim(lhsDepth), kProductBlock);
    const auto stacked = [&](const Expr& x, int axis) {
        Shape shape = withElement(x.shape(), axis, blocks.length);
        shape.insert(shape.begin() + axis, blocks.count);
        return moveAxis(reshape(filledUp(x, axis, axis, blocks), shape), axis, stackAxis);
    };
    const Expr products = r.add(MatMulOp{stacked(r[op.lhs], lhsDepth), stacked(r[op.rhs], rhsDepth),
                                         op.transposeLhs, op.transposeRhs});
    return squeeze(reduce(ReduceKind::Sum, products, {stackAxis}), stackAxis);
}

Outcome multiplyInStages(const MatMulOp& op, Rewriter& r) {
    const int lhsDepth = r.type().rank() - (op.transposeLhs ? 2 : 1);
    const int rhsDepth = r.type().rank() - (op.transposeRhs ? 1 : 2);
    const Dim depth = r[op.lhs].dim(lhsDepth);
    if (!depth.isStatic()) {
        return multiplyBlocks(op, lhsDepth, rhsDepth, r);
    }
    return sumOfParts(depth, [&](std::int64_t first, std::int64_t count) {
        return r.add(MatMulOp{slice(r[op.lhs], lhsDepth, first, count),
                              slice(r[op.rhs], rhsDepth, first, count), op.transposeLhs,
                              op.transposeRhs});
    });
}

Outcome denseInStages(const DenseOp& op, Rewriter& r) {
    if (op.activation != Activation::None) {
        return std::nullopt;
    }
    const Expr x = r[op.input];
    if (!x.dim(-1).isStatic()) {
        const Expr rows = reshape(x, {product(x.shape(), 0, x.rank() - 1), x.dim(-1)});
        const Expr sums = multiplyBlocks({rows, op.weight, false, true}, 1, 1, r);
        return reshape(op.bias ? sums + r[op.bias] : sums, r.type().shape);
    }
    return sumOfParts(x.dim(-1), [&](std::int64_t first, std::int64_t count) {
        return r.add(DenseOp{.input = slice(x, -1, first, count),
                             .weight = slice(r[op.weight], 1, first, count),
                             .bias = first == 0 ? op.bias : Value{}});
    });
}

/// Splits the filters along the longest of their axes up to `lastAxis`.
Outcome convolveParts(const ConvOp& op, int lastAxis, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (op.quantization || op.activation != Activation::None || !weight.type().isStatic()) {
        return std::nullopt;
    }
    const int channelAxis = weight.rank() - 1;
    const Ints sizes = toInts(weight.shape());
    const auto axis = static_cast<int>(
        std::max_element(sizes.begin() + 1, sizes.begin() + lastAxis + 1) - sizes.begin());
    if (sizes[axis] == 1) {
        return std::nullopt;
    }
    const ConvOp whole = axis == channelAxis ? op : withPaddedInput(op, r, 0);
    return sumOfParts(sizes[axis], [&](std::int64_t first, std::int64_t count) {
        ConvOp conv = whole;
        conv.input = axis == channelAxis
                         ? slice(r[whole.input], axis, first, count)
                         : seenByTaps(r[whole.input], axis, op.window(axis - 1, weight.shape()),
                                      first, count);
        conv.weight = slice(weight, axis, first, count);
        conv.bias = first == 0 ? op.bias : Value{};
        return r.add(std::move(conv));
    });
}

Outcome splitWindow(const ConvOp& op, Rewriter& r) {
    return convolveParts(op, r.type().rank() - 2, r);
}

Outcome convolveInStages(const ConvOp& op, Rewriter& r) {
    return op.groups > 1 || op.depthwise ? splitWindow(op, r)
                                         : convolveParts(op, r.type().rank() - 1, r);
}

} // namespace

Rules longSumRemedies() {
    return {
        {"reduce-in-stages", Rounds, reduceInStages, {Obstacle::LongSum}},
        {"expand-softmax",
         Rounds,
         expandSoftmax,
         {Obstacle::NoKernel, Obstacle::LongSum, Obstacle::DynamicShape,
          Obstacle::DeferredAllocation}},
        {"multiply-in-stages", Rounds, multiplyInStages, {Obstacle::LongSum}},
        {"dense-in-stages", Rounds, denseInStages, {Obstacle::LongSum}},
        {"convolve-in-stages", Rounds, convolveInStages, {Obstacle::LongSum}},
        {"split-window", Rounds, splitWindow, {Obstacle::LargeWindow}},
    };
}

} // namespace circlet::passes
