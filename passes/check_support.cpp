#include "passes/check_support.h"

#include "checkers/obstacle.h"
#include "ir/ops/structure.h"
#include "ir/support/limits.h"
#include "ir/support/parallel.h"

#include <fmt/format.h>

namespace circlet::passes {
namespace {

using checkers::Rejection;

/// The runtimes count a tensor's elements in int32, and do not notice an overflow.
std::optional<Rejection> checkSize(const Node& node) {
    for (const Type& type : node.types) {
        Interval elements = Interval::exactly(1);
        for (const Dim& size : type.shape) {
            elements = elements * size.bounds();
        }
        if (elements.lo > limits::kDim) {
            return Rejection{checkers::Obstacle::LargeTensor,
                             fmt::format("{} has more than {} elements", type, limits::kDim)};
        }
    }
    return std::nullopt;
}

std::optional<Rejection> checkNode(const Node& node, const Graph& graph,
                                   const checkers::Target& target) {
    if (node.origin && node.origin->guessed) {
        return std::nullopt;
    }
    if (auto tooLarge = checkSize(node)) {
        return tooLarge;
    }
    return checkers::select(node, graph, target).rejection;
}

void checkInterface(const Graph& graph, const PassContext& context) {
    const auto checkRank = [&](std::string_view role, const std::string& name, const Type& type) {
        if (type.rank() > context.target.maxInterfaceRank) {
            context.diagnostics.add(Reason::RankTooHigh,
                                    fmt::format("{} '{}' has rank {}; {} takes {} at most", role,
                                                name, type.rank(), context.target.name,
                                                context.target.maxInterfaceRank));
        }
    };
    for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
        checkRank("input", node.op.as<InputOp>()->name, node.types.front());
    }
    for (const Output& output : graph.outputs) {
        checkRank("output", output.name, graph.type(output.value));
    }
}

} // namespace

Graph checkSupport(Graph graph, const PassContext& context) {
    checkInterface(graph, context);
    forEachGraph(graph, [&](const Graph& part) {
        std::vector<std::optional<Rejection>> findings(part.size());
        parallelFor(part.size(), kNodesPerTask, [&](std::size_t id) {
            findings[id] = checkNode(part.nodes[id], part, context.target);
        });
        for (NodeId id = 0; id < part.size(); ++id) {
            if (const auto& finding = findings[id]) {
                context.diagnostics.add(describe(finding->obstacle).reason, finding->detail,
                                        part.node(id).origin);
            }
        }
    });
    return graph;
}

} // namespace circlet::passes
