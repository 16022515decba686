#pragma once

#include "ir/build/expr.h"

namespace circlet::passes {

/// The same floats from an op that has more or better integer kernels, if there is one.
std::optional<Expr> integerFormOf(const Expr& x);

} // namespace circlet::passes
