#include "checkers/profile/profile.h"

#include <fmt/ranges.h>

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
        }
    }
    return violations;
}

} // namespace

Violations Profile::judge(const Node& node, const GraphView& graph) const {
    return violationsOf(limits, node.op.traits().name, true, factsOf(node, graph));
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
