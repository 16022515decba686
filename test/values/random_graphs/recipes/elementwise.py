"""Ops that visit each element once."""

import numpy as np
from onnx import helper

from ..draft import ANY, BOOL, FLOAT, INTEGER, NUMBER
from ..traits import Trait
from .book import from_rank, recipe


def positive(g, x):
    return g.add("Add", g.add("Abs", x), g.number(g.choose(0.5, 1, 2)))


@recipe(4)
def unary(g, x):
    smooth = ("Tanh", "Sigmoid", "Erf", "Exp", "Sin", "Cos", "Tan", "Atan", "Sinh", "Cosh", "Asinh")
    return g.add(g.choose(*smooth, "Floor", "Ceil", "Round"), x)


@recipe(2, NUMBER)
def signed(g, x):
    return g.add(g.choose("Neg", "Neg", "Abs", "Sign"), x)


@recipe(1.5)
def of_limited_domain(g, x):
    if g.chance(0.2):
        fraction = g.add("Mul", g.add("Tanh", x), g.number(0.9))
        return g.add(g.choose("Asin", "Acos", "Atanh"), fraction)
    return g.add(g.choose("Sqrt", "Sqrt", "Log", "Reciprocal", "Acosh"), positive(g, x))


@recipe(4)
def clamp(g, x):
    if g.chance(0.5):
        return g.add("Relu", x)
    low, high = g.choose((0, 6), (-1, 1), (0, 1), (0, None), (None, 0.5), (-0.3, 2), (1, -1))
    low, high = (None if bound is None else np.float32(bound) for bound in (low, high))
    return g.add("Clip", x, min=low, max=high)


@recipe(0.7, NUMBER)
def clip_by_operands(g, x):
    low, high = (g.choose(None, g.operand([], x.dtype, fed=0.4)) for _ in range(2))
    return g.add("Clip", x, min=low, max=high)


@recipe(4)
def activation(g, x):
    op = g.choose(
        *("LeakyRelu", "LeakyRelu", "Elu", "Selu", "Celu", "Softplus", "Softsign", "HardSigmoid"),
        *("HardSwish", "Mish", "Gelu", "ThresholdedRelu", "Shrink"),
    )
    alpha = g.choose(None, 0.1, 0.5, 1.0, 1.5)
    return g.add(op, x, alpha=alpha, bias=0.25, approximate=g.choose("none", "tanh"))


@recipe(1)
def prelu(g, x):
    return g.add("PRelu", x, g.operand(g.spanned(x)))


@recipe(9, NUMBER)
def binary(g, x):
    op = g.choose("Add", "Add", "Sub", "Mul", "Mul", "Max", "Min")
    return g.add(op, *g.shuffled([x, g.partner(x)]))


@recipe(4, ranks=from_rank(1))
def affine(g, x):
    """With a constant for each position along one axis, or with a single number."""
    axis = g.choose(min(1, x.rank - 1), x.rank - 1, g.between(0, x.rank - 1))
    dims = [x.size(axis)] + [1] * (x.rank - 1 - axis) if g.chance(0.7) else []
    operands = [x, g.operand(dims, fed=0)]
    op = g.choose("Add", "Sub", "Mul", "Mul", "Div")
    return g.add(op, *(g.shuffled(operands) if op != "Div" else operands))


@recipe(2)
def scale(g, x):
    return g.add(g.choose("Mul", "Div"), x, g.number(g.choose(0.5, 2, -1, 0.125, 3, -0.7)))


@recipe(0.7)
def variadic(g, x):
    operands = [x, *(g.partner(x) for _ in range(g.between(0, 3)))]
    return g.add(g.choose("Sum", "Mean", "Max", "Min"), *g.shuffled(operands))


@recipe(1.5)
def divide(g, x):
    divisor = positive(g, g.partner(x))
    if g.chance(0.3):
        divisor = g.add("Sqrt", divisor)
    return g.add("Mod", x, divisor, fmod=1) if g.chance(0.2) else g.add("Div", x, divisor)


@recipe(2, INTEGER)
def divide_integers(g, x):
    divisor = g.operand(g.spanned(x), x.dtype, lambda shape: g.rng.choice([-3, -1, 2, 3, 4], shape))
    return g.add(g.choose("Div", "Mod"), x, divisor, fmod=g.flag())


@recipe(1.5, NUMBER)
def power(g, x):
    if x.dtype in FLOAT and g.chance(0.5):
        exponent = g.choose(g.number(g.choose(0.5, -0.5, -1, 1.5)), g.partner(x))
        return g.add("Pow", positive(g, x), exponent)
    return g.add("Pow", x, g.constant(g.choose(0, 1, 2, 2, 3), g.choose(x.dtype, np.int64)))


@recipe(0.3, INTEGER)
def bitwise(g, x):
    if g.chance(0.2):
        return g.add("BitwiseNot", x)
    return g.add(g.choose("BitwiseAnd", "BitwiseOr", "BitwiseXor"), x, g.partner(x))


@recipe(2.5, ANY)
def compare(g, x):
    op = g.choose("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
    return g.add(op, *g.shuffled([x, g.partner(x)]))


@recipe(2.5, BOOL)
def logical(g, x):
    op = g.choose("And", "Or", "Xor", "Not")
    return g.add(op, x) if op == "Not" else g.add(op, x, g.partner(x))


@recipe(2.5, NUMBER)
def where(g, x):
    condition = compare(g, x) if g.chance(0.5) else g.partner(x, np.bool_)
    return g.add("Where", condition, *g.shuffled([x, g.partner(x)]))


@recipe(25, NUMBER, from_rank(1), Trait.BROADCASTS)
def broadcast(g, x):
    """More of the ops that do."""
    return g.choose(binary, binary, binary, divide, variadic, power, compare, where)(g, x)


@recipe(3, ANY)
def cast(g, x):
    dtype = np.dtype(g.choose(*ANY, np.float32))
    if g.chance(0.15):
        return g.add("CastLike", x, g.pick([dtype]))
    return g.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


@recipe(1, NUMBER)
def in_rare_type(g, x):
    rare = [np.float64] if x.dtype in FLOAT else [np.int8, np.uint8, np.int16]
    y = g.add("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(g.choose(*rare))))
    op = g.choose("Add", "Mul", "Max", "Transpose", "Abs")
    y = (
        g.add(op, y)
        if op in ("Transpose", "Abs")
        else g.add(op, y, g.operand(g.spanned(y), y.dtype, fed=0))
    )
    return g.add("Cast", y, to=x.element_type)


@recipe(0.7, ANY)
def identity(g, x):
    return g.add(g.choose("Identity", "Dropout"), x)


@recipe(0.5, ranks=from_rank(1))
def fused_activation(g, x):
    op = g.choose("Gelu", "QuickGelu", "BiasGelu", "FastGelu")
    bias = [g.operand([x.size(-1)])] if op in ("BiasGelu", "FastGelu") else []
    return g.add(op, x, *bias, domain="com.microsoft")
