// Remedies for the composite ops: another use of their kernel, or else their formula.
#include "ir/ops/composite.h"

#include "checkers/cost.h"
#include "checkers/obstacle.h"
#include "ir/ops/movement.h"
#include "passes/legalize/legalize.h"

namespace circlet::passes {
namespace {

/// Each sequence's update may copy the whole cache, so a larger batch is gathered at once.
constexpr std::int64_t kMaxSeparateSequences = 3;

/// Whether the target runs the op that produces `x`, if perhaps only in another type.
bool hasKernel(const Expr& x, Rewriter& r) {
    const auto rejection = r.rejectionOf(x);
    return !rejection || rejection->obstacle == Obstacle::KernelType;
}

/// The centres of the output's pixels lie far from the edges of the input's, so rounding is
/// harmless.
Outcome resizeByCentres(const ResizeNearestOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (op.coordinates != Coordinates::Asymmetric || !wholeFactor(x.dim(1), op.size[0]) ||
        !wholeFactor(x.dim(2), op.size[1])) {
        return std::nullopt;
    }
    const Expr y = r.add(ResizeNearestOp{x, op.size, Coordinates::HalfPixel});
    return hasKernel(y, r) ? Outcome(y) : std::nullopt;
}

Outcome shuffleBefore(const DepthToSpaceOp& op, Rewriter& r) {
    const Expr shuffled = shuffleChannels(r[op.input], 3, op.block * op.block);
    const Expr y = r.add(DepthToSpaceOp{shuffled, op.block, BlockOrder::DCR});
    return hasKernel(y, r) ? Outcome(y) : std::nullopt;
}

Outcome shuffleAfter(const SpaceToDepthOp& op, Rewriter& r) {
    const Expr y = r.add(SpaceToDepthOp{op.input, op.block, BlockOrder::DCR});
    return hasKernel(y, r) ? Outcome(shuffleChannels(y, 3, r[op.input].dim(3))) : std::nullopt;
}

double costOf(const Expr& x, const Rewriter& r) {
    return checkers::costOf(r.graph().node(x.definition().node), r.graph(), r.target())
        .value_or(kInfinity);
}

/// The entries before each sequence's start, and then zeros. None for a cache that grows with each
/// step, or if selecting takes longer than the formula's two copies.
std::optional<Expr> clearedCache(const UpdateCacheOp& op, const Expr& starts, Rewriter& r) {
    const Expr cache = r[op.cache];
    const Dim& old = cache.dim(op.axis);
    if (!old.isStatic() || old == 0 || !provablyLessEqual(old, op.length)) {
        return std::nullopt;
    }
    const Expr places = alongAxis(iota(r, DType::I32, old), op.axis, cache.rank());
    const Expr kept = where(less(places, alongAxis(starts, 0, cache.rank())), cache, 0);
    const double copy = r.target().costs.perOperator + checkers::nominalElements(cache.type());
    if (costOf(kept, r) > 2 * copy) {
        return std::nullopt;
    }
    const Dims none(cache.rank(), 0);
    return pad(kept, none, withElement(none, op.axis, op.length - old), 0);
}

Outcome updateCacheBySlices(const UpdateCacheOp& op, Rewriter& r) {
    const Expr update = r[op.update];
    const Dim count = r[op.starts].dim(0);
    const bool isCircular = op.mode == CacheMode::Circular;
    if (!count.isStatic() || count.value() > kMaxSeparateSequences ||
        (count != 1 && count != update.dim(0)) || (isCircular && update.dim(op.axis) != 1)) {
        return std::nullopt;
    }
    const Expr starts =
        cast(isCircular ? flooredRemainder(r[op.starts], op.length) : r[op.starts], DType::I32);
    auto cache = op.mode == CacheMode::Append ? clearedCache(op, starts, r) : r[op.cache];
    for (std::int64_t sequence = 0; cache && sequence < count.value(); ++sequence) {
        const Expr before = r.integers(DType::I32, withElement(Ints(op.axis, 0), 0, sequence));
        const Expr after = r.integers(DType::I32, Ints(update.rank() - op.axis - 1, 0));
        const Expr start = concat({before, slice(starts, 0, sequence, 1), after}, 0);
        const Expr part = count == 1 ? update : slice(update, 0, sequence, 1);
        cache = r.add(UpdateSliceOp{*cache, part, start});
        if (!r.accepts(*cache)) {
            return std::nullopt;
        }
    }
    return cache;
}

template <OpRecord T>
Outcome decompose(const T& op, Rewriter& r) {
    return op.decompose(r);
}

} // namespace

Rules compositeRemedies() {
    using enum Obstacle;
    return {
        {"resize-by-centres", Exact, resizeByCentres, {RoundedPositions}},
        {"shuffle-block-channels", Exact, {shuffleBefore, shuffleAfter}, {ChannelOrder}},
        {"update-cache-by-slices", Exact, updateCacheBySlices, {NoKernel}},
        {"decompose",
         Exact,
         {decompose<ResizeNearestOp>, decompose<DepthToSpaceOp>, decompose<SpaceToDepthOp>,
          decompose<MirrorPadOp>, decompose<UpdateCacheOp>, decompose<SegmentSumOp>},
         {NoKernel, KernelType, QuantizationScheme, RankTooHigh, ChannelOrder, RoundedPositions,
          ExplicitPadding, DynamicShape, DeferredAllocation, RuntimeBounds, EmptyTensor}},
    };
}

} // namespace circlet::passes
