"""Q/DQ pairs, and the layers between them that become integer kernels."""

import math
from functools import partial

import numpy as np
from onnx import TensorProto

from ..tensor import need, peak
from . import elementwise, images, matrices, movement, reduction
from .book import maybe, recipe

BYTES = (np.uint8, np.int8)
#: These ops have integer kernels at some scales and sizes.
RESCALING = (
    *(elementwise.activation, elementwise.unary, elementwise.prelu, elementwise.affine),
    *(elementwise.divide, reduction.reduce, reduction.softmax, images.resize),
)


def parameters_for(g, x, dtype):
    """Some ranges are too narrow, so that values saturate."""
    extent = max(map(peak, x.examples))
    need(extent > 1e-2)
    scale = extent / g.random.uniform(60, 160)
    if dtype == np.int16:
        return g.number(scale / 256), g.constant(g.choose(0, 0, 0, 300), dtype)
    zero_point = np.iinfo(dtype).min + g.choose(0, 128, 128, g.between(100, 150))
    return g.number(scale), g.constant(zero_point, dtype)


@recipe(1.5)
def rounded(g, x, dtype=None):
    scale, zero_point = parameters_for(g, x, dtype or g.choose(*BYTES))
    if x.dequantized:
        return last_rounding(g, x, scale, zero_point)
    integers = g.add("QuantizeLinear", x, scale, zero_point)
    integers = maybe(g, integers, transposed, probability=0.2)
    return g.add("DequantizeLinear", integers, scale, zero_point)


def transposed(g, integers):
    return g.add("Transpose", integers)


def last_rounding(g, x, scale, zero_point):
    """An integer kernel may be off by a step, so no other node gets to see the result."""
    need(g.depth == 0)
    integers = g.add("QuantizeLinear", x, scale, zero_point, step=1)
    step = 1.001 * float(scale.examples[0])
    return g.add("DequantizeLinear", integers, scale, zero_point, step=step)


def stored_weights(g, dtype, shape, axis):
    dtype = g.choose(dtype, dtype, np.int8) if dtype in BYTES else np.int8
    count = [shape[axis]] if g.opset >= 13 and g.chance(0.3) else []
    need(math.prod(shape) <= 4 * g.max_elements)
    limits = np.iinfo(dtype)
    integers = g.constant(g.rng.integers(limits.min + 1, limits.max + 1, shape), dtype)
    scale = g.constant(g.rng.uniform(0.002, 0.004, count), np.float32)
    zero_point = g.constant(np.full(count, g.between(120, 135) * (dtype == np.uint8)), dtype)
    return g.add("DequantizeLinear", integers, scale, zero_point, axis=axis)


@recipe(3)
def quantized_layer(g, x):
    need(not x.dequantized)
    dtype = g.choose(*BYTES, *BYTES, np.int16) if g.opset >= 21 else g.choose(*BYTES)
    weights = partial(stored_weights, g, dtype)

    def with_other(g, x):
        other = rounded(g, g.operand(g.spanned(x), fed=0.5), dtype=dtype)
        return g.add(g.choose("Add", "Sub", "Mul", "Max"), *g.shuffled([x, other]))

    def joined(g, x):
        return g.add("Concat", x, rounded(g, g.input(x.dims), dtype=dtype), axis=g.axis(x.rank))

    def squared(g, x):
        need(x.rank >= 2)
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        return g.add("MatMul", x, g.add("Transpose", x, perm=order))

    layers = (images.convolve, images.convolve, images.convolve_transposed, matrices.dense)
    layer = g.choose(
        *(partial(make, weights=weights) for make in layers),
        *(images.pool, images.pool_globally, with_other, joined, squared, *RESCALING),
    )
    moves = (movement.transpose, movement.reshape, movement.pad, movement.slice_, images.pool)
    y = layer(g, maybe(g, rounded(g, x, dtype=dtype), *moves, probability=0.3))
    y = maybe(g, maybe(g, y, elementwise.clamp), *moves, probability=0.3)
    return rounded(g, y, dtype=dtype)


@recipe(0.5)
def weights_only(g, x):
    layer = g.choose(images.convolve, matrices.dense)
    return layer(g, x, weights=partial(stored_weights, g, g.choose(*BYTES)))


@recipe(0.4, ranks=range(2, 5))
def quantize_dynamically(g, x):
    need(not x.dequantized and not x.may_be_empty)
    weight = g.constant(g.rng.integers(-20, 20, [x.size(-1), g.between(1, 4)]), np.int8)
    integers, scale, zero_point = g.add("DynamicQuantizeLinear", x, outputs=3)
    product = g.add("MatMulInteger", integers, weight, zero_point)
    return g.add("Mul", g.add("Cast", product, to=TensorProto.FLOAT), scale)
