// Remedies for CumSum, TopK and UpdateSlice.
#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/ops/movement.h"
#include "passes/legalize/halves.h"
#include "passes/legalize/legalize.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// The greatest run-time count of a TopK that is replaced by its bound. The input is padded by as
/// many elements.
constexpr std::int64_t kMaxPaddedCount = 1 << 16;
/// Each step of an unrolled sort stores an index for each element.
constexpr std::int64_t kMaxUnrolledSort = 1 << 16;

Outcome sumByScan(const CumSumOp& op, Rewriter& r) {
    // A scan is mostly slices and pads, which are far cheaper in i32 than in i64.
    const Expr x = r[op.input];
    const bool narrows = x.dtype() == DType::I64 && fits32Bits(r.add(op));
    const Expr terms = narrows ? cast(x, DType::I32) : x;
    return cast(scan(BinaryKind::Add, terms, op.axis, {op.exclusive, op.reverse}), x.dtype());
}

Exprs leading(const Exprs& results, const Dim& count) {
    return {slice(results[0], -1, 0, count), slice(results[1], -1, 0, count)};
}

/// Takes as many elements as the count can ever be, which makes the kernel's results static.
Outcome takeStaticCount(const TopKOp& op, Rewriter& r) {
    Expr x = r[op.input];
    const std::int64_t bound = std::min(op.count.bounds().hi, x.dim(-1).bounds().hi);
    if (op.count.isStatic() || (!x.dim(-1).isStatic() && bound > kMaxPaddedCount)) {
        return std::nullopt;
    }
    if (!provablyLessEqual(bound, x.dim(-1))) {
        // Of equal elements the first is picked, so padding at the end never displaces a real one.
        x = concat(
            {x, broadcastTo(r.least(x.dtype()), withElement(x.shape(), x.rank() - 1, bound))}, -1);
    }
    const Exprs results = r.addAll(TopKOp{x, bound});
    return r.accepts(results.front()) ? Outcome(leading(results, op.count)) : std::nullopt;
}

Outcome topKByNetwork(const TopKOp& op, Rewriter& r) {
    const bool unrolls = r.target().unrollsLoops;
    if (unrolls && provablyLess(kMaxUnrolledSort, r[op.input].dim(-1))) {
        return std::nullopt;
    }
    return leading(sortDescendingByNetwork(r[op.input], unrolls), op.count);
}

Outcome topKOnRows(const TopKOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const Expr rows = reshape(x, {product(x.shape(), 0, x.rank() - 1), x.dim(-1)});
    const Exprs results = r.addAll(TopKOp{rows, op.count});
    return Exprs{reshape(results[0], r.type().shape), reshape(results[1], r.type().shape)};
}

/// Stretches the update over the input, axis by axis, and selects it where it lies.
Outcome updateBySelecting(const UpdateSliceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    Expr update = r[op.update];
    Expr covered = r.scalar(DType::Bool, 1);
    for (int axis = 0; axis < x.rank(); ++axis) {
        const Dim size = update.dim(axis);
        if (size == x.dim(axis)) {
            continue;
        }
        const Expr given = slice(r[op.start], 0, axis, 1);
        const Expr start = minimum(maximum(given, 0), x.dim(axis) - size);
        const Expr offsets = iota(r, DType::I32, x.dim(axis)) - start;
        const Expr hasBegun = lessEqual(0, offsets);
        const Expr inside = logicalAnd(hasBegun, less(offsets, size));
        if (size != 1) {
            update = gather(nonEmpty(update, axis, 0), where(inside, offsets, 0), axis);
        }
        covered = logicalAnd(covered, alongAxis(inside, axis, x.rank()));
    }
    return where(covered, update, x);
}

} // namespace

Rules indexingRemedies() {
    return {
        {"take-static-count",
         Exact,
         takeStaticCount,
         {Obstacle::DynamicShape, Obstacle::RuntimeBounds}},
        {"top-k-on-rows", Exact, topKOnRows, {Obstacle::RankTooHigh}},
        {"sum-by-scan",
         Rounds,
         sumByScan,
         {Obstacle::NoKernel, Obstacle::KernelType, Obstacle::RankTooHigh, Obstacle::DynamicShape,
          Obstacle::RuntimeBounds, Obstacle::NotQuantizable}},
        {"update-by-selecting",
         Exact,
         updateBySelecting,
         {Obstacle::NoKernel, Obstacle::KernelType, Obstacle::RankTooHigh, Obstacle::DynamicShape,
          Obstacle::RuntimeBounds}},
        {"top-k-by-network",
         Exact,
         topKByNetwork,
         {Obstacle::NoKernel, Obstacle::DynamicShape, Obstacle::DeferredAllocation,
          Obstacle::RuntimeBounds}},
    };
}

} // namespace circlet::passes
