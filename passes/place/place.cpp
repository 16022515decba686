#include "passes/place/place.h"

#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/support/parallel.h"
#include "passes/forms/forms.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet::passes {
namespace {

using checkers::Breach;
using checkers::Breaches;
using UnitSet = std::set<std::size_t>;
/// For each unit that has operators.
using Verdicts = std::map<std::size_t, Breaches>;

Breach controlFlowBreach() {
    return {"control-flow",
            "Branches and loops run on the host. --unroll removes loops of static length."};
}

/// A unit's operators often break one limit alike, so the first of each code stands for all.
void addNew(Breaches& breaches, const Breaches& others) {
    for (const Breach& breach : others) {
        if (std::ranges::find(breaches, breach.code, &Breach::code) == breaches.end()) {
            breaches.push_back(breach);
        }
    }
}

Verdicts judge(const Graph& main, const PassContext& context) {
    const Placement& placement = *context.placement;
    Verdicts verdicts;
    forEachGraph(main, [&](const Graph& graph) {
        std::vector<std::optional<Breaches>> byNode(graph.size());
        parallelFor(graph.size(), kNodesPerTask, [&](std::size_t id) {
            const Node& node = graph.nodes[id];
            if (isOperator(node, graph, context.target)) {
                const bool isControlFlow = &graph != &main || !node.op.regions().empty();
                byNode[id] = isControlFlow ? Breaches{controlFlowBreach()}
                                           : placement.profile.judge(node, graph);
            }
        });
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (const auto& breaches = byNode[id]) {
                const std::size_t index = placement.unitOf(graph.node(id));
                const Placement::Unit& unit = placement.units[index];
                addNew(verdicts.try_emplace(index, unit.asWritten).first->second,
                       unit.isWhole ? Breaches() : *breaches);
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
            if (!wanted.contains(context.placement->unitOf(r.root())) ||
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
    for (const Rule& rule : joined(deviceRemedies(), allForms())) {
        add(rule, true);
    }
    return applyRules(std::move(graph), rules, context);
}

/// The rejected units that rewriting gets onto the device. The others are best left as they are.
UnitSet mendableUnits(const Graph& graph, const Verdicts& verdicts, const PassContext& context) {
    UnitSet wanted;
    for (const auto& [unit, breaches] : verdicts) {
        if (!breaches.empty() && context.placement->units[unit].asWritten.empty()) {
            wanted.insert(unit);
        }
    }
    // One unit's remedy may build on another's, so leaving one out may lose more.
    for (bool isSettled = false; !isSettled && !wanted.empty();) {
        const Verdicts after = judge(rewrite(graph, wanted, context), context);
        isSettled = std::erase_if(wanted, [&](std::size_t unit) {
                        return after.contains(unit) && !after.at(unit).empty();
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

void assignSide(Placement::Unit& unit, const Breaches& breaches) {
    unit.breaches = breaches;
    unit.side = breaches.empty() ? Side::Device : Side::Host;
}

void warnOfHost(const Placement::Unit& unit, const PassContext& context) {
    std::vector<std::string> parts;
    for (const Breach& breach : unit.breaches) {
        const std::string values = valuesText(breach);
        parts.push_back(values.empty() ? breach.code : fmt::format("{} ({})", breach.code, values));
    }
    context.diagnostics.add(
        Reason::LeftToHost,
        fmt::format("{} rejects {}: {}", context.placement->profile.name,
                    unit.origin.op.empty() ? "converting the inputs or outputs" : "it",
                    fmt::join(parts, "; ")),
        std::make_shared<const Origin>(unit.origin));
}

} // namespace

bool isOperator(const Node& node, const GraphView& graph, const checkers::Target& target) {
    const auto* cast = node.op.as<CastOp>();
    const checkers::Decision decision = checkers::select(node, graph, target);
    return (decision.kernel || decision.rejection) &&
           !(cast && checkers::isWeight(graph, cast->input));
}

Rules placementRules() {
    return joined(joined(deviceSimplifications(), deviceRemedies()), allForms());
}

Graph placeOnDevice(Graph graph, const PassContext& context) {
    if (!context.placement) {
        return graph;
    }
    Placement& placement = *context.placement;
    const Verdicts before = judge(graph, context);
    const UnitSet mendable = mendableUnits(graph, before, context.forTrial());
    graph = rewrite(std::move(graph), mendable, context);
    for (const std::size_t unit : mendable) {
        placement.units[unit].mended = before.at(unit);
    }

    assignSides(graph, context);
    for (const Placement::Unit& unit : placement.units) {
        if (unit.side == Side::Host) {
            warnOfHost(unit, context);
        }
    }
    placement.segments = segmentsOf(graph, placement, context.target);
    return graph;
}

void assignSides(const Graph& graph, const PassContext& context) {
    for (const auto& [index, breaches] : judge(graph, context)) {
        assignSide(context.placement->units[index], breaches);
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
        const std::size_t unit = placement.unitOf(node);
        // The host's units keep their breaches, which speak of the model's own forms.
        if (computesOnData[id] && std::ranges::all_of(node.op.operands(), isDataOrWeight) &&
            isOperator(node, graph, context.target) && placement.units[unit].side == Side::Device &&
            !placement.units[unit].isWhole) {
            addNew(verdicts[unit], placement.profile.judge(node, graph));
        }
    }
    std::erase_if(verdicts, [](const auto& verdict) { return verdict.second.empty(); });
    if (verdicts.empty()) {
        return graph;
    }
    for (const auto& [index, breaches] : verdicts) {
        assignSide(placement.units[index], breaches);
        warnOfHost(placement.units[index], context);
    }
    placement.segments = segmentsOf(graph, placement, context.target);
    return graph;
}

} // namespace circlet::passes
