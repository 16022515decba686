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

/// The fewest segments that keep the two sides apart.
std::vector<Placement::Segment> segmentsOf(const Graph& graph, const Placement& placement,
                                           const checkers::Target& target);

} // namespace circlet::passes
