// Runtime: LiteRT 2.4.1, through CompiledModel.
// Symptom: The run fails, or an output is never written. CompiledModel lends the application's
//          buffer to the last kernel, which drops it if it allocates its result during the run.
// Graph:   y = TopK(x, 2), where x has a dynamic number of rows.
// Cure:    A cast to the same type, which keeps the buffer, gives the output.
#include "ir/ops/ops.h"
#include "passes/workarounds/copies.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {
namespace {

/// Whether the kernel learns the shape of its result only as it runs.
bool allocatesDuringRun(const Node& node, const GraphView& graph, const checkers::Target& target) {
    if (!node.sizes.empty() || !node.op.regions().empty() || node.op.is<MakeDynamicOp>()) {
        return true;
    }
    const auto kernel = checkers::select(node, graph, target).kernel;
    return kernel &&
           (kernel->builtin == checkers::Builtin::Slice ||
            kernel->builtin == checkers::Builtin::TopKV2) &&
           !graph.type(node.op.operands().front()).isStatic();
}

} // namespace

Graph cureReallocatedOutputs(Graph graph, const PassContext& context) {
    if (!context.target.has(checkers::Defect::ReallocatedOutputs)) {
        return graph;
    }
    Editor editor(std::move(graph));
    for (std::size_t position = 0; position < editor.outputs().size(); ++position) {
        const Value result = editor.outputs()[position].value;
        if (allocatesDuringRun(editor.node(result.node), editor, context.target)) {
            editor.setOutput(position, insertCopy(result, CopyKernel::Cast, editor));
        }
    }
    return std::move(editor).finish();
}

} // namespace circlet::passes
