"""Elementwise formulas at the values where a careless one goes wrong."""

import numpy as np
import pytest
from harness import TARGETS, check, check_files, convert, dynamic, refusal, single_op, text_model


def check_exactly(model, feed, expected, folder):
    """For values that onnxruntime itself rounds, or types that it lacks."""
    for target in TARGETS:
        check_files(convert(model, folder, target), [feed], [expected])


@pytest.mark.parametrize(
    ("op", "alpha"), [("Elu", 2.0), ("Elu", -0.5), ("Selu", 1.5), ("Celu", 0.5), ("Celu", -2.0)]
)
def test_exponential_units(op, alpha):
    x = np.float32([0, 0.3, -0.3, 2, -2, -5, np.inf, -np.inf, np.nan])
    check(*single_op(op, dynamic(x), alpha=alpha))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.int32, np.int64, np.float32])
@pytest.mark.parametrize(("lambd", "bias"), [(5.0, 2.0), (1.5, 2.5), (300.0, 0.0)])
def test_shrink(dtype, lambd, bias):
    x = np.int64([0, 1, 2, 3, 5, 6, 100, 127, -1, -2, -3, -6, -128])
    x = (abs(x) if np.dtype(dtype).kind == "u" else x).astype(dtype)
    check(*single_op("Shrink", dynamic(x), lambd=lambd, bias=bias))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_fmod_of_the_least_integer(dtype, tmp_path):
    least = np.iinfo(dtype).min
    a, b = np.array([least, least, -7, 7, 5], dtype), np.array([7, -3, 2, -2, least], dtype)
    check_exactly(*single_op("Mod", dynamic(a), dynamic(b), fmod=1), [np.fmod(a, b)], tmp_path)


def test_an_integer_base_keeps_its_digits_with_a_whole_float_exponent():
    check(*single_op("Pow", dynamic(np.int32([4097, -46339])), np.float32(2)))


def test_an_integer_base_that_f32_may_round_is_refused_with_another_exponent():
    model, _ = single_op("Pow", dynamic(np.int64([4097])), np.float32(1.5))
    assert "--allow narrowed-type" in refusal(model).stderr


def test_a_wide_exponent_does_not_wrap(tmp_path):
    bases, exponents = np.int32([0, -1, 2]), np.int64([2**32, 2**32 + 1, 3])
    model, feed = single_op("Pow", dynamic(bases), dynamic(exponents))
    check_exactly(model, feed, [np.int32([0, -1, 8])], tmp_path)


@pytest.mark.parametrize(("lo", "hi"), [(3, 2), (np.inf, np.inf), (-np.inf, -np.inf)])
def test_clip_to_one_value(lo, hi):
    check(*single_op("Clip", dynamic(np.float32([-5, 2.5, 5])), np.float32(lo), np.float32(hi)))


def test_folding_takes_the_upper_half_of_u64_for_large():
    check(
        text_model("""g () => (quotient, rest, least, below, real, back)
            <uint64[1] large = {18446744073709551000}, uint64[1] small = {1000000007},
             float[1] wide = {1e19}, uint64[1] step = {1099511627776}> {
            quotient = Div(large, small)
            rest = Mod(large, small)
            least = Min(large, small)
            below = Less(large, small)
            real = Cast<to = 1>(large)
            whole = Cast<to = 13>(wide)
            back = Div(whole, step)
        }"""),
        {},
    )
