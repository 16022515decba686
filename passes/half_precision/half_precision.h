#pragma once

#include "passes/schedule/context.h"

// For a device that may compute in f16, whose greatest value is 65,504. In f32, the results of both
// passes are the model's own, but for rounding.
namespace circlet::passes {

/// Gives each softmax masks that f16 holds. Other readers of a mask keep the model's values.
Graph shrinkMasks(Graph graph, const PassContext& context);

/// Divides the terms of each norm by the greatest, before they are squared.
Graph scaleNorms(Graph graph, const PassContext& context);

} // namespace circlet::passes
