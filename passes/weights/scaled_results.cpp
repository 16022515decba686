#include "passes/weights/scaled_results.h"

#include <type_traits>

namespace circlet::passes {
namespace {

/// Removes a product on weights. Changes rounding.
template <class Layer>
Outcome scaleResults(const Layer& op, Rewriter& r) {
    if constexpr (std::is_same_v<Layer, ConvOp>) {
        if (op.depthwise) {
            return std::nullopt;
        }
    }
    const Expr weight = r[op.weight];
    const auto* scaled = weight.producer<BinaryOp>();
    if (!scaled || !scaled->is(BinaryKind::Mul) || weight.dtype() != DType::F32 ||
        provablyLess(weight.type().elementCount(), r.type().elementCount())) {
        return std::nullopt;
    }
    const Expr scales = weight.operand(scaled->rhs);
    const Expr values = weight.operand(scaled->lhs);
    if (!scales.constant() ||
        scales.shape() != withElement(Shape(weight.rank(), 1), 0, weight.dim(0)) ||
        values.shape() != weight.shape()) {
        return std::nullopt;
    }
    Layer bare = op;
    bare.weight = values;
    bare.activation = Activation::None;
    bare.bias = op.bias ? Value(filled(r, DType::F32, {weight.dim(0)}, 0)) : Value{};
    const Expr product = r.add(bare) * reshape(scales, {weight.dim(0)});
    return withBiasAndActivation(product, op.bias, op.activation);
}

} // namespace

Expr withBiasAndActivation(const Expr& product, Value bias, Activation activation) {
    if (!bias && activation == Activation::None) {
        return product;
    }
    Builder& b = product.builder();
    const Expr addend = bias ? withRank(b[bias], product.rank()) : b.scalar(DType::F32, 0);
    return b.add(BinaryOp{BinaryKind::Add, product, addend, activation});
}

Rules resultScalingRules() {
    return {
        {"scale-convolution-results", Rounds, scaleResults<ConvOp>},
        {"scale-dense-results", Rounds, scaleResults<DenseOp>},
    };
}

} // namespace circlet::passes
