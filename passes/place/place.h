#pragma once

#include "passes/place/placement.h"
#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// Applies the remedies to the nodes that the profile rejects, wherever that gets them accepted.
/// Then fills in `context.placement`, and warns of each node that stays on the host.
Graph placeOnDevice(Graph graph, const PassContext& context);

/// Puts each unit on the side that its operators allow, as they are.
void assignSides(const Graph& graph, const PassContext& context);

/// Moves to the host each unit to which the later passes have added an operator that the profile
/// rejects. Computing sizes and unpacking weights count for neither side. Refuses each operator
/// that breaks a limit of the host.
Graph checkPlacement(Graph graph, const PassContext& context);

/// The remedies of the targets, and those that only a device has use for.
Rules placementRules();

/// Whether the node is computed when the model runs, and is more than the unpacking of weights.
bool isOperator(const Node& node, const GraphView& graph, const checkers::Target& target);

/// For each node of `graph`, which is `main` or lies within it. A device's compiler takes operators
/// one by one, so here a source op may lie on both sides.
std::vector<Side> sidesOfOperators(const Graph& main, const Graph& graph,
                                   const PassContext& context);

/// For each node, the turn in which it runs if the first operator's side begins, as in LiteRT.
std::vector<std::size_t> turnsOf(const Graph& graph, const std::vector<Side>& sides);

/// For a device with float kernels of its own, copies each result that its segment both reads and
/// hands on.
Graph copySharedResults(Graph graph, const PassContext& context);

/// Keeps the device's `count` largest runs of operators, and gives the nodes of the others.
std::vector<NodeId> beyondLargestSegments(const Graph& graph, const std::vector<Side>& sides,
                                          std::int64_t count);

/// The fewest segments that keep the two sides apart.
std::vector<Placement::Segment> segmentsOf(const Graph& graph, const Placement& placement,
                                           const checkers::Target& target);

} // namespace circlet::passes
