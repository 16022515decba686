"""Quantising saturates, however far out of range a value lies."""

import numpy as np
import pytest
from harness import check, text_model

EXTREMES = np.float32([1e9, -1e9, 3e38, -3e38, np.inf, -np.inf, 1, -2] * 4).reshape(1, 2, 4, 4)
ROUNDED = "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)"


def model_with(nodes, zero_point="uint8 z = {120}"):
    return text_model(f"""g(float[1, 2, 4, 4] x) => (y)
        <float s = {{0.04}}, float t = {{0.08}}, {zero_point}, float[4, 1] w = {{1, 0, 0, 0}}>
        {{ {nodes} }}""")


@pytest.mark.parametrize("zero_point", ["uint8 z = {120}", "int8 z = {-9}", "int8 z = {9}"])
def test_input_of_an_integer_kernel(zero_point):
    model = model_with(f"{ROUNDED} sum = Add(d, d) y = QuantizeLinear(sum, t, z)", zero_point)
    check(model, {"x": EXTREMES}, step=1)


def test_result_of_a_float_layer():
    nodes = "m = MatMul(x, w) q = QuantizeLinear(m, s, z) y = DequantizeLinear(q, s, z)"
    x = np.float32([1e9, -1e9, 1e30, -1e30, 1, -2, 0, 9]).repeat(4).reshape(1, 2, 4, 4)
    check(model_with(nodes), {"x": x})


@pytest.mark.parametrize(("function", "clamps"), [("Exp", 2), ("Erf", 1)])
def test_only_unbounded_values_are_clamped(function, clamps):
    model = model_with(f"""{ROUNDED} a = Add(d, d) aq = QuantizeLinear(a, t, z)
        ad = DequantizeLinear(aq, t, z) f = {function}(ad)
        fq = QuantizeLinear(f, s, z) fd = DequantizeLinear(fq, s, z)
        sum = Add(fd, fd) sq = QuantizeLinear(sum, t, z) y = DequantizeLinear(sq, t, z)""")
    conversion = check(model, {"x": EXTREMES}, step=1, targets=["onert"])["onert"]
    assert (conversion.ops["QUANTIZE"], conversion.ops["MINIMUM"]) == (2, clamps)
