// Runtime: onert 0.2.0.dev250922.
// Symptom: An If or a While reads wrong values. onert frees a tensor after its last reader, and
//          does not count these two as readers. It also lets their constant operands share memory
//          with tensors that are written later.
// Graph:   t = Neg(x); y = If(c, Add(t, Exp(Abs(t))), t), with Exp and Abs outside the branch.
// Cure:    Each operand that is a constant, or has another reader, is copied.
#include "ir/ops/structure.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {

void cureFreedRegionOperands(Editor& editor, const checkers::Target& target) {
    if (!target.has(checkers::Defect::FreedRegionOperands)) {
        return;
    }
    Builder b(editor);
    const NodeId count = editor.size();
    for (NodeId id = 0; id < count; ++id) {
        if (editor.node(id).op.regions().empty()) {
            continue;
        }
        Node node = editor.node(id);
        b.setOrigin(node.origin);
        std::int64_t position = 0;
        node.op = node.op.withOperands([&](Value operand) -> Value {
            const bool isSafe =
                editor.producer<InputOp>(operand) ||
                (editor.useCount(operand.node) == 1 && !editor.producer<ConstOp>(operand));
            // Copies of outputs count from 1, so a negative instance merges with none of them.
            const std::int64_t instance = -((std::int64_t{id} << 32U) + ++position);
            return isSafe ? operand : b.add(CopyOp{operand, instance});
        });
        editor.update(id, std::move(node));
    }
}

} // namespace circlet::passes
