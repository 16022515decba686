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
            byPosition_[position] = sourceOps.size();
        }
        sourceOps.push_back(
            {node.origin, profile.opaqueOps.contains(node.origin.op), profile.judge(node)});
    }
    sourceOps.emplace_back();
}

Placement::Placement(checkers::Profile device, const Graph& graph) : profile(std::move(device)) {
    forEachGraph(graph, [&](const Graph& part) {
        for (const Node& node : part.nodes) {
            if (hasSource(node) &&
                byPosition_.emplace(node.origin->position, sourceOps.size()).second) {
                sourceOps.push_back({*node.origin, profile.opaqueOps.contains(node.origin->op)});
            }
        }
    });
    sourceOps.emplace_back();
}

std::size_t Placement::sourceOpOf(const Node& node) const {
    const auto found =
        hasSource(node) ? byPosition_.find(node.origin->position) : byPosition_.end();
    return found != byPosition_.end() ? found->second : sourceOps.size() - 1;
}

double Placement::multiplyAdds(Side side) const {
    double sum = 0;
    for (const Segment& segment : segments) {
        sum += segment.side == side ? segment.multiplyAdds : 0;
    }
    return sum;
}

} // namespace circlet::passes
