#include "ir/ops/network.h"

#include "ir/graph/infer.h"
#include "ir/support/error.h"

#include <algorithm>

namespace circlet {
namespace {

/// The number of spatial axes of `image`, once each list is known to have an item for each.
template <class... Lists>
int spatialRank(const Type& image, const Lists&... lists) {
    const int rank = image.rank() - 2;
    require(rank >= 1 && ((std::ssize(lists) == rank) && ...),
            "the window's attributes do not fit the input {}", image);
    return rank;
}

void requireValid(const Window& window) {
    require(window.stride > 0 && window.dilation > 0 && !provablyLess(window.size, 1),
            "window sizes, strides and dilations must be positive");
}

Dim slide(const Window& window, const Dim& before, const Dim& input, const Dim& after) {
    requireValid(window);
    require(!provablyLess(before, 0) && !provablyLess(after, 0), "a padding is negative");
    return window.outputSize(before + input + after);
}

void checkBias(InferContext& context, Value bias, const Dim& channels) {
    if (bias) {
        require(context.type(bias).rank() == 1, "the bias must be a vector");
        context.equate(context.type(bias).shape.front(), channels,
                       "the bias and the output channels");
    }
}

/// Quantised weights may be narrower than the input.
void checkWeightType(InferContext& context, Value input, Value weight) {
    if (!context.type(input).quantization || !context.type(weight).quantization) {
        context.requireSameDType(input, weight);
    }
}

void checkGroups(InferContext& context, const Type& image, const Type& weight,
                 std::int64_t groups) {
    require(weight.rank() == image.rank(), "the weights {} do not fit the input {}", weight, image);
    require(groups > 0 && !provablyDifferent(floorMod(weight.shape.front(), groups), 0),
            "{} groups do not divide the output channels", groups);
    context.equate(image.shape.back(), weight.shape.back() * groups,
                   "the channels of the input and the weights");
}

} // namespace

Dim Window::outputSize(const Dim& paddedInput) const {
    return floorDiv(paddedInput - extent(), stride) + 1;
}

Dim Window::samePadding(const Dim& input) const {
    return (ceilDiv(input, stride) - 1) * stride + extent() - input;
}

Type ConvOp::infer(InferContext& context) const {
    checkWeightType(context, input, weight);
    const Type& image = context.type(input);
    const Type& filter = context.type(weight);
    const int rank = spatialRank(image, strides, dilations, padBefore, padAfter);
    if (depthwise) {
        require(filter.rank() == image.rank() && !provablyDifferent(image.shape.back(), groups),
                "the weights {} do not fit the input {}", filter, image);
    } else {
        checkGroups(context, image, filter, groups);
    }

    Shape shape = image.shape;
    for (int axis = 0; axis < rank; ++axis) {
        shape[axis + 1] =
            slide(window(axis, filter.shape), padBefore[axis], shape[axis + 1], padAfter[axis]);
    }
    shape.back() = depthwise ? filter.shape.back() : filter.shape.front();
    checkBias(context, bias, shape.back());
    return {image.dtype, std::move(shape)};
}

QuantizationTrait ConvOp::quantizationTrait() const {
    return {.kind = QuantizationTrait::Accumulates, .channelAxis = depthwise ? -1 : 0};
}

Type ConvTransposeOp::infer(InferContext& context) const {
    checkWeightType(context, input, weight);
    Type result = context.type(input);
    const Type& filter = context.type(weight);
    const int rank = spatialRank(result, strides, dilations);
    checkGroups(context, result, filter, groups);
    for (int axis = 0; axis < rank; ++axis) {
        const Window window{filter.shape[axis + 1], strides[axis], dilations[axis]};
        requireValid(window);
        result.shape[axis + 1] = (result.shape[axis + 1] - 1) * window.stride + window.extent();
    }
    result.shape.back() = filter.shape.front();
    checkBias(context, bias, result.shape.back());
    return result;
}

Type PoolOp::infer(InferContext& context) const {
    Type result = context.type(input);
    const int rank = spatialRank(result, size, strides, dilations, padBefore, padAfter);
    for (int axis = 0; axis < rank; ++axis) {
        result.shape[axis + 1] =
            slide(window(axis), padBefore[axis], result.shape[axis + 1], padAfter[axis]);
    }
    return result;
}

QuantizationTrait PoolOp::quantizationTrait() const {
    return {kind == PoolKind::Max ? QuantizationTrait::Picks : QuantizationTrait::SameScale};
}

Type ResizeOp::infer(InferContext& context) const {
    const Type& image = context.type(input);
    require(spatialRank(image, size) == 2, "expected a 2-D image");
    return image.withShape({image.shape.front(), size[0], size[1], image.shape.back()});
}

QuantizationTrait ResizeOp::quantizationTrait() const {
    return {QuantizationTrait::SameScale};
}

Type DenseOp::infer(InferContext& context) const {
    checkWeightType(context, input, weight);
    const Type& rows = context.type(input);
    const Type& matrix = context.type(weight);
    require(rows.rank() >= 2 && matrix.rank() == 2, "cannot multiply {} by {}", rows, matrix);
    context.equate(rows.shape.back(), matrix.shape.back(), "the inner sizes");
    checkBias(context, bias, matrix.shape.front());
    return {rows.dtype, withElement(rows.shape, rows.rank() - 1, matrix.shape.front())};
}

Type MatMulOp::infer(InferContext& context) const {
    context.requireSameDType(lhs, rhs);
    const Type& left = context.type(lhs);
    const Type& right = context.type(rhs);
    require(left.rank() >= 2 && left.rank() == right.rank(), "cannot multiply {} by {}", left,
            right);
    const int batch = left.rank() - 2;
    const auto rowsOf = [&](const Type& type, bool transposed) {
        return type.shape[batch + (transposed ? 1 : 0)];
    };
    const auto columnsOf = [&](const Type& type, bool transposed) {
        return rowsOf(type, !transposed);
    };

    context.equate(columnsOf(left, transposeLhs), rowsOf(right, transposeRhs), "the inner sizes");
    const Shape batchShape =
        broadcastShapes(subrange(left.shape, 0, batch), subrange(right.shape, 0, batch));
    return {left.dtype,
            concatenated(batchShape, {rowsOf(left, transposeLhs), columnsOf(right, transposeRhs)})};
}

} // namespace circlet
