#pragma once

#include "ir/build/builder.h"

namespace circlet {

/// A bound on the absolute values in a tensor, from a look at the few ops that lead to it, and
/// without regard to rounding. It is infinite if there is none.
double magnitudeBound(const Expr& x);

} // namespace circlet
