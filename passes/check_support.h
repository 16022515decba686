#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Reports every node that the target still rejects.
Graph checkSupport(Graph graph, const PassContext& context);

} // namespace circlet::passes
