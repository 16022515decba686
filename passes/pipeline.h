#pragma once

#include "passes/invariants.h"
#include "passes/schedule/scheduler.h"

namespace circlet::passes {

struct Pass {
    std::string_view name;
    Graph (*run)(Graph graph, const PassContext& context);
    std::string_view summary;
    Rules (*rules)() = nullptr; ///< Those that it may fire, if any.
};

/// Passes that together establish an invariant, unless the model is refused.
struct Stage {
    std::string_view name;
    std::span<const Pass> passes;
    std::string_view invariant;
    Finding (*findViolation)(const Graph& graph, const checkers::Target& target);
};

/// The stages that take an imported graph to one that the backend can write, in order.
std::span<const Stage> stages();
/// Their passes, in order.
std::span<const Pass> pipeline();
/// In the pipeline. Fails with a usage error that lists the names.
std::size_t positionOf(std::string_view passName);

struct ListedRule {
    Rule rule;
    std::vector<std::string_view> passes; ///< Those that may fire it.
};

/// Each rule of the pipeline once, in the order of first use.
std::vector<ListedRule> allRules();

/// Runs any passes, in the order given. Unless `context.diagnostics` is blocked after the whole
/// pipeline, the target can run every node. With `verifyEach`, checks the types after each pass and
/// the invariant after each complete stage; a failure is an internal error.
Graph runPasses(std::span<const Pass> passes, Graph graph, const PassContext& context,
                bool verifyEach = false);

} // namespace circlet::passes
