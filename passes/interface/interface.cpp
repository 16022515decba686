#include "passes/interface/interface.h"
#include "ir/build/rebuild.h"
#include "ir/ops/structure.h"
#include "passes/workarounds/workarounds.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

/// A loop hands a region's outputs to its inputs one by one, so an input must keep its place.
bool passesThrough(const InputOp& input, const Output& output, std::size_t position) {
    return output.name.empty() ? output.value.node == position : input.name == output.name;
}

Graph separate(Graph graph, const checkers::Target& target) {
    Editor editor(transformRegions(
        std::move(graph), [&](Graph region) { return separate(std::move(region), target); }));
    cureFreedRegionOperands(editor, target);
    Builder b(editor);
    std::set<Value> taken;
    for (std::size_t position = 0; position < editor.outputs().size(); ++position) {
        const Output output = editor.outputs()[position];
        const auto* input = editor.producer<InputOp>(output.value);
        if (!taken.insert(output.value).second || isConstantOutput(output.value, editor, target) ||
            (input ? !passesThrough(*input, output, position)
                   : isFreedOutput(output.value, editor, target))) {
            b.setOrigin(editor.node(output.value.node).origin);
            editor.setOutput(position,
                             b.add(CopyOp{output.value, static_cast<std::int64_t>(position) + 1}));
        }
    }
    return std::move(editor).finish();
}

} // namespace

Graph dropEmptyInputs(Graph graph, const PassContext& context) {
    if (context.target.leastInputSize == 0 ||
        std::ranges::none_of(graph.inputTypes(), &Type::isEmpty)) {
        return graph;
    }
    return rebuild(graph, [&](NodeId, const Op& op, Builder& b) {
        const auto* input = op.as<InputOp>();
        if (!input || !input->type.isEmpty()) {
            return b.addAll(op);
        }
        context.diagnostics.add(
            Reason::EmptyInput,
            fmt::format("input '{}' is always empty, so it is left out", input->name));
        return Exprs{filled(b, input->type.dtype, input->type.shape, 0)};
    });
}

Graph separateOutputs(Graph graph, const PassContext& context) {
    return separate(std::move(graph), context.target);
}

} // namespace circlet::passes
