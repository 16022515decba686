"""Elementwise arithmetic, trigonometry and bit operations."""

import numpy as np
import pytest
from harness import (
    TARGETS,
    check,
    check_text,
    convert,
    dynamic,
    random_array,
    refusal,
    run_converted,
    single_op,
)
from images import pick

NUMBERS = [np.float32, np.float64, np.float16, np.int32, np.int64, np.int8, np.uint8]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64]


def broadcasting(rng, count):
    """Shapes of up to 6 axes that broadcast against each other."""
    full = rng.integers(2, 4, rng.integers(0, 7))
    shapes = [np.where(rng.random(len(full)) < 0.35, 1, full) for _ in range(count)]
    return [shape[pick(rng, 0, 0, rng.integers(len(full) + 1)) :] for shape in shapes]


def as_operands(rng, arrays):
    """One is fed, with some dynamic axes; the others are fed or constant."""
    fed = rng.integers(len(arrays))
    declared = [f"d{i}" if rng.random() < 0.3 else n for i, n in enumerate(arrays[fed].shape)]
    operands = [dynamic(array) if rng.random() < 0.6 else array for array in arrays]
    operands[fed] = dynamic(arrays[fed], *declared)
    if any(array.dtype == np.uint8 for array in arrays):  # onert's binding cannot resize these.
        operands[fed] = dynamic(arrays[fed])
    return operands


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "op", ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Equal", "Less", "GreaterOrEqual"]
)
def test_binary(rng, op, seed):
    dtype = pick(rng, *NUMBERS)
    a, b = (random_array(rng, shape, dtype) for shape in broadcasting(rng, 2))
    attributes = {}
    if op in ("Div", "Mod"):
        b = np.where(np.abs(b) < 0.1, dtype(3), b)
    if op == "Mod":
        attributes["fmod"] = 1 if a.dtype.kind == "f" else pick(rng, 0, 1)
    flags = ["--allow", "narrowed-type"] if dtype == np.float64 else []
    check(*single_op(op, *as_operands(rng, [a, b]), **attributes), flags=flags)


@pytest.mark.parametrize("op", ["And", "Or", "Xor"])
def test_logic(rng, op):
    arrays = [random_array(rng, shape, bool) for shape in broadcasting(rng, 2)]
    check(*single_op(op, *as_operands(rng, arrays)))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64, np.uint8])
def test_where(rng, dtype):
    shapes = broadcasting(rng, 3)
    arrays = [random_array(rng, *pair) for pair in zip(shapes, [bool, dtype, dtype], strict=True)]
    check(*single_op("Where", *as_operands(rng, arrays)))


@pytest.mark.parametrize("exponent", [np.float32, np.int64])
@pytest.mark.parametrize("base", [np.float32, np.int32, np.int64])
def test_pow(rng, base, exponent):
    first, second = broadcasting(rng, 2)
    arrays = [random_array(rng, first, base), np.asarray(rng.integers(0, 5, second), exponent)]
    check(*single_op("Pow", *as_operands(rng, arrays)))


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64, np.int8])
@pytest.mark.parametrize("op", ["Abs", "Neg", "Sign", "Clip"])
def test_unary(rng, op, dtype):
    x = random_array(rng, broadcasting(rng, 1)[0], dtype)
    bounds = [dynamic(np.asarray(-1, dtype)), np.asarray(1, dtype)] if op == "Clip" else []
    check(*single_op(op, dynamic(x), *bounds))


def spread(limit):
    """Numbers of every magnitude up to `limit`, with both signs."""
    magnitudes = np.concatenate([np.geomspace(1e-30, limit, 400), np.linspace(0, 1, 400)])
    return np.concatenate([magnitudes, -magnitudes])


NEAR_ONE = 1 - np.geomspace(1e-7, 0.1, 50)
DOMAINS = {
    "Tan": (np.tan, spread(3e38)),
    "Asin": (np.arcsin, [*spread(1), *NEAR_ONE, 2, np.nan]),
    "Acos": (np.arccos, [*spread(1), *NEAR_ONE, 2, np.nan]),
    "Atan": (np.arctan, [*spread(3e38), np.inf, -np.inf, np.nan]),
    "Sinh": (np.sinh, [*spread(89), np.nan]),
    "Cosh": (np.cosh, [*spread(89), np.nan]),
    "Asinh": (np.arcsinh, [*spread(3e38), np.inf, np.nan]),
    "Acosh": (np.arccosh, [*(1 + abs(spread(3e38))), np.inf, 0.5, -2, np.nan]),
    "Atanh": (np.arctanh, [*spread(1), *NEAR_ONE, 2, np.nan]),
}


@pytest.mark.parametrize("op", DOMAINS)
def test_trigonometry_is_accurate_for_each_value(op, tmp_path):
    function, domain = DOMAINS[op]
    model, feed = single_op(op, dynamic(np.float32(domain)))
    with np.errstate(all="ignore"):
        expected = function(np.float64(feed["x0"]))
    for target in TARGETS:
        [[actual]] = run_converted(convert(model, tmp_path, target), [feed])
        np.testing.assert_allclose(actual, expected, rtol=5e-6)


def any_bits(rng, shape, dtype):
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("op", ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "BitwiseNot"])
def test_bitwise(rng, op, dtype):
    shapes = [[3, 1, 8], [4, 1]][: 1 if op == "BitwiseNot" else 2]
    check(*single_op(op, *as_operands(rng, [any_bits(rng, shape, dtype) for shape in shapes])))


@pytest.mark.parametrize("op", ["BitwiseAnd", "BitwiseXor"])
def test_bitwise_with_a_small_mask(rng, op):
    check(*single_op(op, dynamic(any_bits(rng, [8, 1], np.int64)), np.int64([0, 5, 255])))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
@pytest.mark.parametrize("direction", ["LEFT", "RIGHT"])
def test_bit_shift(rng, direction, dtype):
    x = any_bits(rng, [5, 1], dtype) >> dtype(dtype == np.uint64)
    amounts = np.arange(8 * x.itemsize, dtype=dtype)
    check(*single_op("BitShift", *as_operands(rng, [x, amounts]), direction=direction))


FLOATS = np.float32([*spread(3.4e38), np.inf, -np.inf, np.nan, 1.2e-38])


@pytest.mark.parametrize(
    ("x", "to"),
    [(FLOATS, 6), (FLOATS, 12), (FLOATS.view(np.int32), 1), (np.int8([-128, -1, 5]), 2)],
    ids=["f32-i32", "f32-u32", "i32-f32", "i8-u8"],
)
def test_bit_cast(x, to):
    check(*single_op("BitCast", dynamic(x), to=to, opset=26), step=0)


def test_bits_of_doubles_are_refused():
    model, _ = single_op("BitCast", dynamic(np.float64([1])), to=7, opset=26)
    assert "f64" in refusal(model).stderr


def test_celu_of_a_scalar(rng):
    graph = "g (float x) => (float y) { y = Celu <alpha = 1.5> (x) }"
    check_text(rng, graph, {"x": -1}, {"x": 2})


def test_prelu_of_a_repeated_scalar(rng):
    graph = """
        g (float x) => (y) <int64[2] sizes = {2, 3}, float[3] slope = {0.5, -1, 2}> {
            repeated = Expand(x, sizes)
            y = PRelu(repeated, slope)
        }"""
    check_text(rng, graph, {"x": -2})


@pytest.mark.parametrize("activation", ["Softplus", "Mish"])
def test_logarithm_of_a_tiny_activation(rng, activation):
    graph = f"""
        g (float[8] x) => (y) {{
            tiny = {activation}(x)
            magnitude = Abs(tiny)
            y = Log(magnitude)
        }}"""
    check_text(rng, graph, {"x": [-60, -25, -17, -14, -8, 0.5, 30, 200]})
