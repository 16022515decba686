#pragma once

#include "passes/schedule/context.h"

namespace circlet::passes {

/// For a device without i64: computes in i32 wherever the values are proved to fit. With the user's
/// consent, the inputs and outputs become i32, and what follows from the inputs is presumed to fit.
Graph narrowIntegers(Graph graph, const PassContext& context);

} // namespace circlet::passes
