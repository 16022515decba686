#include "passes/schedule/rewriter.h"

#include <algorithm>

namespace circlet::passes {

const Node& Patch::node(NodeId id) const {
    if (isNew(id)) {
        return *added_[id - kFirstNewId];
    }
    // Rules go back and forth between a few nodes, so most repeats are recent.
    constexpr std::size_t kRecent = 4;
    const auto recent = std::span(reads_.nodes).last(std::min(kRecent, reads_.nodes.size()));
    if (std::ranges::find(recent, id) == recent.end()) {
        reads_.nodes.push_back(id);
    }
    return base_.node(id);
}

NodeId Patch::insert(Node node) {
    added_.push_back(std::make_unique<const Node>(std::move(node)));
    return kFirstNewId + static_cast<NodeId>(added_.size() - 1);
}

int Patch::useCount(NodeId id) const {
    if (isNew(id)) {
        return 1;
    }
    reads_.uses.push_back(id);
    return base_.useCount(id);
}

std::vector<NodeId> Patch::newNodesFor(const Values& results) const {
    std::vector<bool> needed(added_.size());
    const auto need = [&](std::span<const Value> values) {
        for (const Value value : values) {
            if (isNew(value.node)) {
                needed[value.node - kFirstNewId] = true;
            }
        }
    };
    need(results);
    std::vector<NodeId> ids;
    for (auto index = static_cast<NodeId>(added_.size()); index-- > 0;) {
        if (needed[index]) {
            need(added_[index]->dependencies());
            ids.push_back(kFirstNewId + index);
        }
    }
    std::ranges::reverse(ids);
    return ids;
}

Rewriter::Rewriter(Patch& patch, NodeId root, const checkers::Target& target)
    : Builder(patch), patch_(patch), root_(patch.node(root)), target_(target) {
    setOrigin(root_.origin);
}

std::optional<checkers::Rejection> Rewriter::rejectionOf(const Expr& x) const {
    return checkers::select(x.graph().node(x.definition().node), x.graph(), target_).rejection;
}

bool Rewriter::meets(const Expr& x, Obstacle obstacle) const {
    const Node& node = x.graph().node(x.definition().node);
    return std::ranges::count(checkers::obstaclesOf(node, x.graph(), target_), obstacle) > 0;
}

std::vector<NodeId> Rewriter::newNodesFor(const Exprs& results) const {
    return patch_.newNodesFor({results.begin(), results.end()});
}

} // namespace circlet::passes
