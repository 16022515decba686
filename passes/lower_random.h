#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Turns draws into hashes of a seed input or, with consent, of a constant. Otherwise they need a
/// kernel of the target's.
Graph lowerRandom(Graph graph, const PassContext& context);

} // namespace circlet::passes
