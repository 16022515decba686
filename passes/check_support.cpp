#include "passes/check_support.h"

#include "checkers/obstacle.h"
#include "ir/ops/structure.h"
#include "ir/support/limits.h"
#include "ir/support/parallel.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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

/// A warning that tells of a loss is a refusal until the user accepts it.
void report(const Rejection& rejection, const OriginPtr& origin, const PassContext& context) {
    const auto& [obstacle, detail, warning] = rejection;
    if (!warning) {
        context.diagnostics.add(describe(obstacle).reason, detail, origin);
    } else if (context.options.accepts(*warning) ||
               std::ranges::count(allLosses(), *warning) == 0) {
        context.diagnostics.add(*warning, detail, origin);
    } else {
        context.diagnostics.add(
            describe(obstacle).reason,
            fmt::format("{}; --allow {} accepts that", detail, describe(*warning).code), origin);
    }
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
        const auto& [name, type] = *node.op.as<InputOp>();
        checkRank("input", name, type);
        if (context.target.calibrates && !type.isStatic()) {
            context.diagnostics.add(
                Reason::NoCalibration,
                fmt::format("the interpreter cannot be fed the dynamic input '{}'; fix its dims "
                            "with --dim",
                            name));
        }
    }
    for (const Output& output : graph.outputs) {
        checkRank("output", output.name, graph.type(output.value));
        if (context.target.calibrates && graph.constant(output.value)) {
            context.diagnostics.add(
                Reason::NoCalibration,
                fmt::format("the quantiser fails on the constant output '{}'; leave it out with "
                            "--outputs",
                            output.name));
        }
    }
}

} // namespace

Graph checkSupport(Graph graph, const PassContext& context) {
    checkInterface(graph, context);
    // An ONNX node may become dozens of operators, and one warning of a kind says enough.
    std::set<std::pair<OriginPtr, Reason>> warned;
    forEachGraph(graph, [&](const Graph& part) {
        std::vector<std::optional<Rejection>> findings(part.size());
        parallelFor(part.size(), kNodesPerTask, [&](std::size_t id) {
            findings[id] = checkNode(part.nodes[id], part, context.target);
        });
        for (NodeId id = 0; id < part.size(); ++id) {
            const std::optional<Rejection>& finding = findings[id];
            const OriginPtr& origin = part.node(id).origin;
            if (finding &&
                (!finding->warning || warned.emplace(origin, *finding->warning).second)) {
                report(*finding, origin, context);
            }
        }
    });
    return graph;
}

} // namespace circlet::passes
