#pragma once

#include "frontend/graph/onnx_node.h"
#include "ir/ops/network.h"

// What convolution and pooling share.
namespace circlet::frontend {

/// ONNX's images and filters have their channels on axis 1; the core ops want them last.
Expr channelsLast(const Expr& x);
Expr channelsFirst(const Expr& x);

enum class AutoPad : std::uint8_t { NotSet, Valid, SameUpper, SameLower };

/// The attributes of a sliding window, checked, with one item for each spatial axis.
struct WindowAttributes {
    WindowAttributes(OnnxNode& node, Dims kernel);

    int rank() const { return static_cast<int>(size.size()); }
    Window window(int axis) const { return {size[axis], strides[axis], dilations[axis]}; }
    /// Sets the pads from `auto_pad`, for a channels-last image.
    void resolvePads(const Expr& image);
    /// Splits the total padding of an axis; an odd unit goes before unless it is SAME_UPPER.
    void splitPadding(int axis, const Dim& total);

    Dims size;
    Ints strides;
    Ints dilations;
    AutoPad autoPad;
    Dims padBefore;
    Dims padAfter;
};

} // namespace circlet::frontend
