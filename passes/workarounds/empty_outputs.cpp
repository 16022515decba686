// Runtime: LiteRT 2.4.1, through its Python binding.
// Symptom: Reading an output fails, if it has no elements but points to data.
// Graph:   y = x[1:1].
// Cure:    An output that may be empty is copied into planned memory, where it gets no address. The
//          writer gives an empty constant no buffer.
#include "ir/ops/ops.h"
#include "ir/symbolic/emptiness.h"
#include "passes/workarounds/copies.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// Other kernels may allocate their results as they run, which gives even empty ones an address.
bool hasPlannedMemory(const Op& op) {
    return op.is<InputOp>() || op.is<CastOp>() || op.is<ConcatOp>();
}

} // namespace

Graph cureEmptyOutputs(Graph graph, const PassContext& context) {
    if (!context.target.has(checkers::Defect::EmptyOutputs)) {
        return graph;
    }
    Editor editor(std::move(graph));
    for (std::size_t position = 0; position < editor.outputs().size(); ++position) {
        const Value result = editor.outputs()[position].value;
        const Op& producer = editor.node(result.node).op;
        const Type& type = editor.type(result);
        const bool mayBeEmpty = type.isEmpty() ? !producer.is<ConstOp>()
                                               : std::ranges::any_of(type.shape, mayTurnEmpty);
        if (mayBeEmpty && !hasPlannedMemory(producer)) {
            editor.setOutput(position, insertCopy(result, CopyKernel::Concatenation, editor));
        }
    }
    return std::move(editor).finish();
}

} // namespace circlet::passes
