// Runtime: LiteRT 2.4.1.
// Symptom: An If gives wrong values or fails. LiteRT stores its results in one way while all shapes
//          are known beforehand and agree, and in another once they do not; after that change, the
//          branches still write to the old place. It also sizes the branch that is not taken, which
//          may not fit the inputs, as far as that branch's first dynamic tensor.
// Graph:   y = If(c, Add(a, b), Neg(a)), with c false and shapes of a and b that do not broadcast.
// Cure:    Each branch starts by computing one more result, which is dynamic.
#include "ir/build/builder.h"
#include "ir/ops/control.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

Type spareType() {
    return {DType::I32, {1}};
}

Region withSpareResult(const Region& branch, const OriginPtr& origin) {
    Editor editor(*branch);
    Builder b(editor);
    b.setOrigin(origin);
    const Expr one = b.add(InputOp{.type = spareType()});
    editor.addOutput("", b.add(MakeDynamicOp{one, one}));
    // Nodes are ordered by the outputs that need them, so this output goes first.
    Graph graph = std::move(editor).finish();
    std::ranges::rotate(graph.outputs, graph.outputs.end() - 1);
    return std::make_shared<const Graph>(Editor(std::move(graph)).finish());
}

/// The results of the same If with a spare one.
Values withSpareResult(IfOp op, Builder& b) {
    op.captures.push_back(b.integers(DType::I32, {1}));
    op.thenBranch = withSpareResult(op.thenBranch, b.origin());
    op.elseBranch = withSpareResult(op.elseBranch, b.origin());
    op.results.insert(op.results.begin(), spareType());
    const Exprs results = b.addAll(op);
    return {results.begin() + 1, results.end()};
}

Graph makeDynamic(Graph graph) {
    Editor editor(transformRegions(std::move(graph), makeDynamic));
    Builder b(editor);
    const NodeId count = editor.size();
    for (NodeId id = 0; id < count; ++id) {
        if (const auto* op = editor.isAlive(id) ? editor.node(id).op.as<IfOp>() : nullptr) {
            b.setOrigin(editor.node(id).origin);
            editor.replace(id, withSpareResult(*op, b));
        }
    }
    return std::move(editor).finish();
}

} // namespace

Graph cureBranchStorage(Graph graph, const PassContext& context) {
    return context.target.has(checkers::Defect::BranchStorage) ? makeDynamic(std::move(graph))
                                                               : std::move(graph);
}

} // namespace circlet::passes
