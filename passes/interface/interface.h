#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Where the target cannot be fed an empty tensor, leaves out the inputs that always are one.
Graph dropEmptyInputs(Graph graph, const PassContext& context);

/// Gives each output a tensor of its own, since a tensor has only one name.
Graph separateOutputs(Graph graph, const PassContext& context);

} // namespace circlet::passes
