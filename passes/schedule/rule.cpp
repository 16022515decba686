#include "passes/schedule/rule.h"

#include <algorithm>

namespace circlet::passes {

bool Rewrite::isFor(const OpInfo& op) const {
    return rootOps.empty() || std::ranges::find(rootOps, &op) != rootOps.end();
}

Rule::Rule(std::string_view ruleName, Exactness effect, Rewrite function, RuleKind when)
    : name(ruleName), exactness(effect), rewrite(std::move(function)), kind(when) {}

Rule::Rule(std::string_view ruleName, Exactness effect, Rewrite function,
           std::vector<Reason> reasons)
    : name(ruleName), exactness(effect), rewrite(std::move(function)), kind(RuleKind::Remedy),
      repairedReasons(std::move(reasons)) {}

bool Rule::repairs(Reason reason) const {
    return std::ranges::find(repairedReasons, reason) != repairedReasons.end();
}

} // namespace circlet::passes
