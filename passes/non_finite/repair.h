#pragma once

#include "passes/schedule/context.h"

namespace circlet::passes {

/// Works round the target's float defects wherever they could change a result that must be right;
/// see findNeeds. It judges kernels, so it follows the passes that choose and fuse them.
Graph repairNonFinite(Graph graph, const PassContext& context);

} // namespace circlet::passes
