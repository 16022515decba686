#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// The rules of packOwnWeights.
Rules ownWeightRules();

/// Gives the target's integer kernels the matrices that the model has quantised itself. Those round
/// their input to 8 bits, so the model or `--weights` must allow that. Warns of large matrices that
/// stay without a kernel.
Graph packOwnWeights(Graph graph, const PassContext& context);

} // namespace circlet::passes
