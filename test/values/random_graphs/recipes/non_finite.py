"""Where infinity and NaN come from, the ops that must keep them, and the tests that find them."""

import numpy as np
from onnx import TensorProto

from ..tensor import need
from ..traits import Trait
from . import elementwise, images, movement, reduction
from .book import maybe, recipe

ELEMENTWISE = (
    *(elementwise.unary, elementwise.activation, elementwise.binary) * 3,
    *(elementwise.signed, elementwise.clamp, elementwise.affine, elementwise.scale),
    *(elementwise.prelu, elementwise.variadic, elementwise.divide, elementwise.power),
    *(elementwise.where, elementwise.of_limited_domain, elementwise.clip_by_operands),
)
OTHERS = (
    *(reduction.reduce, reduction.reduce, reduction.softmax, images.pool, images.pool),
    *(images.pool_globally, movement.rearrange, movement.pad, movement.triangle),
)


def sprinkled(g, *values):
    """A way to fill an array, with some of `values` among ordinary numbers."""
    share = g.choose(0.05, 0.3, 0.7)

    def fill(shape):
        ordinary = g.rng.standard_normal(shape)
        return np.where(g.rng.random(shape) < share, g.rng.choice(values, shape), ordinary)

    return fill


def masked(g, x):
    value = g.choose(-np.inf, -np.inf, -np.inf, np.inf, np.nan)
    if g.chance(0.2):
        return g.add("Add", x, g.operand(g.spanned(x), fill=sprinkled(g, value), fed=0))
    keeps = g.partner(x, np.bool_)
    if g.chance(0.4):
        return g.add("Add", x, g.add("Where", keeps, g.number(0), g.number(value)))
    return g.add("Where", keeps, *g.shuffled([x, g.number(value)]))


def divided_by_zero(g, x):
    if g.chance(0.5):
        divisor = g.operand(g.spanned(x), fill=sprinkled(g, 0), fed=0.7)
    else:  # As in a mean over a mask.
        divisor = g.add("Cast", g.partner(x, np.bool_), to=TensorProto.FLOAT)
        if divisor.rank and g.chance(0.6):
            divisor = g.add("ReduceSum", divisor, axes=g.axes(divisor.rank, 1))
    if g.chance(0.25):
        return g.add("Mul", x, g.add("Reciprocal", divisor))
    return g.add("Div", g.add("Relu", x) if g.chance(0.4) else x, divisor)


def fed_with_nan(g, x):
    return g.input(x.dims, fill=sprinkled(g, np.nan))


def fed_with_infinity(g, x):
    return g.input(x.dims, fill=sprinkled(g, np.inf, -np.inf, g.choose(np.nan, 0)))


def out_of_domain(g, x):
    op = g.choose("Log", "Log", "Sqrt", "Acos", "Acosh", "Atanh", "Exp", "Pow")
    if op == "Exp":
        return g.add("Exp", g.input(x.dims, fill=sprinkled(g, 200, -200)))
    x = g.add("Relu", x) if g.chance(0.3) else x
    return g.add(op, x, *([g.number(g.choose(0.5, -0.5, -1, -2, 1.5))] if op == "Pow" else []))


def test(g, x, op=None):
    if (op or g.choose("IsInf", "IsNaN")) == "IsNaN":
        return g.add("IsNaN", x)
    negative, positive = (1, 1) if op else g.choose((1, 1), (1, 1), (1, 0), (0, 1))
    return g.add("IsInf", x, detect_negative=negative, detect_positive=positive)


def replaced(g, x):
    """With numbers in their place, so that any op may follow."""
    for op in g.shuffled(["IsInf", "IsNaN"]):
        x = g.add("Where", test(g, x, op), g.number(g.choose(0, 1, -3)), x)
        if x.is_finite:
            break
    return x


@recipe(35, trait=Trait.NON_FINITE)
def through_non_finite(g, x):
    need(g.depth == 0)
    source = g.choose(
        *(masked, divided_by_zero) * 2, fed_with_nan, fed_with_infinity, out_of_domain
    )
    x = source(g, x)
    need(not x.is_finite)
    for _ in range(g.between(0, 4)):
        x = maybe(g, x, *(ELEMENTWISE if g.chance(0.6) else OTHERS), probability=1)
    if g.chance(0.1):
        return elementwise.compare(g, x)
    if g.promise.may_output(x) and g.chance(0.6):
        x.readable = g.chance(0.3)
        return x
    return g.choose(test, replaced, replaced)(g, x)
