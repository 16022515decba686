// Convolution and its transpose.
#include "frontend/catalog/importers.h"
#include "frontend/ops/image/window.h"

namespace circlet::frontend {
namespace {

WindowAttributes windowOf(OnnxNode& node, const Expr& weight) {
    require(weight.rank() >= 3, "the weights {} have no spatial axis", weight.type());
    node.ignore("kernel_shape"); // It only repeats the weights' shape.
    return {node, subrange(weight.shape(), 2, weight.rank())};
}

Results importConv(OnnxNode& node) {
    const Expr image = channelsLast(node.input(0));
    const Expr weight = node.input(1);
    WindowAttributes window = windowOf(node, weight);
    window.resolvePads(image);
    return channelsFirst(node.builder().add(ConvOp{
        .input = image,
        .weight = channelsLast(weight),
        .bias = node.hasInput(2) ? Value(node.input(2)) : Value{},
        .strides = window.strides,
        .dilations = window.dilations,
        .padBefore = window.padBefore,
        .padAfter = window.padAfter,
        .groups = node.integer("group", 1),
    }));
}

/// From [in, out / groups, window...] to [out, window..., in / groups].
Expr transposedFilter(const Expr& weight, std::int64_t groups) {
    require(groups > 0, "the number of groups must be positive");
    const Shape window = subrange(weight.shape(), 2, weight.rank());
    const Dim inputs = floorDiv(weight.dim(0), groups);
    const Expr grouped = reshape(weight, concatenated({groups, inputs, weight.dim(1)}, window));
    return reshape(moveAxis(grouped, 1, -1),
                   concatenated(concatenated({weight.dim(1) * groups}, window), {inputs}));
}

Results importConvTranspose(OnnxNode& node) {
    const Expr image = channelsLast(node.input(0));
    const Expr weight = node.input(1);
    const std::int64_t groups = node.integer("group", 1);
    WindowAttributes window = windowOf(node, weight);
    ConvTransposeOp layer{.input = image,
                          .weight = transposedFilter(weight, groups),
                          .strides = window.strides,
                          .dilations = window.dilations,
                          .groups = groups};
    if (node.hasInput(2)) {
        layer.bias = node.input(2);
    }
    Expr y = node.builder().add(layer);

    const Ints extra = node.integers("output_padding", Ints(window.rank(), 0));
    const Ints requested = node.integers("output_shape", Ints{});
    require(std::ssize(extra) == window.rank() &&
                (requested.empty() || std::ssize(requested) >= window.rank()),
            "the attributes do not fit the input");

    // The pads crop the full result, and where they are negative they extend it.
    Dims growBefore(y.rank(), 0);
    Dims growAfter(y.rank(), 0);
    for (int axis = 0; axis < window.rank(); ++axis) {
        const Dim full = y.dim(axis + 1) + extra[axis];
        if (!requested.empty()) {
            window.splitPadding(axis,
                                max(full - requested[requested.size() - window.rank() + axis], 0));
            window.padAfter[axis] =
                full - requested[requested.size() - window.rank() + axis] - window.padBefore[axis];
        } else if (window.autoPad == AutoPad::SameUpper || window.autoPad == AutoPad::SameLower) {
            window.splitPadding(axis, max(full - image.dim(axis + 1) * window.strides[axis], 0));
        }
        const Dim cropAfter = window.padAfter[axis] - extra[axis];
        const Dim cropBefore = max(window.padBefore[axis], 0);
        growBefore[axis + 1] = cropBefore - window.padBefore[axis];
        growAfter[axis + 1] = max(-cropAfter, 0);
        y = slice(y, axis + 1, cropBefore, y.dim(axis + 1) - cropBefore - max(cropAfter, 0));
    }
    const Expr grown = pad(y, growBefore, growAfter, 0);
    if (!node.hasInput(2) || grown == y) {
        return channelsFirst(grown);
    }
    // The pixels that no window reaches hold the bias alone.
    const Shape pixels = withElement(y.shape(), y.rank() - 1, 1);
    const Expr border = pad(filled(node.builder(), y.dtype(), pixels, 0), growBefore, growAfter, 1);
    return channelsFirst(grown + border * node.input(2));
}

} // namespace

Importers convolutionImporters() {
    return {
        limited({"CausalConvWithState", 27, nullptr}, "No dilation."),
        layer({"Conv", 1, importConv}),
        layer({"ConvTranspose", 1, importConvTranspose}),
    };
}

} // namespace circlet::frontend
