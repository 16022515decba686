#include "passes/place/place.h"

#include "checkers/obstacle.h"
#include "ir/ops/network.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/support/parallel.h"
#include "passes/non_finite/needs.h"
#include "passes/non_finite/repair.h"
#include "passes/schedule/matcher.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace circlet::passes {
namespace {

using checkers::Violation;
using checkers::Violations;
using SourceOpSet = std::set<std::size_t>;
/// For each source op that has operators.
using Verdicts = std::map<std::size_t, Violations>;

Violation controlFlowViolation() {
    return {"control-flow",
            "Branches and loops run on the host. --unroll removes loops of static length."};
}

Violation smallSegmentViolation() {
    return {"small-segment", "The device runs only its largest segments. Mend the nodes between."};
}

/// A source op's operators often break one limit alike, so the first of each code stands for all.
void addNew(Violations& violations, const Violations& others) {
    for (const Violation& violation : others) {
        if (std::ranges::find(violations, violation.code, &Violation::code) == violations.end()) {
            violations.push_back(violation);
        }
    }
}

Violations violationsOf(const Node& node, const Graph& graph, const PassContext& context) {
    const auto kernel = checkers::select(node, graph, context.target).kernel;
    return context.placement->profile.judge(node, graph, kernel);
}

/// If there is a host, all control flow stays on it.
Violations violationsWithin(const Graph& main, const Node& node, const Graph& graph,
                            const PassContext& context) {
    const bool isControlFlow = &graph != &main || !node.op.regions().empty();
    return isControlFlow && context.placement->profile.hasHost ? Violations{controlFlowViolation()}
                                                               : violationsOf(node, graph, context);
}

Verdicts judge(const Graph& main, const PassContext& context) {
    const Placement& placement = *context.placement;
    Verdicts verdicts;
    forEachGraph(main, [&](const Graph& graph) {
        std::vector<std::optional<Violations>> byNode(graph.size());
        parallelFor(graph.size(), kNodesPerTask, [&](std::size_t id) {
            const Node& node = graph.nodes[id];
            if (isOperator(node, graph, context.target)) {
                byNode[id] = violationsWithin(main, node, graph, context);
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

/// The target's own remedies may have left a source op with a conversion as its first step.
void handConversionsToHost(Graph& graph, const SourceOpSet& wanted, const checkers::Target& target,
                           const Placement& placement) {
    for (const Node& reader : graph.nodes) {
        const std::size_t index = placement.sourceOpOf(reader);
        for (const Value operand : wanted.contains(index) ? reader.op.operands() : OperandList()) {
            Node& first = graph.nodes[operand.node];
            if (placement.sourceOpOf(first) == index && isHostsConversion(first, graph, target)) {
                first.origin = graph.node(first.op.operands().front().node).origin;
            }
        }
    }
}

/// Adds the source ops whose results must keep infinity or NaN.
void addNonFiniteOps(const Graph& graph, const GraphNeeds& needs, const Placement& placement,
                     SourceOpSet& found) {
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        if (std::ranges::any_of(needs.results[id],
                                [](const Need& need) { return need.infinity || need.nan; })) {
            found.insert(placement.sourceOpOf(node));
        }
        const auto regions = node.op.regions();
        for (std::size_t index = 0; index < regions.size(); ++index) {
            addNonFiniteOps(*regions[index], needs.regions.at(id)[index], placement, found);
        }
    }
}

bool assumesFiniteValues(const Op& op) {
    return op.is<ConvOp>() || op.is<ConvTransposeOp>() || op.is<DenseOp>() || op.is<MatMulOp>();
}

/// Whether a rule has brought in a kernel that assumes finite values, as a mean by a dense layer.
bool losesNonFinite(const Op& op, const Outcome& outcome, const Rewriter& r) {
    if (!outcome || assumesFiniteValues(op)) {
        return false;
    }
    return std::ranges::any_of(r.newNodesFor(outcome.values), [&](NodeId id) {
        return assumesFiniteValues(r.graph().node(id).op);
    });
}

SourceOpSet nonFiniteOps(const Graph& graph, const Placement& placement) {
    SourceOpSet found;
    addNonFiniteOps(graph, findNeeds(graph), placement, found);
    return found;
}

/// Applies the remedies for `device` to the operators of the `wanted` source ops.
Graph rewrite(Graph graph, const checkers::Profile& device, const SourceOpSet& wanted,
              const SourceOpSet& nonFinite, const PassContext& context) {
    checkers::Target target = context.target;
    target.device = &device;
    Rules rules = placementRules();
    for (Rule& rule : rules) {
        rule.rewrite.apply = [&, build = rule.rewrite.apply](const Op& op, Rewriter& r) -> Outcome {
            const std::size_t index = context.placement->sourceOpOf(r.root());
            if (!wanted.contains(index)) {
                return std::nullopt;
            }
            Outcome outcome = build(op, r);
            if (nonFinite.contains(index) && losesNonFinite(op, outcome, r)) {
                return std::nullopt;
            }
            return outcome;
        };
    }
    const PassContext onDevice{.target = target,
                               .diagnostics = context.diagnostics,
                               .options = context.options,
                               .statistics = context.statistics,
                               .rewriteLimit = context.rewriteLimit};
    // A simplification may spare a node its remedy, which would cost more.
    Rules simplifications = rules;
    std::erase_if(simplifications, [](const Rule& rule) { return !rule.obstacles.empty(); });
    graph = applyRules(std::move(graph), simplifications, onDevice);
    graph = applyRules(std::move(graph), rules, onDevice);
    handConversionsToHost(graph, wanted, target, *context.placement);
    return graph;
}

bool isRejected(const Verdicts& verdicts, std::size_t index) {
    return verdicts.contains(index) && !verdicts.at(index).empty();
}

/// Applies the remedies for the limits that bind the host too. Each is a gain, on either side.
Graph fitToHost(Graph graph, const Verdicts& verdicts, const PassContext& context) {
    checkers::Profile host = context.placement->profile;
    std::erase_if(host.limits, std::not_fn(&checkers::Limit::bindsHost));
    if (host.limits.empty()) {
        return graph;
    }
    SourceOpSet wanted;
    for (const auto& [index, violations] : verdicts) {
        wanted.insert(index);
    }
    const SourceOpSet nonFinite = nonFiniteOps(graph, *context.placement);
    return rewrite(std::move(graph), host, wanted, nonFinite, context);
}

/// The source ops that share a tensor with `index`.
SourceOpSet neighborsOf(std::size_t index, const Graph& graph, const Placement& placement) {
    SourceOpSet neighbors;
    for (const Node& node : graph.nodes) {
        for (const Value operand : node.op.operands()) {
            const SourceOpSet ends{placement.sourceOpOf(node),
                                   placement.sourceOpOf(graph.node(operand.node))};
            if (ends.contains(index)) {
                neighbors.insert(ends.begin(), ends.end());
            }
        }
    }
    return neighbors;
}

/// The rejected source ops that rewriting gets onto the device, without pushing another off it. The
/// others are best left as they are.
SourceOpSet repairableOps(const Graph& graph, const SourceOpSet& nonFinite,
                          const PassContext& context) {
    const Placement& placement = *context.placement;
    SourceOpSet wanted;
    for (const auto& [index, violations] : judge(graph, context)) {
        if (!violations.empty() && placement.sourceOps[index].asWritten.empty()) {
            wanted.insert(index);
        }
    }
    Diagnostics unheard;
    const PassContext trial{.target = context.target,
                            .diagnostics = unheard,
                            .options = context.options,
                            .placement = context.placement};
    // The guards that the next pass adds to a remedy's kernels must be accepted too.
    const auto judgeGuarded = [&](const Graph& bare) {
        return judge(repairNonFinite(bare, trial), context);
    };
    const Verdicts before = wanted.empty() ? Verdicts() : judgeGuarded(graph);
    // One source op's remedy may build on another's, so leaving one out may lose more.
    while (!wanted.empty()) {
        const Graph rewritten = rewrite(graph, placement.profile, wanted, nonFinite, trial);
        const Verdicts after = judgeGuarded(rewritten);
        if (std::erase_if(wanted, [&](std::size_t index) { return isRejected(after, index); }) >
            0) {
            continue;
        }
        const auto lost = std::ranges::find_if(after, [&](const auto& verdict) {
            return !verdict.second.empty() && before.contains(verdict.first) &&
                   !isRejected(before, verdict.first);
        });
        if (lost == after.end()) {
            break;
        }
        const SourceOpSet suspects = neighborsOf(lost->first, rewritten, placement);
        if (std::erase_if(wanted, [&](std::size_t index) { return suspects.contains(index); }) ==
            0) {
            wanted.clear();
        }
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

std::string violationText(const Violation& violation) {
    const std::string values = valuesText(violation);
    return values.empty() ? violation.code : fmt::format("{} ({})", violation.code, values);
}

void warnOfHost(const Placement::SourceOp& sourceOp, const PassContext& context) {
    if (std::ranges::any_of(sourceOp.violations, &Violation::bindsHost)) {
        return; // It is refused.
    }
    context.diagnostics.add(
        Reason::LeftToHost,
        fmt::format("{} rejects {}: {}", context.placement->profile.name,
                    sourceOp.origin.op.empty() ? "converting the inputs or outputs" : "it",
                    fmt::join(std::views::transform(sourceOp.violations, violationText), "; ")),
        std::make_shared<const Origin>(sourceOp.origin));
}

void refuse(const Violations& violations, const OriginPtr& origin, const PassContext& context) {
    const auto binding = std::ranges::find_if(violations, &Violation::bindsHost);
    if (binding != violations.end()) {
        context.diagnostics.add(
            describe(binding->obstacles.front()).reason,
            fmt::format("{} cannot run it: {}{}{}", context.placement->profile.name,
                        violationText(*binding), binding->hint.empty() ? "" : ". ", binding->hint),
            origin);
    }
}

/// Every operator of the file counts here, even one that computes a size or unpacks a weight.
void refuseWhatNoSideRuns(const Graph& main, const PassContext& context) {
    if (std::ranges::none_of(context.placement->profile.limits, &checkers::Limit::bindsHost)) {
        return;
    }
    for (const Placement::SourceOp& sourceOp : context.placement->sourceOps) {
        refuse(sourceOp.asWritten, std::make_shared<const Origin>(sourceOp.origin), context);
    }
    forEachGraph(main, [&](const Graph& graph) {
        for (const Node& node : graph.nodes) {
            const Placement& placement = *context.placement;
            if (checkers::select(node, graph, context.target).kernel &&
                !placement.sourceOps[placement.sourceOpOf(node)].isOpaque) {
                refuse(violationsOf(node, graph, context), node.origin, context);
            }
        }
    });
}

/// Counts each side's operators, and gives those that the device would take but for their segment.
std::vector<NodeId> countOperators(const Graph& main, const PassContext& context) {
    Placement& placement = *context.placement;
    std::vector<NodeId> dropped;
    forEachGraph(main, [&](const Graph& graph) {
        std::vector<Side> sides = sidesOfOperators(main, graph, context);
        if (const auto count = placement.profile.maxSegments; count && &graph == &main) {
            dropped = beyondLargestSegments(main, sides, *count);
            for (const NodeId id : dropped) {
                sides[id] = Side::Host;
            }
        }
        for (const Side side : {Side::Device, Side::Host}) {
            placement.operators[side] += std::ranges::count(sides, side);
        }
    });
    return dropped;
}

} // namespace

bool isOperator(const Node& node, const GraphView& graph, const checkers::Target& target) {
    const checkers::Decision decision = checkers::select(node, graph, target);
    return (decision.kernel || decision.rejection) && !checkers::isWeight(graph, node.op);
}

std::vector<Side> sidesOfOperators(const Graph& main, const Graph& graph,
                                   const PassContext& context) {
    const Placement& placement = *context.placement;
    std::vector<Side> sides;
    for (const Node& node : graph.nodes) {
        if (!isOperator(node, graph, context.target)) {
            sides.push_back(Side::Neither);
            continue;
        }
        const Placement::SourceOp& sourceOp = placement.sourceOps[placement.sourceOpOf(node)];
        const bool fits =
            sourceOp.asWritten.empty() &&
            (sourceOp.isOpaque || violationsWithin(main, node, graph, context).empty());
        sides.push_back(fits ? Side::Device : Side::Host);
    }
    return sides;
}

Graph placeOnDevice(Graph graph, const PassContext& context) {
    if (!context.placement) {
        return graph;
    }
    Placement& placement = *context.placement;
    const Verdicts before = judge(graph, context);
    graph = fitToHost(std::move(graph), before, context);
    if (placement.profile.hasHost) {
        const SourceOpSet nonFinite = nonFiniteOps(graph, placement);
        const SourceOpSet mendable = repairableOps(graph, nonFinite, context);
        graph = rewrite(std::move(graph), placement.profile, mendable, nonFinite, context);
    }
    assignSides(graph, context);
    for (std::size_t index = 0; index < placement.sourceOps.size(); ++index) {
        Placement::SourceOp& sourceOp = placement.sourceOps[index];
        if (sourceOp.side == Side::Host) {
            warnOfHost(sourceOp, context);
        } else if (isRejected(before, index)) {
            sourceOp.repaired = before.at(index);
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
        return computesOnData[operand.node] ||
               checkers::isWeight(graph, graph.node(operand.node).op);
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
            addNew(verdicts[sourceOp], violationsOf(node, graph, context));
        }
    }
    for (const NodeId id : countOperators(graph, context)) {
        const std::size_t sourceOp = placement.sourceOpOf(graph.node(id));
        if (placement.sourceOps[sourceOp].side == Side::Device) {
            addNew(verdicts[sourceOp], {smallSegmentViolation()});
        }
    }
    std::erase_if(verdicts, [](const auto& verdict) { return verdict.second.empty(); });
    for (const auto& [index, violations] : verdicts) {
        assignSide(placement.sourceOps[index], violations);
        placement.sourceOps[index].repaired.clear();
        warnOfHost(placement.sourceOps[index], context);
    }
    if (!verdicts.empty()) {
        placement.segments = segmentsOf(graph, placement, context.target);
    }
    refuseWhatNoSideRuns(graph, context);
    return graph;
}

} // namespace circlet::passes
