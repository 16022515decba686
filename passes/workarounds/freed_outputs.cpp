// Runtime: onert 0.2.0.dev250922.
// Symptom: An output holds another tensor's values. onert frees a tensor after its last reader,
//          even if that tensor is an output.
// Graph:   y = Neg(x); z = Exp(Abs(Sin(y))), with both y and z as outputs.
// Cure:    An output that is also read is copied, and nothing reads the copy. An update
//          of a dynamic input needs none: its memory is not planned, and so is not freed early.
#include "ir/ops/movement.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

bool updatesDynamicInput(Value output, const GraphView& graph) {
    const auto* update = graph.producer<UpdateSliceOp>(output);
    const auto* dynamic = update ? graph.producer<MakeDynamicOp>(update->input) : nullptr;
    const auto* input = dynamic ? graph.producer<InputOp>(dynamic->input) : nullptr;
    return input && !input->name.empty();
}

} // namespace

bool isFreedOutput(Value output, const Editor& editor, const checkers::Target& target) {
    // Uses are counted by node, and its other results may be outputs too.
    const auto isOfSameNode = [&](const Output& other) { return other.value.node == output.node; };
    const int uses = editor.useCount(output.node);
    return target.has(checkers::Defect::FreedOutputs) && uses > 1 &&
           !updatesDynamicInput(output, editor) &&
           (editor.node(output.node).types.size() == 1 ||
            uses > std::ranges::count_if(editor.outputs(), isOfSameNode));
}

} // namespace circlet::passes
