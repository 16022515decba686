#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Where the runtime must not go by the shapes that it is prepared with, makes a result dynamic.
Graph makeResultsDynamic(Graph graph, const PassContext& context);

} // namespace circlet::passes
