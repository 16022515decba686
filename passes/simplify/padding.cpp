// Delegates and quantisers take a border of zeros, but often none of minus infinity.
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "passes/simplify/simplify.h"

namespace circlet::passes {
namespace {

bool isNeverNegative(const Expr& x) {
    if (const auto* clamp = x.producer<ClampOp>()) {
        return clamp->lo >= 0;
    }
    if (x.producer<TransposeOp>() || x.producer<ReshapeOp>()) {
        return isNeverNegative(x.operand(x.op().operands().front()));
    }
    const auto* conv = x.producer<ConvOp>();
    const auto* binary = x.producer<BinaryOp>();
    const auto rectifies = [](const auto* op) {
        return op && (op->activation == Activation::Relu || op->activation == Activation::Relu6);
    };
    return rectifies(conv) || rectifies(binary);
}

/// Zeros never win a maximum over a rectified image, as long as each window sees the image.
Outcome padWithZeros(const PoolOp& op, Rewriter& r) {
    const auto* padding = r[op.input].producer<PadOp>();
    if (op.kind != PoolKind::Max || !padding || r.type().quantization ||
        r[padding->fill].uniformValue().value_or(0) >= 0 || !isNeverNegative(r[padding->input]) ||
        padding->pads(0) || padding->pads(r.type().rank() - 1)) {
        return std::nullopt;
    }
    for (std::size_t axis = 0; axis < op.size.size(); ++axis) {
        const Dim widest = max(padding->before[axis + 1] + op.padBefore[axis],
                               padding->after[axis + 1] + op.padAfter[axis]);
        if (op.dilations[axis] != 1 || !provablyLess(widest, op.size[axis])) {
            return std::nullopt;
        }
    }
    PoolOp pool = op;
    pool.input = pad(r[padding->input], padding->before, padding->after, 0);
    return r.add(std::move(pool));
}

} // namespace

Rules paddingRules() {
    return {{"pad-with-zeros", Exact, padWithZeros}};
}

} // namespace circlet::passes
