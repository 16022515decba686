#include "checkers/cost.h"
#include "passes/place/place.h"

#include <algorithm>
#include <ranges>

namespace circlet::passes {
namespace {

using Segments = std::vector<Placement::Segment>;

/// The sides take turns, and each operator runs in the earliest turn that has its operands.
std::vector<std::size_t> turnsFrom(Side first, const Graph& graph, const std::vector<Side>& sides) {
    std::vector<std::size_t> turns(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        std::size_t& turn = turns[id];
        for (const Value operand : graph.node(id).dependencies()) {
            turn = std::max(turn, turns[operand.node]);
        }
        turn += sides[id] == Side::Neither || (turn % 2 == 0) == (sides[id] == first) ? 0 : 1;
    }
    return turns;
}

Segments inTurns(Side first, const Graph& graph, const Placement& placement,
                 const checkers::Target& target) {
    Segments segments;
    const auto sideOf = [&](const Node& node, const Graph& owner) {
        return isOperator(node, owner, target)
                   ? placement.sourceOps[placement.sourceOpOf(node)].side
                   : Side::Neither;
    };
    const auto add = [&](std::size_t turn, const Node& node, const Graph& owner) {
        if (sideOf(node, owner) != Side::Neither) {
            segments[turn].sourceOps.insert(placement.sourceOpOf(node));
            segments[turn].multiplyAdds += checkers::multiplyAddsOf(node, owner);
        }
    };
    std::vector<Side> sides;
    for (const Node& node : graph.nodes) {
        sides.push_back(sideOf(node, graph));
    }
    const std::vector<std::size_t> turns = turnsFrom(first, graph, sides);
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (sides[id] == Side::Neither) {
            continue;
        }
        const Node& node = graph.node(id);
        const std::size_t turn = turns[id];
        segments.resize(std::max(segments.size(), turn + 1));
        segments[turn].side = sides[id];
        add(turn, node, graph);
        for (const Region& region : node.op.regions()) {
            forEachGraph(*region, [&](const Graph& inner) {
                for (const Node& part : inner.nodes) {
                    add(turn, part, inner);
                }
            });
        }
    }
    std::erase_if(segments,
                  [](const Placement::Segment& segment) { return segment.sourceOps.empty(); });
    return segments;
}

} // namespace

std::vector<std::size_t> turnsOf(const Graph& graph, const std::vector<Side>& sides) {
    const auto first = std::ranges::find_if(sides, [](Side side) { return side != Side::Neither; });
    return turnsFrom(first == sides.end() ? Side::Host : *first, graph, sides);
}

std::vector<NodeId> beyondLargestSegments(const Graph& graph, const std::vector<Side>& sides,
                                          std::int64_t count) {
    const std::vector<std::size_t> turns = turnsOf(graph, sides);
    std::vector<std::vector<NodeId>> runs(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        if (sides[id] == Side::Device) {
            runs[turns[id]].push_back(id);
        }
    }
    std::ranges::stable_sort(runs, std::greater(), &std::vector<NodeId>::size);
    std::vector<NodeId> beyond;
    for (const std::vector<NodeId>& run : runs | std::views::drop(count)) {
        beyond.insert(beyond.end(), run.begin(), run.end());
    }
    return beyond;
}

Segments segmentsOf(const Graph& graph, const Placement& placement,
                    const checkers::Target& target) {
    const Segments hostFirst = inTurns(Side::Host, graph, placement, target);
    const Segments deviceFirst = inTurns(Side::Device, graph, placement, target);
    return deviceFirst.size() < hostFirst.size() ? deviceFirst : hostFirst;
}

} // namespace circlet::passes
