// Remedies for convolutions.
#include "ir/ops/network.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/windows.h"

#include <span>
#include <utility>

namespace circlet::passes {
namespace {

Outcome liftToTwoAxes(const ConvOp& op, Rewriter& r) {
    if (op.strides.size() != 1) {
        return std::nullopt;
    }
    ConvOp conv = withUnitHeight(op);
    conv.input = unsqueeze(r[op.input], 1);
    conv.weight = unsqueeze(r[op.weight], 1);
    return squeeze(r.add(std::move(conv)), 1);
}

/// Adds up one convolution for each position of the window along the first spatial axis, with that
/// axis merged into the batch.
Outcome convolvePlanes(const ConvOp& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (op.strides.size() <= 2 || !weight.dim(1).isStatic() || op.quantization ||
        op.activation != Activation::None) {
        return std::nullopt;
    }
    const Dims none(op.strides.size(), 0);
    const Expr image = padImage(r[op.input], withElement(none, 0, op.padBefore.front()),
                                withElement(none, 0, op.padAfter.front()), 0);
    const Dim depth = r.type().shape[1];
    const Shape planes = withElement(withoutElement(image.shape(), 1), 0, image.dim(0) * depth);

    ConvOp conv = op;
    conv.strides = withoutElement(op.strides, 0);
    conv.dilations = withoutElement(op.dilations, 0);
    conv.padBefore = withoutElement(op.padBefore, 0);
    conv.padAfter = withoutElement(op.padAfter, 0);
    const auto convolveTap = [&](std::int64_t tap) {
        const Expr seen = slice(image, 1, tap * op.dilations.front(), depth, op.strides.front());
        conv.input = reshape(seen, planes);
        conv.weight = squeeze(slice(weight, 1, tap, 1), 1);
        conv.bias = tap == 0 ? op.bias : Value{};
        return r.add(conv);
    };
    Expr sum = convolveTap(0);
    for (std::int64_t tap = 1; tap < weight.dim(1).value(); ++tap) {
        sum = sum + convolveTap(tap);
    }
    return reshape(sum, r.type().shape);
}

Outcome padFirst(const ConvOp& op, Rewriter& r) {
    return r.add(withPaddedInput(op, r, zeroLike(r[op.input])));
}

Outcome makeDepthwise(const ConvOp& op, Rewriter& r) {
    const Expr weight = r[op.weight];
    if (op.depthwise || weight.dim(-1) != 1) {
        return std::nullopt;
    }
    ConvOp conv = op;
    conv.weight = transpose(weight, Permutation::swapping(weight.rank(), 0, weight.rank() - 1));
    conv.depthwise = true;
    return r.add(std::move(conv));
}

Outcome splitGroups(const ConvOp& op, Rewriter& r) {
    if (op.groups == 1 || op.depthwise) {
        return std::nullopt;
    }
    const auto partOf = [&](Value whole, int axis, std::int64_t group) -> Value {
        const Dim size = floorDiv(r[whole].dim(axis), op.groups);
        return slice(r[whole], axis, size * group, size);
    };
    Exprs parts;
    for (std::int64_t group = 0; group < op.groups; ++group) {
        ConvOp conv = op;
        conv.groups = 1;
        conv.input = partOf(op.input, -1, group);
        conv.weight = partOf(op.weight, 0, group);
        conv.bias = op.bias ? partOf(op.bias, 0, group) : Value{};
        parts.push_back(r.add(std::move(conv)));
    }
    return concat(parts, -1);
}

Outcome addZeroBias(const ConvOp& op, Rewriter& r) {
    const double zero = 0;
    const Ints shape{r.type().shape.back().value()};
    ConvOp conv = op;
    conv.bias =
        r.constant(Constant::fromReals(r.type().dtype, {}, std::span(&zero, 1)).broadcastTo(shape));
    return r.add(std::move(conv));
}

/// Puts `gap` zeros between neighbours along `axis`.
Expr spreadOut(const Expr& x, int axis, std::int64_t gap) {
    const Expr spaced = unsqueeze(x, axis + 1);
    const Dims none(spaced.rank(), 0);
    const Expr padded = reshape(pad(spaced, none, withElement(none, axis + 1, gap), 0),
                                withElement(x.shape(), axis, x.dim(axis) * (gap + 1)));
    return slice(padded, axis, 0, padded.dim(axis) - gap);
}

/// Puts the gaps of a dilation into the filter, as zeros.
Outcome dilateFilter(const ConvOp& op, Rewriter& r) {
    Expr weight = r[op.weight];
    if (weight.type().quantization) {
        return std::nullopt;
    }
    for (int axis = 0; axis < std::ssize(op.dilations); ++axis) {
        weight = spreadOut(weight, axis + 1, op.dilations[axis] - 1);
    }
    ConvOp conv = op;
    conv.weight = weight;
    conv.dilations = Ints(op.dilations.size(), 1);
    return r.add(std::move(conv));
}

/// Output position `stride*q + phase` depends on the taps `phase`, `phase + stride`, ... alone. So
/// one plain convolution computes all phases as channels, which are then interleaved.
Outcome convolvePhases(const ConvTransposeOp& op, Rewriter& r) {
    const int spatial = static_cast<int>(op.strides.size());
    Expr weight = r[op.weight];
    const Dim channels = weight.dim(0);
    const Dim inputs = weight.dim(-1);

    Dims taps;
    Shape splitWindow; // taps and phase of each axis
    Ints tapAxes;
    Ints phaseAxes;
    for (int axis = 0; axis < spatial; ++axis) {
        weight = spreadOut(weight, axis + 1, op.dilations[axis] - 1);
        taps.push_back(ceilDiv(weight.dim(axis + 1), op.strides[axis]));
        const Dims none(weight.rank(), 0);
        weight = pad(
            weight, none,
            withElement(none, axis + 1, taps.back() * op.strides[axis] - weight.dim(axis + 1)), 0);
        splitWindow = concatenated(std::move(splitWindow), {taps.back(), op.strides[axis]});
        tapAxes.push_back((2 * axis) + 2);
        phaseAxes.push_back((2 * axis) + 3);
    }

    // [groups, channels, (taps, phase)..., in] to [groups * phases... * channels, taps..., in]
    const Dim groupChannels = floorDiv(channels, op.groups);
    const Dims phases = toDims(op.strides);
    weight = reshape(weight,
                     concatenated(concatenated({op.groups, groupChannels}, splitWindow), {inputs}));
    for (const std::int64_t axis : tapAxes) {
        weight = reverse(weight, static_cast<int>(axis));
    }
    weight = transpose(weight, {concatenated(concatenated(concatenated({0}, phaseAxes),
                                                          concatenated({1}, tapAxes)),
                                             {weight.rank() - 1})});
    weight =
        reshape(weight, concatenated(concatenated({channels * product(phases)}, taps), {inputs}));

    Dims padding;
    for (const Dim& count : taps) {
        padding.push_back(count - 1);
    }
    const auto forEachPhase = [&](const Expr& bias) {
        const Expr grouped = reshape(bias, {op.groups, 1, groupChannels});
        return reshape(broadcastTo(grouped, {op.groups, product(phases), groupChannels}),
                       {weight.dim(0)});
    };
    const Ints ones(spatial, 1);
    Expr y = r.add(ConvOp{.input = op.input,
                          .weight = weight,
                          .bias = op.bias ? Value(forEachPhase(r[op.bias])) : Value{},
                          .strides = ones,
                          .dilations = ones,
                          .padBefore = padding,
                          .padAfter = padding,
                          .groups = op.groups});

    // [batch, q..., groups, phases..., channels] to [batch, (q, phase)..., groups, channels]
    Ints order{0};
    Shape interleaved{y.dim(0)};
    for (int axis = 0; axis < spatial; ++axis) {
        order = concatenated(std::move(order), {axis + 1, spatial + 2 + axis});
        interleaved.push_back(y.dim(axis + 1) * op.strides[axis]);
    }
    y = reshape(y, concatenated(concatenated(subrange(y.shape(), 0, spatial + 1),
                                             concatenated({op.groups}, phases)),
                                {groupChannels}));
    y = reshape(transpose(y, {concatenated(order, {spatial + 1, y.rank() - 1})}),
                concatenated(interleaved, {channels}));
    for (int axis = 1; axis <= spatial; ++axis) {
        y = slice(y, axis, 0, r.type().shape[axis]);
    }
    return y;
}

} // namespace

Rules convolutionRemedies() {
    return {
        {"lift-conv-to-two-axes", Exact, liftToTwoAxes, {Obstacle::SpatialRank}},
        {"convolve-planes", Rounds, convolvePlanes, {Obstacle::SpatialRank}},
        {"pad-before-conv", Exact, padFirst, {Obstacle::ExplicitPadding}},
        {"make-depthwise", Exact, makeDepthwise, {Obstacle::GroupedConvolution}},
        {"split-groups", Exact, splitGroups, {Obstacle::GroupedConvolution, Obstacle::LongSum}},
        {"dilate-filter", Exact, dilateFilter, {Obstacle::Dilation}},
        {"add-zero-bias", Exact, addZeroBias, {Obstacle::MissingBias}},
        {"convolve-phases",
         Exact,
         convolvePhases,
         {Obstacle::NoKernel, Obstacle::RuntimeBounds, Obstacle::LongStride, Obstacle::LongSum}},
    };
}

} // namespace circlet::passes
