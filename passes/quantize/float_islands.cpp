// Finds what a quantised model still computes in floats.
#include "ir/ops/ops.h"
#include "passes/quantize/quantize.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>
#include <utility>

namespace circlet::passes {
namespace {

using Marks = std::vector<bool>;

bool isFloatOp(const Node& node) {
    return !node.types.empty() && isFloat(node.types.front().dtype) && !node.op.is<DequantizeOp>();
}

bool hasMarkedOperand(const Node& node, const Marks& marks) {
    return std::ranges::any_of(node.op.operands(),
                               [&](Value operand) { return marks[operand.node]; });
}

/// The results of Dequantize, except those of weights, and the float ops that depend on them.
Marks afterDequantize(const Graph& graph) {
    Marks varies(graph.nodes.size());
    Marks marks(graph.nodes.size());
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
        const Node& node = graph.nodes[id];
        const auto* lookup = node.op.as<GatherOp>();
        varies[id] = lookup ? varies[lookup->input.node]
                            : node.op.is<InputOp>() || hasMarkedOperand(node, varies);
        marks[id] = node.op.is<DequantizeOp>() ? varies[id]
                                               : isFloatOp(node) && hasMarkedOperand(node, marks);
    }
    return marks;
}

bool isLayerOnQuantizedWeights(const Node& node, const Graph& graph) {
    const bool isLayer = node.op.is<ConvOp>() || node.op.is<DenseOp>() || node.op.is<MatMulOp>();
    return isLayer && graph.producer<DequantizeOp>(node.op.operands()[1]);
}

/// The float ops that lead to a Quantize, or to a layer that the model has quantised.
Marks beforeQuantize(const Graph& graph) {
    Marks marks(graph.nodes.size());
    for (auto id = static_cast<NodeId>(graph.nodes.size()); id-- > 0;) {
        const Node& node = graph.nodes[id];
        marks[id] = isFloatOp(node) && (marks[id] || isLayerOnQuantizedWeights(node, graph));
        if (marks[id] || node.op.is<QuantizeOp>()) {
            for (const Value operand : node.op.operands()) {
                marks[operand.node] = true;
            }
        }
    }
    return marks;
}

void addIslands(const Graph& graph, std::vector<FloatIsland>& islands) {
    const Marks after = afterDequantize(graph);
    const Marks before = beforeQuantize(graph);
    boost::disjoint_sets_with_storage<> components(graph.nodes.size());
    std::vector<NodeId> computing;
    for (NodeId id = 0; id < graph.nodes.size(); ++id) {
        if (!after[id] || !before[id]) {
            continue;
        }
        const Node& node = graph.nodes[id];
        for (const Value operand : node.op.operands()) {
            if (after[operand.node] && before[operand.node]) {
                components.union_set(id, operand.node);
            }
        }
        if (node.op.traits().movedOperands == 0 && node.origin) {
            computing.push_back(id);
        }
    }
    std::map<std::size_t, std::size_t> positions; // In `islands`, by the component.
    for (const NodeId id : computing) {
        const auto [found, isNew] = positions.emplace(components.find_set(id), islands.size());
        if (isNew) {
            islands.emplace_back();
        }
        islands[found->second].push_back(graph.nodes[id].origin);
    }
}

} // namespace

std::vector<FloatIsland> findFloatIslands(const Graph& graph) {
    std::vector<FloatIsland> islands;
    forEachGraph(graph, [&](const Graph& part) { addIslands(part, islands); });
    return islands;
}

} // namespace circlet::passes
