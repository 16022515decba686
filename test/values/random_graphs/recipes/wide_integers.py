"""More of the ops that must be exact on integers past 32 bits, and sizes that grow as wide."""

import numpy as np
from onnx import TensorProto

from ..draft import INTEGER
from ..tensor import is_wide, need, peak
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
def on_integers(g, _):
    x = g.pick(INTEGER, where=lambda tensor: any(map(is_wide, tensor.examples)))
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


@recipe(5, INTEGER, trait=Trait.WIDE_INTEGERS)
def from_floats(g, x):
    reach = np.iinfo(x.dtype).max ** g.choose(0.6, 0.8, 0.98)
    floats = g.input(x.dims, fill=lambda shape: g.rng.uniform(-reach, reach, shape))
    return g.add("Cast", floats, to=x.element_type)


@recipe(5, [np.int64], trait=Trait.WIDE_INTEGERS)
def count_on(g, _):
    """A few numbers from a wide start, as of time stamps."""
    start, delta = g.operand([], np.int64, fed=0.7), g.choose(1, -1, 1000, 2**33)
    need(all(peak(example) < 2**52 for example in start.examples))  # onnxruntime counts in doubles.
    span = g.add("Mul", sizes.as_scalar(g, sizes.any_size(g)), g.constant(delta))
    need(all(peak(example) <= 100 * abs(delta) for example in span.examples))
    return g.add("Range", start, g.add("Add", start, span), g.constant(delta))


@recipe(8, INTEGER, from_rank(1), Trait.WIDE_INTEGERS)
def as_unsigned(g, x):
    """A negative number becomes one with the top bit set."""
    unsigned = g.choose(TensorProto.UINT32, TensorProto.UINT64)
    y, other = (g.add("Cast", each, to=unsigned) for each in (x, g.partner(x)))
    op = g.choose("Add", "Sub", "Mul", "Max", "Min", "Less", "Equal", "Transpose", "BitShift")
    if op == "BitShift":
        other = g.constant(g.choose(1, 7, 31), y.dtype)
    y = g.add(op, y, *[other] * (op != "Transpose"), direction=g.choose("LEFT", "RIGHT"))
    return g.add("Cast", y, to=x.element_type)
