// Runtime: onert 0.2.0.dev250922.
// Symptom: Arithmetic gives wrong values, or a model with an If fails. onert infers all shapes
//          before the run, except those of dynamic results. Arithmetic keeps the broadcast from
//          then for as long as its result keeps its shape. The branch that is not taken is sized
//          too, and may not fit the inputs.
// Graph:   y = Add(a, b), where a has three rows, and b has one in the first run and three in the
//          second.
// Cure:    One operand of such a node is made dynamic, and so its result is.
#include "checkers/cost.h"
#include "ir/ops/control.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/symbolic/symbol.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

bool isArithmetic(const BinaryOp& op) {
    using enum BinaryKind;
    return op.kind == Add || op.kind == Sub || op.kind == Mul || op.kind == Div;
}

/// Whether the operand keeps its shape for as long as the result does.
bool followsFrom(const Shape& operand, const Shape& result) {
    const auto isInResult = [&](const Dim& size) {
        return std::ranges::find(result, size) != result.end();
    };
    return std::ranges::all_of(operand, [&](const Dim& size) {
        return isInResult(size) || std::ranges::all_of(symbolsIn(size), [&](const auto& symbol) {
                   return isInResult(symbol.second);
               });
    });
}

bool mayBroadcastAnew(const Node& node, const GraphView& graph) {
    const auto* op = node.op.as<BinaryOp>();
    const auto follows = [&](Value operand) {
        return followsFrom(graph.type(operand).shape, node.types.front().shape);
    };
    return op && isArithmetic(*op) && (!follows(op->lhs) || !follows(op->rhs));
}

bool mayNotFit(const Node& node, const GraphView& graph) {
    const OperandList operands = node.op.operands();
    const auto tensors = std::ranges::count_if(
        operands, [&](Value operand) { return graph.type(operand).rank() > 0; });
    const bool takesAnyShape = node.op.is<ShapeOfOp>() || node.op.is<TransposeOp>() ||
                               (node.op.traits().layout == Layout::Elementwise && tensors < 2);
    return !takesAnyShape && node.op.regions().empty() &&
           !std::ranges::all_of(operands,
                                [&](Value operand) { return graph.type(operand).isStatic(); });
}

/// Whether onert sizes the node only as it runs; `dynamic` says so of each earlier node. The
/// results of If and While are not always dynamic, so they do not count.
bool isCertainlyDynamic(const Node& node, const std::vector<bool>& dynamic) {
    return node.op.regions().empty() &&
           (node.op.is<MakeDynamicOp>() || !node.sizes.empty() ||
            std::ranges::any_of(node.op.operands(),
                                [&](Value operand) -> bool { return dynamic[operand.node]; }));
}

/// Makes one operand dynamic. That costs a copy, so it takes the smallest whose shape can change.
Node withDynamicOperand(Node node, Editor& editor) {
    const Value chosen = std::ranges::min(node.op.operands(), {}, [&](Value operand) {
        const Type& type = editor.type(operand);
        return std::pair(type.isStatic(), checkers::nominalElements(type));
    });
    Builder b(editor);
    b.setOrigin(node.origin);
    const Expr shape = b.add(ShapeOfOp{chosen});
    Value dynamic = b.add(MakeDynamicOp{chosen, shape});
    // A branch may give this very tensor as a result, and nothing may read those.
    if (std::ranges::find(editor.outputs(), dynamic, &Output::value) != editor.outputs().end()) {
        dynamic = b.add(MakeDynamicOp{chosen, b.add(CopyOp{.input = shape})});
    }
    node.op = node.op.withOperands([&](Value each) { return each == chosen ? dynamic : each; });
    return node;
}

Graph makeDynamic(Graph graph, bool isInBranch) {
    std::vector<NodeId> unsafe;
    std::vector<bool> dynamic;
    for (Node& node : graph.nodes) {
        if (!node.op.regions().empty()) {
            const bool isBranch = isInBranch || node.op.is<IfOp>();
            node.op = node.op.withRegions([&](const Region& region) {
                return std::make_shared<const Graph>(makeDynamic(*region, isBranch));
            });
        }
        const bool isDynamic = isCertainlyDynamic(node, dynamic);
        const bool isUnsafe =
            !isDynamic && (mayBroadcastAnew(node, graph) || (isInBranch && mayNotFit(node, graph)));
        if (isUnsafe) {
            unsafe.push_back(static_cast<NodeId>(dynamic.size()));
        }
        dynamic.push_back(isDynamic || isUnsafe);
    }
    if (unsafe.empty()) {
        return graph;
    }
    Editor editor(std::move(graph));
    for (const NodeId id : unsafe) {
        editor.update(id, withDynamicOperand(editor.node(id), editor));
    }
    return std::move(editor).finish();
}

} // namespace

Graph cureEarlyShapeInference(Graph graph, const PassContext& context) {
    return context.target.has(checkers::Defect::EarlyShapeInference)
               ? makeDynamic(std::move(graph), false)
               : std::move(graph);
}

} // namespace circlet::passes
