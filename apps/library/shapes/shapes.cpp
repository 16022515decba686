#include "apps/library/shapes/shapes.h"

#include "apps/library/shapes/conditions.h"
#include "apps/library/shapes/program.h"
#include "ir/ops/structure.h"
#include "ir/support/limits.h"
#include "ir/support/parallel.h"
#include "passes/sizes/infer_shapes.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace circlet {
namespace {

/// Collects the tensors in the model's order, with the solved symbols replaced.
class TensorList {
public:
    TensorList(ShapedTensors inputs, const std::map<std::string, Dim>& replacements)
        : tensors_(std::move(inputs)), replacements_(replacements) {
        for (const ShapedTensor& input : tensors_) {
            places_.try_emplace(input.name, places_.size());
        }
    }

    /// The first tensor of each name counts.
    const ShapedTensor& add(const SourceTensor& source) {
        const auto [place, isNew] = places_.try_emplace(source.name, tensors_.size());
        if (isNew) {
            tensors_.push_back({source.name, source.type, source.isConstant});
            if (std::optional<Type>& type = tensors_.back().type) {
                for (Dim& size : type->shape) {
                    size = size.substitute(replacements_);
                }
            }
        }
        return tensors_[place->second];
    }

    void add(const SourceNode& node) {
        for (const SourceTensor& tensor : concatenated(node.inputs, node.outputs)) {
            if (!tensor.name.empty() && tensor.isTensor) {
                add(tensor);
            }
        }
    }

    ShapedTensors take() && { return std::move(tensors_); }

private:
    ShapedTensors tensors_;
    std::unordered_map<std::string, std::size_t> places_;
    const std::map<std::string, Dim>& replacements_;
};

void describe(frontend::ImportedModel model, ShapeReport& report) {
    for (const Node& node : std::span(model.graph.nodes).first(model.graph.inputCount())) {
        report.inputs.push_back({node.op.as<InputOp>()->name, node.types.front()});
    }
    report.symbols = passes::inputSymbolsOf(model.graph);
    const passes::SolvedGraph solved = passes::solveSizes(std::move(model.graph));

    // The main graph comes first, since a subgraph or a function may use its names again.
    std::ranges::stable_partition(model.nodes, [](const SourceNode& node) { return !node.parent; });
    TensorList list(report.inputs, solved.replacements);
    for (const SourceNode& node : model.nodes) {
        list.add(node);
    }
    for (const auto& [name, value] : solved.graph.outputs) {
        const OriginPtr& origin = solved.graph.node(value.node).origin;
        const bool isKnown = !origin || !origin->guessed;
        report.outputs.push_back(list.add(
            SourceTensor{name, isKnown ? std::optional(solved.graph.type(value)) : std::nullopt}));
    }
    report.tensors = std::move(list).take();
    report.conditions = conditionsOf(solved, model.premises);
    report.program = sizeProgram(report.inputs, report.outputs);
}

} // namespace

ShapeReport inferModelShapes(const ConvertOptions& options) {
    frontend::ImportOptions import = options.import;
    import.trustsDeclaredDims = true;
    import.describesNodes = true;
    ShapeReport report;
    withThreads(options.threads, [&] {
        describe(frontend::importModel(options.input, import, report.diagnostics), report);
    });
    return report;
}

Interval rangeOf(const Dim& size) {
    Symbols symbols = symbolsIn(size);
    // Without its default bound, a symbol leaves open all that grows with it.
    for (auto& [name, symbol] : symbols) {
        if (symbol.bounds().hi >= limits::kDim) {
            symbol = withBounds(symbol, {symbol.bounds().lo, INT64_MAX});
        }
    }
    const auto [lo, hi] = size.substitute(symbols).bounds();
    return {std::max<std::int64_t>(lo, 0), hi >= limits::kDim ? INT64_MAX : hi};
}

} // namespace circlet
