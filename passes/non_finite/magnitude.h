#pragma once

#include "ir/build/builder.h"

namespace circlet::passes {

/// A bound on the absolute values in a tensor, from a look at the few ops that lead to it. It
/// follows Dequantize and sums of products, so it is tight enough for a quantised model's floats.
float magnitudeBound(const Expr& x);

} // namespace circlet::passes
