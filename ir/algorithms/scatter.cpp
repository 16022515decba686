#include "ir/algorithms/scatter.h"

#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/ops/composite.h"
#include "ir/support/error.h"

#include <cmath>

namespace circlet {
namespace {

/// For each of `rows` rows, the entry of `values` that findInSorted gives for it in `keys`. Where
/// the keys are few, it takes the rows in blocks, and searches only those that hold a key.
Expr spreadOverRows(const Expr& keys, const Expr& values, const Dim& rows) {
    constexpr std::int64_t kLeastBlock = 4;
    constexpr std::int64_t kFewRows = 1 << 12;
    Builder& b = keys.builder();
    const Dim& count = keys.dim(0);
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

Expr replacementSources(const Expr& indices, const Dim& rows) {
    if (isKnown(indices, rows)) {
        return knownSources(indices, range(0, rows.value()), rows.value());
    }
    Builder& b = indices.builder();
    const Expr targets = nonEmpty(indices, 0, rows);
    const Expr order = sortOrder(targets);
    const Expr keys = gather(targets, order, 0);
    // A row that is not written is its own source.
    const Expr offsets = concat({b.integers(DType::I32, {0}), order + rows - keys}, 0);
    return iota(b, DType::I32, rows) + spreadOverRows(keys, offsets, rows);
}

Expr lastWriters(const Expr& indices, const Dim& rows) {
    if (isKnown(indices, rows)) {
        return knownSources(indices, Ints(rows.value(), -1), 0);
    }
    const Expr targets = nonEmpty(indices, 0, rows);
    const Expr order = sortOrder(targets);
    const Expr writers = concat({indices.builder().integers(DType::I32, {-1}), order}, 0);
    return spreadOverRows(gather(targets, order, 0), writers, rows);
}

Expr reduceSegments(BinaryKind kind, const Expr& x, const Expr& segments, const Dim& count) {
    Builder& b = x.builder();
    const Expr targets = nonEmpty(segments, 0, count);
    const Expr order = sortOrder(targets);
    const Expr keys = gather(targets, order, 0);
    const Expr rows = reshape(x, withElement(x.shape(), 0, segments.dim(0)));
    const Expr totals = segmentedScan(kind, gather(nonEmpty(rows, 0, 0), order, 0), keys);
    const Expr last = isKnown(keys, count)
                          ? lastWriters(keys, count) + 1
                          : spreadOverRows(keys, iota(b, DType::I32, keys.dim(0) + 1), count);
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
