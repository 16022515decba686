// NonMaxSuppression: a loop that picks one box for every batch and class in each round.
#include "frontend/graph/sizes.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "frontend/ops/indexing/selection.h"
#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/build/control_flow.h"

#include <limits>

namespace circlet::frontend {
namespace {

/// The score of a box that can no longer be picked.
constexpr double kOut = -kInfinity;

/// Where boxes begin and end in one direction.
struct Extent {
    Expr lo;
    Expr hi;

    Expr length() const { return hi - lo; }
    Extent at(const Expr& positions) const {
        return {gather(flatten(lo), positions, 0), gather(flatten(hi), positions, 0)};
    }
    Expr overlap(const Extent& other) const {
        const Expr end = minimum(hi, other.hi);
        return relu(end - maximum(lo, other.lo));
    }
};

struct Boxes {
    Extent first;
    Extent second;

    Expr area() const {
        const Expr length = first.length();
        return length * second.length();
    }
    Boxes at(const Expr& positions) const { return {first.at(positions), second.at(positions)}; }
};

/// From [batch, box, 4] to extents of [batch, 1, box].
Boxes boxesOf(const Expr& numbers, bool centred) {
    const Expr columns = moveAxis(numbers, 2, 1);
    const auto extent = [&](int direction) {
        const Expr a = slice(columns, 1, direction, 1);
        const Expr b = slice(columns, 1, direction + 2, 1);
        return centred ? Extent{a - b * 0.5, a + b * 0.5} : Extent{minimum(a, b), maximum(a, b)};
    };
    return {extent(0), extent(1)};
}

Expr overlapsMoreThan(const Expr& threshold, const Boxes& a, const Boxes& b) {
    const Expr width = a.first.overlap(b.first);
    const Expr shared = width * a.second.overlap(b.second);
    const Expr area = a.area();
    const Expr exceeds = less(threshold, shared / (area + b.area() - shared));
    return logicalAnd(exceeds, less(0, shared));
}

/// The picks as [batch, class, round]: the box's position plus 1, or 0 where none was left.
Expr pickGreedily(const Boxes& boxes, const Expr& scores, const Expr& threshold,
                  const Dim& rounds) {
    Builder& b = scores.builder();
    const Shape picksShape = withElement(scores.shape(), 2, rounds);
    const Expr positions = positionsAlong(b, scores.shape(), 2);
    const Expr batchStarts = positionsAlong(b, scores.shape(), 0) * scores.dim(2);
    const Expr slots = positionsAlong(b, picksShape, 2);

    const auto continues = [&](const Exprs& state) { return less(state[2], rounds); };
    const auto pick = [&](const Exprs& state) {
        const Expr& left = state[0];
        const Expr& turn = state[2];
        const Expr best =
            unsqueeze(b.add(ArgReduceOp{.input = left, .axis = 2, .dtype = DType::I32}), 2);
        const Expr bestScores = gather(flatten(left), elementPositions(left, best, 2), 0);
        const Expr found = less(kOut, bestScores);
        const Expr entry = where(found, best + 1, 0);
        const Expr picks = state[1] + cast(equal(slots, turn), DType::I32) * entry;

        const Expr overlaps = overlapsMoreThan(threshold, boxes.at(batchStarts + best), boxes);
        const Expr drops = logicalOr(overlaps, equal(positions, best));
        const Expr foundAny = reshape(reduce(ReduceKind::Any, found, {0, 1}), {});
        return Exprs{where(drops, kOut, left), picks, where(foundAny, turn + 1, rounds)};
    };
    const Exprs initial{scores, filled(b, DType::I32, picksShape, 0), b.size(DType::I32, 0)};
    return buildWhile(initial, continues, pick, true)[1];
}

/// The rows [batch, class, box] of the picks. `candidates` holds each box's original position.
Expr selectedRows(const Expr& picks, const Expr& candidates) {
    Builder& b = picks.builder();
    const auto column = [&](const Expr& values) {
        return unsqueeze(flatten(broadcastTo(values, picks.shape())), 1);
    };
    const Expr originals = concat({b.integers(DType::I32, {0}), candidates}, 0);
    const Expr table =
        concat({column(positionsAlong(b, picks.shape(), 0)),
                column(positionsAlong(b, picks.shape(), 1)), column(gather(originals, picks, 0))},
               1);
    return cast(gather(table, truePositions(flatten(less(0, picks))), 0), DType::I64);
}

} // namespace

Results importNonMaxSuppression(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr numbers = node.input(0);
    const Expr given = node.input(1);
    require(numbers.rank() == 3 && given.rank() == 3 && !provablyDifferent(numbers.dim(2), 4) &&
                !provablyDifferent(numbers.dim(0), given.dim(0)) &&
                !provablyDifferent(numbers.dim(1), given.dim(2)),
            "the boxes {} do not fit the scores {}", numbers.type(), given.type());
    const auto scalarInput = [&](int position, DType dtype) {
        return node.hasInput(position) ? reshape(node.input(position), {}) : b.scalar(dtype, 0);
    };
    const Expr limit = scalarInput(2, DType::I64);
    const Expr overlapThreshold = scalarInput(3, DType::F32);

    const Expr scores = nonEmpty(given, 2, 0);
    const Expr positions = iota(b, DType::I32, scores.dim(2));
    const Expr exists = less(positions, given.dim(2));
    Expr qualifies = logicalAnd(exists, less(0, limit));
    if (node.hasInput(4)) {
        qualifies = logicalAnd(qualifies, less(scalarInput(4, DType::F32), scores));
    }
    const Expr eligible =
        where(qualifies, maximum(std::numeric_limits<float>::lowest(), scores), kOut);

    // The rounds skip the boxes that qualify for no class. The first stays, so that some do.
    Expr candidates = positions;
    if (node.hasInput(4)) {
        const Expr wanted = flatten(reduce(ReduceKind::Any, qualifies, {0, 1}));
        candidates = truePositions(logicalOr(wanted, equal(positions, 0)), 1);
    }
    const Expr corners = nonEmpty(reshape(numbers, {given.dim(0), given.dim(2), 4}), 1, 0);
    const Boxes boxes = boxesOf(gather(corners, candidates, 1), node.flag("center_point_box"));
    const Dim most = sizesOf(maximum(minimum(limit, limits::kDim), 1), {1, limits::kDim}).front();
    const Expr picks = pickGreedily(boxes, gather(eligible, candidates, 2), overlapThreshold,
                                    min(most, candidates.dim(0)));
    return selectedRows(picks, candidates);
}

} // namespace circlet::frontend
