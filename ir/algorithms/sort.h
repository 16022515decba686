#pragma once

#include "ir/build/expr.h"

// Sorting and searching. All positions are i32.
namespace circlet {

/// Reverses the order of the type's values, and is its own inverse.
Expr mirrored(const Expr& x);

/// The positions that sort a vector in ascending order; equal elements keep theirs.
Expr sortOrder(const Expr& keys);

/// What TopKOp gives for all of the last axis, from gathers and comparisons alone. It is a loop,
/// unless it `unrolls` and the axis is static.
Exprs sortDescendingByNetwork(const Expr& x, bool unrolls);

/// For each query, how many elements of the ascending, non-empty vector `sorted` do not exceed it.
Expr countNotAbove(const Expr& sorted, const Expr& queries);

/// For each query, its position in the ascending, non-empty vector `sorted` plus 1, or 0 if it is
/// not there. Of equal elements, the last counts.
Expr findInSorted(const Expr& sorted, const Expr& queries);

/// The positions of the true elements of a vector, of which there are at least `leastCount`. The
/// length is a new symbol, so this is for importers only.
Expr truePositions(const Expr& mask, std::int64_t leastCount = 0);

} // namespace circlet
