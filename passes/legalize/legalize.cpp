#include "passes/legalize/legalize.h"

#include "ir/ops/network.h"

namespace circlet::passes {
namespace {

Remedies allRemedies(const PassOptions& options) {
    Remedies remedies;
    // The remedies for single ops come before the two families that apply to any.
    for (const auto family : {
             controlFlowRemedies,
             convolutionRemedies,
             elementwiseRemedies,
             runTimeRemedies,
             indexingRemedies,
             kernelLimitRemedies,
             longSumRemedies,
             movementRemedies,
             poolingRemedies,
             reductionRemedies,
             substituteRemedies,
             rankRemedies,
         }) {
        remedies = joined(std::move(remedies), family());
    }
    return joined(std::move(remedies), typeRemedies(options));
}

} // namespace

bool isStructural(Reason reason) {
    using enum Reason;
    return reason == AxisNotLast || reason == SpatialRank || reason == ExplicitPadding ||
           reason == GroupedConvolution || reason == Dilation;
}

Graph applyRemedies(Graph graph, const Remedies& remedies, const PassContext& context) {
    const auto repair = [&](const Op& op, Rewriter& r) -> Outcome {
        const auto rejection = checkers::select(r.root(), r.graph(), context.target).rejection;
        if (!rejection) {
            return std::nullopt;
        }
        for (const Remedy& remedy : remedies) {
            if (remedy.reason == rejection->reason && remedy.rule.isFor(op)) {
                if (Outcome outcome = remedy.rule.apply(op, r)) {
                    outcome.credit = remedy.rule.name;
                    return outcome;
                }
            }
        }
        return std::nullopt;
    };
    return applyRules(std::move(graph), {{"legalize", repair}}, context);
}

Graph legalizeStructure(Graph graph, const PassContext& context) {
    // A transposed convolution becomes a plain one between reshapes and transposes.
    Remedies remedies = allRemedies(context.options);
    std::erase_if(remedies, [](const Remedy& remedy) {
        return !isStructural(remedy.reason) && remedy.rule.rootOp != &opInfo<ConvTransposeOp>();
    });
    return applyRemedies(std::move(graph), remedies, context);
}

Graph legalize(Graph graph, const PassContext& context) {
    return applyRemedies(std::move(graph), allRemedies(context.options), context);
}

} // namespace circlet::passes
