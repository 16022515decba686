#pragma once

#include "passes/schedule/context.h"

namespace circlet::passes {

/// Warns of each ONNX node whose operators take far longer than its own work would.
Graph checkSpeed(Graph graph, const PassContext& context);

} // namespace circlet::passes
