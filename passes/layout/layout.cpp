#include "passes/layout/layout.h"

#include "ir/build/rebuild.h"
#include "ir/ops/movement.h"
#include "passes/layout/search.h"

namespace circlet::passes {
namespace {

/// Each node's result is handed on with a transpose back to its original order, which the builder
/// merges with the one that its consumer asks for.
Exprs buildInOrder(const Op& op, const AxisOrder& order, const Type& result, Builder& b) {
    Op reordered = op.withOperands([&](Value operand) -> Value {
        const Expr x = b[operand];
        return LayoutProblem::follows(op, x.rank(), result.rank()) ? transpose(x, order.operands)
                                                                   : x;
    });
    if (const auto* reshape = reordered.as<ReshapeOp>()) {
        reordered = ReshapeOp{reshape->input, order.result.apply(reshape->shape)};
    } else {
        reordered = reordered.withAxisOrder(order.result);
    }
    return {transpose(b.add(reordered), order.result.inverse())};
}

Graph assignOrders(Graph graph) {
    graph = transformRegions(std::move(graph), assignOrders);
    LayoutProblem problem(graph);
    improveLayout(problem);
    return rebuild(graph, [&](NodeId id, const Op& op, Builder& b) {
        const AxisOrder& order = problem.orderOf(id);
        const bool unchanged = order.result.isIdentity() && order.operands.isIdentity();
        return unchanged ? b.addAll(op) : buildInOrder(op, order, graph.node(id).types.front(), b);
    });
}

} // namespace

Rules layoutRules() {
    return {{"assign-layout", Exact, {}}};
}

Graph assignLayout(Graph graph, const PassContext& context) {
    const Rule rule = layoutRules().front();
    if (!context.allows(rule)) {
        return graph;
    }
    context.countFiring(rule, nullptr);
    return assignOrders(std::move(graph));
}

} // namespace circlet::passes
