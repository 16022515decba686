#pragma once

#include "checkers/select.h"
#include "ir/build/expr.h"

namespace circlet::passes {

using checkers::Obstacle;
using checkers::Obstacles;

/// New nodes on top of a frozen graph, with a log of what was read to make them.
class Patch final : public NodeSink {
public:
    /// The base's nodes that were read, and those whose uses were counted.
    struct Reads {
        SmallVector<NodeId, 16> nodes;
        SmallVector<NodeId> uses;
    };

    explicit Patch(const Editor& base) : base_(base) {}

    const Node& node(NodeId id) const override;
    NodeId insert(Node node) override;
    int useCount(NodeId id) const;

    static bool isNew(NodeId id) { return id >= kFirstNewId; }
    /// The new nodes that `results` depend on, operands first.
    std::vector<NodeId> newNodesFor(const Values& results) const;

    const Reads& reads() const { return reads_; }

private:
    static constexpr NodeId kFirstNewId = NodeId{1} << 31U;

    const Editor& base_;
    /// Unlike a deque, this allocates nothing for the many patches that stay empty.
    std::vector<std::unique_ptr<const Node>> added_;
    mutable Reads reads_;
};

/// What a rule reads the graph through and builds with. Nothing that it builds takes effect unless
/// the rule returns it, so a rule may try something and then give up.
///
/// `r[op.input]` wraps an operand of the root. Wrap operands before opening a region.
class Rewriter final : public Builder {
public:
    Rewriter(Patch& patch, NodeId root, const checkers::Target& target);

    const Node& root() const { return root_; }
    /// The root's first result type.
    const Type& type() const { return root_.types.front(); }
    const checkers::Target& target() const { return target_; }

    int useCount(const Expr& x) const { return patch_.useCount(x.definition().node); }
    bool hasOneUse(const Expr& x) const { return useCount(x) == 1; }
    /// Why the target cannot run the op that produces `x`, if it cannot.
    std::optional<checkers::Rejection> rejectionOf(const Expr& x) const;
    bool accepts(const Expr& x) const { return !rejectionOf(x); }
    /// Whether the op that produces `x` meets the obstacle, on the target or on its device.
    bool meets(const Expr& x, Obstacle obstacle) const;
    /// The nodes that the rule has made for `results`, operands first.
    std::vector<NodeId> newNodesFor(const Exprs& results) const;
    /// New nodes take their name from the node that produces `x`, not from the root.
    void nameAfter(const Expr& x) { setOrigin(x.graph().node(x.definition().node).origin); }

private:
    Patch& patch_;
    const Node& root_;
    const checkers::Target& target_;
};

struct Warning {
    Reason reason;
    std::string message;
};

/// The values that replace the root's results; none if the rule does not apply.
struct Outcome {
    Outcome(std::nullopt_t /*noMatch*/) {}
    Outcome(const Expr& single) : values{single} {}
    Outcome(const std::optional<Expr>& single) : values(single ? Exprs{*single} : Exprs{}) {}
    Outcome(Exprs all) : values(std::move(all)) {}

    explicit operator bool() const { return !values.empty(); }

    Exprs values;
    std::optional<Warning> warning; ///< What the user must hear if it takes effect.
};

} // namespace circlet::passes
