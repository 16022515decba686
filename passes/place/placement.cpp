#include "passes/place/placement.h"

namespace circlet::passes {
namespace {

bool hasSource(const Node& node) {
    return node.origin && !node.origin->op.empty();
}

} // namespace

Placement::Placement(checkers::Profile device, const std::vector<SourceNode>& nodes)
    : profile(std::move(device)) {
    for (const SourceNode& node : nodes) {
        for (const int position : node.positions) {
            byPosition_[position] = units.size();
        }
        units.push_back({node.origin, profile.whole.contains(node.origin.op), profile.judge(node)});
    }
    units.emplace_back();
}

Placement::Placement(checkers::Profile device, const Graph& graph) : profile(std::move(device)) {
    forEachGraph(graph, [&](const Graph& part) {
        for (const Node& node : part.nodes) {
            if (hasSource(node) &&
                byPosition_.emplace(node.origin->position, units.size()).second) {
                units.push_back({*node.origin, profile.whole.contains(node.origin->op)});
            }
        }
    });
    units.emplace_back();
}

std::size_t Placement::unitOf(const Node& node) const {
    const auto found =
        hasSource(node) ? byPosition_.find(node.origin->position) : byPosition_.end();
    return found != byPosition_.end() ? found->second : units.size() - 1;
}

double Placement::multiplyAdds(Side side) const {
    double sum = 0;
    for (const Segment& segment : segments) {
        sum += segment.side == side ? segment.multiplyAdds : 0;
    }
    return sum;
}

} // namespace circlet::passes
