#include "ir/algorithms/scan.h"

#include "ir/build/control_flow.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>

namespace circlet {
namespace {

Expr slab(const Expr& x, int axis, const Dim& size, const Operand& fill) {
    return broadcastTo(fill.toExpr(x.builder(), x.dtype()), withElement(x.shape(), axis, size));
}

/// Moves the elements `step` places along `axis`, and puts `fill` in the places that they leave.
Expr shifted(const Expr& x, int axis, const Expr& step, const Operand& fill, bool towardsFront) {
    const Dim& size = x.dim(axis);
    if (const auto known = step.contents()) {
        const Dim gap = known->front();
        const Expr border = slab(x, axis, gap, fill);
        return towardsFront ? slice(concat({x, border}, axis), axis, gap, size)
                            : slice(concat({border, x}, axis), axis, 0, size);
    }
    const Expr border = slab(x, axis, 1, fill);
    const Expr positions = iota(x.builder(), DType::I32, size);
    if (towardsFront) {
        const Expr sources = minimum(positions + step, size);
        return gather(concat({x, border}, axis), sources, axis);
    }
    const Expr sources = -minimum((step - 1) - positions, 0);
    return gather(concat({border, x}, axis), sources, axis);
}

/// A bound on how many elements of a sorted vector are equal.
Dim longestRun(const Expr& keys) {
    if (!keys.constant()) {
        return keys.dim(0);
    }
    const Ints values = keys.constant()->integers();
    std::int64_t longest = 1;
    for (auto run = values.begin(); run != values.end();) {
        const auto next = std::upper_bound(run, values.end(), *run);
        longest = std::max<std::int64_t>(longest, next - run);
        run = next;
    }
    return longest;
}

Expr scanByDoubling(BinaryKind kind, const Expr& x, int axis, ScanOrder order) {
    Builder& b = x.builder();
    const Expr identity = identityOf(b, kind, x.dtype());
    const auto earlier = [&](const Expr& totals, const Expr& step) {
        return shifted(totals, axis, step, identity, order.reverse);
    };
    const auto widen = [&](const Expr& step, const Exprs& totals) {
        return Exprs{binary(kind, earlier(totals.front(), step), totals.front())};
    };
    const Expr first = order.exclusive ? earlier(x, b.size(DType::I32, 1)) : x;
    return buildDoubling(x.dim(axis), {first}, widen).front();
}

/// Scans all blocks of a few elements side by side, so that only their totals need doubling.
Expr scanInBlocks(BinaryKind kind, const Expr& x, int axis, ScanOrder order) {
    constexpr std::int64_t kBlock = 16;
    const Expr identity = identityOf(x.builder(), kind, x.dtype());
    const Expr moved = moveAxis(x, axis, -1);
    const Dim rows = product(moved.shape(), 0, x.rank() - 1);
    const Dim& length = x.dim(axis);
    const Dim blocks = floorDiv(length, kBlock) + 1;
    const Expr matrix = reshape(moved, {rows, length});
    const Expr filler = slab(matrix, 1, kBlock - floorMod(length, kBlock), identity);
    const Expr lanes =
        moveAxis(reshape(concat({matrix, filler}, 1), {rows * blocks, kBlock}), 1, 0);

    Exprs within;
    Expr total = slab(lanes, 0, 1, identity);
    for (std::int64_t step = 0; step < kBlock; ++step) {
        const Expr lane = slice(lanes, 0, order.reverse ? kBlock - 1 - step : step, 1);
        const Expr next = step == 0 ? lane : binary(kind, total, lane);
        within.insert(order.reverse ? within.begin() : within.end(),
                      order.exclusive ? total : next);
        total = next;
    }
    const Expr before = scanByDoubling(kind, reshape(total, {rows, blocks}), 1,
                                       {.exclusive = true, .reverse = order.reverse});
    const Expr all = binary(kind, reshape(before, total.shape()), concat(within, 0));
    const Expr padded = reshape(moveAxis(all, 0, 1), {rows, blocks * kBlock});
    return moveAxis(reshape(slice(padded, 1, 0, length), moved.shape()), -1, axis);
}

} // namespace

Exprs buildDoubling(const Dim& limit, const Exprs& initial,
                    const std::function<Exprs(const Expr&, const Exprs&)>& buildBody) {
    Builder& b = initial.front().builder();
    if (limit.isStatic()) {
        Exprs state = initial;
        for (std::int64_t step = 1; step < limit.value(); step *= 2) {
            state = buildBody(b.size(DType::I32, step), state);
        }
        return state;
    }
    const auto rest = [](const Exprs& values) { return subrange(values, 1, std::ssize(values)); };
    const auto continues = [&](const Exprs& state) { return less(state.front(), max(limit, 2)); };
    const auto advance = [&](const Exprs& state) {
        const Expr doubled = state.front() * 2;
        return concatenated({doubled}, buildBody(state.front(), rest(state)));
    };
    return rest(
        buildWhile(concatenated({b.size(DType::I32, 1)}, initial), continues, advance, true));
}

Expr identityOf(Builder& b, BinaryKind kind, DType dtype) {
    switch (kind) {
    case BinaryKind::Mul:
    case BinaryKind::And:
        return b.scalar(dtype, 1);
    case BinaryKind::Min:
        return b.greatest(dtype);
    case BinaryKind::Max:
        return b.least(dtype);
    default:
        return b.scalar(dtype, 0);
    }
}

Expr nonEmpty(const Expr& x, int axis, const Operand& fill) {
    if (provablyLess(0, x.dim(axis))) {
        return x;
    }
    const Expr sized = reshape(x, withElement(x.shape(), axis, beforeSpareSlice(x.dim(axis))));
    return concat({sized, slab(sized, axis, 1, fill)}, axis);
}

Expr scan(BinaryKind kind, const Expr& x, int axis, ScanOrder order) {
    constexpr std::int64_t kMaxDoubled = 1 << 12;
    return x.constant() || provablyLessEqual(x.dim(axis), kMaxDoubled)
               ? scanByDoubling(kind, x, axis, order)
               : scanInBlocks(kind, x, axis, order);
}

Expr cumulativeSum(const Expr& x, int axis, ScanOrder order) {
    // On known values, each step of the scan folds.
    return x.constant() || x.contents()
               ? scan(BinaryKind::Add, x, axis, order)
               : x.builder().add(CumSumOp{x, axis, order.exclusive, order.reverse});
}

Expr segmentedScan(BinaryKind kind, const Expr& x, const Expr& keys) {
    const Expr identity = slab(x, 0, 1, identityOf(x.builder(), kind, x.dtype()));
    const Expr places = iota(x.builder(), DType::I32, x.dim(0));
    const auto widen = [&](const Expr& step, const Exprs& state) {
        const Expr& totals = state.front();
        const Expr sameKey = equal(shifted(keys, 0, step, -1, false), keys);
        const Expr sources = (places - (step - 1)) * cast(sameKey, DType::I32);
        return Exprs{binary(kind, gather(concat({identity, totals}, 0), sources, 0), totals)};
    };
    return buildDoubling(longestRun(keys), {x}, widen).front();
}

} // namespace circlet
