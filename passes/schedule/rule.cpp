#include "passes/schedule/rule.h"

#include <algorithm>

namespace circlet::passes {

bool Rewrite::isFor(const OpInfo& op) const {
    return rootOps.empty() || std::ranges::find(rootOps, &op) != rootOps.end();
}

Rule::Rule(std::string_view ruleName, Exactness effect, Rewrite function, RuleKind when)
    : name(ruleName), exactness(effect), rewrite(std::move(function)), kind(when) {}

Rule::Rule(std::string_view ruleName, Exactness effect, Rewrite function, Obstacles removed)
    : name(ruleName), exactness(effect), rewrite(std::move(function)), kind(RuleKind::Remedy),
      obstacles(std::move(removed)) {}

bool Rule::removesAny(const Obstacles& met) const {
    return std::ranges::find_first_of(obstacles, met) != obstacles.end();
}

} // namespace circlet::passes
