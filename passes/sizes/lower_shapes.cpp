#include "passes/sizes/lower_shapes.h"
#include "ir/ops/ops.h"
#include "ir/symbolic/symbol.h"
#include "passes/sizes/size_program.h"

namespace circlet::passes {
namespace {

using checkers::Sizes;
using checkers::Target;

std::vector<Sizes> dynamicSizesOf(const Node& node, const GraphView& graph, const Target& target) {
    std::vector<Sizes> dynamic;
    if (const auto kernel = checkers::select(node, graph, target).kernel) {
        for (const Sizes* sizes : kernel->dynamicSizes()) {
            dynamic.push_back(*sizes);
        }
    }
    return dynamic;
}

Symbols symbolsFromOutside(const Op& op, const Target& target);

/// The symbols that a region computes with but cannot read from a tensor of its own.
Symbols symbolsFromOutside(const Graph& region, const Target& target) {
    Symbols needed;
    for (const Node& node : region.nodes) {
        const auto* expression = node.op.as<ShapeExprOp>();
        Dims used = expression ? expression->values : Dims{};
        for (const Sizes& sizes : dynamicSizesOf(node, region, target)) {
            used = concatenated(std::move(used), sizes.values);
        }
        for (const Dim& dim : used) {
            dim.collectSymbols(needed);
        }
        needed.merge(symbolsFromOutside(node.op, target));
    }
    const SymbolSources sources = symbolSourcesOf(region);
    std::erase_if(needed, [&](const auto& symbol) { return sources.contains(symbol.first); });
    return needed;
}

Symbols symbolsFromOutside(const Op& op, const Target& target) {
    Symbols needed;
    for (const Region& region : op.regions()) {
        needed.merge(symbolsFromOutside(*region, target));
    }
    return needed;
}

/// Hands the symbols to the op's regions, as further captures.
Op withSymbolsCaptured(Op op, const Symbols& symbols, SizeProgram& program) {
    op.editFields([&](std::string_view name, FieldRef field) {
        if (name == "captures") {
            for (const auto& [symbolName, symbol] : symbols) {
                std::get<Values*>(field)->push_back(program.vector({symbol}));
            }
        }
    });
    return op.withRegions([&](const Region& region) {
        Editor editor(*region);
        Builder b(editor);
        for (const auto& [name, symbol] : symbols) {
            b.addAll(BindOp{b.add(InputOp{.type = {DType::I32, {1}}}), symbol});
        }
        return std::make_shared<const Graph>(std::move(editor).finish());
    });
}

/// Replaces each ShapeExpr by the tensor that computes it, and drops the Binds.
Graph withoutSymbolicNodes(Editor editor,
                           const std::vector<std::pair<NodeId, Value>>& expressions) {
    // As outputs, the tensors stay current while replacements merge equal nodes.
    const std::size_t outputCount = editor.outputs().size();
    for (const auto& [id, tensor] : expressions) {
        editor.addOutput({}, tensor);
    }
    for (std::size_t index = 0; index < expressions.size(); ++index) {
        editor.replace(expressions[index].first, {editor.outputs()[outputCount + index].value});
    }
    for (NodeId id = 0; id < editor.size(); ++id) {
        if (editor.node(id).op.is<BindOp>()) {
            editor.remove(id);
        }
    }
    editor.truncateOutputs(outputCount);
    return std::move(editor).finish();
}

Graph lower(const Graph& graph, const Target& target) {
    Editor editor(graph);
    Builder b(editor);
    SizeProgram program(graph, b);
    const auto tensorOf = [&](const Dims& values, const Ints& shape, DType dtype) {
        return cast(reshape(program.vector(values, dtype), toDims(shape)), dtype);
    };
    // The program serves the whole graph, so it gets a scope of its own.
    b.setOrigin(std::make_shared<const Origin>(Origin{.modulePath = "shapes"}));

    // Replacing nodes may merge others, so the ones that only gain operands come first.
    std::vector<std::pair<NodeId, Value>> expressions;
    for (NodeId id = 0; id < graph.size(); ++id) {
        Node node = graph.node(id);
        if (const auto* op = node.op.as<ShapeExprOp>()) {
            expressions.emplace_back(id, tensorOf(op->values, op->shape, op->dtype));
        }
        for (const Sizes& sizes : dynamicSizesOf(node, graph, target)) {
            node.sizes.push_back(tensorOf(sizes.values, sizes.tensorShape(), DType::I32));
        }
        const Symbols symbols = symbolsFromOutside(node.op, target);
        if (!symbols.empty()) {
            node.op = withSymbolsCaptured(node.op, symbols, program);
        }
        if (!node.sizes.empty() || !symbols.empty()) {
            editor.update(id, std::move(node));
        }
    }
    Graph lowered = withoutSymbolicNodes(std::move(editor), expressions);
    return transformRegions(std::move(lowered),
                            [&](const Graph& region) { return lower(region, target); });
}

} // namespace

Graph lowerShapes(Graph graph, const PassContext& context) {
    return lower(graph, context.target);
}

} // namespace circlet::passes
