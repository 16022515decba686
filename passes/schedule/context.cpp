#include "passes/schedule/context.h"

#include "passes/schedule/rule.h"
#include "passes/schedule/statistics.h"

namespace circlet::passes {

bool PassOptions::allows(const Rule& rule) const {
    if (disabledRules.contains(rule.name) ||
        (!onlyRules.empty() && !onlyRules.contains(rule.name))) {
        return false;
    }
    return (optimize || rule.kind != RuleKind::Optimization) &&
           (rule.exactness != Narrows || accepts(Reason::NarrowedType));
}

bool PassContext::isOverLimit(const Rule& rule) const {
    return rewriteLimit && rule.isOptional() && rewriteLimit->fired >= rewriteLimit->limit;
}

void PassContext::countFiring(const Rule& rule, const OriginPtr& origin) const {
    if (statistics) {
        statistics->addFiring(rule.name);
    }
    if (rewriteLimit && rule.isOptional()) {
        ++rewriteLimit->fired;
        rewriteLimit->last = {rewriteLimit->runningPass, rule.name, origin ? *origin : Origin{}};
    }
}

PassContext PassContext::forTrial() const {
    PassContext trial = *this;
    trial.statistics = nullptr;
    trial.rewriteLimit = nullptr;
    return trial;
}

} // namespace circlet::passes
