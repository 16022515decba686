#include "passes/place/place.h"

#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/support/parallel.h"
#include "passes/forms/forms.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet::passes {
namespace {

using checkers::Violation;
using checkers::Violations;
using UnitSet = std::set<std::size_t>;
/// For each unit that has operators.
using Verdicts = std::map<std::size_t, Violations>;

Violation controlFlowViolation() {
    return {"control-flow",
            "Branches and loops run on the host. --unroll removes loops of static length."};
}

/// A unit's operators often break one limit alike, so the first of each code stands for all.
void addNew(Violations& violations, const Violations& others) {
    for (const Violation& violation : others) {
        if (std::ranges::find(violations, violation.code, &Violation::code) == violations.end()) {
            violations.push_back(violation);
        }
    }
}

Verdicts judge(const Graph& main, const PassContext& context) {
    const Placement& placement = *context.placement;
    Verdicts verdicts;
    forEachGraph(main, [&](const Graph& graph) {
        std::vector<std::optional<Violations>> byNode(graph.size());
        parallelFor(graph.size(), kNodesPerTask, [&](std::size_t id) {
            const Node& node = graph.nodes[id];
            if (isOperator(node, graph, context.target)) {
                const bool isControlFlow = &graph != &main || !node.op.regions().empty();
                byNode[id] = isControlFlow ? Violations{controlFlowViolation()}
                                           : placement.profile.judge(node, graph);
            }
        });
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (const auto& violations = byNode[id]) {
                const std::size_t index = placement.sourceOpOf(graph.node(id));
                const Placement::SourceOp& sourceOp = placement.sourceOps[index];
                addNew(verdicts.try_emplace(index, sourceOp.asWritten).first->second,
                       sourceOp.isOpaque ? Violations() : *violations);
            }
        }
    });
    return verdicts;
}

bool isAccepted(const Node& node, const GraphView& graph, const PassContext& context) {
    return !checkers::select(node, graph, context.target).rejection &&
           (!isOperator(node, graph, context.target) ||
            context.placement->profile.judge(node, graph).empty());
}

bool areNewNodesAccepted(Value value, const GraphView& graph, const PassContext& context,
                         std::set<NodeId>& seen) {
    if (!Patch::isNew(value.node) || !seen.insert(value.node).second) {
        return true;
    }
    const Node& node = graph.node(value.node);
    return isAccepted(node, graph, context) &&
           std::ranges::all_of(node.op.operands(), [&](Value operand) {
               return areNewNodesAccepted(operand, graph, context, seen);
           });
}

/// Applies the remedies to the operators of the `wanted` units.
Graph rewrite(Graph graph, const UnitSet& wanted, const PassContext& context) {
    Rules rules;
    const auto add = [&](Rule rule, bool needsRejection) {
        rule.rewrite.apply = [&, needsRejection,
                              build = rule.rewrite.apply](const Op& op, Rewriter& r) -> Outcome {
            if (!wanted.contains(context.placement->sourceOpOf(r.root())) ||
                r.root().types.size() != 1) {
                return std::nullopt;
            }
            if (needsRejection && isAccepted(r.root(), r.graph(), context)) {
                return std::nullopt;
            }
            Outcome outcome = build(op, r);
            std::set<NodeId> seen;
            return outcome && areNewNodesAccepted(outcome.values.front(), r.graph(), context, seen)
                       ? outcome
                       : std::nullopt;
        };
        rules.push_back(std::move(rule));
    };
    for (const Rule& rule : deviceSimplifications()) {
        add(rule, false);
    }
    for (const Rule& rule : concatenated(deviceRemedies(), allForms())) {
        add(rule, true);
    }
    return applyRules(std::move(graph), rules, context);
}

/// The rejected units that rewriting gets onto the device. The others are best left as they are.
UnitSet mendableUnits(const Graph& graph, const Verdicts& verdicts, const PassContext& context) {
    UnitSet wanted;
    for (const auto& [sourceOp, violations] : verdicts) {
        if (!violations.empty() && context.placement->sourceOps[sourceOp].asWritten.empty()) {
            wanted.insert(sourceOp);
        }
    }
    // One unit's remedy may build on another's, so leaving one out may lose more.
    for (bool isSettled = false; !isSettled && !wanted.empty();) {
        const Verdicts after = judge(rewrite(graph, wanted, context), context);
        isSettled = std::erase_if(wanted, [&](std::size_t sourceOp) {
                        return after.contains(sourceOp) && !after.at(sourceOp).empty();
                    }) == 0;
    }
    return wanted;
}

/// For each node, whether it computes on the inputs' elements, and not only on sizes and weights.
std::vector<bool> findDataNodes(const Graph& graph) {
    std::vector<bool> found;
    const auto isData = [&](Value operand) -> bool { return found[operand.node]; };
    for (const Node& node : graph.nodes) {
        found.push_back(node.op.is<InputOp>() || (!node.op.is<ShapeOfOp>() &&
                                                  std::ranges::any_of(node.op.operands(), isData)));
    }
    return found;
}

void assignSide(Placement::SourceOp& sourceOp, const Violations& violations) {
    sourceOp.violations = violations;
    sourceOp.side = violations.empty() ? Side::Device : Side::Host;
}

void warnOfHost(const Placement::SourceOp& sourceOp, const PassContext& context) {
    std::vector<std::string> parts;
    for (const Violation& violation : sourceOp.violations) {
        const std::string values = valuesText(violation);
        parts.push_back(values.empty() ? violation.code
                                       : fmt::format("{} ({})", violation.code, values));
    }
    context.diagnostics.add(
        Reason::LeftToHost,
        fmt::format("{} rejects {}: {}", context.placement->profile.name,
                    sourceOp.origin.op.empty() ? "converting the inputs or outputs" : "it",
                    fmt::join(parts, "; ")),
        std::make_shared<const Origin>(sourceOp.origin));
}

} // namespace

bool isOperator(const Node& node, const GraphView& graph, const checkers::Target& target) {
    const auto* cast = node.op.as<CastOp>();
    const checkers::Decision decision = checkers::select(node, graph, target);
    return (decision.kernel || decision.rejection) &&
           !(cast && checkers::isWeight(graph, cast->input));
}

Rules placementRules() {
    return concatenated(concatenated(deviceSimplifications(), deviceRemedies()), allForms());
}

Graph placeOnDevice(Graph graph, const PassContext& context) {
    if (!context.placement) {
        return graph;
    }
    Placement& placement = *context.placement;
    const Verdicts before = judge(graph, context);
    const UnitSet mendable = mendableUnits(graph, before, context.forTrial());
    graph = rewrite(std::move(graph), mendable, context);
    for (const std::size_t sourceOp : mendable) {
        placement.sourceOps[sourceOp].repaired = before.at(sourceOp);
    }

    assignSides(graph, context);
    for (const Placement::SourceOp& sourceOp : placement.sourceOps) {
        if (sourceOp.side == Side::Host) {
            warnOfHost(sourceOp, context);
        }
    }
    placement.segments = segmentsOf(graph, placement, context.target);
    return graph;
}

void assignSides(const Graph& graph, const PassContext& context) {
    for (const auto& [index, violations] : judge(graph, context)) {
        assignSide(context.placement->sourceOps[index], violations);
    }
}

Graph checkPlacement(Graph graph, const PassContext& context) {
    if (!context.placement) {
        return graph;
    }
    Placement& placement = *context.placement;
    const std::vector<bool> computesOnData = findDataNodes(graph);
    // A profile would take a size, or a weight that is being unpacked, for an activation.
    const auto isDataOrWeight = [&](Value operand) {
        return computesOnData[operand.node] || checkers::isWeight(graph, operand);
    };
    Verdicts verdicts;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        const std::size_t sourceOp = placement.sourceOpOf(node);
        // The host's ops keep their violations, which speak of the model's own forms.
        if (computesOnData[id] && std::ranges::all_of(node.op.operands(), isDataOrWeight) &&
            isOperator(node, graph, context.target) &&
            placement.sourceOps[sourceOp].side == Side::Device &&
            !placement.sourceOps[sourceOp].isOpaque) {
            addNew(verdicts[sourceOp], placement.profile.judge(node, graph));
        }
    }
    std::erase_if(verdicts, [](const auto& verdict) { return verdict.second.empty(); });
    if (verdicts.empty()) {
        return graph;
    }
    for (const auto& [index, violations] : verdicts) {
        assignSide(placement.sourceOps[index], violations);
        warnOfHost(placement.sourceOps[index], context);
    }
    placement.segments = segmentsOf(graph, placement, context.target);
    return graph;
}

} // namespace circlet::passes
