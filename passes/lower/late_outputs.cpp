#include "passes/lower/late_outputs.h"

#include "ir/ops/ops.h"

namespace circlet::passes {
namespace {

/// Whether the kernel learns the shape of its result only as it runs.
bool allocatesLate(const Node& node, const GraphView& graph, const checkers::Target& target) {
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

Graph copyLateOutputs(Graph graph, const PassContext& context) {
    if (context.target.outputsMayBeAllocatedLate) {
        return graph;
    }
    Editor editor(std::move(graph));
    for (std::size_t position = 0; position < editor.outputs().size(); ++position) {
        const Value result = editor.outputs()[position].value;
        const Node& producer = editor.node(result.node);
        if (!allocatesLate(producer, editor, context.target)) {
            continue;
        }
        // A cast takes every type and rank. The builder would fold this one away.
        const Type& type = editor.type(result);
        Node copy{
            .op = CastOp{.input = result, .dtype = type.dtype, .quantization = type.quantization},
            .types = {type},
            .origin = producer.origin};
        editor.setOutput(position, {editor.insert(std::move(copy))});
    }
    return std::move(editor).finish();
}

} // namespace circlet::passes
