#include "passes/simplify/simplify.h"

#include "passes/legalize/legalize.h"

namespace circlet::passes {
namespace {

/// The builder folds a node as it adds it. This folds it again once its operands have changed.
Outcome refold(const Op& op, Rewriter& r) {
    return r.root().types.size() == 1 ? r.fold(op, r.type()) : std::nullopt;
}

} // namespace

Rules simplifications() {
    // Kernels need constants and sizes where the model has expressions for them, so folding stays
    // on.
    Rules rules{{"fold", Rounds, refold, RuleKind::Required}};
    for (const auto family : {arithmeticRules, gatedActivationRules, layerRules, attentionRules,
                              inputFoldingRules, normalizationRules, rearrangementRules}) {
        rules = concatenated(std::move(rules), family());
    }
    return rules;
}

Rules allSimplifications() {
    return concatenated(concatenated(simplifications(), activationRules()),
                        concatenated(integerGateRules(), paddingRules()));
}

Graph simplify(Graph graph, const PassContext& context) {
    return applyRules(std::move(graph), simplifications(), context);
}

Graph simplifyKeepingStructure(Graph graph, const PassContext& context) {
    return applyRules(std::move(graph), simplifications(), context, isStructural);
}

Graph fuseKeepingLegal(Graph graph, const PassContext& context) {
    return applyRules(std::move(graph), allSimplifications(), context,
                      [](Obstacle) { return true; });
}

} // namespace circlet::passes
