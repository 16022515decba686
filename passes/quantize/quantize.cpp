#include "passes/quantize/quantize.h"

#include "ir/ops/quantization.h"
#include "passes/calibration/calibration.h"
#include "passes/weights/scaled_results.h"

#include <algorithm>
#include <utility>

namespace circlet::passes {
namespace {

bool isConversion(const Node& node) {
    return node.op.is<QuantizeOp>() || node.op.is<DequantizeOp>() || node.op.is<ReinterpretOp>();
}

std::int64_t countConversions(const Graph& graph) {
    std::int64_t count = 0;
    forEachGraph(graph, [&](const Graph& part) {
        count += std::ranges::count_if(part.nodes, isConversion);
    });
    return count;
}

/// The type of the first 8-bit activation that has a constant scale.
std::optional<DType> ownBytesOf(const Graph& main) {
    std::optional<DType> own;
    forEachGraph(main, [&](const Graph& graph) {
        for (const Node& node : graph.nodes) {
            if (own || (!node.op.is<QuantizeOp>() && !node.op.is<DequantizeOp>())) {
                continue;
            }
            const OperandList operands = node.op.operands();
            const DType dtype = graph.type(operands[2]).dtype;
            if (byteWidth(dtype) == 1 && !graph.constant(operands[0]) &&
                graph.uniformValue(operands[1])) {
                own = dtype;
            }
        }
    });
    return own;
}

/// The graph with the kernels that one choice of 8-bit type allows.
struct Attempt {
    std::optional<DType> restatedAs; ///< Without one, the model's own types stay.
    DType bytes;
    Graph withKernels;
    Graph withConversions;
    /// The ops that stay in floats, then the conversions that have no kernel.
    std::pair<std::int64_t, std::int64_t> cost;
};

Attempt chooseKernels(Graph graph, std::optional<DType> restatedAs, const PassContext& context) {
    const DType bytes = restatedAs.value_or(context.target.schemes.front().activation);
    if (restatedAs) {
        graph = applyRules(std::move(graph), signednessRules(bytes), context);
    }
    graph = quantizeInterface(std::move(graph), context);
    graph = applyRules(std::move(graph), integerKernelRules(bytes), context);
    std::int64_t floatOps = 0;
    for (const FloatIsland& island : findFloatIslands(graph)) {
        floatOps += std::ssize(island);
    }
    Graph converted = applyRules(graph, conversionRules(), context);
    const std::int64_t conversions = countConversions(converted);
    return {restatedAs, bytes, std::move(graph), std::move(converted), {floatOps, conversions}};
}

/// Runtimes have their kernels for u8 or for i8, and accelerators want one of them throughout. The
/// model's own type stays unless another gains something.
Attempt chooseBytes(const Graph& graph, const PassContext& context) {
    // A limit on rewrites must not sway the choice, or a higher one would not extend a lower one.
    const PassContext trial = context.rewriteLimit ? context.forTrial() : context;
    const Calibration* calibration = context.options.calibration.get();
    std::optional<DType> own = calibration && byteWidth(calibration->activations) == 1
                                   ? calibration->activations
                                   : ownBytesOf(graph);
    if (own && !context.target.schemeFor(*own)) {
        own = context.target.schemes.front().activation;
    }
    Attempt best = chooseKernels(graph, own, trial);
    for (const checkers::QuantizationScheme& scheme : context.target.schemes) {
        const bool isPerfect = best.cost.first == 0 && best.cost.second == 0;
        if (isPerfect || calibration || byteWidth(scheme.activation) != 1 ||
            scheme.activation == own) {
            continue;
        }
        Attempt attempt = chooseKernels(graph, scheme.activation, trial);
        if (attempt.cost < best.cost) {
            best = std::move(attempt);
        }
    }
    return context.rewriteLimit ? chooseKernels(graph, best.restatedAs, context) : std::move(best);
}

} // namespace

Rules quantizationRules() {
    Rules rules;
    for (const Rules& phase :
         {storedWeightRules(), signednessRules(DType::U8), integerKernelRules(DType::U8),
          conversionRules(), quantizationRemedies(), resultScalingRules()}) {
        rules = concatenated(std::move(rules), phase);
    }
    return rules;
}

Graph foldQuantization(Graph graph, const PassContext& context) {
    if (countConversions(graph) == 0 && !context.options.fullInteger) {
        return graph;
    }
    graph = applyRules(std::move(graph), storedWeightRules(), context);
    Attempt chosen = chooseBytes(graph, context);
    // With a calibration, the pass before has chosen the float ops, and has warned of them.
    if ((chosen.cost.first > 0 && !context.options.calibration) || context.options.fullInteger) {
        reportFloatOps(chosen.withKernels,
                       findFloatReasons(chosen.withKernels, chosen.bytes, context.target), context);
    }
    graph = labelIntegerOutputs(std::move(chosen.withConversions), context);
    for (const auto phase : {reinterpretRules, quantizationRemedies, resultScalingRules}) {
        graph = applyRules(std::move(graph), phase(), context);
    }
    return graph;
}

} // namespace circlet::passes
