// Remedies for ops that outgrow a kernel's fields or buffers.
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/windows.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// Lays the windows along an axis side by side, so that they are only their own size apart.
Outcome gatherWindows(const ConvOp& op, Rewriter& r) {
    for (int axis = 0; axis < std::ssize(op.strides); ++axis) {
        const Window window = op.window(axis, r[op.weight].shape());
        if (std::max(window.stride, window.dilation) <= INT16_MAX || !window.size.isStatic() ||
            window.size.value() > INT16_MAX) {
            continue;
        }
        const Expr image = r[op.input];
        ConvOp conv = withPaddedInput(op, r, zeroLike(image));
        const Dim count = r.type().shape[axis + 1];
        const Expr positions = unsqueeze(iota(r, DType::I32, count) * window.stride, 1) +
                               iota(r, DType::I32, window.size) * window.dilation;
        conv.input = gather(r[conv.input], reshape(positions, {count * window.size}), axis + 1);
        conv.strides[axis] = window.size.value();
        conv.dilations[axis] = 1;
        return reshape(r.add(std::move(conv)), r.type().shape);
    }
    return std::nullopt;
}

/// Divides the longest stride by its least factor, and keeps only some of the results.
template <OpRecord WindowOp>
Outcome subsampleResult(const WindowOp& op, Rewriter& r) {
    const auto axis = static_cast<int>(std::ranges::max_element(op.strides) - op.strides.begin());
    const std::int64_t stride = op.strides[axis];
    if (stride == 1) {
        return std::nullopt;
    }
    std::int64_t factor = 2;
    while (stride % factor != 0) {
        factor = factor * factor > stride ? stride : factor + 1;
    }
    WindowOp denser = op;
    denser.strides[axis] /= factor;
    return slice(r.add(std::move(denser)), axis + 1, 0, r.type().shape[axis + 1], factor);
}

/// Some channels of a filter or a bias, each with its own scale if it has one.
Expr channelsOf(const Expr& x, int axis, std::int64_t first, std::int64_t count) {
    const auto* stored = x.producer<ConstOp>();
    if (!stored || !stored->quantization.isPerChannel()) {
        return slice(x, axis, first, count);
    }
    Quantization quantization = stored->quantization;
    quantization.scales = subrange(quantization.scales, first, first + count);
    quantization.zeroPoints = subrange(quantization.zeroPoints, first, first + count);
    const Expr part = slice(x.builder().constant(stored->value), axis, first, count);
    return x.builder().add(ConstOp{*part.constant(), std::move(quantization)});
}

/// Halves the channels of a depthwise convolution.
Outcome splitChannels(const ConvOp& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (!op.depthwise || !provablyLess(1, weight.dim(-1))) {
        return std::nullopt;
    }
    const std::int64_t channels = weight.dim(-1).value();
    const std::int64_t multiplier = channels / op.groups;
    const auto part = [&](std::int64_t first, std::int64_t count) {
        ConvOp conv = op;
        if (op.groups > 1) {
            conv.groups = count / multiplier;
            conv.input = slice(r[op.input], -1, first / multiplier, conv.groups);
        }
        conv.weight = channelsOf(weight, -1, first, count);
        conv.bias = op.bias ? Value(channelsOf(r[op.bias], 0, first, count)) : Value{};
        return r.add(std::move(conv));
    };
    const std::int64_t half = op.groups > 1 ? op.groups / 2 * multiplier : channels / 2;
    const Expr front = part(0, half);
    return concat({front, part(half, channels - half)}, -1);
}

/// Halves the filters of a layer in which each sees all channels.
template <OpRecord Layer>
Outcome splitFilters(const Layer& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (weight.dim(-1) != r[op.input].dim(-1) || weight.dim(0) != r.type().shape.back() ||
        !provablyLess(1, weight.dim(0))) {
        return std::nullopt;
    }
    const auto part = [&](std::int64_t first, std::int64_t count) {
        Layer layer = op;
        layer.weight = channelsOf(weight, 0, first, count);
        layer.bias = op.bias ? Value(channelsOf(r[op.bias], 0, first, count)) : Value{};
        return r.add(std::move(layer));
    };
    const std::int64_t filters = weight.dim(0).value();
    const Expr front = part(0, filters / 2);
    return concat({front, part(filters / 2, filters - (filters / 2))}, -1);
}

template <OpRecord Layer>
Outcome splitActivation(const Layer& op, Rewriter& r) {
    if (op.activation == Activation::None) {
        return std::nullopt;
    }
    Layer bare = op;
    bare.activation = Activation::None;
    const Expr x = r.add(std::move(bare));
    if (op.activation == Activation::ReluN1To1) {
        return clamp(x, -1, 1);
    }
    return clamp(x, 0, op.activation == Activation::Relu6 ? 6 : kInfinity);
}

Outcome concatHalves(const ConcatOp& op, Rewriter& r) {
    const std::ptrdiff_t count = std::ssize(op.inputs);
    const Expr front = concat(r[subrange(op.inputs, 0, count / 2)], op.axis);
    return concat({front, concat(r[subrange(op.inputs, count / 2, count)], op.axis)}, op.axis);
}

} // namespace

Rules kernelLimitRemedies() {
    return {
        {"gather-windows", Exact, gatherWindows, {Obstacle::LongStride}},
        {"split-channels", Exact, splitChannels, {Obstacle::ManyChannels}},
        {"split-filters",
         Exact,
         {splitFilters<ConvOp>, splitFilters<DenseOp>},
         {Obstacle::ManyChannels}},
        {"subsample-result",
         Exact,
         {subsampleResult<ConvOp>, subsampleResult<PoolOp>},
         {Obstacle::LongStride}},
        // A sum that is taken in parts cannot clamp each part.
        {"split-activation",
         Exact,
         {splitActivation<ConvOp>, splitActivation<DenseOp>, splitActivation<BinaryOp>},
         {Obstacle::FusedActivation, Obstacle::LongSum, Obstacle::LargeWindow}},
        {"concat-halves", Exact, concatHalves, {Obstacle::ManyOperands}},
    };
}

} // namespace circlet::passes
