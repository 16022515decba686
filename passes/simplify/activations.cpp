// Fuses a clamp into the kernel before it.
#include "ir/ops/network.h"
#include "passes/simplify/simplify.h"
#include "passes/simplify/single_use_producer.h"

namespace circlet::passes {
namespace {

template <class Layer>
bool takesActivation(const Layer& /*layer*/) {
    return true;
}

bool takesActivation(const BinaryOp& op) {
    return op.kind == BinaryKind::Add || op.kind == BinaryKind::Sub || op.kind == BinaryKind::Mul;
}

/// Removes a Clamp. Exact.
template <class Layer>
Outcome fuseActivation(const ClampOp& op, Rewriter& r) {
    const auto source = singleUseProducerOf(r[op.input], r);
    const Layer* found = source ? source->value.template producer<Layer>() : nullptr;
    if (!source || !found || op.asActivation() == Activation::None ||
        found->activation != Activation::None || !takesActivation(*found)) {
        return std::nullopt;
    }
    Layer layer = *found;
    layer.activation = op.asActivation();
    r.nameAfter(source->value);
    return source->path.applyTo(r.add(std::move(layer)));
}

} // namespace

Rules activationRules() {
    return {
        {"fuse-activation-into-conv", Exact, fuseActivation<ConvOp>},
        {"fuse-activation-into-dense", Exact, fuseActivation<DenseOp>},
        {"fuse-activation-into-binary", Exact, fuseActivation<BinaryOp>},
    };
}

} // namespace circlet::passes
