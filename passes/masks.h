#pragma once

#include "passes/schedule/context.h"

namespace circlet::passes {

/// Applies `--mask-value`. A mask is a constant that reaches a softmax through elementwise and
/// moving ops. The same number elsewhere, as in the border of a max pool, stays.
Graph replaceMasks(Graph graph, const PassContext& context);

/// For each node, whether its operands reach a softmax, as a mask does.
std::vector<bool> findMaskReaders(const Graph& graph);

} // namespace circlet::passes
