"""Matrices that the model has quantised, on the kernels that round their input to 8 bits."""

import numpy as np
import pytest
from harness import (
    TARGETS,
    check,
    convert,
    dynamic,
    model_of,
    random_array,
    run_converted,
    run_reference,
    single_op,
)
from onnx import helper

MICROSOFT = {"domain": "com.microsoft"}
FOUR_BITS = {"onert": "q4_0", "litert": "int4"}


def assert_near(conversion, feed, expected, noise=0.015):
    """Rounding an input to 8 bits adds under 1% of noise. One wrong step of 4 bits adds 20%."""
    assert conversion.exit_code == 0, conversion.stderr
    [results] = run_converted(conversion, [feed])
    for actual, wanted in zip(results, expected, strict=True):
        assert actual.shape == wanted.shape
        assert np.linalg.norm(actual - wanted) < noise * np.linalg.norm(wanted)


def blocks(rng, rows, columns, bits=4, block_size=32, zero_points=False):
    """The operands of MatMulNBits after its input, and its attributes. Scales have either sign."""
    count = columns // block_size
    operands = [
        rng.integers(256, size=(rows, count, block_size * bits // 8), dtype=np.uint8),
        random_array(rng, (rows, count)) / 2**bits,
        rng.integers(256, size=(rows, count * bits // 8), dtype=np.uint8) if zero_points else None,
    ]
    operands[1][0, 0] = 0
    return operands, {"K": columns, "N": rows, "bits": bits, "block_size": block_size, **MICROSOFT}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("bits", "block_size", "zero_points", "width"),
    [(4, 32, False, 0.62), (4, 64, True, 0.65), (8, 32, False, 1.1), (4, 16, False, 1.1)],
)
def test_blocks_that_ask_for_8_bit_inputs(
    rng, tmp_path, target, bits, block_size, zero_points, width
):
    operands, attributes = blocks(rng, 256, 512, bits, block_size, zero_points)
    x = dynamic(random_array(rng, (1, 3, 512)) + 0.5, 1, "n", 512)
    operands = x, *operands, None, random_array(rng, 256)
    exact, feed = single_op("MatMulNBits", *operands, **attributes)
    model, _ = single_op("MatMulNBits", *operands, accuracy_level=4, **attributes)
    conversion = convert(model, tmp_path, target, ["--strict"])
    assert_near(conversion, feed, *run_reference(exact, [feed]))
    assert conversion.report["bytes"] < width * 256 * 512 + 8000
    assert "DEQUANTIZE" not in conversion.ops


@pytest.mark.parametrize("target", TARGETS)
def test_other_blocks_wait_for_weights(rng, tmp_path, target):
    operands, attributes = blocks(rng, 256, 512)
    x = dynamic(random_array(rng, (3, 512)))
    model, feed = single_op("MatMulNBits", x, *operands, **attributes)
    [warning] = check(model, feed, targets=[target])[target].report["warnings"]
    assert warning["code"] == "slow-weights"
    assert FOUR_BITS[target] in warning["message"]

    conversion = convert(model, tmp_path, target, ["--weights", FOUR_BITS[target]])
    assert_near(conversion, feed, *run_reference(model, [feed]))
    assert conversion.codes("warnings") == ["compressed-weights"]
    assert conversion.report["weight_error"] == 0


@pytest.mark.parametrize("target", TARGETS)
def test_a_tied_table_of_blocks_is_stored_once(rng, tmp_path, target):
    (codes, scales, _), attributes = blocks(rng, 512, 256)
    nodes = [
        helper.make_node("Reshape", ["codes", "shape"], ["table"]),
        helper.make_node(
            "GatherBlockQuantized", ["table", "ids", "scales"], ["x"], block_size=32, **MICROSOFT
        ),
        helper.make_node(
            "MatMulNBits", ["x", "codes", "scales"], ["y"], accuracy_level=4, **attributes
        ),
    ]
    feed = {"ids": np.array([[0, 511, 77]])}
    constants = {"codes": codes, "scales": scales, "shape": np.array([512, 128])}
    model = model_of(nodes, {"ids": dynamic(feed["ids"], 1, "n")}, ["x", "y"], constants)
    conversion = convert(model, tmp_path, target)
    assert_near(conversion, feed, *run_reference(model, [feed]))
    assert conversion.report["bytes"] < 1.4 * codes.nbytes


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("fused", [False, True])
@pytest.mark.parametrize(("dtype", "channels"), [(np.int8, ()), (np.uint8, (48,))])
def test_dynamic_quantization(rng, tmp_path, target, fused, dtype, channels):
    """1,056 terms are more than one exact sum in f32 holds."""
    limits = np.iinfo(dtype)
    constants = {
        "w": rng.integers(limits.min, limits.max, (1056, 48), dtype, endpoint=True),
        "step": np.asarray(rng.uniform(0.002, 0.004, channels), np.float32),
        "zero": np.asarray(rng.integers(100, 150, channels) * (dtype == np.uint8), dtype),
    }
    nodes = [
        helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "offset"]),
        helper.make_node("MatMulInteger", ["q", "w", "offset", "zero"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["reals"], to=1),
        helper.make_node("Mul", ["scale", "step"], ["factor"]),
        helper.make_node("Mul", ["reals", "factor"], ["y"]),
    ]
    if fused:
        operands = ["x", *constants]
        nodes = [helper.make_node("DynamicQuantizeMatMul", operands, ["y"], **MICROSOFT)]
    feed = {"x": random_array(rng, (1, 5, 1056)) + 0.5}
    model = model_of(nodes, {"x": dynamic(feed["x"], 1, "n", 1056)}, ["y"], constants)
    weights = (constants["w"].astype(np.float32) - constants["zero"]) * constants["step"]
    conversion = convert(model, tmp_path, target)
    assert_near(conversion, feed, [feed["x"] @ weights])
    assert not {"DEQUANTIZE", "ROUND"} & set(conversion.ops)
    assert conversion.codes("warnings") == []

    if not fused:  # ONNX's evaluator lacks the fused op, and onnxruntime's sums may saturate.
        exact = convert(model, tmp_path, target, ["--disable", "multiply-own-weights"])
        assert_near(exact, feed, *run_reference(model, [feed], evaluator=True), noise=1e-3)


def test_sums_with_another_factor_keep_their_rounding(rng):
    nodes = [
        helper.make_node("DynamicQuantizeLinear", ["x"], ["q", "scale", "offset"]),
        helper.make_node("MatMulInteger", ["q", "w", "offset"], ["sums"]),
        helper.make_node("Cast", ["sums"], ["reals"], to=1),
        helper.make_node("Mul", ["reals", "step"], ["y"]),
    ]
    constants = {"w": random_array(rng, (64, 600), np.int8), "step": np.float32(0.5)}
    feed = {"x": random_array(rng, (2, 64))}
    check(model_of(nodes, feed, ["y"], constants), feed)
