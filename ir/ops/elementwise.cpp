// Inference and folds of the elementwise ops; their arithmetic is in elementwise_values.cpp.
#include "ir/ops/elementwise.h"

#include "ir/analysis/value_range.h"
#include "ir/build/expr.h"
#include "ir/graph/infer.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {
namespace {

/// The right operand that leaves the left one as it is.
std::optional<double> neutralElement(BinaryKind kind) {
    switch (kind) {
    case BinaryKind::Add:
    case BinaryKind::Sub:
    case BinaryKind::Or:
        return 0;
    case BinaryKind::Mul:
    case BinaryKind::Div:
    case BinaryKind::Pow:
    case BinaryKind::And:
        return 1;
    default:
        return std::nullopt;
    }
}

bool commutes(BinaryKind kind) {
    using enum BinaryKind;
    return kind == Add || kind == Mul || kind == And || kind == Or;
}

} // namespace

Type UnaryOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    const bool takesIntegers =
        kind == UnaryKind::Abs || kind == UnaryKind::Neg || kind == UnaryKind::Sign;
    const bool accepted = kind == UnaryKind::Not
                              ? type.dtype == DType::Bool
                              : isFloat(type.dtype) || (takesIntegers && isInteger(type.dtype));
    require(accepted || type.quantization, "the operator does not take {}", type);
    return type;
}

QuantizationTrait UnaryOp::quantizationTrait() const {
    switch (kind) {
    case UnaryKind::Sigmoid:
        return {QuantizationTrait::FixedRange, {0, 1}};
    case UnaryKind::Tanh:
        return {QuantizationTrait::FixedRange, {-1, 1}};
    default:
        return {QuantizationTrait::FreeScale};
    }
}

Type BinaryOp::infer(InferContext& context) const {
    context.requireSameDType(lhs, rhs);
    const DType dtype = context.type(lhs).dtype;
    const bool logical = kind == BinaryKind::And || kind == BinaryKind::Or;
    require(logical == (dtype == DType::Bool), "the operator does not take {}", dtype);
    return {dtype, context.elementwiseShape({lhs, rhs})};
}

QuantizationTrait BinaryOp::quantizationTrait() const {
    const bool picks = kind == BinaryKind::Min || kind == BinaryKind::Max;
    return {picks ? QuantizationTrait::Picks : QuantizationTrait::FreeScale};
}

std::optional<Expr> BinaryOp::fold(Builder& b) const {
    if (!is(kind)) {
        return std::nullopt;
    }
    const Expr left = b[lhs];
    const Expr right = b[rhs];
    // Constants go to the right, so that rules need to look only there.
    if (commutes(kind) && left.constant() && !right.constant()) {
        return binary(kind, right, left);
    }
    const auto neutral = neutralElement(kind);
    if (neutral && right.uniformValue() == neutral &&
        broadcastShapes(left.shape(), right.shape()) == left.shape()) {
        return left;
    }
    return std::nullopt;
}

Type BitwiseXorOp::infer(InferContext& context) const {
    context.requireSameDType(lhs, rhs);
    const DType dtype = context.type(lhs).dtype;
    require(dtype == DType::I32 || dtype == DType::I64, "the operator does not take {}", dtype);
    return {dtype, context.elementwiseShape({lhs, rhs})};
}

Type CompareOp::infer(InferContext& context) const {
    context.requireSameDType(lhs, rhs);
    return {DType::Bool, context.elementwiseShape({lhs, rhs})};
}

Type SelectOp::infer(InferContext& context) const {
    require(context.type(condition).dtype == DType::Bool, "the condition must be bool");
    context.requireSameDType(whenTrue, whenFalse);
    return context.type(whenTrue).withShape(
        context.elementwiseShape({condition, whenTrue, whenFalse}));
}

std::optional<Expr> SelectOp::fold(Builder& b) const {
    const auto known = b[condition].uniformValue();
    if (!known) {
        return std::nullopt;
    }
    const Shape shape = InferContext(b.graph()).elementwiseShape({condition, whenTrue, whenFalse});
    return broadcastTo(b[*known != 0 ? whenTrue : whenFalse], shape);
}

Activation ClampOp::asActivation() const {
    if (lo == 0 && hi == kInfinity) {
        return Activation::Relu;
    }
    if (lo == 0 && hi == 6) {
        return Activation::Relu6;
    }
    return lo == -1 && hi == 1 ? Activation::ReluN1To1 : Activation::None;
}

Type ClampOp::infer(InferContext& context) const {
    const Type& type = context.type(input);
    require(isFloat(type.dtype) && lo <= hi, "cannot clamp {} to [{}, {}]", type, lo, hi);
    return type;
}

QuantizationTrait ClampOp::quantizationTrait() const {
    return {QuantizationTrait::Saturates, {lo, hi}};
}

std::optional<Expr> ClampOp::fold(Builder& b) const {
    if (lo == -kInfinity && hi == kInfinity) {
        return b[input];
    }
    if (const auto* inner = b[input].producer<ClampOp>()) {
        return clamp(b[inner->input], std::clamp(inner->lo, lo, hi), std::clamp(inner->hi, lo, hi));
    }
    return std::nullopt;
}

Type CastOp::infer(InferContext& context) const {
    return {dtype, context.type(input).shape};
}

std::optional<Expr> CastOp::fold(Builder& b) const {
    const Expr x = b[input];
    if (x.dtype() == dtype && x.type().quantization == quantization) {
        return x;
    }
    const auto* inner = x.producer<CastOp>();
    if (!inner || quantization || inner->quantization || b[inner->input].type().quantization) {
        return std::nullopt;
    }
    // A cast that loses nothing can be skipped. No range tells of the upper half of u64.
    const Expr source = b[inner->input];
    const bool fits =
        isInteger(source.dtype()) && exactIntegers(x.dtype()).contains(valueRange(source));
    if (source.dtype() == DType::U64 || (!fits && !holdsAllOf(x.dtype(), source.dtype()))) {
        return std::nullopt;
    }
    return b.add(CastOp{.input = source, .dtype = dtype});
}

} // namespace circlet
