#pragma once

#include "ir/graph/graph.h"
#include "ir/support/error.h"

namespace circlet {

/// Checks the order of the nodes, their operands, and their types against inference, in regions
/// too. Throws an internal error that names the first bad node.
void verify(const Graph& graph);

/// The same for one node, without its regions. The Error does not name the node.
void verifyNode(const Graph& graph, NodeId id);

} // namespace circlet
