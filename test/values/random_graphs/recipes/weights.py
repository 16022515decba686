"""Layers for --weights, whose values each format holds exactly, so no tolerance has to grow."""

import math

import numpy as np

from ..traits import Trait
from . import elementwise, images
from .book import maybe, recipe

FORMATS = [
    {"onert": "int8", "litert": "int8"},
    {"onert": "q8_0", "litert": "f16"},
    {"onert": "q4_0", "litert": "int4"},
]
BLOCK = 32
LEAST_COMPRESSED = 1024


def on_grid(g, shape, bits, size):
    """Whole steps of a power of two for each row. Each block holds the step that sets the scale."""
    rows, length = math.prod(shape[:-1]), shape[-1]
    extreme = -8 if bits == 4 else g.choose(127, -127)
    steps = g.rng.integers(-7, 8, (rows, length)) * (1 if bits == 4 else 17)
    for start in range(0, length, BLOCK):
        places = g.rng.integers(start, min(start + BLOCK, length), rows)
        steps[np.arange(rows), places] = extreme
    exponents = round(math.log2(size / abs(extreme))) + g.rng.integers(-1, 2, (rows, 1))
    return (steps * 2.0**exponents).reshape(shape)


def matrix(g, width):
    """With a row for each output."""
    takes_blocks = g.weight_formats["onert"] == "q4_0" and width % BLOCK == 0
    rows = LEAST_COMPRESSED // width + g.between(1, 9)
    return on_grid(g, [rows, width], 4 if takes_blocks else 8, width**-0.5)


def dense(g, weight):
    """The integer kernels round their input to 8 bits too: onert's around 0, and LiteRT's between
    the ends of each row. Both keep a row that holds only 0 and one other value."""

    def fill(shape):
        if g.weight_formats["litert"] == "f16":
            return on_grid(g, shape, 8, 1)
        return g.rng.integers(0, 2, shape) * g.rng.choice([-127, 127], [*shape[:-1], 1]) / 128

    dims = [g.dim() for _ in range(g.between(0, 2))]
    x = g.input([*dims, weight.shape[1]], fill=fill)
    if x.rank == 2 and g.chance(0.5):
        bias = g.choose(None, g.operand([len(weight)]))
        return g.add("Gemm", x, g.constant(weight, np.float32), C=bias, transB=1)
    return g.add("MatMul", x, g.constant(weight.T, np.float32))


def look_up(g, table):
    dims = [g.dim() for _ in range(g.between(0, 2))]
    indices = g.input(dims, np.int64, lambda shape: g.rng.integers(-len(table), len(table), shape))
    return g.add("Gather", g.constant(table, np.float32), indices)


def convolve(g, _):
    channels = g.choose(16, 32, 40)
    x = g.input([g.dim(), channels, *(g.dim() for _ in range(g.between(1, 2)))])
    window = images.window(g, x)
    terms = channels * math.prod(window["kernel_shape"])
    weight = on_grid(g, [LEAST_COMPRESSED // terms + g.between(1, 4), terms], 8, terms**-0.5)
    weight = weight.reshape(len(weight), channels, *window["kernel_shape"])
    bias = g.choose(None, g.operand([len(weight)]))
    return g.add("Conv", x, g.constant(weight, np.float32), B=bias, **window)


@recipe(25, trait=Trait.WEIGHTS)
def compressed_layer(g, _):
    """A factor that folded into the weights would take them off the grid, so a Softsign follows."""
    weight = matrix(g, g.choose(32, 32, 64, 96, 24, 50))
    for _ in range(g.choose(1, 1, 2)):  # The second may be tied to the first.
        first = len(g.tensors)
        y = g.choose(dense, dense, look_up, convolve)(g, weight)
        if g.chance(0.3):
            y = g.add("Add", y, g.operand(y.dims[-1:]))
        y = g.add("Softsign", maybe(g, y, elementwise.clamp, probability=0.3))
        for inner in g.tensors[first:-1]:
            inner.readable = False
    return y
