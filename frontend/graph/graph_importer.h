#pragma once

#include "frontend/file/model_file.h"
#include "frontend/graph/name_scope.h"
#include "frontend/graph/node_budget.h"
#include "frontend/graph/onnx_node.h"
#include "frontend/graph/own_functions.h"
#include "frontend/graph/rank_cases.h"
#include "frontend/graph/source_nodes.h"
#include "frontend/import.h"
#include "ir/build/control_flow.h"
#include "ir/symbolic/symbol.h"

#include <map>
#include <set>
#include <string>
#include <utility>

namespace circlet::frontend {

/// Walks ONNX graphs and hands each node to its importer or, failing that, expands its function.
class GraphImporter final : public Builder {
public:
    GraphImporter(ModelFile& file, const ImportOptions& options, NodeSink& sink,
                  Diagnostics& diagnostics);

    ModelFile& file() const { return file_; }
    const ImportOptions& options() const { return options_; }
    Diagnostics& diagnostics() const { return diagnostics_; }
    NodeBudget& budget() { return budget_; }
    Exprs importMain(const onnx::GraphProto& main, const Exprs& inputs);
    std::vector<SourceNode> takeSourceNodes() { return std::move(sourceNodes_).take(); }
    Data importSubgraph(const onnx::GraphProto& graph, const Data& arguments,
                        const NameScope& parent);

    Dim freshSymbol(Interval bounds) override;
    int symbolCount() const { return static_cast<int>(symbolNumbers_.size()); }
    /// Whether the size has a symbol that was made after there were `count`.
    bool usesSymbolsFrom(int count, const Dim& size) const;

    /// As circlet::truePositions. In the main graph, equal masks share one search and one symbol.
    Expr truePositionsOf(const Expr& mask);

    Assumptions& assumptions() { return assumptions_; }
    /// Whether the condition holds in the case that is being imported; see RankCases.
    bool caseOf(const Condition& condition, const Error& refusal);
    /// Fixes the condition for the rest of the graph, which is invalid otherwise.
    void relyOn(const Condition& condition, bool holds);
    /// See ImportedModel.
    const Dims& premises() const { return premises_; }

    /// What is known of the loops within the outermost one that is being built. Each is built anew
    /// with every body around it, and finding its sizes anew as well would take exponential time.
    std::map<const onnx::NodeProto*, ChangingSizes>& changingSizes() { return changingSizes_; }

private:
    Data importGraph(const onnx::GraphProto& graph, const Data& arguments, NameScope scope);
    void importNodes(Nodes nodes, const std::vector<std::string_view>& outputs, NameScope& scope);
    void importNode(const onnx::NodeProto& node, NameScope& scope, const Error* refusal);
    void passOnUnlessReported(const Error& error, const NameScope& scope);
    void describeNode(const onnx::NodeProto& node, const Origin& source, const NameScope& scope);
    OnnxNode::Inputs translate(const onnx::NodeProto& node, const OnnxNode::Inputs& inputs,
                               const NameScope& scope);
    OnnxNode::Inputs call(const onnx::FunctionProto& function, const onnx::NodeProto& node,
                          const OnnxNode::Inputs& inputs, NameScope scope);
    void leavePlaceholder(const onnx::NodeProto& node, const OnnxNode::Inputs& inputs,
                          NameScope& scope);

    std::optional<Datum> valueOf(const NameScope::Binding& binding);
    OriginPtr originOf(const onnx::NodeProto& node, const NameScope& scope);

    const GraphView& main_;
    ModelFile& file_;
    const ImportOptions& options_;
    Diagnostics& diagnostics_;
    OwnFunctions functions_;
    Assumptions assumptions_;
    Dims premises_;
    std::vector<const onnx::FunctionProto*> callStack_;
    SourceNodes sourceNodes_;
    int nesting_ = 0;
    NodeBudget budget_;
    int guesses_ = 0;      ///< How many results of refused nodes have been given a guessed type.
    Symbols inputSymbols_; ///< By every name that they go by.
    std::map<std::string, int> symbolNumbers_;
    std::map<Value, Expr> truePositions_;
    std::map<const onnx::NodeProto*, ChangingSizes> changingSizes_;
    /// A loop's body is imported many times, but each of its problems is reported once.
    std::set<std::pair<const onnx::NodeProto*, Reason>> reported_;
};

} // namespace circlet::frontend
