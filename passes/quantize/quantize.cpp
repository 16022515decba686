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
    return node.op.is<QuantizeOp>() || node.op.is<DequantizeOp>() || node.op.is<RetagOp>();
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

    /// The ops that stay in floats, then the conversions that have no kernel.
    std::pair<std::int64_t, std::int64_t> cost() const {
        std::int64_t floatOps = 0;
        for (const FloatIsland& island : islands) {
            floatOps += std::ssize(island);
        }
        return {floatOps, countNodes(graph, isConversion)};
    }
};

Attempt chooseKernels(Graph graph, const PassContext& context) {
    // -O0 keeps the kernels: an NPU has no others.
    if (!context.options.disabledRules.contains(kIntegerKernelRule)) {
        graph = applyRules(std::move(graph), integerKernelRules(), context);
    }
    std::vector<FloatIsland> islands = findFloatIslands(graph);
    Rules conversions = conversionRules();
    std::erase_if(conversions, [&](const Rule& rule) {
        return rule.name == kKernelRoundingRule && !context.options.allows(rule.name);
    });
    return {applyRules(std::move(graph), conversions, context), std::move(islands)};
}

/// Runtimes have their kernels for u8 or for i8, and want one type for all operands. The model's
/// own types stay unless another choice gains something.
Attempt chooseStorage(const Graph& graph, const PassContext& context) {
    Attempt best = chooseKernels(graph, context);
    for (const DType storage : {DType::U8, DType::I8}) {
        if (best.cost() == std::pair<std::int64_t, std::int64_t>(0, 0)) {
            break;
        }
        Attempt attempt =
            chooseKernels(applyRules(graph, signednessRules(storage), context), context);
        if (attempt.cost() < best.cost()) {
            best = std::move(attempt);
        }
    }
    return best;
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

Graph foldQuantization(Graph graph, const PassContext& context) {
    if (countNodes(graph, isConversion) == 0) {
        return graph;
    }
    graph = applyRules(std::move(graph), storedWeightRules(), context);
    Attempt chosen = chooseStorage(graph, context);
    for (const FloatIsland& island : chosen.islands) {
        report(island, context);
    }
    graph = applyRemedies(std::move(chosen.graph), quantizationRemedies(), context);
    return scaleLayerResults(std::move(graph), context);
}

} // namespace circlet::passes
