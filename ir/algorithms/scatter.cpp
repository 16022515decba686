#include "ir/algorithms/scatter.h"

#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/support/error.h"

namespace circlet {
namespace {

/// For each row, the last position at which the ascending `keys` hold it, or -1.
Expr lastInSorted(const Expr& keys, const Dim& rows) {
    Builder& b = keys.builder();
    const Expr wanted = iota(b, DType::I32, rows);
    const Expr counts = countNotAbove(keys, wanted);
    const Expr found = gather(concat({b.integers(DType::I32, {-1}), keys}, 0), counts, 0);
    return counts * cast(equal(found, wanted), DType::I32) - 1;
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

/// Where each row comes from, among the rows of the data followed by those of the updates.
Expr replacementSources(const Expr& indices, const Dim& rows) {
    if (isKnown(indices, rows)) {
        return knownSources(indices, range(0, rows.value()), rows.value());
    }
    const Expr writers = lastWriters(indices, rows);
    const Expr own = iota(indices.builder(), DType::I32, rows);
    const Expr isWritten = lessEqual(0, writers);
    return where(isWritten, writers + rows, own);
}

Expr reduceInto(const Expr& data, const Expr& indices, const Expr& updates, BinaryKind kind) {
    const Dim& rows = data.dim(0);
    const Expr targets = nonEmpty(indices, 0, rows);
    const Expr order = sortOrder(targets);
    const Expr keys = gather(targets, order, 0);
    const Expr totals = segmentedScan(kind, gather(nonEmpty(updates, 0, 0), order, 0), keys);

    // A row that nothing is written to meets an arbitrary total, and discards the result.
    const Expr last = isKnown(keys, rows) ? lastWriters(keys, rows) : lastInSorted(keys, rows);
    const Expr isWritten = lessEqual(0, last);
    const Expr combined = binary(kind, data, gather(totals, where(isWritten, last, 0), 0));
    return where(alongAxis(isWritten, 0, data.rank()), combined, data);
}

} // namespace

Expr lastWriters(const Expr& indices, const Dim& rows) {
    if (isKnown(indices, rows)) {
        return knownSources(indices, Ints(rows.value(), -1), 0);
    }
    const Expr targets = nonEmpty(indices, 0, rows);
    const Expr order = sortOrder(targets);
    const Expr last = lastInSorted(gather(targets, order, 0), rows);
    const Expr writers = concat({indices.builder().integers(DType::I32, {-1}), order}, 0);
    return gather(writers, last + 1, 0);
}

Expr scatterRows(const Expr& data, const Expr& indices, const Expr& updates,
                 std::optional<BinaryKind> reduction) {
    if (data.type().isEmpty() || updates.type().isEmpty()) {
        return data;
    }
    if (reduction) {
        return reduceInto(data, indices, updates, *reduction);
    }
    const Expr sources = replacementSources(indices, data.dim(0));
    return gather(concat({data, updates}, 0), sources, 0);
}

} // namespace circlet
