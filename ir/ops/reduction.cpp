#include "ir/ops/reduction.h"

#include "ir/algorithms/halving.h"
#include "ir/graph/infer.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {
namespace {

/// What reducing no elements gives.
Expr emptyResult(Builder& b, ReduceKind kind, DType dtype) {
    switch (kind) {
    case ReduceKind::Prod:
    case ReduceKind::All:
        return b.scalar(dtype, 1);
    case ReduceKind::Min:
        return b.greatest(dtype);
    case ReduceKind::Max:
        return b.least(dtype);
    default:
        return b.scalar(dtype, 0);
    }
}

} // namespace

Type ReduceOp::infer(InferContext& context) const {
    Type result = context.type(input);
    const bool logical = kind == ReduceKind::Any || kind == ReduceKind::All;
    require(logical == (result.dtype == DType::Bool), "the operator does not take {}",
            result.dtype);
    for (const std::int64_t axis : axes) {
        context.typeWithAxis(input, axis);
        result.shape[axis] = 1;
    }
    return result;
}

QuantizationTrait ReduceOp::quantizationTrait() const {
    const bool picks = kind == ReduceKind::Min || kind == ReduceKind::Max;
    return {picks ? QuantizationTrait::Picks : QuantizationTrait::FreeScale};
}

std::optional<Expr> ReduceOp::fold(Builder& b) const {
    const Expr x = b[input];
    if (quantization) {
        return std::nullopt;
    }
    if (std::ranges::all_of(axes, [&](std::int64_t axis) { return x.dim(axis) == 1; })) {
        return x;
    }
    if (x.type().isEmpty()) {
        InferContext context(b.graph());
        return broadcastTo(emptyResult(b, kind, x.dtype()), infer(context).shape);
    }
    // The sum of integers may overflow where their mean does not.
    if (kind == ReduceKind::Mean && isInteger(x.dtype())) {
        return std::nullopt;
    }
    // Narrow floats would round at every step, and sizes have no fractional mean.
    const bool isKnown = x.constant() ? x.dtype() != DType::F16 && x.dtype() != DType::BF16
                                      : x.contents() && kind != ReduceKind::Mean;
    if (!isKnown) {
        return std::nullopt;
    }
    // On known values, each step folds.
    const Expr result = reduceByHalving(kind, x, axes);
    return kind == ReduceKind::Mean
               ? result / floorDiv(x.type().elementCount(), result.type().elementCount())
               : result;
}

Type ArgReduceOp::infer(InferContext& context) const {
    require(dtype == DType::I32 || dtype == DType::I64, "positions cannot be {}", dtype);
    return {dtype, withoutElement(context.typeWithAxis(input, axis).shape, axis)};
}

Type CumSumOp::infer(InferContext& context) const {
    return context.typeWithAxis(input, axis);
}

Types TopKOp::infer(InferContext& context) const {
    const Type& type = context.typeWithAxis(input, 0);
    require(!provablyLess(type.shape.back(), count), "cannot take {} elements of {}", count, type);
    const Shape shape = withElement(type.shape, type.rank() - 1, count);
    return {type.withShape(shape), {DType::I32, shape}};
}

Type SoftmaxOp::infer(InferContext& context) const {
    const Type& type = context.typeWithAxis(input, axis);
    require(isFloat(type.dtype) || type.quantization, "the operator does not take {}", type.dtype);
    return type;
}

QuantizationTrait SoftmaxOp::quantizationTrait() const {
    return log ? QuantizationTrait{} : QuantizationTrait{QuantizationTrait::FixedRange, {0, 1}};
}

} // namespace circlet
