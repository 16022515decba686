#pragma once

#include "ir/graph/graph.h"

#include <deque>
#include <utility>

namespace circlet {

/// Where a Builder puts nodes. References to nodes stay valid as others are inserted.
class NodeSink : public GraphView {
public:
    /// May return an equal node that is already there.
    virtual NodeId insert(Node node) = 0;
};

/// A graph open for change. It counts uses, shares equal nodes and drops unused ones, so common
/// subexpressions and dead code need no pass of their own. Ids are stable until `finish`.
class Editor final : public NodeSink {
public:
    /// What the edits since `takeChanges` have touched.
    struct Changes {
        std::vector<NodeId> nodes; ///< Inserted, given other operands, or removed.
        std::vector<NodeId> uses;  ///< Their results gained or lost a use.
    };

    Editor();
    /// Keeps the ids of `graph`.
    explicit Editor(Graph graph);
    Editor(Editor&&) noexcept;
    ~Editor() override;

    const Node& node(NodeId id) const override { return *slots_[id].node; }
    NodeId size() const { return static_cast<NodeId>(slots_.size()); }
    bool isAlive(NodeId id) const { return slots_[id].alive; }
    /// Uses of any of the node's results; being a graph output counts.
    int useCount(NodeId id) const { return slots_[id].uses; }
    const std::vector<Output>& outputs() const { return outputs_; }

    NodeId insert(Node node) override;
    void addOutput(std::string name, Value value);
    void setOutput(std::size_t position, Value value);
    void truncateOutputs(std::size_t count);
    /// Puts `node`, whose results begin with the same types, in the place of another.
    void update(NodeId id, Node node);
    /// Redirects all uses of a node's results, and removes what that leaves unused.
    void replace(NodeId id, const Values& replacements);
    void removeIfUnused(NodeId id);
    /// Removes an unused node even if it is pinned.
    void remove(NodeId id);

    Changes takeChanges() { return std::exchange(changes_, {}); }

    /// The live nodes, renumbered in depth-first order from the outputs.
    Graph finish() &&;

private:
    struct Slot {
        Node* node; ///< In `given_` or `added_`.
        int uses = 0;
        bool alive = true;
    };
    /// What only a change needs: the digests and the users. Most passes change nothing.
    struct Index;

    /// Makes the index if there is none yet.
    Index& index();
    void addToIndex(NodeId id, const OperandList& dependencies);
    void link(NodeId id);
    void unlink(NodeId id);
    void edit(NodeId id, const std::function<void(Node&)>& change);
    void addUses(NodeId id, int count);
    std::vector<NodeId> depthFirstOrder() const;

    std::vector<Node> given_;
    std::deque<Node> added_;
    std::vector<Slot> slots_;
    std::vector<Output> outputs_;
    std::unique_ptr<Index> index_;
    Changes changes_;
};

} // namespace circlet
