// Remedies for CumSum, TopK and UpdateSlice.
#include "ir/algorithms/row_loop.h"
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
/// A TopK whose count varies widely takes the least of these counts that is enough.
constexpr std::int64_t kLeastCountClass = 1 << 6;
constexpr std::int64_t kGreatestCountClass = 1 << 24;
constexpr std::int64_t kCountClassRatio = 8;
/// A loop over short rows sorts about so many elements in each iteration.
constexpr std::int64_t kSortedAtOnce = 1 << 13;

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

/// The greatest `bound` elements, which is no fewer than `count`, cut back to `count`.
Exprs topWithin(Expr x, const Dim& count, std::int64_t bound) {
    Builder& b = x.builder();
    if (!provablyLessEqual(bound, x.dim(-1))) {
        // Of equal elements the first is picked, so padding at the end never displaces a real one.
        const Shape missing = withElement(x.shape(), x.rank() - 1, max(bound - x.dim(-1), 1));
        x = concat({x, broadcastTo(b.least(x.dtype()), missing)}, -1);
    }
    return leading(b.addAll(TopKOp{x, bound}), count);
}

std::int64_t greatestCount(const TopKOp& op, Rewriter& r) {
    return std::min(op.count.bounds().hi, r[op.input].dim(-1).bounds().hi);
}

/// Whether the target sorts rows like these if their number and the count are static.
bool sortsStaticRows(const Expr& x, Rewriter& r) {
    const Expr row = filled(r, x.dtype(), {1, max(x.dim(-1), 1)}, 0);
    return !r.target().unrollsLoops && !r.target().device &&
           r.accepts(r.addAll(TopKOp{row, 1}).front());
}

Exprs topFromClass(std::int64_t least, const Expr& x, const Dim& count, std::int64_t bound) {
    if (least > kGreatestCountClass) {
        return leading(sortDescendingByNetwork(x, false), count);
    }
    if (bound <= least) {
        return topWithin(x, count, bound);
    }
    return buildIf(
        lessEqual(x.builder().size(DType::I32, count), least),
        [&] { return topWithin(x, count, least); },
        [&] { return topFromClass(least * kCountClassRatio, x, count, bound); });
}

Outcome branchOnCount(const TopKOp& op, Rewriter& r) {
    const std::int64_t bound = greatestCount(op, r);
    if (op.count.isStatic() || bound <= kSortedAtOnce / kCountClassRatio ||
        !sortsStaticRows(r[op.input], r)) {
        return std::nullopt;
    }
    return topFromClass(kLeastCountClass, r[op.input], op.count, bound);
}

/// Takes as many elements as the count can ever be.
Outcome takeStaticCount(const TopKOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const std::int64_t bound = greatestCount(op, r);
    if (op.count.isStatic() || (!x.dim(-1).isStatic() && bound > kMaxPaddedCount)) {
        return std::nullopt;
    }
    const Exprs results = topWithin(x, op.count, bound);
    const Expr& cut = results.front();
    const auto* part = cut.producer<SliceOp>();
    return sortsStaticRows(x, r) || r.accepts(part ? cut.operand(part->input) : cut)
               ? Outcome(results)
               : std::nullopt;
}

/// Sorts a static number of rows at a time. The loop collects only the positions.
Outcome topKInBlocks(const TopKOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const Dim& length = x.dim(-1);
    const Dim rows = product(x.shape(), 0, x.rank() - 1);
    if (!op.count.isStatic() || rows.isStatic() || !sortsStaticRows(x, r)) {
        return std::nullopt;
    }
    const std::int64_t size =
        std::clamp<std::int64_t>(kSortedAtOnce / std::max<std::int64_t>(length.bounds().hi, 1), 1,
                                 std::max<std::int64_t>(rows.bounds().hi, 1));
    const auto sort = [&](const Exprs& blocks) {
        return r.addAll(TopKOp{blocks.front(), op.count}).back();
    };
    const Expr positions = mapBlocks({reshape(x, {rows, length})}, max(ceilDiv(rows, size), 1),
                                     size, {DType::I32, {op.count}}, sort);
    const Expr starts = unsqueeze(iota(r, DType::I32, rows) * length, 1);
    const Expr values = gather(reshape(x, {rows * length}), positions + starts, 0);
    return Exprs{reshape(values, r.type().shape), reshape(positions, r.type().shape)};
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
        {"branch-on-count", Exact, branchOnCount, {Obstacle::RuntimeBounds}},
        {"take-static-count",
         Exact,
         takeStaticCount,
         {Obstacle::DynamicShape, Obstacle::RuntimeBounds}},
        {"top-k-in-blocks", Exact, topKInBlocks, {Obstacle::DynamicShape}},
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
         {Obstacle::NoKernel, Obstacle::DynamicShape, Obstacle::RuntimeBounds}},
    };
}

} // namespace circlet::passes
