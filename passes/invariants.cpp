#include "passes/invariants.h"

#include "checkers/select.h"
#include "ir/ops/ops.h"
#include "passes/legalize/legalize.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::passes {
namespace {

using checkers::Target;

Finding findInGraphs(const Graph& main, const std::function<Finding(const Graph&)>& inspect) {
    Finding first;
    forEachGraph(main, [&](const Graph& graph) { first = first ? first : inspect(graph); });
    return first;
}

Finding findInNodes(const Graph& main,
                    const std::function<Finding(const Node&, const Graph&)>& inspect) {
    return findInGraphs(main, [&](const Graph& graph) -> Finding {
        for (NodeId id = 0; id < graph.size(); ++id) {
            if (const Finding finding = inspect(graph.node(id), graph)) {
                return fmt::format("%{} ({}): {}", id, graph.node(id).op.traits().name, *finding);
            }
        }
        return std::nullopt;
    });
}

bool isAmong(const std::vector<DType>& dtypes, DType dtype) {
    return std::ranges::find(dtypes, dtype) != dtypes.end();
}

Finding findRejectionFor(bool (*counts)(Obstacle), const Graph& main, const Target& target) {
    return findInNodes(main, [&](const Node& node, const Graph& graph) {
        const auto rejection = checkers::select(node, graph, target).rejection;
        return rejection && !rejection->warning && counts(rejection->obstacle)
                   ? Finding(rejection->detail)
                   : std::nullopt;
    });
}

Finding findSharedOutput(const Graph& graph) {
    std::set<Value> taken;
    for (const Output& output : graph.outputs) {
        if (!taken.insert(output.value).second) {
            return fmt::format("%{} is two outputs", output.value.node);
        }
    }
    return std::nullopt;
}

} // namespace

Finding findForeignFloat(const Graph& graph, const Target& target) {
    return findInNodes(graph, [&](const Node& node, const Graph&) -> Finding {
        for (const Type& type : node.types) {
            if (isFloat(type.dtype) && !isAmong(target.computeTypes, type.dtype)) {
                return fmt::format("it gives {}", type);
            }
        }
        return std::nullopt;
    });
}

Finding findStructuralRejection(const Graph& graph, const Target& target) {
    return findRejectionFor(isStructural, graph, target);
}

Finding findUnloweredInteger(const Graph& graph, const Target& target) {
    for (const Type& type : concatenated(graph.inputTypes(), graph.outputTypes())) {
        if (!isAmong(target.interfaceTypes, type.dtype)) {
            return fmt::format("the interface has {}", type);
        }
    }
    return findInNodes(graph, [](const Node& node, const Graph&) {
        const bool converts =
            node.op.is<QuantizeOp>() || node.op.is<DequantizeOp>() || node.op.is<ReinterpretOp>();
        return converts ? Finding("it is still there") : std::nullopt;
    });
}

Finding findRejection(const Graph& graph, const Target& target) {
    return findRejectionFor([](Obstacle) { return true; }, graph, target);
}

Finding findUnloweredSize(const Graph& graph, const Target& target) {
    return findInNodes(graph, [&](const Node& node, const Graph& owner) -> Finding {
        if (node.op.is<ShapeExprOp>() || node.op.is<BindOp>()) {
            return "it is still there";
        }
        const auto kernel = checkers::select(node, owner, target).kernel;
        if (kernel && kernel->dynamicSizes().size() > node.sizes.size()) {
            return "a dynamic size has no tensor";
        }
        return std::nullopt;
    });
}

Finding findUnwritableNode(const Graph& graph, const Target& target) {
    Finding finding = findRejection(graph, target);
    finding = finding ? finding : findUnloweredSize(graph, target);
    return finding ? finding : findInGraphs(graph, findSharedOutput);
}

} // namespace circlet::passes
