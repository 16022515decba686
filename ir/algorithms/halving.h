#pragma once

#include "ir/build/expr.h"

namespace circlet {

/// A reduction as elementwise ops: it combines the two halves of each axis, and so on. The axes are
/// static and not empty. A mean gives its sum.
Expr reduceByHalving(ReduceKind kind, Expr x, const Ints& axes);

} // namespace circlet
