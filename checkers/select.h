#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

/// How a target runs a node: with a kernel, not at all, or with neither, because the node is an
/// input, a constant or a size and so needs no operator. A rejection that is only a warning comes
/// with a kernel.
struct Decision {
    std::optional<Kernel> kernel;
    std::optional<Rejection> rejection;
};

/// The one source of truth for support. Legalisation repairs what it rejects, fusions ask it first,
/// the check reports what is left, and the backend writes what it selects.
Decision select(const Node& node, const GraphView& graph, const Target& target);

/// What stands between the node and the target: the obstacle of its rejection or, if there is none,
/// those of the limits of its device that the node breaks.
Obstacles obstaclesOf(const Node& node, const GraphView& graph, const Target& target);

} // namespace circlet::checkers
