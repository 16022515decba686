#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

/// What the rules make of one node.
struct Match {
    Values results;
    /// The rule that matched, then the remedies that completed it. Empty if none matched.
    std::vector<const Rule*> rules;
    std::vector<Warning> warnings;

    explicit operator bool() const { return !rules.empty(); }
};

/// Builds into `patch` what the first rule that fits makes of `root`. Remedies are tried for each
/// obstacle that the node meets, in turn.
///
/// A target must accept every node, so any remedy is a step forward, and the scheduler comes back
/// for the nodes that it made. A device may leave the node to the host as it is. There, a rule fits
/// only if further remedies get all of its nodes accepted.
Match matchRules(Patch& patch, NodeId root, const std::vector<const Rule*>& rules,
                 const PassContext& context, Guard guard);

/// Whether the target's device rejects the node, which only changes the shape or the type of a
/// tensor that the host holds. The host can do that before it hands the tensor over.
bool isHostsConversion(const Node& node, const GraphView& graph, const checkers::Target& target);

} // namespace circlet::passes
