"""What exporters spell out in several ops, and rewrites gather again. Some are near misses."""

import math

import numpy as np

from ..tensor import need
from . import elementwise, images, matrices, movement, reduction
from .book import from_rank, is_short, maybe, recipe

MOVES = (movement.transpose, movement.reshape, movement.rearrange)


def near(g, value):
    """Mostly the constant that the idiom needs."""
    return g.number(value * (1 if g.chance(0.9) else g.choose(1.2, -1, 2)))


def commuted(g, op, *operands):
    return g.add(op, *g.shuffled(operands))


@recipe(6, ranks=from_rank(2))
def layer_with_neighbours(g, x):
    x = maybe(g, maybe(g, x, elementwise.affine), *MOVES, probability=0.25)
    x = g.choose(images.convolve, images.convolve, matrices.dense)(g, x)
    for _ in range(g.between(1, 2)):
        x = maybe(g, x, *MOVES, probability=0.3)
        x = maybe(g, x, elementwise.affine, reduction.batch_norm, probability=0.8)
        x = maybe(g, x, elementwise.clamp, probability=0.4)
    return x


@recipe(3, ranks=images.IMAGE_RANKS)
def pad_before_window(g, x):
    pads = [g.between(0, 2) if axis > 1 or g.chance(0.1) else 0 for axis in [*range(x.rank)] * 2]
    fill = g.choose(None, None, np.float32(0), np.float32(-1))
    padded = g.add("Pad", x, pads=pads, constant_value=fill, value=fill)
    return g.choose(images.convolve, images.pool)(g, padded)


def spelt_shuffle(g, x, split, order, merged):
    """As PyTorch wrote pixel shuffles before ONNX had their order. Some move other axes."""
    order = order if g.chance(0.85) else [0, *g.shuffled(order[1:])]
    blocks = g.add("Transpose", g.add("Reshape", x, g.constant([0, *split], np.int64)), perm=order)
    return g.add("Reshape", blocks, g.constant([0, *merged], np.int64))


@recipe(3, ranks=[4])
def pixel_shuffle(g, x):
    need(images.has_pixels(x) and not x.may_be_empty)
    block, depth, channels = g.choose(2, 2, 3), g.between(1, 3), x.size(1)
    outputs = depth * block**2
    weight = g.weights([outputs, channels, 1, 1], channels)
    x = g.add("Conv", x, weight, B=g.choose(None, g.operand([outputs], fed=0.05)))
    x = maybe(g, x, elementwise.affine, reduction.batch_norm, gated_activation)
    if g.chance(0.6):
        return g.add("DepthToSpace", x, blocksize=block, mode=g.choose("DCR", "CRD", "CRD"))
    height, width = x.size(2), x.size(3)
    split, merged = [depth, block, block, height, width], [depth, height * block, width * block]
    return spelt_shuffle(g, x, split, [0, 1, 4, 2, 5, 3], merged)


@recipe(2, ranks=[4])
def pixel_unshuffle(g, x):
    channels, height, width = x.size(1), x.size(2) // 2, x.size(3) // 2
    need(not x.may_be_empty and (x.size(2), x.size(3)) == (2 * height, 2 * width))
    split, merged = [channels, height, 2, width, 2], [4 * channels, height, width]
    return images.convolve(g, spelt_shuffle(g, x, split, [0, 1, 3, 5, 2, 4], merged))


@recipe(2, ranks=[4])
def upsample(g, x):
    need(images.has_pixels(x) and g.opset >= 13)
    scales = np.float32([1, 1, g.between(1, 3), g.between(2, 3)])
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return g.add("Resize", x, scales=scales, **modes)


@recipe(2)
def gated_activation(g, x):
    kind = g.choose("erf", "tanh", "hard")
    if kind == "hard":
        shifted = commuted(g, "Add", x, near(g, 3))
        gate, weight = g.add("Clip", shifted, min=np.float32(0), max=np.float32(6)), 1 / 6
    else:
        if kind == "erf":
            curve = g.add("Erf", g.add("Div", x, near(g, math.sqrt(2))))
        else:
            cubic = commuted(g, "Mul", g.add("Pow", x, g.number(3)), near(g, 0.044715))
            slope = near(g, math.sqrt(2 / math.pi))
            curve = g.add("Tanh", commuted(g, "Mul", commuted(g, "Add", x, cubic), slope))
        gate, weight = commuted(g, "Add", curve, near(g, 1)), 0.5
    first, second, third = g.shuffled([x, gate, near(g, weight)])
    return commuted(g, "Mul", g.add("Mul", first, second), third)


@recipe(1.5, ranks=from_rank(1))
def normalization(g, x):
    need(not x.may_be_empty)
    axes = g.choose([x.rank - 1], list(range(x.rank))[-2:], g.axes(x.rank))
    if g.chance(0.6):
        x = g.add("Sub", x, g.add("ReduceMean", x, axes=axes))
    square = g.add("Mul", x, x) if g.chance(0.5) else g.add("Pow", x, g.number(2))
    root = g.add("Sqrt", g.add("Add", g.add("ReduceMean", square, axes=axes), g.number(0.01)))
    y = g.add("Div", x, root) if g.chance(0.6) else g.add("Mul", x, g.add("Reciprocal", root))
    return maybe(g, maybe(g, y, elementwise.affine), elementwise.affine)


def repeated_heads(g, x, heads):
    """Keys or values of which each serves several of the heads of `x`."""
    batch, _, _, width = x.dims
    groups, length = g.divisor(heads), g.dim()
    shared = g.add("Unsqueeze", g.input([batch, groups, length, width]), axes=[g.choose(1, 2, 2)])
    repeats = [heads // groups if size == 1 else 1 for size in (shared.least(1), shared.least(2))]
    repeated = g.add("Expand", shared, g.constant([1, *repeats, 1, 1]))
    return movement.reshape_to(g, repeated, [batch, heads, length, width])


@recipe(2.5, ranks=range(2, 5))
def attention_scores(g, x):
    need(is_short(x, -2))
    keys = repeated_heads(g, x, x.size(1)) if x.rank == 4 and g.chance(0.6) else x
    swap = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    turned = g.add("Transpose", maybe(g, keys, elementwise.scale, probability=0.3), perm=swap)
    scores = g.add("MatMul", maybe(g, x, elementwise.scale, probability=0.3), turned)
    scores = maybe(g, maybe(g, scores, elementwise.scale), elementwise.binary, probability=0.3)
    return g.add("MatMul", g.add("Softmax", scores, axis=x.rank - 1), keys)


@recipe(1, ranks=from_rank(2))
def rotate_halves(g, x):
    axis = g.choose(x.rank - 1, x.rank - 1, g.axis(x.rank))
    cut = g.between(1, x.size(axis) - 1)
    front, back = g.add("Split", x, axis=axis, split=[cut, x.size(axis) - cut], outputs=2)
    rotated = g.add("Concat", *g.shuffled([g.add("Neg", back), front]), axis=axis)
    return g.add("Mul", rotated, g.operand(x.dims[g.choose(-1, -2, axis) :], fed=0.5))


@recipe(1, ranks=from_rank(3))
def shuffle_channels(g, x):
    groups = g.divisor(x.size(1))
    grouped = movement.reshape_to(g, x, [x.dims[0], groups, x.size(1) // groups, *x.dims[2:]])
    swapped = g.add("Transpose", grouped, perm=[0, 2, 1, *range(3, grouped.rank)])
    return movement.reshape_to(g, swapped, x.dims)


@recipe(3, ranks=from_rank(1))
def between_rearrangements(g, x):
    x = g.choose(*MOVES)(g, x)
    inner = (elementwise.binary, elementwise.affine, elementwise.unary, elementwise.where)
    for _ in range(g.between(1, 2)):
        x = g.choose(*inner, reduction.softmax, matrices.dense, movement.expand)(g, x)
    return g.choose(*MOVES)(g, x)
