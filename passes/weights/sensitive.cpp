#include "passes/weights/sensitive.h"

#include "ir/ops/ops.h"
#include "passes/weights/blocks.h"
#include "passes/weights/packed_layers.h"

namespace circlet::passes {
namespace {

bool onlyRearranges(const Op& op) {
    return op.is<ReshapeOp>() || op.is<TransposeOp>() || op.is<BroadcastOp>() || op.is<CopyOp>() ||
           op.is<MakeDynamicOp>();
}

const Op& sourceOf(Value value, const Graph& graph) {
    const Op& op = graph.node(value.node).op;
    return onlyRearranges(op) ? sourceOf(op.operands().front(), graph) : op;
}

} // namespace

SensitiveWeights::SensitiveWeights(const Graph& graph) {
    for (const Node& node : graph.nodes) {
        // An entry point for prompts only caches its last values, and must share their weights.
        if (const auto* cached = node.op.as<UpdateSliceOp>()) {
            addLayersBehind(cached->update, graph);
        } else if (const auto* product = node.op.as<MatMulOp>();
                   product && sourceOf(product->lhs, graph).is<SoftmaxOp>()) {
            addLayersBehind(product->rhs, graph);
        }
    }
}

void SensitiveWeights::addLayersBehind(Value values, const Graph& graph) {
    const Op& source = sourceOf(values, graph);
    if (const auto* joined = source.as<ConcatOp>(); joined && !joined->inputs.empty()) {
        addLayersBehind(joined->inputs.back(), graph);
    } else if (const auto* layer = source.as<DenseOp>(); layer && graph.constant(layer->weight)) {
        valueLayers_.insert(graph.constant(layer->weight)->digest());
    }
}

WeightFormat SensitiveWeights::formatFor(const Constant& matrix, WeightFormat format,
                                         const checkers::Target& target) const {
    // Only a vocabulary is this tall. A large model's is not, and loses less.
    constexpr std::int64_t kVocabularyRatio = 16;
    const bool isSensitive = matrix.shape().front() > kVocabularyRatio * matrix.shape().back() ||
                             valueLayers_.contains(matrix.digest());
    return isSensitive && bitsOf(format) == 4 ? kernelFormat(8, target).value_or(format) : format;
}

} // namespace circlet::passes
