// Runtime: onert 0.2.0.dev250922.
// Symptom: After a run in which a While makes no iteration, the next run fails.
// Graph:   y = Loop(count, x), with a count of 0 in the first run and 2 in the second.
// Cure:    An If tests the condition first, and enters the loop only if it holds.
#include "ir/ops/control.h"
#include "ir/ops/sizes.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {
namespace {

/// Repeats a region's nodes in the graph being built. Nothing if it binds sizes of its own.
std::optional<Exprs> inlineRegion(const Graph& region, const Exprs& arguments, Builder& b) {
    std::vector<Exprs> results;
    for (const Node& node : region.nodes) {
        if (node.op.is<BindOp>()) {
            return std::nullopt;
        }
        const Op op =
            node.op.withOperands([&](Value old) -> Value { return results[old.node][old.index]; });
        results.push_back(results.size() < arguments.size() ? Exprs{arguments[results.size()]}
                                                            : b.addAll(op));
    }
    Exprs outputs;
    for (const Output& output : region.outputs) {
        outputs.push_back(results[output.value.node][output.value.index]);
    }
    return outputs;
}

/// Tests the condition once more, outside, and enters the loop only if it holds.
Outcome guardLoop(const WhileOp& op, Rewriter& r) {
    const Exprs initial = r[op.initial];
    const Exprs captures = r[op.captures];
    const auto enters = inlineRegion(*op.condition, concatenated(initial, captures), r);
    if (!enters) {
        return std::nullopt;
    }
    const auto runLoop = [&] {
        return r.addAll(WhileOp{{initial.begin(), initial.end()},
                                {captures.begin(), captures.end()},
                                op.condition,
                                op.body,
                                true});
    };
    if (enters->front().uniformValue() == 1) {
        return runLoop();
    }

    IfOp guard{.condition = enters->front(), .results = r.root().types};
    OpenRegion entered(r.graph(), guard.captures, {});
    OpenRegion skipped(r.graph(), guard.captures, {});
    const Values afterLoop = r.within(entered, runLoop);
    const Values unchanged = r.within(skipped, [&] { return Exprs(initial); });
    guard.thenBranch = std::move(entered).close(afterLoop);
    guard.elseBranch = std::move(skipped).close(unchanged);
    return r.addAll(guard);
}

} // namespace

Rules zeroIterationLoopRemedies() {
    return {
        {"guard-loop", Exact, guardLoop, {Obstacle::ZeroIterations}},
    };
}

} // namespace circlet::passes
