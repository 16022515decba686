// Runtime: onert 0.2.0.dev250922.
// Symptom: A kernel crashes on a result that has no memory. Whatever follows a dynamic size or
//          control flow is allocated during the run, even if its shape is static. Some kernels do
//          not notice that such an operand defers their result too.
// Graph:   y = LogSoftmax(If(c, Neg(x), Abs(x))).
// Cure:    The first operand, which these kernels do look at, is made dynamic. Others look at none.
//          A formula replaces LOG_SOFTMAX. TOPK_V2 becomes the body of a loop that runs once,
//          since WHILE allocates the results of its body.
#include "checkers/deferred_allocation.h"

#include "ir/build/control_flow.h"
#include "ir/ops/control.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/sizes.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

Expr madeDynamic(const Expr& x) {
    return x.builder().add(MakeDynamicOp{x, x.builder().add(ShapeOfOp{x})});
}

template <OpRecord T>
Outcome makeInputDynamic(const T& op, Rewriter& r) {
    T changed = op;
    changed.input = madeDynamic(r[op.input]);
    return r.add(std::move(changed));
}

Values inLoopOfOneIteration(const TopKOp& op, const Types& results, Builder& b) {
    const Expr x = b[op.input];
    Exprs initial{b.scalar(DType::Bool, 0)};
    for (const Type& type : results) {
        // Being dynamic, it takes no memory in a branch that never runs.
        const Expr zero = madeDynamic(filled(b, type.dtype, Shape(type.rank(), 1), 0));
        initial.push_back(broadcastTo(zero, type.shape));
    }
    const auto isPending = [](const Exprs& state) { return logicalNot(state.front()); };
    const auto sort = [&](const Exprs& state) {
        return concatenated({logicalNot(state.front())}, b.addAll(TopKOp{x, op.count}));
    };
    const Exprs last = buildWhile(initial, isPending, sort, true);
    return {last.begin() + 1, last.end()};
}

Graph allocateDeferred(Graph graph) {
    graph = transformRegions(std::move(graph), allocateDeferred);
    const auto mayBeAtRisk = [](const Node& node) {
        return node.op.is<TopKOp>() || node.op.is<UpdateSliceOp>();
    };
    if (std::ranges::none_of(graph.nodes, mayBeAtRisk)) {
        return graph;
    }
    std::vector<bool> deferred;
    const auto isDeferred = [&](Value value) -> bool { return deferred[value.node]; };
    std::vector<NodeId> atRisk;
    for (const Node& node : graph.nodes) {
        const auto* update = node.op.as<UpdateSliceOp>();
        const auto* top = node.op.as<TopKOp>();
        if ((top && isDeferred(top->input)) ||
            (update && (isDeferred(update->update) || isDeferred(update->start)) &&
             !graph.producer<MakeDynamicOp>(update->input))) {
            atRisk.push_back(static_cast<NodeId>(deferred.size()));
        }
        deferred.push_back(std::ranges::any_of(node.op.operands(), isDeferred) ||
                           checkers::defersAllocation(node));
    }

    Editor editor(std::move(graph));
    Builder b(editor);
    for (const NodeId id : atRisk) {
        Node node = editor.node(id);
        b.setOrigin(node.origin);
        if (const auto* update = node.op.as<UpdateSliceOp>()) {
            node.op = UpdateSliceOp{madeDynamic(b[update->input]), update->update, update->start};
            editor.update(id, std::move(node));
        } else if (node.types.front().isStatic()) { // Any other is refused.
            editor.replace(id, inLoopOfOneIteration(*node.op.as<TopKOp>(), node.types, b));
        }
    }
    return std::move(editor).finish();
}

} // namespace

Rules deferredAllocationRemedies() {
    return {
        {"make-input-dynamic",
         Exact,
         {makeInputDynamic<ConvOp>, makeInputDynamic<DenseOp>},
         {Obstacle::DeferredAllocation}},
    };
}

Graph cureDeferredAllocation(Graph graph, const PassContext& context) {
    return context.target.has(checkers::Defect::DeferredAllocation)
               ? allocateDeferred(std::move(graph))
               : std::move(graph);
}

} // namespace circlet::passes
