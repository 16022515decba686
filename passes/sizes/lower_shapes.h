#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Computes the symbolic sizes that kernels need, each once, from the tensors that define their
/// symbols. No ShapeExpr or Bind is left.
Graph lowerShapes(Graph graph, const PassContext& context);

} // namespace circlet::passes
