#pragma once

#include "passes/schedule/scheduler.h"

namespace circlet::passes {

struct Pass {
    std::string_view name;
    Graph (*run)(Graph graph, const PassContext& context);
};

/// The passes that take an imported graph to one that the backend can write, in order.
std::span<const Pass> pipeline();

/// The rules that the options can switch off.
std::set<std::string_view> optionalRuleNames();

/// `passes` is the pipeline, or a front part of it. Unless `context.diagnostics` is blocked after
/// the whole, the target can run every node.
Graph runPasses(std::span<const Pass> passes, Graph graph, const PassContext& context);

} // namespace circlet::passes
