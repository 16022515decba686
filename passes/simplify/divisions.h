#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

Rules divisionRules();

/// Turns a division by something small into a multiplication, which is faster and folds further.
/// That can move a result by one unit in the last place: 49 * (1/49) is below 1. So a division
/// stays if something downstream would magnify that, as a Floor or a comparison does.
Graph relaxDivisions(Graph graph, const PassContext& context);

} // namespace circlet::passes
