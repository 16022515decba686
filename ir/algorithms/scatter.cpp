#include "ir/algorithms/scatter.h"

#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/ops/composite.h"
#include "ir/support/error.h"

#include <cmath>

namespace circlet {
namespace {

/// Indices in ascending order. If there may be none, they end in a spare one, past all rows.
struct SortedIndices {
    SortedIndices(const Expr& indices, const Dim& rowCount)
        : rows(rowCount), order(sortOrder(nonEmpty(indices, 0, rows))),
          keys(gather(nonEmpty(indices, 0, rows), order, 0)),
          spares(keys.dim(0) == indices.dim(0) ? 0 : 1) {}

    /// For each row, the entry of `values` at the last key that names it, or 0.
    Expr spread(const Expr& values) const {
        const Expr following = slice(pad(keys, {0}, {1}, -1), 0, 1, keys.dim(0));
        const Expr lastValues = values * cast(notEqual(keys, following), DType::I32);
        const SegmentSumOp placed{lastValues, unsqueeze(keys, 1), rows + spares, true};
        return slice(keys.builder().add(placed), 0, 0, rows);
    }

    Dim rows;
    Expr order;
    Expr keys;
    std::int64_t spares;
};

bool isKnown(const Expr& indices, const Dim& rows) {
    return indices.constant() && rows.isStatic() && rows.value() <= kMaxEagerElements;
}

/// Where each row comes from: `unwritten[row]`, or the last position in `indices` plus `offset`.
Expr knownSources(const Expr& indices, Ints unwritten, std::int64_t offset) {
    for (const std::int64_t row : indices.constant()->integers()) {
        require(row >= 0 && row < std::ssize(unwritten), "index {} is outside an axis of size {}",
                row, unwritten.size());
        unwritten[row] = offset++;
    }
    return indices.builder().integers(DType::I32, unwritten);
}

} // namespace

Expr searchForRows(const Expr& keys, const Expr& entries, const Dim& rows) {
    constexpr std::int64_t kLeastBlock = 4;
    constexpr std::int64_t kFewRows = 1 << 12;
    Builder& b = keys.builder();
    const Expr values = pad(entries, {1}, {0}, 0);
    const Dim& count = keys.dim(0);
    // Where the keys are few, the rows go in blocks, and only those that hold a key are searched.
    const std::int64_t block = rows.isStatic() && count.isStatic() && rows.value() > kFewRows
                                   ? std::llround(std::sqrt(rows.value() / count.value()))
                                   : 1;
    if (block < kLeastBlock) {
        return gather(values, findInSorted(keys, iota(b, DType::I32, rows)), 0);
    }
    const Expr blockOfKey = flooredQuotient(keys, block);
    const Expr nearKeys = unsqueeze(blockOfKey * block, 1) + iota(b, DType::I32, block);
    const Expr without = broadcastTo(slice(values, 0, 0, 1), {1, block});
    const Expr table = concat({without, gather(values, findInSorted(keys, nearKeys), 0)}, 0);
    const Dim blocks = ceilDiv(rows, block);
    const Expr all = gather(table, findInSorted(blockOfKey, iota(b, DType::I32, blocks)), 0);
    return slice(reshape(all, {blocks * block}), 0, 0, rows);
}

Expr replacementSources(const Expr& indices, const Dim& rows) {
    if (isKnown(indices, rows)) {
        return knownSources(indices, range(0, rows.value()), rows.value());
    }
    const SortedIndices sorted(indices, rows);
    // A row that is not written is its own source.
    return iota(indices.builder(), DType::I32, rows) +
           sorted.spread(sorted.order + rows - sorted.keys);
}

Expr reduceSegments(BinaryKind kind, const Expr& x, const Expr& segments, const Dim& count) {
    Builder& b = x.builder();
    const SortedIndices sorted(segments, count);
    const Expr rows = reshape(x, withElement(x.shape(), 0, segments.dim(0)));
    const Expr totals =
        segmentedScan(kind, gather(nonEmpty(rows, 0, 0), sorted.order, 0), sorted.keys);
    const Expr last = isKnown(sorted.keys, count)
                          ? knownSources(sorted.keys, Ints(count.value(), 0), 1)
                          : sorted.spread(iota(b, DType::I32, sorted.keys.dim(0)) + 1);
    const Expr identity = broadcastTo(identityOf(b, kind, x.dtype()), withElement(x.shape(), 0, 1));
    return gather(concat({identity, totals}, 0), last, 0);
}

Expr replaceSlices(const Expr& data, const Expr& indices, const Expr& updates, int axis) {
    if (data.type().isEmpty() || updates.type().isEmpty()) {
        return data;
    }
    const Expr sources = replacementSources(indices, data.dim(axis));
    return gather(concat({data, updates}, axis), sources, axis);
}

Expr scatterRows(const Expr& data, const Expr& indices, const Expr& updates,
                 std::optional<BinaryKind> reduction) {
    if (data.type().isEmpty() || updates.type().isEmpty()) {
        return data;
    }
    if (reduction == BinaryKind::Add) {
        return data + data.builder().add(SegmentSumOp{updates, unsqueeze(indices, 1), data.dim(0)});
    }
    if (reduction) {
        return binary(*reduction, data, reduceSegments(*reduction, updates, indices, data.dim(0)));
    }
    return replaceSlices(data, indices, updates, 0);
}

} // namespace circlet
