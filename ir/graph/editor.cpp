#include "ir/graph/editor.h"

#include "ir/ops/structure.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <ranges>

namespace circlet {

struct Editor::Index {
    struct Entry {
        Digest digest;
        SmallVector<NodeId, 2> users; ///< May also list former ones.
    };

    /// The node that has this digest; `kNoNode` if none has.
    NodeId find(const Digest& digest) const {
        const auto found = byDigest.find(digest);
        return found == byDigest.end() ? kNoNode : found->second;
    }

    std::vector<Entry> entries;
    boost::unordered_flat_map<Digest, NodeId, DigestHash> byDigest;
    /// The positions among the outputs that a node has or had.
    boost::unordered_flat_map<NodeId, std::vector<std::size_t>> outputPlaces;
};

Editor::Editor() = default;
Editor::Editor(Editor&&) noexcept = default;
Editor::~Editor() = default;

Editor::Editor(Graph graph) : given_(std::move(graph.nodes)) {
    slots_.reserve(given_.size());
    for (Node& node : given_) {
        for (const Value operand : node.dependencies()) {
            ++slots_[operand.node].uses;
        }
        slots_.push_back({&node});
    }
    for (Output& output : graph.outputs) {
        addOutput(std::move(output.name), output.value);
    }
    changes_ = {};
}

Editor::Index& Editor::index() {
    if (!index_) {
        index_ = std::make_unique<Index>();
        index_->entries.reserve(size());
        index_->byDigest.reserve(size());
        for (NodeId id = 0; id < size(); ++id) {
            index_->entries.push_back({node(id).op.digest()});
            addToIndex(id, node(id).dependencies());
        }
        for (std::size_t position = 0; position < outputs_.size(); ++position) {
            index_->outputPlaces[outputs_[position].value.node].push_back(position);
        }
    }
    return *index_;
}

void Editor::addToIndex(NodeId id, const OperandList& dependencies) {
    for (const Value operand : dependencies) {
        index_->entries[operand.node].users.push_back(id);
    }
    if (!node(id).op.traits().pinned) {
        index_->byDigest.try_emplace(index_->entries[id].digest, id);
    }
}

NodeId Editor::insert(Node node) {
    const Digest digest = node.op.digest();
    if (const NodeId equal = index().find(digest); equal != kNoNode) {
        return equal;
    }
    slots_.push_back({&added_.emplace_back(std::move(node))});
    index_->entries.push_back({digest});
    link(size() - 1);
    return size() - 1;
}

void Editor::link(NodeId id) {
    const OperandList dependencies = node(id).dependencies();
    for (const Value operand : dependencies) {
        addUses(operand.node, 1);
    }
    addToIndex(id, dependencies);
    changes_.nodes.push_back(id);
}

void Editor::unlink(NodeId id) {
    const Digest& digest = index().entries[id].digest;
    if (index_->find(digest) == id) {
        index_->byDigest.erase(digest);
    }
    for (const Value operand : node(id).dependencies()) {
        addUses(operand.node, -1);
    }
    changes_.nodes.push_back(id);
}

void Editor::edit(NodeId id, const std::function<void(Node&)>& change) {
    unlink(id);
    change(*slots_[id].node);
    index_->entries[id].digest = node(id).op.digest();
    link(id);
}

void Editor::addUses(NodeId id, int count) {
    slots_[id].uses += count;
    changes_.uses.push_back(id);
}

void Editor::addOutput(std::string name, Value value) {
    outputs_.push_back({std::move(name), {}});
    setOutput(outputs_.size() - 1, value);
}

void Editor::setOutput(std::size_t position, Value value) {
    if (const Value former = std::exchange(outputs_[position].value, value)) {
        addUses(former.node, -1);
    }
    addUses(value.node, 1);
    if (index_) {
        index_->outputPlaces[value.node].push_back(position);
    }
}

void Editor::truncateOutputs(std::size_t count) {
    for (; outputs_.size() > count; outputs_.pop_back()) {
        const NodeId id = outputs_.back().value.node;
        addUses(id, -1);
    }
}

void Editor::update(NodeId id, Node node) {
    edit(id, [&](Node& old) { old = std::move(node); });
}

void Editor::replace(NodeId id, const Values& replacements) {
    // A user that becomes equal to another node is replaced in its turn.
    SmallVector<NodeId> pending{id};
    for (std::size_t next = 0; next < pending.size(); ++next) {
        const NodeId old = pending[next];
        const NodeId twin = index().find(index().entries[old].digest);
        if (next > 0 && (twin == kNoNode || twin == old)) {
            continue;
        }
        const auto replaced = [&](Value value) {
            if (value.node != old) {
                return value;
            }
            return next == 0 ? replacements[value.index] : Value{twin, value.index};
        };

        if (const auto places = index_->outputPlaces.find(old);
            places != index_->outputPlaces.end()) {
            for (const std::size_t position : std::exchange(places->second, {})) {
                if (position < outputs_.size() && outputs_[position].value.node == old) {
                    setOutput(position, replaced(outputs_[position].value));
                }
            }
        }
        auto users = std::exchange(index_->entries[old].users, {});
        std::ranges::sort(users);
        users.erase(std::ranges::unique(users).begin(), users.end());
        for (const NodeId user : users) {
            if (isAlive(user)) {
                edit(user, [&](Node& node) { node.remapDependencies(replaced); });
                pending.push_back(user);
            }
        }
    }
    for (const NodeId replaced : pending) {
        removeIfUnused(replaced);
    }
}

void Editor::removeIfUnused(NodeId id) {
    if (isAlive(id) && useCount(id) == 0 && !node(id).op.traits().pinned) {
        remove(id);
    }
}

void Editor::remove(NodeId id) {
    slots_[id].alive = false;
    for (SmallVector<NodeId> dead{id}; !dead.empty();) {
        const NodeId next = dead.back();
        dead.pop_back();
        unlink(next);
        for (const Value operand : node(next).dependencies()) {
            Slot& slot = slots_[operand.node];
            if (slot.alive && slot.uses == 0 && !slot.node->op.traits().pinned) {
                slot.alive = false;
                dead.push_back(operand.node);
            }
        }
    }
}

std::vector<NodeId> Editor::depthFirstOrder() const {
    std::vector<NodeId> inputs;
    std::vector<NodeId> roots;
    for (NodeId id = 0; id < size(); ++id) {
        if (isAlive(id) && node(id).op.traits().pinned) {
            (node(id).op.is<InputOp>() ? inputs : roots).push_back(id);
        }
    }
    for (const Output& output : outputs_) {
        roots.push_back(output.value.node);
    }

    // An explicit stack, since graphs may be deeper than the call stack.
    struct Step {
        NodeId id;
        bool operandsDone;
    };
    std::vector<Step> stack;
    std::vector<NodeId> order;
    std::vector<bool> seen(size());
    for (const NodeId root : concatenated(std::move(inputs), roots)) {
        for (stack.push_back({root, false}); !stack.empty();) {
            const Step step = stack.back();
            stack.pop_back();
            if (step.operandsDone) {
                order.push_back(step.id);
            } else if (!seen[step.id]) {
                seen[step.id] = true;
                stack.push_back({step.id, true});
                const OperandList operands = node(step.id).dependencies();
                for (const Value operand : std::views::reverse(operands)) {
                    stack.push_back({operand.node, false});
                }
            }
        }
    }
    return order;
}

Graph Editor::finish() && {
    Graph graph;
    std::vector<NodeId> newIds(size(), kNoNode);
    const auto renumber = [&](Value value) { return Value{newIds[value.node], value.index}; };
    const std::vector<NodeId> order = depthFirstOrder();
    if (added_.empty() && order.size() == size() && std::ranges::is_sorted(order)) {
        graph.nodes = std::move(given_);
        graph.outputs = std::move(outputs_);
        return graph;
    }
    graph.nodes.reserve(order.size());
    for (const NodeId id : order) {
        newIds[id] = graph.size();
        graph.nodes.push_back(std::move(*slots_[id].node));
        graph.nodes.back().remapDependencies(renumber);
    }
    for (Output& output : outputs_) {
        graph.outputs.push_back({std::move(output.name), renumber(output.value)});
    }
    return graph;
}

} // namespace circlet
