#include "passes/quantize/quantize.h"

#include "ir/ops/quantization.h"
#include "passes/weights/scaled_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace circlet::passes {
namespace {

bool isConversion(const Node& node) {
    return node.op.is<QuantizeOp>() || node.op.is<DequantizeOp>() || node.op.is<ReinterpretOp>();
}

template <class Holds>
std::int64_t countNodes(const Graph& graph, Holds holds) {
    std::int64_t count = 0;
    forEachGraph(graph,
                 [&](const Graph& part) { count += std::ranges::count_if(part.nodes, holds); });
    return count;
}

/// The graph with the kernels that one choice of 8-bit type allows.
struct Attempt {
    Graph graph;
    std::vector<FloatIsland> islands;
    std::optional<DType> storage;

    /// The ops that stay in floats, then the conversions that have no kernel.
    std::pair<std::int64_t, std::int64_t> cost() const {
        std::int64_t floatOps = 0;
        for (const FloatIsland& island : islands) {
            floatOps += std::ssize(island);
        }
        return {floatOps, countNodes(graph, isConversion)};
    }
};

/// Without a `storage`, the model's own types stay.
Attempt chooseKernels(Graph graph, std::optional<DType> storage, const PassContext& context) {
    if (storage) {
        graph = applyRules(std::move(graph), signednessRules(*storage), context);
    }
    graph = applyRules(std::move(graph), integerKernelRules(), context);
    std::vector<FloatIsland> islands = findFloatIslands(graph);
    return {applyRules(std::move(graph), conversionRules(), context), std::move(islands), storage};
}

/// Runtimes have their kernels for u8 or for i8, and want one type for all operands. The model's
/// own types stay unless another choice gains something.
Attempt chooseStorage(const Graph& graph, const PassContext& context) {
    // A limit on rewrites must not sway the choice, or a higher one would not extend a lower one.
    const PassContext trial = context.rewriteLimit ? context.forTrial() : context;
    Attempt best = chooseKernels(graph, std::nullopt, trial);
    for (const DType storage : {DType::U8, DType::I8}) {
        if (best.cost() == std::pair<std::int64_t, std::int64_t>(0, 0)) {
            break;
        }
        Attempt attempt = chooseKernels(graph, storage, trial);
        if (attempt.cost() < best.cost()) {
            best = std::move(attempt);
        }
    }
    return context.rewriteLimit ? chooseKernels(graph, best.storage, context) : std::move(best);
}

void report(const FloatIsland& island, const PassContext& context) {
    std::vector<std::string> ops;
    for (const OriginPtr& origin : island) {
        if (std::ranges::find(ops, origin->op) == ops.end()) {
            ops.push_back(origin->op);
        }
    }
    context.diagnostics.add(Reason::FloatIsland,
                            fmt::format("{} of the quantised model {} in f32 on {}",
                                        fmt::join(ops, ", "), ops.size() == 1 ? "runs" : "run",
                                        context.target.name),
                            island.front());
}

} // namespace

Rules quantizationRules() {
    Rules rules = concatenated(storedWeightRules(), signednessRules(DType::U8));
    for (const auto step :
         {integerKernelRules, conversionRules, quantizationRemedies, resultScalingRules}) {
        rules = concatenated(std::move(rules), step());
    }
    return rules;
}

Graph foldQuantization(Graph graph, const PassContext& context) {
    if (countNodes(graph, isConversion) == 0) {
        return graph;
    }
    graph = applyRules(std::move(graph), storedWeightRules(), context);
    Attempt chosen = chooseStorage(graph, context);
    for (const FloatIsland& island : chosen.islands) {
        report(island, context);
    }
    graph = applyRules(std::move(chosen.graph), quantizationRemedies(), context);
    return applyRules(std::move(graph), resultScalingRules(), context);
}

} // namespace circlet::passes
