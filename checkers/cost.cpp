#include "checkers/cost.h"

#include "checkers/select.h"
#include "ir/ops/network.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

/// What a kernel's time grows with: multiply-adds for a product, else its largest tensor.
double workOf(const Candidate& candidate) {
    const Op& op = candidate.node.op;
    const double results = nominalElements(candidate.node.types.front());
    if (op.is<ConvOp>() || op.is<DenseOp>()) {
        return multiplyAddsOf(candidate.node, candidate.graph);
    }
    // A slice or a gather reads only what it writes.
    return op.traits().movedOperands > 0 ? results
                                         : std::max(results, nominalElements(candidate.dataType()));
}

double rateFor(const Candidate& candidate, const Target& target) {
    const auto row = std::ranges::find_if(target.costs.rates, [&](const Costs::Rate& rate) {
        return rate.builtin == candidate.kernel.builtin && (!rate.where || rate.where(candidate));
    });
    return row != target.costs.rates.end() ? row->factor : 1;
}

} // namespace

double nominalElements(const Type& type, double dynamicSize) {
    double count = 1;
    for (const Dim& size : type.shape) {
        count *= size.isStatic() ? static_cast<double>(size.value()) : dynamicSize;
    }
    return count;
}

double multiplyAddsOf(const Node& node, const GraphView& graph, double dynamicSize) {
    const auto count = [&](const Shape& shape) {
        return nominalElements({.shape = shape}, dynamicSize);
    };
    // Each weight meets each position of `image` once.
    const auto overPositions = [&](const Type& image, Value weight) {
        return count(withoutElement(image.shape, image.rank() - 1)) *
               count(graph.type(weight).shape);
    };
    if (const auto* conv = node.op.as<ConvOp>()) {
        return overPositions(node.types.front(), conv->weight);
    }
    if (const auto* conv = node.op.as<ConvTransposeOp>()) {
        return overPositions(graph.type(conv->input), conv->weight);
    }
    if (const auto* dense = node.op.as<DenseOp>()) {
        return overPositions(node.types.front(), dense->weight);
    }
    if (const auto* product = node.op.as<MatMulOp>()) {
        const Type& left = graph.type(product->lhs);
        return count(node.types.front().shape) *
               count({left.shape[left.rank() - (product->transposeLhs ? 2 : 1)]});
    }
    return 0;
}

std::optional<double> costOf(const Node& node, const GraphView& graph, const Target& target) {
    const Decision decision = select(node, graph, target);
    if (!decision.kernel) {
        return decision.rejection ? std::nullopt : std::optional(0.0);
    }
    const Candidate candidate{node, graph, *decision.kernel};
    return target.costs.perOperator + (rateFor(candidate, target) * workOf(candidate));
}

double rateOf(const Node& node, const GraphView& graph, const Target& target) {
    const auto kernel = select(node, graph, target).kernel;
    return kernel ? rateFor({node, graph, *kernel}, target) : 0;
}

} // namespace circlet::checkers
