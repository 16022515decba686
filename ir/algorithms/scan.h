#pragma once

#include "ir/build/expr.h"

// Running totals in a logarithmic number of whole-tensor steps.
namespace circlet {

/// Runs `buildBody` for the steps 1, 2, 4, ... below `limit`, each an i32 scalar: as straight code
/// if the limit is static. Otherwise it is a loop, which runs step 1 whatever the limit.
Exprs buildDoubling(const Dim& limit, const Exprs& initial,
                    const std::function<Exprs(const Expr& step, const Exprs& state)>& buildBody);

/// The scalar that leaves the other operand of Add, Mul, Min, Max, And or Or as it is.
Expr identityOf(Builder& b, BinaryKind kind, DType dtype);

/// `x` with a slice of `fill` at the end of `axis`, unless that axis can never be empty.
Expr nonEmpty(const Expr& x, int axis, const Operand& fill);

struct ScanOrder {
    bool exclusive = false; ///< Each total leaves out its own element.
    bool reverse = false;
};

/// Combines each element with all before it along `axis`.
Expr scan(BinaryKind kind, const Expr& x, int axis, ScanOrder order = {});
/// The scan with Add, in the target's own kernel if it has one.
Expr cumulativeSum(const Expr& x, int axis, ScanOrder order = {});
/// A scan along axis 0 that starts anew wherever `keys` changes: sorted i32, none negative.
Expr segmentedScan(BinaryKind kind, const Expr& x, const Expr& keys);

} // namespace circlet
