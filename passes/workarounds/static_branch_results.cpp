// Runtime: onert 0.2.0.dev250922.
// Symptom: An If gives wrong values or corrupts memory, if its branches' results differ in shape or
//          only one of them is dynamic.
// Graph:   y = If(c, Concat(x, x), Neg(x)). With c false, y has the other branch's shape.
// Cure:    Every result of both branches is made dynamic.
#include "ir/ops/control.h"
#include "ir/ops/sizes.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {
namespace {

Region withDynamicResults(const Region& branch, const OriginPtr& origin) {
    Editor editor(*branch);
    Builder b(editor);
    b.setOrigin(origin);
    for (std::size_t position = 0; position < branch->outputs.size(); ++position) {
        const Value result = branch->outputs[position].value;
        if (!branch->producer<MakeDynamicOp>(result)) {
            editor.setOutput(position, b.add(MakeDynamicOp{result, b.add(ShapeOfOp{result})}));
        }
    }
    return std::make_shared<const Graph>(std::move(editor).finish());
}

Outcome makeResultsDynamic(const IfOp& op, Rewriter& r) {
    return r.addAll(Op(op).withRegions(
        [&](const Region& branch) { return withDynamicResults(branch, r.origin()); }));
}

} // namespace

Rules staticBranchResultRemedies() {
    return {
        {"make-results-dynamic", Exact, makeResultsDynamic, {Obstacle::StaticBranchResults}},
    };
}

} // namespace circlet::passes
