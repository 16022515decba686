#include "checkers/flattened_results.h"

#include "ir/ops/ops.h"

#include <algorithm>
#include <set>

namespace circlet::checkers {
namespace {

/// Flattening it only drops leading axes of size 1, which broadcasting puts back.
bool isOneMatrix(const Type& type) {
    return product(type.shape, 0, type.rank() - 2) == 1;
}

bool tolerates(const Graph& graph) {
    std::set<Value> flattened;
    const auto isFlattened = [&](Value value) { return flattened.contains(value); };
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Op& op = graph.node(id).op;
        const OperandList operands = op.operands();
        if (op.is<DenseOp>() && graph.type({id}).rank() > 2) {
            flattened.insert({id});
            continue;
        }
        if (std::ranges::none_of(operands, isFlattened) || op.is<ReshapeOp>() || op.is<CopyOp>()) {
            continue;
        }
        const auto broadcastsWrongly = [&](Value operand) {
            return isFlattened(operand) && operands.size() > 1 && !isOneMatrix(graph.type(operand));
        };
        const auto restoresRank = [&](Value operand) {
            return !isFlattened(operand) && graph.type(operand).rank() > 2;
        };
        if (op.traits().layout != Layout::Elementwise ||
            std::ranges::any_of(operands, broadcastsWrongly)) {
            return false;
        }
        if (std::ranges::none_of(operands, restoresRank)) {
            flattened.insert({id});
        }
    }
    return std::ranges::none_of(graph.outputs, isFlattened, &Output::value);
}

} // namespace

bool toleratesFlattenedDense(const Graph& graph) {
    bool all = true;
    forEachGraph(graph, [&](const Graph& part) { all = all && tolerates(part); });
    return all;
}

} // namespace circlet::checkers
