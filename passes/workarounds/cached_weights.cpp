// Runtime: LiteRT 2.4.1, through CompiledModel with several threads.
// Symptom: A convolution keeps the weights of the first run. Its kernel takes weights in the
//          application's memory for a constant, and transposes them only once.
// Graph:   y = Conv(x, w), where w is a model input that already has the kernel's layout.
// Cure:    The convolution gets a copy of the weights.
#include "ir/ops/network.h"
#include "ir/ops/structure.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {
namespace {

Outcome copyWeights(const ConvOp& op, Rewriter& r) {
    ConvOp conv = op;
    conv.weight = r.add(CopyOp{.input = op.weight});
    return r.add(std::move(conv));
}

} // namespace

Rules cachedWeightRemedies() {
    return {
        {"copy-weights", Exact, copyWeights, {Obstacle::FedWeights}},
    };
}

} // namespace circlet::passes
