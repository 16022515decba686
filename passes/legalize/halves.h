#pragma once

#include "ir/build/expr.h"

namespace circlet::passes {

/// An i64 tensor as two of i32: `high * 2^32 + low + 2^31`. Values are ordered as these pairs are.
struct Halves {
    Expr high;
    Expr low;
};

/// Splits any i64 exactly. It needs no i64 kernel but those that add and take remainders.
Halves split(const Expr& x);
Expr join(const Halves& halves);

/// Whether the elements are proved to fit i32.
bool fits32Bits(const Expr& x);

} // namespace circlet::passes
