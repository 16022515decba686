"""Ops that slide a window over spatial axes, or resample them."""

import math

import numpy as np

from ..tensor import need
from .book import is_short, recipe

IMAGE_RANKS = range(3, 6)
FRACTIONAL_SCALES = (1 / 3, 0.5, 0.6, 0.7, 0.75, 1, 1.1, 1.1, 1.25, 1.5, 1.7, 2.5)


def has_pixels(x):
    """The batch may still be empty."""
    return all(map(min, x.dims[1:]))


def has_precise_coordinates(x):
    """A coordinate's rounding grows with the axis, and between noisy pixels it shows in full."""
    return all(x.most(axis) <= 256 for axis in range(2, x.rank))


def some_groups(g, channels):
    groups = g.divisor(channels)
    return groups if groups <= 16 else 1


def window(g, x, dilated=True):
    """Attributes of a window that fits into the padded image."""
    need(has_pixels(x))
    spatial = range(2, x.rank)
    kernel = [g.choose(1, 2, 3, 3) for _ in spatial] if g.chance(0.8) else [1 for _ in spatial]
    strides = [g.choose(1, 1, 1, 2, 2, 3) for _ in spatial]
    if g.chance(0.25):
        # onnxruntime crops the image where a stride passes the window, which ONNX does not ask for.
        strides = list(map(min, strides, kernel))
        padding = g.choose("SAME_UPPER", "SAME_LOWER")
        return {"kernel_shape": kernel, "strides": strides, "auto_pad": padding}
    dilations = [g.choose(1, 1, 1, 2) if dilated else 1 for _ in spatial]
    before, after = ([g.choose(0, size // 2, size - 1) for size in kernel] for _ in range(2))
    for at, axis in enumerate(spatial):
        if (kernel[at] - 1) * dilations[at] >= x.least(axis) + before[at] + after[at]:
            kernel[at], before[at], after[at] = min(kernel[at], x.least(axis)), 0, 0
            dilations[at] = 1
    pads = before + after
    return {"kernel_shape": kernel, "strides": strides, "dilations": dilations, "pads": pads}


@recipe(8, ranks=IMAGE_RANKS)
def convolve(g, x, weights=None):
    """`weights` makes the weights, from their shape and the axis of their outputs."""
    channels = x.size(1)
    groups = g.choose(1, 1, channels, some_groups(g, channels))
    outputs = groups * (g.choose(1, 2, 3, 4, 8) if groups == 1 else g.choose(1, 1, 2))
    attributes = window(g, x)
    shape = [outputs, channels // groups, *attributes["kernel_shape"]]
    weight = weights(shape, 0) if weights else g.weights(shape, math.prod(shape[1:]))
    bias = g.choose(None, g.operand([outputs], fed=0.05))
    return g.add("Conv", x, weight, B=bias, group=groups, **attributes)


@recipe(2, ranks=IMAGE_RANKS)
def convolve_transposed(g, x, weights=None):
    channels = x.size(1)
    groups, outputs = g.choose(1, 1, some_groups(g, channels)), g.between(1, 3)
    attributes = window(g, x)
    shape = [channels, outputs, *attributes["kernel_shape"]]
    weight = weights(shape, 1) if weights else g.weights(shape, channels)
    if "pads" in attributes and g.chance(0.4):
        attributes["output_padding"] = [g.between(0, step - 1) for step in attributes["strides"]]
    bias = g.choose(None, g.operand([groups * outputs]))
    return g.add("ConvTranspose", x, weight, B=bias, group=groups, **attributes)


@recipe(5, ranks=IMAGE_RANKS)
def pool(g, x):
    op = g.choose("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool")
    # A dilated window can miss the image altogether, and ONNX does not say what it then gives.
    attributes = window(g, x, dilated=min(map(x.least, range(2, x.rank))) > 1)
    ceil_mode = g.flag() if "pads" in attributes else 0
    return g.add(op, x, ceil_mode=ceil_mode, count_include_pad=g.flag(), **attributes)


@recipe(1.5, ranks=IMAGE_RANKS)
def pool_globally(g, x):
    need(has_pixels(x))
    return g.add(g.choose("GlobalAveragePool", "GlobalAveragePool", "GlobalMaxPool"), x)


@recipe(5, ranks=IMAGE_RANKS)
def resize(g, x):
    need(has_pixels(x) and has_precise_coordinates(x))
    mode = g.choose("nearest", "nearest", "linear", "linear", "cubic")
    if g.opset < 10:
        scales = [1, 1, *(g.choose(1, 2, 3, 1.5, 1.3) for _ in range(2, x.rank))]
        return g.add("Upsample", x, g.constant(scales, np.float32), mode=mode)
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": g.choose(
            *("half_pixel", "pytorch_half_pixel", "asymmetric", "align_corners"),
            *(["half_pixel_symmetric"] if g.opset >= 19 else []),
        ),
        "nearest_mode": g.choose("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
    }
    nothing = g.constant([], np.float32) if g.opset < 13 else None
    # A centred pixel may lie exactly on a source pixel, which onnxruntime's rounding then misses.
    is_centred = attributes["coordinate_transformation_mode"] == "half_pixel_symmetric"
    may_miss = is_centred and mode == "nearest" and attributes["nearest_mode"] in ("floor", "ceil")
    if g.chance(0.3):
        need(not may_miss)
        sizes = [x.size(0), x.size(1), *(g.choose(1, 2, 3, 4, 5, 8) for _ in range(2, x.rank))]
        return g.add("Resize", x, roi=nothing, scales=nothing, sizes=sizes, **attributes)
    choices = FRACTIONAL_SCALES if g.chance(0.6) else (0.5, 1, 2, 2, 3)
    scales = [1, 1, *(g.choose(*choices) for _ in range(2, x.rank))]
    need(not may_miss or all(scale * 4 % 1 == 0 for scale in scales))
    y = g.add("Resize", x, roi=nothing, scales=np.float32(scales), **attributes)
    need(has_pixels(y))
    return y


@recipe(0.4, ranks=[4])
def sample_grid(g, x):
    need(not x.may_be_empty and has_precise_coordinates(x))
    grid = g.operand([x.dims[0], g.dim(), g.dim(), 2], fed=0.5)
    mode = g.choose("linear" if g.opset >= 20 else "bilinear", "nearest")
    padding = g.choose("zeros", "border", "reflection")
    return g.add("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=g.flag())


def boxes(g, dims, extent):
    """Each with its first corner before its second."""

    def corners(shape):
        first = g.rng.uniform(0, extent / 2, [*shape[:-1], 2])
        return np.concatenate([first, first + g.rng.uniform(0.5, extent, first.shape)], -1)

    return g.operand([*dims, 4], fill=corners, fed=0.6)


@recipe(0.4, ranks=[4])
def align_regions(g, x):
    need(not x.may_be_empty)
    count = g.dim()
    regions, images = boxes(g, [count], 3), g.integers([count], 0, x.least(0) - 1)
    size = {"output_height": g.between(1, 3), "output_width": g.between(1, 3)}
    return g.add("RoiAlign", x, regions, images, sampling_ratio=g.between(0, 2), **size)


@recipe(0.3, ranks=[3])
def suppress_boxes(g, scores):
    need(not scores.may_be_empty and is_short(scores, 0, 1, 2))
    corners, limit = boxes(g, [scores.dims[0], scores.dims[2]], 3), g.constant([g.between(1, 3)])
    return g.add("NonMaxSuppression", corners, scores, limit, g.constant([0.4], np.float32))
