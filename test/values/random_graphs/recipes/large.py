"""Sizes past the fixed buffers and the narrow fields of kernels."""

from functools import partial

import numpy as np

from ..tensor import need
from ..traits import Trait
from . import images, matrices, quantization
from .book import recipe

CHANNELS = (1024, 2049, 2304, 4096, 4833, 5120, 8200)
LENGTHS = (300, 4097, 32_769, 40_001)


def large_dims(g):
    if g.chance(0.25):
        return [*[1] * g.between(1, 3), g.choose(*LENGTHS)]
    channels = g.choose(*CHANNELS)
    while True:
        dims = [
            g.choose(1, 1, g.dim()),
            channels,
            *(g.dim() for _ in range(g.choose(0, 1, 2, 2, 2))),
        ]
        if np.prod([max(g.sizes(dim)) for dim in dims]) <= g.max_elements:
            return dims


def large_input(g):
    return g.input(large_dims(g))


@recipe(25, trait=Trait.LARGE)
def large_layer(g, _):
    return g.choose(images.convolve, images.convolve, images.pool)(g, large_input(g))


@recipe(25, trait=Trait.LARGE)
def large_quantized_layer(g, _):
    """Among so many values some would lie near a tie, so the input keeps away from those."""
    dtype, scale = g.choose(*quantization.BYTES), 0.02

    def between_ties(shape):
        return (g.rng.integers(-100, 100, shape) + g.rng.uniform(-0.4, 0.4, shape)) * scale

    parameters = g.number(scale), g.constant(np.iinfo(dtype).min + 128, dtype)
    integers = g.add("QuantizeLinear", g.input(large_dims(g), fill=between_ties), *parameters)
    x = g.add("DequantizeLinear", integers, *parameters)
    weights = partial(quantization.stored_weights, g, dtype)
    convolve, dense = (partial(make, weights=weights) for make in (images.convolve, matrices.dense))
    layer = g.choose(convolve, convolve, convolve, dense, images.pool, images.pool_globally)
    return quantization.rounded(g, layer(g, x), dtype=dtype)


@recipe(20, trait=Trait.LARGE)
def wide_window(g, _):
    """A window, a stride, a dilation or a pad that passes 8 or 16 bits."""
    length = g.choose(*LENGTHS)
    x = g.input([1, 1, length])
    far = g.choose(length - 1, length // 2, 257)
    kernel, stride, dilation = g.choose((2, far, 1), (2, 1, far), (301, 150, 1), (301, 1, 1))
    need(kernel * length // stride < 2e6)
    pad = g.choose(0, kernel // 2)
    need((kernel - 1) * dilation < length + 2 * pad)  # onnxruntime's pools do not check that.
    window = {"kernel_shape": [kernel], "strides": [stride], "pads": [pad, pad]}
    op = g.choose("Conv", "MaxPool", "AveragePool")
    weight = [g.weights([1, 1, kernel], kernel)] if op == "Conv" else []
    return g.add(op, x, *weight, dilations=[dilation], **window)
