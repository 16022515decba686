#pragma once

#include "ir/build/expr.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"

// What the remedies for convolution and pooling share.
namespace circlet::passes {

/// Gives a 1-D window op a leading spatial axis of size 1, apart from its operands and window size.
template <class WindowOp>
WindowOp withUnitHeight(WindowOp op) {
    op.strides.insert(op.strides.begin(), 1);
    op.dilations.insert(op.dilations.begin(), 1);
    op.padBefore.insert(op.padBefore.begin(), 0);
    op.padAfter.insert(op.padAfter.begin(), 0);
    return op;
}

/// The scalar 0 in the type of `x`, which may be quantised.
inline Expr zeroLike(const Expr& x) {
    const Quantization& quantization = x.type().quantization;
    const Expr stored =
        x.builder().size(x.dtype(), quantization ? quantization.zeroPoints.front() : 0);
    return x.builder().add(ConstOp{*stored.constant(), quantization});
}

/// The part of an unpadded image that `count` taps of the window slide over, from tap `first` on.
inline Expr seenByTaps(const Expr& image, int axis, const Window& window, std::int64_t first,
                       std::int64_t count) {
    return slice(image, axis, first * window.dilation,
                 image.dim(axis) - (window.size - count) * window.dilation);
}

/// Pads a channels-last image along its spatial axes.
inline Expr padImage(const Expr& image, const Dims& before, const Dims& after,
                     const Operand& fill) {
    return pad(image, concatenated(concatenated({0}, before), {0}),
               concatenated(concatenated({0}, after), {0}), fill);
}

/// The op without padding of its own, on an input that is padded with `fill` instead.
template <class WindowOp>
WindowOp withPaddedInput(WindowOp op, Builder& b, const Operand& fill) {
    op.input = padImage(b[op.input], op.padBefore, op.padAfter, fill);
    op.padBefore = op.padAfter = Dims(op.strides.size(), 0);
    return op;
}

} // namespace circlet::passes
