#pragma once

#include "ir/build/expr.h"

namespace circlet {

/// `data` with row `indices[i]` replaced by row `i` of `updates`, or combined with it by
/// `reduction`: Add, Mul, Min, Max, And or Or. Rows are the slices along axis 0, and `indices` is
/// an i32 vector with no negative element. Of several replacements for one row, the last counts.
///
/// Only a sum has a kernel. For the rest the indices are sorted, and a sum over the last of equal
/// ones tells each row where it comes from.
Expr scatterRows(const Expr& data, const Expr& indices, const Expr& updates,
                 std::optional<BinaryKind> reduction = {});

/// As scatterRows without a reduction, for the slices along any axis.
Expr replaceSlices(const Expr& data, const Expr& indices, const Expr& updates, int axis);

/// Where each of `rows` rows comes from, among the data's rows followed by those that replace them.
Expr replacementSources(const Expr& indices, const Dim& rows);

/// Combines the rows of `x` that have the same number in `segments`, for each number below `count`.
Expr reduceSegments(BinaryKind kind, const Expr& x, const Expr& segments, const Dim& count);

/// For each of `rows` rows, the entry at the last of the ascending `keys` that names it, or 0.
Expr searchForRows(const Expr& keys, const Expr& entries, const Dim& rows);

} // namespace circlet
