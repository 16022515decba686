"""Ops that move elements by a fixed pattern."""

import math

import numpy as np

from ..draft import ANY, NUMBER
from ..tensor import need
from .book import from_rank, maybe, recipe

FAR = 2**63 - 1


def regrouped(g, x):
    """Dims with the product of those of `x`: some are split, some merged, some of size 1 added."""
    factors = []
    for dim in x.dims:
        part = g.choose(2, 2, 3)
        splits = all(size % part == 0 for size in dim) and g.chance(0.5)
        factors += (
            g.shuffled([g.sizes(part), tuple(size // part for size in dim)]) if splits else [dim]
        )
    if g.chance(0.3):
        factors.insert(g.between(0, len(factors)), g.sizes(1))
    if g.chance(0.15):
        factors = g.shuffled(factors)
    groups = []
    for factor in factors:
        if groups and g.chance(0.35):
            groups[-1].append(factor)
        else:
            groups.append([factor])
    return [tuple(map(math.prod, zip(*group, strict=True))) for group in groups]


def reshape_to(g, x, dims):
    """With a constant shape, in which 0 or -1 stands for each dim that varies."""
    target = []
    for axis, dim in enumerate(map(g.sizes, dims)):
        varies = len(set(dim)) > 1
        if x.dims[axis : axis + 1] == [dim] and (varies or g.chance(0.2)):
            target.append(0)
        else:
            target.append(-1 if varies else dim[0])
    if target and -1 not in target and g.chance(0.4):
        target[g.axis(len(target))] = -1
    need(target.count(-1) <= 1)
    return g.add("Reshape", x, g.constant(target, np.int64))


@recipe(6, ANY)
def reshape(g, x):
    return reshape_to(g, x, regrouped(g, x))


@recipe(7, ANY, from_rank(1))
def transpose(g, x):
    axes = list(range(x.rank))
    last_two_swapped = axes[:-2] + axes[-2:][::-1]
    channels_last = axes[:1] + axes[2:] + axes[1:2]
    channels_first = np.argsort(channels_last).tolist()
    usual = (None, axes, last_two_swapped, channels_last, channels_first)
    return g.add("Transpose", x, perm=g.choose(*usual) if g.chance(0.5) else g.shuffled(axes))


@recipe(1.5, ANY, from_rank(1))
def flatten(g, x):
    return g.add("Flatten", x, axis=g.choose(1, x.rank, g.axis(x.rank)))


@recipe(2, ANY)
def unsqueeze(g, x):
    count = g.choose(1, 1, 2)
    return g.add("Unsqueeze", x, axes=g.axes(x.rank + count, count))


@recipe(2, ANY, from_rank(1))
def squeeze(g, x):
    if not g.symbols and g.chance(0.2):
        return g.add("Squeeze", x)
    axes = [axis for axis in g.axes(x.rank) if x.dims[axis] == g.sizes(1)]
    need(axes)
    return g.add("Squeeze", x, axes=axes)


@recipe(3, ANY)
def rearrange(g, x):
    """A chain of reshapes and transposes."""
    for _ in range(g.between(1, 4)):
        x = maybe(g, x, reshape, reshape, transpose, transpose, unsqueeze, squeeze, probability=1)
    return x


@recipe(4, ANY, from_rank(1))
def concat(g, x):
    axis = g.axis(x.rank)

    def other_dims(tensor):
        return [dim for at, dim in enumerate(tensor.dims) if at != axis % x.rank]

    def part():
        if g.chance(0.6):
            return g.pick([x.dtype], [x.rank], lambda t: other_dims(t) == other_dims(x))
        return g.operand(x.dims_with(axis, g.dim()), x.dtype)

    return g.add("Concat", *g.shuffled([x, *(part() for _ in range(g.between(0, 2)))]), axis=axis)


@recipe(2.5, ANY, from_rank(1))
def split(g, x):
    axis, count = g.axis(x.rank), g.between(2, 3)
    if g.chance(0.4):
        parts = g.add("Split", x, axis=axis, num_outputs=count, outputs=count)
    else:
        cuts = sorted(g.between(0, x.size(axis)) for _ in range(count - 1))
        sizes = np.diff([0, *cuts, x.size(axis)]).tolist()
        parts = g.add("Split", x, axis=axis, split=sizes, outputs=count)
    return g.choose(*parts)


@recipe(5, ANY, from_rank(1))
def slice_(g, x):
    axes = g.axes(x.rank, g.choose(1, 1, None))
    ranges = []
    for axis in axes:
        size = x.least(axis)
        start = g.choose(0, 0, 1, -1, -2, g.between(-size - 1, size))
        end = g.choose(FAR, FAR, 2**31 - 1, -1, size, g.between(-size, size + 1))
        step = g.choose(1, 1, 1, 2, 3)
        if g.opset >= 10 and g.chance(0.2):
            start, end, step = g.choose(-1, -2, FAR, size - 1), g.choose(-FAR, -FAR, 0), -step
        ranges.append((start, end, step))
    starts, ends, steps = map(list, zip(*ranges, strict=True))
    return g.add("Slice", x, starts=starts, ends=ends, axes=axes, steps=steps)


@recipe(3, NUMBER, from_rank(1))
def pad(g, x):
    mode = g.choose("constant", "constant", "constant", "reflect", "edge", "wrap")
    need(mode == "constant" or not x.may_be_empty)
    need(mode != "wrap" or g.opset >= 19)
    axes = g.axes(x.rank) if g.opset >= 18 and g.chance(0.3) else None

    def amount(axis):
        if mode == "constant":
            return g.choose(0, 0, 0, 1, 2, -1 if x.least(axis) > 1 else 0)
        return min(g.choose(0, 0, 1, 2), x.least(axis) - (mode != "edge"))

    pads = [amount(axis) for _ in range(2) for axis in axes or range(x.rank)]
    fill = g.choose(None, g.operand([], x.dtype))
    return g.add("Pad", x, pads=pads, mode=mode, constant_value=fill, axes=axes)


@recipe(0.3, NUMBER, from_rank(1))
def crop_or_pad(g, x):
    axes = g.axes(x.rank)
    return g.add("CenterCropPad", x, g.constant([g.between(1, 5) for _ in axes]), axes=axes)


@recipe(1.2, ANY, from_rank(1))
def tile(g, x):
    return g.add("Tile", x, repeats=[g.choose(1, 1, 2, 3) for _ in range(x.rank)])


@recipe(2.5, ANY)
def expand(g, x):
    shape = [g.choose(1, 2, 3, 4) if dim == g.sizes(1) else 1 for dim in x.dims]
    shape = [g.choose(1, 2), *shape] if g.chance(0.3) else shape[g.between(0, x.rank) :]
    return g.add("Expand", x, g.constant(shape, np.int64))


@recipe(1.5, ranks=[4])
def shuffle_pixels(g, x):
    op = g.choose("DepthToSpace", "SpaceToDepth")
    return g.add(op, x, blocksize=g.choose(1, 2, 2, 2, 2), mode=g.choose("DCR", "CRD"))


@recipe(0.7, ANY, from_rank(2))
def triangle(g, x):
    return g.add("Trilu", x, k=g.choose(None, g.integers([], -6, 6)), upper=g.flag())


@recipe(0.3, NUMBER, from_rank(2))
def reverse_sequences(g, x):
    batch, time = g.shuffled([0, 1])
    lengths = g.integers([x.dims[batch]], 1, x.least(time))
    return g.add("ReverseSequence", x, lengths, batch_axis=batch, time_axis=time)
