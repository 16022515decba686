// Runtime: LiteRT 2.4.1.
// Symptom: Arithmetic overwrites a tensor that is still needed. A reshape shares its operand's
//          memory, and arithmetic reuses the memory of an operand that nothing else reads. LiteRT
//          counts the readers of the reshape and of the first tensor in that memory, but not of
//          those in between.
// Graph:   s = Add(Mul(a, a), a); y = Neg(Mul(Reshape(s), b)); z = Neg(s). z is wrong.
// Cure:    The reshape gets a copy of its operand.
#include "ir/ops/ops.h"
#include "passes/workarounds/copies.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {
namespace {

bool mayOverwriteOperand(const Op& op) {
    using enum BinaryKind;
    if (const auto* binary = op.as<BinaryOp>()) {
        return binary->kind == Add || binary->kind == Sub || binary->kind == Mul ||
               binary->kind == Div;
    }
    return op.is<SoftmaxOp>() || op.is<UpdateSliceOp>();
}

/// Whether `value` is a chain of reshapes, each read once, of a tensor whose other readers go
/// uncounted.
bool hidesReaders(Value value, const Editor& editor) {
    const auto* view = editor.producer<ReshapeOp>(value);
    if (!view || editor.useCount(value.node) > 1) {
        return false;
    }
    if (editor.useCount(view->input.node) == 1) {
        return hidesReaders(view->input, editor);
    }
    const Op& source = editor.node(view->input.node).op;
    return source.is<ReshapeOp>() || mayOverwriteOperand(source);
}

/// The same reshape in memory of its own. The copy is made on a side that is not a scalar.
Value detached(Value view, Editor& editor) {
    Node reshape = editor.node(view.node);
    if (editor.type(reshape.op.operands().front()).rank() == 0) {
        return insertCopy(view, CopyKernel::Concatenation, editor);
    }
    reshape.op = reshape.op.withOperands(
        [&](Value input) { return insertCopy(input, CopyKernel::Concatenation, editor); });
    return {editor.insert(std::move(reshape))};
}

Graph protect(Graph graph) {
    Editor editor(transformRegions(std::move(graph), protect));
    const NodeId count = editor.size();
    for (NodeId id = 0; id < count; ++id) {
        if (!editor.isAlive(id) || !mayOverwriteOperand(editor.node(id).op)) {
            continue;
        }
        Node node = editor.node(id);
        const Dim written = node.types.front().elementCount();
        node.op = node.op.withOperands([&](Value operand) {
            const bool fits = !provablyDifferent(editor.type(operand).elementCount(), written);
            return fits && hidesReaders(operand, editor) ? detached(operand, editor) : operand;
        });
        if (node.op.operands() != editor.node(id).op.operands()) {
            editor.update(id, std::move(node));
        }
    }
    return std::move(editor).finish();
}

} // namespace

Graph cureInPlaceReshapes(Graph graph, const PassContext& context) {
    return context.target.has(checkers::Defect::InPlaceReshapes) ? protect(std::move(graph))
                                                                 : std::move(graph);
}

} // namespace circlet::passes
