// NonMaxSuppression. The candidates are sorted by batch, class and score. A loop takes them a tile
// at a time, and compares each with the picks of its class so far and with the rest of its tile.
// So the work is that of the usual algorithm, which takes one candidate at a time.
#include "frontend/ops/indexing/flat_indices.h"
#include "frontend/ops/indexing/selection.h"
#include "ir/algorithms/blocks.h"
#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/build/control_flow.h"

#include <algorithm>
#include <limits>

namespace circlet::frontend {
namespace {

/// A larger tile compares more boxes in vain, and a smaller one spends its time between kernels.
constexpr std::int64_t kTile = 96;
/// A tile is compared with so many picks at a time, which keeps their overlaps in the cache.
constexpr std::int64_t kPicksAtOnce = 1024;

/// The rows of a table of boxes, which has a column for each box.
enum Row : std::uint8_t { kTop, kLeft, kBottom, kRight, kArea };

/// The table for [box, 4] numbers, with a last column that overlaps nothing. Nor does a box whose
/// area is not positive and finite, so all that follows is finite.
Expr tableOf(const Expr& numbers, bool centred) {
    const Expr columns = moveAxis(pad(numbers, {0, 0}, {1, 0}, 0), 1, 0);
    const Expr a = slice(columns, 0, 0, 2);
    const Expr b = slice(columns, 0, 2, 2);
    const Expr lo = centred ? a - b * 0.5 : where(less(a, b), a, b);
    const Expr hi = centred ? a + b * 0.5 : where(less(a, b), b, a);
    const Expr lengths = hi - lo;
    const Expr height = slice(lengths, 0, 0, 1);
    const Expr area = height * slice(lengths, 0, 1, 1);
    const Expr isPositive = logicalAnd(less(0, height), less(0, area));
    const Expr isProper = logicalAnd(isPositive, less(area, std::numeric_limits<float>::max()));
    const Expr point = unsqueeze(numbers.builder().reals(DType::F32, {0, 0, 0, 0, 1}), 1);
    return where(isProper, concat({lo, hi, area}, 0), point);
}

/// For each box of one table and each of another: how far their overlap exceeds `threshold`, or 0.
Expr excessOverlap(const Expr& first, const Expr& second, const Expr& threshold) {
    const auto a = [&](Row row) { return reshape(slice(first, 0, +row, 1), {first.dim(1), 1}); };
    const auto b = [&](Row row) { return slice(second, 0, +row, 1); };
    const auto overlap = [&](Row lo, Row hi) {
        const Expr end = minimum(a(hi), b(hi));
        return relu(end - maximum(a(lo), b(lo)));
    };
    const Expr height = overlap(kTop, kBottom);
    const Expr shared = height * overlap(kLeft, kRight);
    const Expr area = a(kArea);
    return relu(shared / (area + b(kArea) - shared) - threshold);
}

/// Which of the `alive` stay, if each falls to any that stays and has a positive entry in its row
/// of `threats`. Those are all earlier, so each round settles at least one more. The masks are f32.
Expr survivors(const Expr& alive, const Expr& threats) {
    const auto isUnsettled = [](const Exprs& state) { return state.back(); };
    const auto settle = [&](const Exprs& state) {
        const Expr next = alive * cast(lessEqual(matmul(threats, state.front()), 0), DType::F32);
        return Exprs{next,
                     reshape(reduce(ReduceKind::Any, notEqual(next, state.front()), {0}), {})};
    };
    return buildWhile({alive, alive.builder().scalar(DType::Bool, 1)}, isUnsettled, settle, true)
        .front();
}

/// Ones below the diagonal, and zeros elsewhere.
Expr lowerTriangle(Builder& b, const Dim& size) {
    const Expr places = iota(b, DType::I32, size);
    return cast(less(places, unsqueeze(places, 1)), DType::F32);
}

/// A candidate is a position in the flattened scores, and its group is its batch and class. The
/// position after the last is a spare candidate, in a group of its own.
class Suppression {
public:
    Suppression(const Expr& boxes, const Shape& scores, const Expr& threshold, const Expr& limit)
        : b_(boxes.builder()), boxes_(boxes), threshold_(threshold), limit_(limit),
          classes_(max(scores[1], 1)), perGroup_(scores[2]), groups_(scores[0] * scores[1]),
          isEarlier_(lowerTriangle(b_, std::min(kTile, (product(scores) + 1).bounds().hi))) {}

    Expr spare() const { return b_.sizes(DType::I32, {groups_ * perGroup_}); }
    Expr groupOf(const Expr& candidates) const { return flooredQuotient(candidates, perGroup_); }

    /// The spare candidate, and then the picks. `sorted` ends in the spare candidate.
    Expr pick(const Expr& sorted) const {
        const Expr ends = countNotAbove(groupOf(sorted), iota(b_, DType::I32, groups_ + 1));
        const auto continues = [&](const Exprs& state) { return less(state[1], sorted.dim(0)); };
        const auto advance = [&](const Exprs& state) {
            return takeTile(sorted, ends, state[0], state[1], state[2]);
        };
        const Expr zero = b_.scalar(DType::I32, 0);
        ChangingSizes picks{{0, 0}};
        return buildWhile({spare(), zero, zero}, continues, advance, true, picks).front();
    }

    /// [batch, class, box] for each candidate.
    Exprs coordinatesOf(const Expr& candidates) const {
        const Expr group = groupOf(candidates);
        const Expr batch = flooredQuotient(group, classes_);
        return {batch, group - batch * classes_, candidates - group * perGroup_};
    }

private:
    Expr boxesOf(const Expr& candidates) const {
        const Exprs at = coordinatesOf(candidates);
        return gather(boxes_, at[0] * perGroup_ + at[2], 1);
    }

    /// For each of `boxes`, the sum of its excess overlaps with the last `count` picks.
    Expr threatOfPicks(const Expr& boxes, const Expr& picks, const Expr& count) const {
        const Dim all = bindSize(count + 1, {1, limits::kDim - kPicksAtOnce});
        const Blocks turns = blocksFor(all, kPicksAtOnce);
        // The spare candidate comes first, and fills the last turn.
        const Expr steps = iota(b_, DType::I32, turns.capacity());
        const Expr back = steps * cast(less(steps, all), DType::I32);
        const Expr rivals = boxesOf(gather(picks, (picks.dim(0) - back) * minimum(back, 1), 0));
        const Expr byTurn =
            moveAxis(reshape(rivals, {rivals.dim(0), turns.count, turns.length}), 1, 0);

        const auto addTurn = [&](const Expr& turn, const Exprs& threat) {
            const Expr excess = excessOverlap(boxes, gather(byTurn, turn, 0), threshold_);
            return Exprs{threat.front() +
                         matmul(excess, filled(b_, DType::F32, {turns.length}, 1))};
        };
        return buildFor(turns.count, {filled(b_, DType::F32, {boxes.dim(1)}, 0)}, addTurn).front();
    }

    /// The loop's next state: the picks, where the next tile starts, and how many picks the group
    /// of its first candidate has.
    Exprs takeTile(const Expr& sorted, const Expr& ends, const Expr& picks, const Expr& start,
                   const Expr& taken) const {
        const Dim& size = isEarlier_.dim(0);
        const Expr steps = iota(b_, DType::I32, size);
        const Expr tile = gather(sorted, minimum(steps + start, sorted.dim(0) - 1), 0);
        const Expr boxes = boxesOf(tile);
        const Expr groups = groupOf(tile);
        const Expr goesOn = equal(groups, slice(groups, 0, 0, 1));

        const Expr isBeaten = logicalAnd(goesOn, less(0, threatOfPicks(boxes, picks, taken)));
        const Expr alive = logicalAnd(less(groups, groups_), logicalNot(isBeaten));

        const Expr precedes = cast(equal(groups, unsqueeze(groups, 1)), DType::F32) * isEarlier_;
        const Expr stays =
            survivors(cast(alive, DType::F32), excessOverlap(boxes, boxes, threshold_) * precedes);
        const Expr inTile = cast(round(matmul(precedes, stays) + stays), DType::I32);
        const Expr counts = inTile + cast(goesOn, DType::I32) * taken;
        const Expr isPicked = logicalAnd(less(0, stays), lessEqual(counts, limit_));

        // A group that has all its picks is skipped to its end.
        const auto last = [&](const Expr& x) { return squeeze(slice(x, 0, size - 1, 1), 0); };
        const Expr end = gather(ends, last(groups), 0);
        const Expr next = where(less(last(counts), limit_), start + size, end);
        return {concat({picks, gather(tile, truePositions(isPicked), 0)}, 0), next,
                last(counts) * cast(less(next, end), DType::I32)};
    }

    Builder& b_;
    Expr boxes_;
    Expr threshold_;
    Expr limit_;
    Dim classes_;
    Dim perGroup_;
    Dim groups_;
    Expr isEarlier_; ///< For each pair of places in a tile.
};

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
    const Expr limit = cast(clamp(scalarInput(2, DType::I64), 0, limits::kDim), DType::I32);

    // NaN never qualifies.
    const Expr scores = nonEmpty(given, 2, std::numeric_limits<double>::quiet_NaN());
    const Expr flat = flatten(scores);
    const Expr qualifies =
        node.hasInput(4) ? less(scalarInput(4, DType::F32), flat) : equal(flat, flat);
    const Expr corners = nonEmpty(reshape(numbers, {given.dim(0), given.dim(2), 4}), 1, 0);
    const Suppression suppression(tableOf(mergeLeading(corners, 2), node.flag("center_point_box")),
                                  scores.shape(), relu(scalarInput(3, DType::F32)), limit);

    const Expr found = truePositions(qualifies);
    const Expr keys = concat({gather(flat, found, 0), b.reals(DType::F32, {0})}, 0);
    const Expr byScore = gather(concat({found, suppression.spare()}, 0),
                                b.addAll(TopKOp{keys, keys.dim(0)}).back(), 0);
    const Expr picks =
        suppression.pick(gather(byScore, sortOrder(suppression.groupOf(byScore)), 0));

    const Expr rows = concat(suppression.coordinatesOf(unsqueeze(picks, 1)), 1);
    return cast(slice(rows, 0, 1, max(rows.dim(0) - 1, 0)), DType::I64);
}

} // namespace circlet::frontend
