"""Opsets 28 and 29. The installed references predate them, so NumPy gives the expected values."""

import numpy as np
import pytest
from harness import TARGETS, check_files, convert, dynamic, random_array, refusal, single_op


@pytest.fixture
def expect(tmp_path):
    def run(expected, op, *operands, opset=29, **attributes):
        model, feed = single_op(op, *map(dynamic, operands), opset=opset, **attributes)
        for target in TARGETS:
            check_files(convert(model, tmp_path, target), [feed], [[np.asarray(expected)]])

    return run


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("opset", [28, 29])
def test_an_unchanged_operator(expect, rng, opset):
    x = random_array(rng, (2, 3))
    expect(np.maximum(x, 0), "Relu", x, opset=opset)


@pytest.mark.parametrize("scale", [1e-6, 0.05, 0.9])
@pytest.mark.parametrize(("op", "function"), [("Expm1", np.expm1), ("Log1p", np.log1p)])
def test_functions_that_keep_their_digits_near_zero(expect, rng, op, function, scale):
    x = np.float32(rng.uniform(-scale, scale, 16))
    expect(function(x), op, x)


def test_gated_units(expect, rng):
    gate, x = random_array(rng, (2, 3, 4))
    expect(gate * sigmoid(1.5 * gate) * x, "SwiGLU", gate, x, alpha=1.5, opset=28)
    gelu = gate * sigmoid(np.sqrt(8 / np.pi) * (gate + 0.044715 * gate**3))
    expect(gelu * x, "GeGLU", gate, x, approximate="tanh")


@pytest.mark.parametrize("shape", [(4,), (3, 4), (2, 3, 4)])
def test_gemm_of_any_rank(expect, rng, shape):
    a, b, c = (random_array(rng, size) for size in (shape, (5, 4), 5))
    swapped = a.swapaxes(-1, -2).copy() if a.ndim > 1 else a
    expect(2 * a @ b.T + c, "Gemm", swapped, b, c, transA=1, transB=1, alpha=2.0)


def test_grouped_mat_mul(expect, rng):
    x, weights, bias = (random_array(rng, size) for size in [(3, 4), (5, 6, 4), (5, 6)])
    groups = rng.integers(5, size=(3, 2))
    expected = np.einsum("mk,msnk->msn", x, weights[groups]) + bias[groups]
    expect(expected, "GroupedMatMul", x, weights, groups, bias, transB=1)


def test_space_to_depth_with_channels_first(expect, rng):
    x = random_array(rng, (1, 2, 4, 6))
    planes = [x[:, c, i::2, j::2] for c in range(2) for i in range(2) for j in range(2)]
    expect(np.stack(planes, 1), "SpaceToDepth", x, blocksize=2, mode="CRD", opset=28)


def test_floored_remainder_of_floats(expect):
    a, b = np.float32([[-4.5, 7.25, 5, -8], [2, -3, 8, -5]])
    expect(a % b, "Mod", a, b, opset=28)


def test_shifts_of_signed_integers(expect):
    x, amounts = np.int32([[-9, 9, -9, 9, 5], [1, 1, 40, 40, -1]])
    expect([-5, 4, -1, 0, 0], "BitShift", x, amounts, direction="RIGHT", opset=28)
    expect([-18, 18, 0, 0, 0], "BitShift", x, amounts, direction="LEFT", opset=28)


def test_hamming_window_with_coefficients(expect):
    window = 0.6 - 0.4 * np.cos(2 * np.pi * np.arange(7) / 6)
    expect(window, "HammingWindow", np.array(7), alpha=0.6, beta=0.4, periodic=0)


@pytest.mark.parametrize(
    ("op", "opset", "attributes", "code", "message"),
    [
        ("LogCumSumExp", 29, {}, "unsupported-opset", "LogCumSumExp as opset 29"),
        ("MeanVarianceNormalization", 29, {"epsilon": 0.1}, "unsupported-attribute", "'epsilon'"),
        ("Relu", 30, {}, "unsupported-opset", "the newest supported is 29"),
    ],
)
def test_what_is_not_implemented_is_refused_by_name(rng, op, opset, attributes, code, message):
    model, _ = single_op(op, dynamic(random_array(rng, (2, 3, 2, 2))), opset=opset, **attributes)
    conversion = refusal(model)
    assert conversion.codes() == [code]
    assert message in conversion.stderr
