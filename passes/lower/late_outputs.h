#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Where an output is lost if its kernel allocates it during the run, adds a copy that does not.
Graph copyLateOutputs(Graph graph, const PassContext& context);

} // namespace circlet::passes
