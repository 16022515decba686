#pragma once

#include "ir/build/builder.h"

// f16 and bf16 are computed in f32. Their arithmetic only gains by that, but a model that casts to
// them and then looks at the result means the rounding.
namespace circlet::passes {

/// For each node, whether it is a cast to a 16-bit float whose rounding the model can observe:
/// its elements reach something other than arithmetic in that type.
std::vector<bool> observedRoundings(const Graph& graph);

/// The nearest values of `dtype`, a 16-bit float, to the f32 `x`. The result is f32 too.
Expr roundedTo(const Expr& x, DType dtype);

} // namespace circlet::passes
