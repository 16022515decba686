#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Computes the float or integer types that the target lacks in ones that it has.
Graph lowerFloats(Graph graph, const PassContext& context);
Graph lowerIntegers(Graph graph, const PassContext& context);

} // namespace circlet::passes
