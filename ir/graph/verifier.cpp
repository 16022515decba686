#include "ir/graph/verifier.h"

#include "ir/graph/infer.h"
#include "ir/ops/structure.h"
#include "ir/support/parallel.h"

#include <algorithm>

namespace circlet {
namespace {

bool isDefinedBefore(const Graph& graph, Value value, NodeId user) {
    return value.node < user && value.index < graph.node(value.node).types.size();
}

void verifyOneGraph(const Graph& graph) {
    parallelFor(graph.size(), kNodesPerTask, [&](std::size_t id) {
        try {
            verifyNode(graph, static_cast<NodeId>(id));
        } catch (const Error& error) {
            fail(Reason::InternalError, "%{} ({}): {}", id, graph.nodes[id].op.traits().name,
                 error.what());
        }
    });
    for (const Output& output : graph.outputs) {
        if (!isDefinedBefore(graph, output.value, graph.size())) {
            fail(Reason::InternalError, "output '{}' is not defined", output.name);
        }
    }
}

} // namespace

void verifyNode(const Graph& graph, NodeId id) {
    const Node& node = graph.node(id);
    require(id == 0 || !node.op.is<InputOp>() || graph.node(id - 1).op.is<InputOp>(),
            "inputs must come first");
    for (const Value operand : node.dependencies()) {
        require(isDefinedBefore(graph, operand, id), "an operand is not defined before its use");
    }
    const Types inferred = InferContext(graph).infer(node.op);
    require(std::ranges::equal(inferred, node.types, areCompatible),
            "its types are not the inferred ones");
}

void verify(const Graph& graph) {
    forEachGraph(graph, verifyOneGraph);
}

} // namespace circlet
