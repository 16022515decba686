#pragma once

#include "frontend/graph/name_scope.h"
#include "frontend/graph/node_order.h"
#include "ir/support/error.h"

#include <functional>

// The rank of a Squeeze without axes depends on sizes, and that of an If may depend on its
// condition. The IR has no such tensors, so the nodes that read one are imported once for each
// case.
namespace circlet::frontend {

class GraphImporter;

/// A size that is 0 or 1, or else a bool tensor.
using Condition = std::variant<Dim, Expr>;

/// An importer throws this if it must know whether a condition holds, and no case has fixed that.
struct OpenCondition {
    Condition condition;
    Error refusal; ///< Of the node, if the cases cannot be brought together.
};

/// The case that is being imported.
struct Assumptions {
    std::optional<bool> of(const Condition& condition) const;

    std::vector<std::pair<Condition, bool>> fixed;
    /// The region in which cases are being tried. No error is reported while there is one.
    const GraphView* trial = nullptr;
};

/// Imports the nodes of one graph or function, and holds back those whose ranks are open.
///
/// Each node that is held back is tried in every case. A case in which it is invalid cannot arise
/// in a run that succeeds, and is dropped. Once its results have the same ranks in all cases that
/// are left, it becomes an If over them, with the nodes that it has waited for in each branch.
class RankCases {
public:
    /// Defines the node's outputs in the scope. Given a refusal, it reports that instead of trying.
    using Import = std::function<void(const onnx::NodeProto&, NameScope&, const Error* refusal)>;

    RankCases(GraphImporter& b, NameScope& scope, Import import);
    RankCases(const RankCases&) = delete;
    RankCases& operator=(const RankCases&) = delete;
    ~RankCases();

    /// The node comes after all that it reads from.
    void add(const onnx::NodeProto& node);
    /// Defines an output of the graph, if that is still held back. With `mayDefer`, a condition on
    /// sizes from outside is left to the node that owns the graph.
    void require(std::string_view output, bool mayDefer);

private:
    using NodeList = std::vector<const onnx::NodeProto*>;
    struct Plan;

    void hold(const onnx::NodeProto& node);
    void release(const onnx::NodeProto& node);
    void settle(const onnx::NodeProto& node);
    void refuseFirstBehind(const onnx::NodeProto& node, const Error& refusal);
    void addHeldNodesAgain();
    NodeList heldNodesBehind(const onnx::NodeProto& node) const;

    Plan planFor(const onnx::NodeProto& node, bool isLastChance);
    Plan explore(Nodes nodes, NameScope& scope, bool isLastChance, int& casesLeft);
    void carryOut(const Plan& plan, const onnx::NodeProto& node);
    Data build(const Plan& plan, Nodes nodes, NameScope& scope);

    GraphImporter& b_;
    NameScope& scope_;
    Import import_;
    std::size_t outerAssumptions_;
    int firstInnerSymbol_;
    NodeList held_;
    std::unordered_map<std::string_view, const onnx::NodeProto*> producers_; ///< Of held outputs.
};

} // namespace circlet::frontend
