#pragma once

#include "passes/schedule/rewriter.h"

namespace circlet::passes {

/// What a rule does to the numbers. The order in which one kernel adds its terms does not count.
enum class Exactness : std::uint8_t {
    Exact,
    Rounds,  ///< Floats may round differently.
    Narrows, ///< Large integers may change, so the rule needs the user's consent.
};
using enum Exactness;

/// When a rule is tried.
enum class RuleKind : std::uint8_t {
    Optimization, ///< Unless -O0 or --disable switches it off.
    Default,      ///< Unless --disable switches it off.
    Required,     ///< Always.
    Remedy,       ///< On a node that meets one of the rule's obstacles.
};

/// A stateless function of one root node, and the ops that it takes.
class Rewrite {
public:
    /// None, for a rule that its pass applies without the scheduler.
    Rewrite() = default;
    /// One function for each op.
    template <OpRecord... T>
    Rewrite(Outcome (*... functions)(const T&, Rewriter&))
        : rootOps{&opInfo<T>()...}, apply([functions...](const Op& op, Rewriter& r) {
              Outcome outcome = std::nullopt;
              (..., (op.is<T>() ? void(outcome = functions(*op.as<T>(), r)) : void()));
              return outcome;
          }) {}
    /// One function for any op.
    template <std::invocable<const Op&, Rewriter&> Function>
    Rewrite(Function function) : apply(std::move(function)) {}

    bool isFor(const OpInfo& op) const;

    std::vector<const OpInfo*> rootOps; ///< Empty for any.
    std::function<Outcome(const Op&, Rewriter&)> apply;
};

/// A row of a table of rules. The options, the statistics and the manual all derive from the rows.
struct Rule {
    Rule(std::string_view ruleName, Exactness effect, Rewrite function,
         RuleKind when = RuleKind::Optimization);
    /// A remedy. It never restates a condition: the target's table alone says what is wrong.
    Rule(std::string_view ruleName, Exactness effect, Rewrite function, Obstacles removed);

    bool isOptional() const { return kind == RuleKind::Optimization || kind == RuleKind::Default; }
    bool removesAny(const Obstacles& met) const;

    std::string_view name;
    Exactness exactness;
    Rewrite rewrite;
    RuleKind kind;
    Obstacles obstacles; ///< If there are any, the rule is tried only where one of them is met.
};
using Rules = std::vector<Rule>;

} // namespace circlet::passes
