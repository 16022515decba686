#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

Rules pixelShuffleRules();

/// Runs before `simplify`, which would merge a spelt-out shuffle with the transposes around it.
Graph foldPixelShuffles(Graph graph, const PassContext& context);

} // namespace circlet::passes
