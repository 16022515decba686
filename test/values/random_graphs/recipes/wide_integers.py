"""More of the ops that must be exact on integers past 32 bits, and sizes that grow as wide."""

import numpy as np

from ..draft import INTEGER
from ..traits import Trait
from . import elementwise, indexing, movement, reduction, sizes
from .book import from_rank, recipe

FAMILIES = (
    *(movement.transpose, movement.concat, movement.pad, movement.tile, movement.expand),
    *(movement.slice_, indexing.gather, indexing.gather_elements, indexing.gather_nd),
    *(indexing.scatter_elements, indexing.top_k, indexing.top_k, indexing.select_by_value),
    *(reduction.reduce, reduction.reduce, reduction.arg_reduce, reduction.cumulative_sum),
    *(elementwise.binary, elementwise.binary, elementwise.compare, elementwise.where),
    *(elementwise.signed, elementwise.clip_by_operands, elementwise.cast),
)


@recipe(150, INTEGER, trait=Trait.WIDE_INTEGERS)
def on_integers(g, x):
    return g.choose(*FAMILIES)(g, x)


@recipe(3, INTEGER, trait=Trait.WIDE_INTEGERS)
def divide_by_constant(g, x):
    divisor = g.choose(2, 1000, 3_600_000, 2**31 - 1, *([2**32, 2**40 + 1] * (x.dtype == np.int64)))
    divisor = g.constant(divisor * g.choose(1, 1, -1), x.dtype)
    return g.add(g.choose("Div", "Mod", "Mod"), x, divisor, fmod=g.flag())


@recipe(6, ranks=from_rank(1), trait=Trait.WIDE_INTEGERS)
def resample_size(g, x):
    """A size times a ratio, as of two sample rates, whose product passes 32 bits on the way."""
    rate = g.choose(2**30, 1_600_000_000, 2**33 + 1)
    product = g.add("Mul", sizes.any_size(g), g.constant([rate]))
    size = g.add("Div", product, g.constant([rate * g.between(2, 5) // 3]))
    return g.add("Slice", x, starts=[0], ends=size, axes=[g.axis(x.rank)])
