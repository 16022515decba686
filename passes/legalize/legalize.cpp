#include "passes/legalize/legalize.h"

#include "ir/ops/network.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {

namespace {

Rules generalRemedies() {
    Rules remedies;
    // The remedies for single ops come before the families that apply to any.
    for (const auto family : {
             staticBranchResultRemedies,
             zeroIterationLoopRemedies,
             cachedWeightRemedies,
             bitwiseRemedies,
             controlFlowRemedies,
             convolutionRemedies,
             matrixRemedies,
             elementwiseRemedies,
             emptyOperandRemedies,
             deferredAllocationRemedies,
             indexingRemedies,
             kernelLimitRemedies,
             longSumRemedies,
             movementRemedies,
             poolingRemedies,
             reductionRemedies,
             rankRemedies,
             typeRemedies,
             wideIntegerRemedies,
             integerRemedies,
         }) {
        remedies = concatenated(std::move(remedies), family());
    }
    return remedies;
}

} // namespace

Rules allRemedies() {
    return concatenated(compositeRemedies(), generalRemedies());
}

bool isStructural(Obstacle obstacle) {
    using enum Obstacle;
    return obstacle == AxisNotLast || obstacle == SpatialRank || obstacle == ExplicitPadding ||
           obstacle == GroupedConvolution || obstacle == Dilation;
}

Rules structuralRemedies() {
    Rules remedies = generalRemedies();
    for (Rule& remedy : remedies) {
        // A transposed convolution becomes a plain one between reshapes and transposes.
        if (remedy.rewrite.rootOps != std::vector{&opInfo<ConvTransposeOp>()}) {
            std::erase_if(remedy.obstacles, std::not_fn(isStructural));
        }
    }
    std::erase_if(remedies, [](const Rule& remedy) { return remedy.obstacles.empty(); });
    // These make transposes too. Only the types are not final yet.
    for (Rule& remedy : compositeRemedies()) {
        std::erase(remedy.obstacles, Obstacle::KernelType);
        remedies.push_back(std::move(remedy));
    }
    return remedies;
}

Graph legalizeStructure(Graph graph, const PassContext& context) {
    return applyRules(std::move(graph), structuralRemedies(), context);
}

Graph legalize(Graph graph, const PassContext& context) {
    return applyRules(std::move(graph), allRemedies(), context);
}

} // namespace circlet::passes
