#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// The whole pass counts as one firing of one rule.
Rules layoutRules();

/// Chooses an axis order for each node so that as few bytes as it can find are transposed, the
/// model's own transposes included, and rebuilds the graph in those orders.
Graph assignLayout(Graph graph, const PassContext& context);

} // namespace circlet::passes
