#include "checkers/cost.h"
#include "passes/place/place.h"

#include <algorithm>

namespace circlet::passes {
namespace {

using Segments = std::vector<Placement::Segment>;

/// The sides take turns, and each operator runs in the earliest turn that has its operands.
Segments inTurns(Side first, const Graph& graph, const Placement& placement,
                 const checkers::Target& target) {
    Segments segments;
    const auto isPlaced = [&](const Node& node, const Graph& owner) {
        return isOperator(node, owner, target) &&
               placement.sourceOps[placement.sourceOpOf(node)].side != Side::Neither;
    };
    const auto add = [&](std::size_t turn, const Node& node, const Graph& owner) {
        if (isPlaced(node, owner)) {
            segments[turn].sourceOps.insert(placement.sourceOpOf(node));
            segments[turn].multiplyAdds += checkers::multiplyAddsOf(node, owner);
        }
    };
    std::vector<std::size_t> turns(graph.size());
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        std::size_t& turn = turns[id];
        for (const Value operand : node.dependencies()) {
            turn = std::max(turn, turns[operand.node]);
        }
        if (!isPlaced(node, graph)) {
            continue;
        }
        const Side side = placement.sourceOps[placement.sourceOpOf(node)].side;
        turn += (turn % 2 == 0) == (side == first) ? 0 : 1;
        segments.resize(std::max(segments.size(), turn + 1));
        segments[turn].side = side;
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

Segments segmentsOf(const Graph& graph, const Placement& placement,
                    const checkers::Target& target) {
    const Segments hostFirst = inTurns(Side::Host, graph, placement, target);
    const Segments deviceFirst = inTurns(Side::Device, graph, placement, target);
    return deviceFirst.size() < hostFirst.size() ? deviceFirst : hostFirst;
}

} // namespace circlet::passes
