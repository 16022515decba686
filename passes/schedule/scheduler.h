#pragma once

#include "passes/schedule/context.h"
#include "passes/schedule/rule.h"

namespace circlet::passes {

/// Says which obstacles a rule's new nodes must not meet, so that a rewrite cannot undo what
/// legalisation has done.
using Guard = bool (*)(Obstacle);

/// Applies those of the rules that the options allow to `graph` and its regions, until none
/// matches. The first rule that matches a node wins. The result does not depend on the number of
/// threads:
///
/// 1. With the graph frozen, all nodes of the worklist are matched in parallel, each into a patch.
/// 2. The patches are committed serially, in order. One that read something that an earlier commit
///    changed is matched again on the spot.
/// 3. New nodes, and nodes whose match read something that changed, are the next worklist.
Graph applyRules(Graph graph, const Rules& rules, const PassContext& context,
                 Guard guard = nullptr);

/// Transforms each region directly within `graph`, in parallel.
Graph transformRegions(Graph graph, const std::function<Graph(Graph)>& transform);
/// The same for a transform that fires rules. Under a limit on firings, it takes the regions in
/// order.
Graph rewriteRegions(Graph graph, const PassContext& context,
                     const std::function<Graph(Graph)>& transform);

} // namespace circlet::passes
