#include "passes/forms/forms.h"

#include "checkers/cost.h"
#include "passes/place/placement.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// The costs are rough, and the model's own form reads better, so a small gain does not count.
constexpr double kGreatestShare = 0.75;

/// The cost of the nodes that a rule has made for `result`; infinite if the target rejects one.
double costOfNew(const Exprs& results, const Rewriter& r) {
    double cost = 0;
    for (const NodeId id : r.newNodesFor(results)) {
        cost += checkers::costOf(r.graph().node(id), r.graph(), r.target()).value_or(kInfinity);
    }
    return cost;
}

/// Without a rate for the root's kernel, a gain would come only from the guesses at dynamic sizes.
bool isRated(const Rewriter& r) {
    const auto kernel = checkers::select(r.root(), r.graph(), r.target()).kernel;
    return kernel && std::ranges::count(r.target().costs.rates, kernel->builtin,
                                        &checkers::Costs::Rate::builtin) > 0;
}

Rule whereFaster(Rule form, const Placement* placement) {
    form.rewrite.apply = [placement, build = form.rewrite.apply](const Op& op,
                                                                 Rewriter& r) -> Outcome {
        if (placement && placement->isOnDevice(r.root())) { // The costs are the host's.
            return std::nullopt;
        }
        Outcome outcome = build(op, r);
        if (!outcome || !isRated(r)) {
            return std::nullopt;
        }
        const double before = checkers::costOf(r.root(), r.graph(), r.target()).value_or(0);
        return costOfNew(outcome.values, r) < kGreatestShare * before ? outcome : std::nullopt;
    };
    return form;
}

} // namespace

Rules allForms() {
    return concatenated(
        concatenated(convolutionForms(), elementwiseForms()),
        concatenated(concatenated(movementForms(), reductionForms()), integerForms()));
}

Graph chooseForms(Graph graph, const PassContext& context) {
    if (context.target.costs.rates.empty()) {
        return graph;
    }
    Rules rules;
    for (const Rule& form : allForms()) {
        rules.push_back(whereFaster(form, context.placement));
    }
    return applyRules(std::move(graph), rules, context);
}

} // namespace circlet::passes
