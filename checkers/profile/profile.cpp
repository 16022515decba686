#include "checkers/profile/profile.h"

#include "checkers/obstacle.h"
#include "checkers/profile/fact_obstacles.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet::checkers {
namespace {

/// `isGiven` says whether the device gets the op itself, and not only its parts.
Violations violationsOf(const std::vector<Limit>& limits, std::string_view op, bool isGiven,
                        const Facts& facts) {
    Violations violations;
    for (const Limit& limit : limits) {
        const bool applies = limit.ops.empty() ? isGiven : limit.ops.contains(op);
        if (applies && limit.when.on(facts) != Truth::No && limit.require.on(facts) != Truth::Yes) {
            Violation& violation = violations.emplace_back(Violation{limit.code, limit.hint});
            limit.require.blame(facts, true, violation.values);
            violation.obstacles =
                limit.obstacles.empty() ? obstaclesBehind(limit, facts) : limit.obstacles;
            violation.bindsHost = limit.bindsHost;
        }
    }
    return violations;
}

} // namespace

Violations Profile::judge(const Node& node, const GraphView& graph,
                          const std::optional<Kernel>& kernel) const {
    Facts facts = factsOf(node, graph);
    if (kernel) {
        facts["builtin"] = {std::string(nameOf(kernel->builtin))};
    }
    Violations violations = violationsOf(limits, node.op.traits().name, true, facts);
    // Weights are unpacked before the device runs, so only the host must be able to.
    if (isWeight(graph, node.op)) {
        std::erase_if(violations, std::not_fn(&Violation::bindsHost));
    }
    return violations;
}

Obstacles Profile::obstaclesOf(const Candidate& candidate) const {
    Obstacles obstacles;
    for (const Violation& violation : judge(candidate.node, candidate.graph, candidate.kernel)) {
        for (const Obstacle obstacle : violation.obstacles) {
            if (std::ranges::count(obstacles, obstacle) == 0) {
                obstacles.push_back(obstacle);
            }
        }
    }
    // Spelling the op in other ops is the last resort.
    std::ranges::stable_partition(obstacles,
                                  [](Obstacle each) { return each != Obstacle::NoKernel; });
    return obstacles;
}

Violations Profile::judge(const SourceNode& node) const {
    return violationsOf(limits, node.origin.op, opaqueOps.contains(node.origin.op), factsOf(node));
}

std::string valuesText(const Violation& violation) {
    std::vector<std::string> parts;
    for (const auto& [name, fact] : violation.values) {
        parts.push_back(fmt::format("{} = {}", name, toString(fact)));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

} // namespace circlet::checkers
