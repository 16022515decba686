#pragma once

#include "ir/build/expr.h"

// From the coordinates that gathers and scatters take to i32 positions along one merged axis.
namespace circlet::frontend {

/// 0, 1, 2, ... along `axis` of a tensor with the rank and the sizes of `shape`.
Expr positionsAlong(Builder& b, const Shape& shape, int axis);

/// `x` with its first `count` axes merged into one.
Expr mergeLeading(const Expr& x, int count);

inline Expr flatten(const Expr& x) {
    return mergeLeading(x, x.rank());
}

/// Positions in a flattened tensor of shape `data`. Each index is the coordinate along `axis`; the
/// other coordinates are those of the index itself.
Expr elementPositions(const Shape& data, const Expr& indices, int axis);

/// How many leading axes of `data` the tuples along the last axis of `indices` pick from, counting
/// the first `batchRank`, which the two share.
int indexedRank(const Expr& data, const Expr& indices, std::int64_t batchRank);

/// The position of each tuple, once those axes are merged.
Expr tuplePositions(const Expr& data, const Expr& indices, int batchRank);

} // namespace circlet::frontend
