#include "ir/graph/editor.h"

#include "ir/ops/structure.h"

#include <algorithm>
#include <ranges>

namespace circlet {
namespace {

Values resultsOf(NodeId id, std::size_t count) {
    Values results;
    for (std::uint32_t index = 0; index < count; ++index) {
        results.push_back({id, index});
    }
    return results;
}

} // namespace

Editor::Editor(Graph graph) {
    byDigest_.reserve(graph.size());
    for (Node& node : graph.nodes) {
        for (const Value operand : node.dependencies()) {
            ++slots_[operand.node].uses;
        }
        slots_.push_back({.node = std::move(node)});
    }
    for (Output& output : graph.outputs) {
        addOutput(std::move(output.name), output.value);
    }
    changes_ = {};
}

void Editor::index() {
    if (std::exchange(isIndexed_, true)) {
        return;
    }
    byDigest_.reserve(size());
    for (NodeId id = 0; id < size(); ++id) {
        slots_[id].digest = node(id).op.digest();
        addToIndex(id, node(id).dependencies());
    }
}

void Editor::addToIndex(NodeId id, const Values& dependencies) {
    for (const Value operand : dependencies) {
        slots_[operand.node].users.push_back(id);
    }
    if (!node(id).op.traits().pinned) {
        byDigest_.try_emplace(slots_[id].digest, id);
    }
}

NodeId Editor::insert(Node node) {
    index();
    const Digest digest = node.op.digest();
    if (const auto equal = byDigest_.find(digest); equal != byDigest_.end()) {
        return equal->second;
    }
    slots_.push_back({.node = std::move(node), .digest = digest});
    link(size() - 1);
    return size() - 1;
}

void Editor::link(NodeId id) {
    const Values dependencies = node(id).dependencies();
    for (const Value operand : dependencies) {
        addUses(operand.node, 1);
    }
    addToIndex(id, dependencies);
    changes_.nodes.push_back(id);
}

void Editor::unlink(NodeId id) {
    const Slot& slot = slots_[id];
    for (const Value operand : slot.node.dependencies()) {
        addUses(operand.node, -1);
    }
    if (const auto entry = byDigest_.find(slot.digest);
        entry != byDigest_.end() && entry->second == id) {
        byDigest_.erase(entry);
    }
    changes_.nodes.push_back(id);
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
    slots_[value.node].outputPlaces.push_back(position);
}

void Editor::truncateOutputs(std::size_t count) {
    for (; outputs_.size() > count; outputs_.pop_back()) {
        const NodeId id = outputs_.back().value.node;
        addUses(id, -1);
    }
}

void Editor::update(NodeId id, Node node) {
    index();
    unlink(id);
    slots_[id].digest = node.op.digest();
    slots_[id].node = std::move(node);
    link(id);
}

void Editor::replace(NodeId id, const Values& replacements) {
    index();
    // A user that becomes equal to another node is replaced in its turn.
    std::vector<NodeId> pending{id};
    for (std::size_t next = 0; next < pending.size(); ++next) {
        const NodeId old = pending[next];
        const auto twin = byDigest_.find(slots_[old].digest);
        if (next > 0 && (twin == byDigest_.end() || twin->second == old)) {
            continue;
        }
        const Values values =
            next == 0 ? replacements : resultsOf(twin->second, node(old).types.size());

        for (const std::size_t position : std::exchange(slots_[old].outputPlaces, {})) {
            if (position < outputs_.size() && outputs_[position].value.node == old) {
                setOutput(position, values[outputs_[position].value.index]);
            }
        }
        std::vector<NodeId> users = std::exchange(slots_[old].users, {});
        std::ranges::sort(users);
        users.erase(std::ranges::unique(users).begin(), users.end());
        for (const NodeId user : users) {
            if (isAlive(user)) {
                Node changed = node(user);
                changed.remapDependencies(
                    [&](Value value) { return value.node == old ? values[value.index] : value; });
                update(user, std::move(changed));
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
    index();
    slots_[id].alive = false;
    for (std::vector<NodeId> dead{id}; !dead.empty();) {
        const NodeId next = dead.back();
        dead.pop_back();
        unlink(next);
        for (const Value operand : node(next).dependencies()) {
            Slot& slot = slots_[operand.node];
            if (slot.alive && slot.uses == 0 && !slot.node.op.traits().pinned) {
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
                const Values operands = node(step.id).dependencies();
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
    graph.nodes.reserve(order.size());
    for (const NodeId id : order) {
        newIds[id] = graph.size();
        graph.nodes.push_back(std::move(slots_[id].node));
        graph.nodes.back().remapDependencies(renumber);
    }
    for (Output& output : outputs_) {
        graph.outputs.push_back({std::move(output.name), renumber(output.value)});
    }
    return graph;
}

} // namespace circlet
