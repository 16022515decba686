#pragma once

#include "ir/build/expr.h"

// Exporters write `x[:, 2:5] = y` as a ScatterND with a tuple for every element. Such tuples form a
// grid, which is far cheaper to write axis by axis than to sort.
namespace circlet::frontend {

/// If the tuples along the last axis of `indices` are all combinations of one vector of coordinates
/// for each axis, in row-major order: those vectors.
std::optional<Exprs> gridLines(const Expr& indices);

/// `data` with the points of the grid replaced by `updates`.
Expr scatterOnGrid(const Expr& data, const Exprs& lines, const Expr& updates);

} // namespace circlet::frontend
