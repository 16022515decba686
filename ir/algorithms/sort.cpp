#include "ir/algorithms/sort.h"

#include "ir/algorithms/scan.h"
#include "ir/build/control_flow.h"
#include "ir/support/limits.h"

#include <algorithm>

namespace circlet {
namespace {

/// The partner of each of `size` places in a bitonic network that is merging pairs of sorted runs
/// of length `run`, within groups of `2 * span`. The first step of a merge mirrors each group, so
/// all comparisons point one way, and a place whose partner is missing can simply keep its element.
Expr partnersOf(const Expr& places, const Dim& size, const Expr& run, const Expr& span) {
    const Expr halves = flooredQuotient(places, span);
    const Expr groups = flooredQuotient(halves, 2);
    const Expr mirror = (groups * 4 + 2) * span - 1 - places;
    const Expr across = places + (groups * 4 + 1 - halves * 2) * span;
    const Expr partners = where(equal(span, run), mirror, across);
    return where(less(partners, size), partners, places);
}

/// Each row of `keys` and `origins` keeps its element or takes its partner's.
Exprs compareAndExchange(const Expr& keys, const Expr& origins, const Expr& places,
                         const Expr& partners) {
    const Expr otherKeys = gather(keys, partners, 0);
    const Expr otherOrigins = gather(origins, partners, 0);
    const Expr isGreater = less(keys, otherKeys);
    const Expr isNotLess = logicalNot(less(otherKeys, keys));
    const Expr comesFirst =
        logicalOr(isGreater, logicalAnd(isNotLess, less(otherOrigins, origins)));
    const Expr takes = equal(comesFirst, unsqueeze(less(places, partners), 1));
    return {where(takes, otherKeys, keys), where(takes, otherOrigins, origins)};
}

/// A vector with an arbitrary element in front.
Expr countedFromOne(const Expr& x) {
    return concat({slice(x, 0, 0, 1), x}, 0);
}

Expr knownTruePositions(Builder& b, const Constant& mask) {
    const Ints flags = mask.integers();
    Ints positions = range(0, mask.size());
    std::erase_if(positions, [&](std::int64_t position) { return flags[position] == 0; });
    return b.integers(DType::I32, positions);
}

} // namespace

Expr mirrored(const Expr& x) {
    if (isFloat(x.dtype())) {
        return -x;
    }
    return exactIntegers(x.dtype()).lo < 0 ? -1 - x : x.builder().greatest(x.dtype()) - x;
}

Expr sortOrder(const Expr& keys) {
    Builder& b = keys.builder();
    if (keys.dim(0) == 1) {
        return iota(b, DType::I32, 1);
    }
    if (keys.constant() && isInteger(keys.dtype())) {
        const Ints values = keys.constant()->integers();
        Ints order = range(0, std::ssize(values));
        std::ranges::stable_sort(order, {},
                                 [&](std::int64_t position) { return values[position]; });
        return b.integers(DType::I32, order);
    }
    return b.addAll(TopKOp{mirrored(keys), keys.dim(0)}).back();
}

Exprs sortDescendingByNetwork(const Expr& x, bool unrolls) {
    Builder& b = x.builder();
    const Dim& size = x.dim(-1);
    // With the sorted axis first, a gather copies whole rows.
    const Expr keys = moveAxis(reshape(x, {product(x.shape(), 0, x.rank() - 1), size}), 1, 0);
    const Expr places = iota(b, DType::I32, size);
    const Expr origins = broadcastTo(unsqueeze(places, 1), keys.shape());
    const Expr one = b.size(DType::I32, 1);

    const auto continues = [&](const Exprs& state) { return less(state[2], max(size, 2)); };
    const auto advance = [&](const Exprs& state) {
        const Expr& run = state[2];
        const Expr& span = state[3];
        const Exprs exchanged =
            compareAndExchange(state[0], state[1], places, partnersOf(places, size, run, span));
        const Expr merged = equal(span, 1);
        const Expr nextRun = where(merged, run * 2, run);
        return concatenated(exchanged, {nextRun, where(merged, nextRun, flooredQuotient(span, 2))});
    };
    Exprs sorted{keys, origins, one, one};
    if (unrolls && size.isStatic()) {
        while (continues(sorted).uniformValue() == 1) {
            sorted = advance(sorted);
        }
    } else {
        sorted = buildWhile(sorted, continues, advance, true);
    }
    return {reshape(moveAxis(sorted[0], 0, 1), x.shape()),
            reshape(moveAxis(sorted[1], 0, 1), x.shape())};
}

Expr countNotAbove(const Expr& sorted, const Expr& queries) {
    // A binary search: each answer lies in a range, whose middle is probed. The ranges have one
    // length, which halves at every step, so a probe moves by one of two amounts.
    const Dim answers = sorted.dim(0) + 1;
    const Expr elements = countedFromOne(sorted);
    const auto halfLength = [&](const Expr& step) {
        return flooredQuotient(flooredQuotient(step + (answers - 1), step), 2);
    };
    const auto narrow = [&](const Expr& step, const Exprs& state) {
        const Expr& probes = state.front();
        const Expr up = reshape(halfLength(step * 2), {1});
        const Expr moves = concat({up - halfLength(step), up}, 0);
        const Expr isReached = lessEqual(gather(elements, probes, 0), queries);
        return Exprs{probes + gather(moves, cast(isReached, DType::I32), 0)};
    };
    // The first step gives straight code the queries' shape; a loop must start with it.
    const Expr middle = sorted.builder().size(DType::I32, floorDiv(answers, 2));
    return buildDoubling(answers,
                         {answers.isStatic() ? middle : broadcastTo(middle, queries.shape())},
                         narrow)
        .front();
}

Expr findInSorted(const Expr& sorted, const Expr& queries) {
    const Expr counts = countNotAbove(sorted, queries);
    const Expr found = gather(countedFromOne(sorted), counts, 0);
    return counts * cast(equal(found, queries), DType::I32);
}

Expr truePositions(const Expr& mask, std::int64_t leastCount) {
    Builder& b = mask.builder();
    if (const Constant* known = mask.constant()) {
        return knownTruePositions(b, *known);
    }
    const Expr counts = cumulativeSum(nonEmpty(cast(mask, DType::I32), 0, 0), 0);
    const Dim count = bindSize(slice(counts, 0, counts.dim(0) - 1, 1),
                               {leastCount, std::min(mask.dim(0).bounds().hi, limits::kDim)});
    // The search itself never sees an empty tensor.
    const Dim searched = leastCount > 0 ? count : count + 1;
    return slice(countNotAbove(counts, iota(b, DType::I32, searched)), 0, 0, count);
}

} // namespace circlet
