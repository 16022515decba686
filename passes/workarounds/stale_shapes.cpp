// Runtime: LiteRT 2.4.1.
// Symptom: The readers of a reshape keep the shape of the first run. LiteRT infers shapes again
//          only after a kernel has reallocated its result, and a reshape that shares its operand's
//          memory allocates nothing.
// Graph:   y = Transpose(Reshape(Relu(x), shape)), with another value of `shape` in the second run.
// Cure:    A copy to the same run-time shape, which does allocate, follows the reshape.
#include "ir/ops/movement.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "passes/workarounds/copies.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

/// For each node, whether its values can change between runs in which no shape does.
std::vector<bool> nodesThatFollowData(const Graph& graph) {
    std::vector<bool> follows;
    const auto followsData = [&](Value value) -> bool { return follows[value.node]; };
    for (const Node& node : graph.nodes) {
        follows.push_back(
            node.op.is<InputOp>() ||
            (!node.op.is<ShapeOfOp>() && std::ranges::any_of(node.dependencies(), followsData)));
    }
    return follows;
}

bool hasSizeOfItsOwn(const ReshapeOp& op, const Graph& graph) {
    const Shape& before = graph.type(op.input).shape;
    return std::ranges::any_of(op.shape, [&](const Dim& size) {
        return !size.isStatic() && std::ranges::find(before, size) == before.end();
    });
}

/// The reshapes that can get another shape while their operands keep theirs.
std::set<NodeId> unnoticedReshapes(const Graph& graph) {
    const std::vector<bool> followsData = nodesThatFollowData(graph);
    std::set<NodeId> found;
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        const auto* reshape = node.op.as<ReshapeOp>();
        if (reshape && !node.sizes.empty() && followsData[node.sizes.front().node] &&
            hasSizeOfItsOwn(*reshape, graph)) {
            found.insert(id);
        }
    }
    return found;
}

Graph copyReshapes(Graph graph) {
    graph = transformRegions(std::move(graph), copyReshapes);
    const std::set<NodeId> unnoticed = unnoticedReshapes(graph);
    if (unnoticed.empty()) {
        return graph;
    }
    Editor editor(std::move(graph));
    const NodeId count = editor.size();
    for (NodeId id = 0; id < count; ++id) {
        Node node = editor.node(id);
        node.op = node.op.withOperands([&](Value operand) {
            return unnoticed.contains(operand.node)
                       ? insertCopy(operand, CopyKernel::Broadcast, editor)
                       : operand;
        });
        if (node.op.operands() != editor.node(id).op.operands()) {
            editor.update(id, std::move(node));
        }
    }
    return std::move(editor).finish();
}

} // namespace

Graph cureStaleShapes(Graph graph, const PassContext& context) {
    return context.target.has(checkers::Defect::StaleShapes) ? copyReshapes(std::move(graph))
                                                             : std::move(graph);
}

} // namespace circlet::passes
