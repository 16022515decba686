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
    ("litert", "int4", 18 / 32),
    ("litert", "f16", 2),
]


def rounded(rows, weights):
    """A matrix in a format, from its definition, with the scales that clip nothing."""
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
    if weights == "int4":  # Its scales are positive, and have the 8 bits of a bfloat16.
        widest = np.maximum(blocks.min(1, keepdims=True) / -8, blocks.max(1, keepdims=True) / 7)
        scales = (widest.view(np.uint32) & 0xFFFF0000).view(np.float32)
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
    if "4" in weights:  # The search for scales must find those of weights that were rounded so.
        exact |= {name: rounded(exact[name], weights) for name in ("table", "up")}
    stored = {name: rounded(values, weights) for name, values in exact.items()}
    if "4" in weights:
        stored |= {name: exact[name] for name in ("table", "up")}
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
    # The integer kernels round their inputs to 8 bits too.
    is_widened = weights == "f16" or (target, weights) == ("onert", "int8")
    tolerances = [1e-6, 1e-5, 1e-5 if is_widened else 0.03]
    for got, want in zip(run_converted(conversion, feeds), expected, strict=True):
        for actual, reference, share in zip(got, want, tolerances, strict=True):
            np.testing.assert_allclose(actual, reference, atol=share * np.abs(reference).max())


FOUR_BITS = [("onert", "q4_0"), ("litert", "int4")]


def looked_up(table, folder, target, weights):
    """The table as the file holds it."""
    model, feed = single_op("Gather", table, dynamic(np.arange(len(table))))
    [[rows]] = run_converted(convert(model, folder, target, ["--weights", weights]), [feed])
    return rows


@pytest.mark.parametrize(("target", "weights"), FOUR_BITS)
def test_the_search_beats_scales_that_clip_nothing(rng, tmp_path, target, weights):
    table = random_array(rng, (256, 128))
    table[7] = 0
    found = looked_up(table, tmp_path, target, weights)
    assert not found[7].any()
    table, found = np.delete(table, 7, 0), np.delete(found, 7, 0)
    assert np.linalg.norm(found - table) < 0.97 * np.linalg.norm(rounded(table, weights) - table)


@pytest.mark.parametrize(("target", "weights"), FOUR_BITS)
def test_a_vocabulary_keeps_8_bits(rng, tmp_path, target, weights):
    table = random_array(rng, (600, 32))
    assert np.abs(looked_up(table, tmp_path, target, weights) - table).max() < 0.02


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_litert_reads_integer_weights_directly(rng, tmp_path, weights):
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("Gemm", ["rows", "table", "bias"], ["y"], transB=1),
    ]
    constants = {"table": random_array(rng, (64, 64)), "bias": random_array(rng, 64)}
    model = model_of(nodes, {"ids": np.zeros(3, np.int32)}, ["y"], constants)
    conversion = convert(model, tmp_path, "litert", ["--weights", weights])
    assert {"EMBEDDING_LOOKUP", "FULLY_CONNECTED"} <= set(conversion.ops)
    assert "DEQUANTIZE" not in conversion.ops
    assert conversion.report["bytes"] < 64 * 64 + 3000


def test_half_weights_stay_halves_on_litert(rng):
    x, matrix = random_array(rng, (3, 64), np.float16), random_array(rng, (64, 256), np.float16)
    conversions = check(*single_op("MatMul", dynamic(x), matrix))
    assert conversions["litert"].report["bytes"] < 1.1 * matrix.nbytes
    assert "compressed-weights" not in conversions["litert"].codes("warnings")


def test_equal_weights_are_stored_once(rng):
    table = random_array(rng, (300, 64))
    nearly = table.copy()
    nearly[123, 45] += 1
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["rows"]),
        helper.make_node("MatMul", ["rows", "transposed"], ["y"]),
        helper.make_node("Gather", ["nearly", "ids"], ["others"]),
    ]
    feed = {"ids": np.array([123, 7])}
    constants = {"table": table, "transposed": table.T.copy(), "nearly": nearly}
    for conversion in check(model_of(nodes, feed, ["y", "others"], constants), feed).values():
        assert conversion.report["bytes"] < 2.1 * table.nbytes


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
