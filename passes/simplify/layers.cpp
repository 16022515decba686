// Folds the ops around a convolution or matrix product into it. BatchNorm is a scale and a shift
// by the time it gets here.
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "passes/simplify/simplify.h"
#include "passes/simplify/single_use_producer.h"

namespace circlet::passes {
namespace {

int outputAxisOfWeight(const ConvOp& conv) {
    return conv.depthwise ? -1 : 0;
}

int outputAxisOfWeight(const DenseOp& /*dense*/) {
    return 0;
}

/// Removes an Add, Sub or Mul by a constant. Changes rounding.
template <class Layer>
Outcome foldAffine(const BinaryOp& op, Rewriter& r) {
    const bool shifts = op.is(BinaryKind::Add) || op.is(BinaryKind::Sub);
    const Expr x = r[op.lhs];
    if ((!shifts && !op.is(BinaryKind::Mul)) || !isFloat(x.dtype()) || !r[op.rhs].constant() ||
        x.shape() != r.type().shape) {
        return std::nullopt;
    }
    const auto source = singleUseProducerOf(x, r);
    const Layer* found = source ? source->value.template producer<Layer>() : nullptr;
    if (!source || !found || found->activation != Activation::None ||
        (found->bias && !r[found->bias].constant())) {
        return std::nullopt;
    }
    const auto values = source->perChannel(r[op.rhs]);
    if (!values) {
        return std::nullopt;
    }

    r.nameAfter(source->value);
    Layer layer = *found;
    if (!shifts) {
        // Scaling a shared weight would store it twice.
        const Expr weight = r[layer.weight];
        if (!weight.constant() || !r.hasOneUse(weight)) {
            return std::nullopt;
        }
        layer.weight = weight * alongAxis(*values, outputAxisOfWeight(layer), weight.rank());
    }
    if (layer.bias || shifts) {
        layer.bias = binary(op.kind, layer.bias ? Operand(r[layer.bias]) : Operand(0), *values);
    }
    return source->path.applyTo(r.add(std::move(layer)));
}

/// Removes a Pad with zeros. Exact.
Outcome foldPadding(const ConvOp& op, Rewriter& r) {
    // Before the layout is assigned, a transpose to channels-last lies in between.
    const Expr x = r[op.input];
    const auto* transposed = x.producer<TransposeOp>();
    const Permutation order =
        transposed ? transposed->permutation : Permutation::identity(x.rank());
    const auto* found = (transposed ? r[transposed->input] : x).producer<PadOp>();
    if (!found || r[found->fill].uniformValue() != 0) {
        return std::nullopt;
    }
    const PadOp padding{found->input, found->fill, order.apply(found->before),
                        order.apply(found->after)};
    if (padding.pads(0) || padding.pads(x.rank() - 1)) {
        return std::nullopt;
    }
    ConvOp conv = op;
    conv.input = transpose(r[padding.input], order);
    for (std::size_t axis = 0; axis < conv.padBefore.size(); ++axis) {
        conv.padBefore[axis] = conv.padBefore[axis] + padding.before[axis + 1];
        conv.padAfter[axis] = conv.padAfter[axis] + padding.after[axis + 1];
    }
    return r.add(std::move(conv));
}

/// Removes a Transpose of the two matrix axes. Exact.
Outcome foldMatrixTranspose(const MatMulOp& op, Rewriter& r) {
    const int rank = r.type().rank();
    MatMulOp product = op;
    const auto absorb = [&](Value& operand, bool& transposed) {
        const auto* found = r[operand].producer<TransposeOp>();
        if (found && found->permutation == Permutation::swapping(rank, rank - 2, rank - 1)) {
            operand = found->input;
            transposed = !transposed;
        }
    };
    absorb(product.lhs, product.transposeLhs);
    absorb(product.rhs, product.transposeRhs);
    return product.lhs != op.lhs || product.rhs != op.rhs ? Outcome(r.add(product)) : std::nullopt;
}

/// Removes a layer that reads only zeros, as the first step of a recurrent one does. Exact.
Outcome dropProductOfZeros(const DenseOp& op, Rewriter& r) {
    if (r[op.input].uniformValue() != 0 || !r[op.weight].constant() || op.quantization ||
        op.activation != Activation::None || !r.type().isStatic()) {
        return std::nullopt;
    }
    return broadcastTo(op.bias ? r[op.bias] : r.scalar(r.type().dtype, 0), r.type().shape);
}

} // namespace

Rules layerRules() {
    return {
        {"fold-affine-into-conv", Rounds, foldAffine<ConvOp>},
        {"fold-affine-into-dense", Rounds, foldAffine<DenseOp>},
        {"fold-padding", Exact, foldPadding},
        {"fold-matrix-transpose", Exact, foldMatrixTranspose},
        {"drop-product-of-zeros", Exact, dropProductOfZeros},
    };
}

} // namespace circlet::passes
