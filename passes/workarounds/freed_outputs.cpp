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
    return target.has(checkers::Defect::FreedOutputs) && editor.useCount(output.node) > 1 &&
           !updatesDynamicInput(output, editor);
}

} // namespace circlet::passes
