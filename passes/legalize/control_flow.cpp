// Remedies for If.
#include "ir/ops/control.h"
#include "ir/ops/structure.h"
#include "passes/legalize/legalize.h"

#include <memory>
#include <utility>

namespace circlet::passes {
namespace {

/// Gives an If that captures nothing an operand: the branches take the condition, and ignore it.
Outcome captureCondition(const IfOp& op, Rewriter& r) {
    IfOp capturing = op;
    capturing.captures.push_back(op.condition);
    return r.addAll(Op(capturing).withRegions([&](const Region& branch) {
        Editor editor(*branch);
        Builder(editor).add(InputOp{.type = r[op.condition].type()});
        return std::make_shared<const Graph>(std::move(editor).finish());
    }));
}

} // namespace

Rules controlFlowRemedies() {
    return {
        {"capture-condition", Exact, captureCondition, {Obstacle::NoCaptures}},
    };
}

} // namespace circlet::passes
