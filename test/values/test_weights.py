"""--weights, and files beyond 2 GiB."""

import re

import numpy as np
import onnx
import pytest
from circle_schema.v0_10 import circle
from harness import (
    check,
    check_files,
    convert,
    dynamic,
    model_of,
    random_array,
    refusal,
    run_circlet,
    run_converted,
    run_reference,
    single_op,
)
from harness.large import save_with_holes
from harness.listing import read_model
from onnx import helper

# The target, the format, and its bytes for each weight.
FORMATS = [
    ("onert", "q8_0", 34 / 32),
    ("onert", "q4_0", 18 / 32),
    ("onert", "int8", 1),
    ("litert", "int8", 1),
    ("litert", "f16", 2),
]


def rounded(rows, weights):
    """What a format makes of a matrix, from its definition."""
    if weights == "f16":
        return rows.astype(np.float16).astype(np.float32)
    if weights == "int8" or rows.ndim > 2 or rows.shape[1] % 32:
        flat = rows.reshape(len(rows), -1)
        scales = np.abs(flat).max(1, keepdims=True) / np.float32(127)
        return (np.round(flat * (1 / scales)) * scales).reshape(rows.shape)
    blocks = rows.reshape(-1, 32)
    peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(1)[:, None], 1)
    scales, least, greatest = (
        (np.abs(peaks) / 127, -127, 127) if weights == "q8_0" else (peaks / -8, -8, 7)
    )
    scales = scales.astype(np.float16).astype(np.float32)
    return (np.round(np.clip(blocks * (1 / scales), least, greatest)) * scales).reshape(rows.shape)


def network(weights):
    """A tied embedding, layers with and without whole blocks, and a convolution."""
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["embedded"]),
        helper.make_node("MatMul", ["embedded", "up"], ["product"]),
        helper.make_node("Add", ["product", "bias"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "down"], ["narrow"]),
        helper.make_node("Transpose", ["table"], ["tied"]),
        helper.make_node("MatMul", ["narrow", "tied"], ["logits"]),
        helper.make_node("Conv", ["image", "filter"], ["features"]),
    ]
    inputs = {
        "ids": dynamic(np.zeros((1, 1), np.int64), "batch", "n"),
        "image": np.zeros((1, 16, 4, 4), np.float32),
    }
    constants = {**weights, "up": weights["up"].T, "down": weights["down"].T}
    constants["bias"] = np.linspace(-1, 1, 40, dtype=np.float32)
    return model_of(nodes, inputs, ["embedded", "features", "logits"], constants)


@pytest.mark.parametrize(("target", "weights", "width"), FORMATS)
def test_compressed_weights(rng, tmp_path, target, weights, width):
    shapes = {"table": (2000, 128), "up": (40, 128), "down": (128, 40), "filter": (8, 16, 3, 3)}
    exact = {name: random_array(rng, shape) for name, shape in shapes.items()}
    exact["table"] *= np.logspace(-5, 0, 2000, dtype=np.float32)[:, None]
    stored = {name: rounded(values, weights) for name, values in exact.items()}
    conversion = convert(network(exact), tmp_path, target, ["--weights", weights])
    assert conversion.exit_code == 0, conversion.stderr

    error = max(np.abs(stored[name] - exact[name]).max() for name in exact)
    assert conversion.report["weights"] == weights
    assert conversion.report["weight_error"] == pytest.approx(error, rel=1e-4)
    data = [
        buffer.data for buffer in read_model(conversion.path).buffers if buffer.data is not None
    ]
    assert sum(map(len, data)) < 1.1 * width * sum(w.size for w in exact.values())

    image = random_array(rng, (1, 16, 4, 4))
    feeds = [{"ids": rng.integers(2000, size=shape), "image": image} for shape in [(2, 9), (1, 1)]]
    expected = run_reference(network(stored), feeds)
    # The block kernels round their inputs to 8 bits too.
    tolerances = [1e-6, 1e-5, 0.03 if weights.startswith("q") else 1e-5]
    for got, want in zip(run_converted(conversion, feeds), expected, strict=True):
        for actual, reference, share in zip(got, want, tolerances, strict=True):
            np.testing.assert_allclose(actual, reference, atol=share * np.abs(reference).max())


def test_the_models_own_blocks_become_those_of_the_kernel(rng, tmp_path):
    """Symmetric 4-bit blocks of 32 are Q4_0 in another order."""
    packed = rng.integers(256, size=(96, 4, 16), dtype=np.uint8)
    packed[..., 0] = 0  # A quantiser gives each block's peak the least step.
    scales = random_array(rng, 96 * 4, np.float16).astype(np.float32)
    sizes = {"K": 128, "N": 96, "bits": 4, "block_size": 32, "domain": "com.microsoft"}
    x = dynamic(random_array(rng, (1, 3, 128)), 1, "n", 128)
    model, feed = single_op("MatMulNBits", x, packed, scales, **sizes)
    conversion = convert(model, tmp_path, flags=["--weights", "q4_0"])
    assert conversion.ops == {"FULLY_CONNECTED": 1}
    assert conversion.report["weight_error"] == 0
    assert conversion.report["bytes"] < packed.nbytes + scales.nbytes
    expected = run_reference(model, [feed])
    check_files(conversion, [feed], expected, step=0.03 * np.abs(expected).max())


def test_the_summary_gives_the_error(rng, tmp_path):
    model, _ = single_op("MatMul", dynamic(np.ones((1, 64), "f")), random_array(rng, (64, 64)))
    onnx.save(model, tmp_path / "model.onnx")
    done = run_circlet("convert", tmp_path / "model.onnx", "--weights", "q8_0")
    assert re.search(r"weights +q8_0, largest error 0\.0\d+", done.stdout + done.stderr)


def test_what_is_not_a_weight_stays_exact(rng):
    signal = dynamic(random_array(rng, (1, 64, 1)))
    check(*single_op("DFT", signal, opset=17), flags=["--weights", "int8"])


@pytest.mark.parametrize(
    ("target", "weights", "value"),
    [("litert", "f16", 1e5), ("onert", "q8_0", 1e9), ("onert", "int8", np.nan)],
)
def test_a_weight_beyond_the_format_is_refused(target, weights, value):
    matrix = np.ones((64, 2048), np.float32)
    matrix[3, 5] = value
    model, _ = single_op("MatMul", dynamic(np.ones((1, 64), "f")), matrix)
    assert refusal(model, target, ["--weights", weights]).codes() == ["weight-range"]


@pytest.mark.parametrize(
    ("target", "weights"), [("litert", "q8_0"), ("onert", "f16"), ("one", "x")]
)
def test_a_format_that_the_target_lacks_is_bad_usage(target, weights):
    model, _ = single_op("Relu", dynamic(np.ones(1, "f")))
    assert refusal(model, target, ["--weights", weights], exit_code=2).codes() == ["bad-usage"]


def test_onert_refuses_a_large_file_with_the_sizes_that_weights_would_give(tmp_path):
    rows, columns = 24576, 32768
    model, _ = single_op("MatMul", dynamic(np.ones((1, rows), "f")), np.ones((1, 1), "f"))
    path = save_with_holes(model, tmp_path, {"x1": (rows, columns)})

    [blocker] = refusal(path).report["blockers"]
    assert blocker["code"] == "file-too-large"
    assert "--weights q8_0 gives 817 MiB" in blocker["message"]
    assert "--weights q4_0 gives 433 MiB" in blocker["message"]


def test_one_refuses_a_single_weight_of_4_gib(tmp_path):
    model, _ = single_op("Gather", np.ones((1, 1), "f"), dynamic(np.zeros(2, np.int32)))
    path = save_with_holes(model, tmp_path, {"x0": (2**20, 1024)})
    assert refusal(path, "one").codes() == ["limit-exceeded"]


@pytest.mark.parametrize("target", ["litert", "one"])
def test_a_file_beyond_2_gib_has_the_offset_form(rng, tmp_path, target):
    shape = (2**18 + 64, 1024)
    ends = {name: random_array(rng, 1024) for name in "ab"}
    nodes = [
        *[helper.make_node("Gather", [name, "ids"], [f"rows_{name}"]) for name in ends],
        helper.make_node("Sub", ["rows_a", "rows_b"], ["difference"]),
        helper.make_node("Mul", ["difference", "gain"], ["y"]),
    ]
    feed, gain = {"ids": np.array([0, shape[0] - 1], np.int32)}, random_array(rng, 1024)
    model = model_of(nodes, feed, ["y"], {**ends, "gain": gain})
    conversion = convert(
        save_with_holes(model, tmp_path, dict.fromkeys(ends, shape)), tmp_path, target
    )
    try:
        assert conversion.path.stat().st_size == conversion.report["bytes"] > 2**31
        contents = np.memmap(conversion.path, mode="r")
        root = circle.Model.Model.GetRootAs(contents)
        *buffers, options = [root.Buffers(index) for index in range(1, root.BuffersLength())]
        assert target.encode() in options.DataAsNumpy().tobytes()
        assert all(b.DataIsNone() and b.Offset() > 1 and b.Offset() % 16 == 0 for b in buffers)
        tails = {contents[b.Offset() :][: b.Size()][-4096:].tobytes() for b in buffers}
        assert tails >= {values.tobytes() for values in (*ends.values(), gain)}
        if target == "litert":
            expected = np.stack([np.zeros_like(gain), (ends["a"] - ends["b"]) * gain])
            check_files(conversion, [feed], [[expected]])
    finally:
        conversion.path.unlink(missing_ok=True)
