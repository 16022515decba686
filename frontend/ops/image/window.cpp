#include "frontend/ops/image/window.h"

#include <algorithm>

namespace circlet::frontend {

Expr channelsLast(const Expr& x) {
    require(x.rank() >= 3, "expected batch, channel and spatial axes, not {}", x.type());
    return moveAxis(x, 1, -1);
}

Expr channelsFirst(const Expr& x) {
    return moveAxis(x, -1, 1);
}

WindowAttributes::WindowAttributes(OnnxNode& node, Dims kernel)
    : size(std::move(kernel)), strides(node.integers("strides", Ints(rank(), 1))),
      dilations(node.integers("dilations", Ints(rank(), 1))),
      autoPad(node.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::NotSet},
                                                {"", AutoPad::NotSet},
                                                {"VALID", AutoPad::Valid},
                                                {"SAME_UPPER", AutoPad::SameUpper},
                                                {"SAME_LOWER", AutoPad::SameLower}})) {
    Dims pads = toDims(node.integers("pads", Ints(2 * size.size(), 0)));
    require(strides.size() == size.size() && dilations.size() == size.size() &&
                pads.size() == 2 * size.size(),
            "the attributes do not fit {} spatial axes", rank());
    require(std::ranges::all_of(concatenated(strides, dilations),
                                [](std::int64_t step) { return step > 0; }),
            "strides and dilations must be positive");
    if (autoPad != AutoPad::NotSet) {
        std::ranges::fill(pads, 0);
    }
    padBefore = subrange(pads, 0, rank());
    padAfter = subrange(pads, rank(), std::ssize(pads));
}

void WindowAttributes::resolvePads(const Expr& image) {
    require(image.rank() == rank() + 2, "the window does not fit the input");
    if (autoPad == AutoPad::SameUpper || autoPad == AutoPad::SameLower) {
        for (int axis = 0; axis < rank(); ++axis) {
            splitPadding(axis, max(window(axis).samePadding(image.dim(axis + 1)), 0));
        }
    }
}

void WindowAttributes::splitPadding(int axis, const Dim& total) {
    const Dim half = floorDiv(total, 2);
    padBefore[axis] = autoPad == AutoPad::SameUpper ? half : total - half;
    padAfter[axis] = total - padBefore[axis];
}

} // namespace circlet::frontend
