// Runtime: onert 0.2.0.dev250922.
// Symptom: After a run in which a While makes no iteration, the next run fails.
// Graph:   y = Loop(count, x), with a count of 0 in the first run and 2 in the second.
// Cure:    An If tests the condition first, and enters the loop only if it holds.
#include "ir/build/inline_region.h"
#include "ir/ops/control.h"
#include "ir/ops/sizes.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// Tests the condition once more, outside, and enters the loop only if it holds.
Outcome guardLoop(const WhileOp& op, Rewriter& r) {
    const Exprs initial = r[op.initial];
    const Exprs captures = r[op.captures];
    if (std::ranges::any_of(op.condition->nodes,
                            [](const Node& node) { return node.op.is<BindOp>(); })) {
        return std::nullopt;
    }
    const Expr enters = inlineRegion(r, *op.condition, concatenated(initial, captures)).front();
    const auto runLoop = [&] {
        return r.addAll(WhileOp{{initial.begin(), initial.end()},
                                {captures.begin(), captures.end()},
                                op.condition,
                                op.body,
                                true});
    };
    if (enters.uniformValue() == 1) {
        return runLoop();
    }

    IfOp guard{.condition = enters, .results = r.root().types};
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
