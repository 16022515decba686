"""`circlet verify`: its inputs, its verdicts, and the node that it names."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import circlet
import numpy as np
import onnx
import pytest
from circle_schema.v0_10 import circle
from circlet.verification import dims
from circlet.verification.tolerance import FLOAT, QUANTIZED
from harness import run_circlet, text_model
from harness.converter import CIRCLET, ROOT

MODELS = ROOT / "models"
UNET = MODELS / "unet.onnx"


def alter_weight(path, name, amount):
    """Adds to the first value of a constant, in place."""
    data = bytearray(path.read_bytes())
    model = circle.Model.ModelT.InitFromPackedBuf(data)
    [tensor] = [t for graph in model.subgraphs for t in graph.tensors if t.name.decode() == name]
    model.buffers[tensor.buffer].data.view(np.float32)[0] += amount
    path.write_bytes(data)


def test_the_report_shows_sizes_latencies_and_errors():
    done = run_circlet("verify", "--dim", "batch=1", UNET, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], report["tolerance"]) == (0, True, "float")
    heights = {run["sizes"]["height"] for run in report["runs"]}
    assert len(heights) == 3 and all(height % 4 == 0 for height in heights)
    for run in report["runs"]:
        [output] = run["outputs"]
        assert 0 < output["error"] < 1e-4 * output["peak"]
        assert run["reference_ms"] > 0 and run["runtime_ms"] > 0


@pytest.mark.parametrize(
    ("name", "options", "tolerance"),
    [
        ("bert", {"target": "litert"}, "float"),
        ("bert", {"weights": "q8_0"}, "q8_0"),
        ("script_if_loop", {"package": True}, "float"),
        ("resnet_qdq_u8", {}, "quantized"),
        ("unet", {"nhwc": "all", "dim": {"batch": 2, "height": 8}}, "float"),
    ],
)
def test_a_file_shows_the_options_that_it_was_converted_with(name, options, tolerance, tmp_path):
    model = MODELS / f"{name}.onnx"
    converted = circlet.convert(model, tmp_path / "out.circle", **options).output
    result = circlet.verify(model, converted)
    assert (result.ok, result.tolerance, len(result.runs)) == (True, tolerance, 3)


def test_random_inputs_are_valid_for_their_roles():
    model = text_model(
        """
        g (int32[n, k] rows, int64[n, total] mask, float[n, past] cache, uint8[n, 3] pixels,
           float[n] positive)
          => (float[n, k] found, float[n, total] masked, int64[] largest, float[n, 3] colors,
              float[n] logarithm)
          <float[50] table = {%s}>
        {
            wide = Cast<to = 7>(rows)
            found = Gather(table, wide)
            all = Concat<axis = 1>(cache, found)
            factor = Cast<to = 1>(mask)
            masked = Mul(all, factor)
            largest = ReduceMax<keepdims = 0>(mask)
            colors = Cast<to = 1>(pixels)
            logarithm = Log(positive)
        }""".replace("%s", ", ".join(map(str, range(50)))).replace("total", '"past + k"')
    )
    result = circlet.verify(model)
    assert result.ok and not result.notes
    assert len({run.sizes["n"] for run in result.runs}) == 3
    peaks = {output.name: output.peak for output in result.runs[1].outputs}
    assert 40 < peaks["found"] < 50 and peaks["largest"] == 1


def test_what_onnxruntime_cannot_be_fed_goes_to_the_evaluator():
    result = circlet.verify(text_model("g (bfloat16[4] x) => (float[4] y) { y = Cast<to = 1>(x) }"))
    assert (result.ok, result.reference) == (True, "onnx.reference")


def test_the_seed_decides_the_inputs():
    model = text_model("g (float[8] x) => (float[8] y) { y = Neg(x) }")
    first, again, other = (circlet.verify(model, seed=s).runs[0].outputs for s in (1, 1, 2))
    assert first == again != other


def test_a_branch_may_use_the_name_of_its_result():
    model = text_model("""g (float[2, 3] x, bool[1] cached) => (float[2, 3] y) {
        a = Abs(x)
        y = If(cached) <
            then_branch = first () => (float[2, 3] y) { y = Neg(a) },
            else_branch = second () => (float[2, 3] y) { y = Sub(a, a) }>
    }""")
    result = circlet.verify(model)
    assert result.ok
    assert [run.outputs[0].peak > 0 for run in result.runs[:2]] == [False, True]


def test_a_model_is_cut_as_for_convert():
    model = text_model("""g (float[n, 4] x) => (float[n, 4] y) {
        a = Relu(x)
        b = Neg(a)
        y = local.Mystery(b)
    }""")
    result = circlet.verify(model, inputs="a", outputs="b")
    assert result.ok and [output.name for output in result.runs[0].outputs] == ["b"]


def test_the_users_data(tmp_path, rng):
    image = rng.standard_normal((1, 3, 8, 12))
    np.savez(tmp_path / "named.npz", input=np.asfortranarray(image), label=[1])
    np.savez_compressed(tmp_path / "unnamed.npz", image[..., :4])
    for index in (10, 2):
        folder = tmp_path / f"sets/test_data_set_{index}"
        folder.mkdir(parents=True)
        tensor = onnx.numpy_helper.from_array(np.ones((index, 3, 4, 4), np.float32))
        onnx.save_tensor(tensor, folder / "input_0.pb")
    data = [tmp_path / "named.npz", tmp_path / "unnamed.npz", tmp_path / "sets", {"input": image}]
    result = circlet.verify(UNET, data=data)
    assert result.ok
    sizes = [tuple(run.sizes.values()) for run in result.runs]
    assert sizes == [(1, 8, 12), (1, 8, 4), (2, 4, 4), (10, 4, 4), (1, 8, 12)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": {"image": [1]}}, "lacks the inputs input; it holds image"),
        ({"data": {"input": np.ones((1, 8, 8, 3))}}, "not [batch, 3, height, width]"),
        ({"data": {"input": np.ones((1, 3, 5, 5))}}, "the reference cannot run the model"),
        ({"data": UNET}, "it holds no plain arrays"),
        ({"data": "absent.npz"}, "No such file"),
        ({"converted": UNET}, "it is not a whole model"),
        ({"rtol": -1}, "--rtol cannot be -1"),
    ],
)
def test_bad_requests(arguments, message):
    with pytest.raises(circlet.InvalidError) as raised:
        circlet.verify(UNET, **arguments)
    assert message in str(raised.value)


def test_the_file_of_another_model_is_rejected(tmp_path):
    converted = circlet.convert(UNET, tmp_path / "out.circle").output
    with pytest.raises(circlet.InvalidError, match="other-interface"):
        circlet.verify(MODELS / "resnet.onnx", converted)
    with pytest.raises(circlet.InvalidError, match="the file is for onert"):
        circlet.verify(UNET, converted, target="litert")


def test_external_data(tmp_path):
    model = tmp_path / "model.onnx"
    onnx.save(onnx.load(UNET), model, save_as_external_data=True, location="weights")
    result = circlet.verify(model, dim={"height": "40..50"})
    assert (result.ok, result.reference) == (True, "onnxruntime")
    assert {run.sizes["height"] for run in result.runs} <= {40, 44, 48}


def test_an_altered_weight_is_traced_to_its_node(tmp_path):
    model = MODELS / "resnet.onnx"
    converted = circlet.convert(model, tmp_path / "resnet.circle").output
    alter_weight(converted, "conv1.3::weight", 5)
    done = run_circlet("verify", model, converted)
    assert done.returncode == 1
    assert "first diverging node: Conv '/conv1/conv1.3/Conv'" in done.stdout
    assert "in 1 of 576 values, by up to 5" in done.stdout
    lenient = circlet.verify(model, converted, atol=1000)
    assert lenient.ok and lenient.notes[0].startswith("at Conv '/conv1/conv1.3/Conv', ")


def test_an_altered_file_is_traced_without_its_suffix(tmp_path):
    model = text_model("""g (float[n, 2] x) => (float[n, 2] y)
        <float[2] first = {1.5, 2.5}, float[2] second = {3.25, 4.25}> {
        a = Mul(x, first)
        b = Mul(a, second)
        y = Tanh(b)
    }""")
    converted = circlet.convert(model, tmp_path / "out.bin", optimize=0).output
    right, wrong = np.float32(3.25).tobytes(), np.float32(-1).tobytes()
    converted.write_bytes(converted.read_bytes().replace(right, wrong))
    result = circlet.verify(model, converted)
    assert (result.ok, result.divergence.node) == (False, "b")
    assert result.notes == ("onert loads this file only if its name ends in .circle",)


@pytest.mark.parametrize(
    ("tolerance", "actual", "expected", "problem"),
    [
        (FLOAT, [1.0005, np.nan, np.inf], [1, np.nan, np.inf], None),
        (FLOAT, [3.4e38], [np.inf], "1 of 1 values differ; only one side has infinity"),
        (QUANTIZED, [-np.inf], [np.inf], "1 of 1 values differ; only one side has infinity"),
        (FLOAT, [3.1e38], [3.4e38], "1 of 1 values differ"),
        (FLOAT, [1.002, np.inf], [1.0, np.inf], "1 of 2 values differ"),
        (FLOAT, [np.nan], [1.0], "1 of 1 values differ; only one side has NaN"),
        (FLOAT, [2**60 + 1], [2**60], "1 of 1 values differ"),
        (FLOAT, [[1.0]], [1.0], "the shape is [1, 1], not [1]"),
        (QUANTIZED, [1.09, 1, 1], [1.0, 1, 1], None),
        (QUANTIZED, [1.09, 1.09, 1.09], [1.0, 1, 1], "the noise is 9% of the signal"),
        (QUANTIZED, np.uint8([1, 2]), np.uint8([0, 1]), None),
    ],
)
def test_tolerances(tolerance, actual, expected, problem):
    comparison = tolerance.compare("y", np.array(actual), np.array(expected))
    assert (comparison.ok, comparison.problem) == (problem is None, problem)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('broadcast(1, n)*max(n // 2, 1) - "a or b" % 4', 15),
        ("n % 4 in (0, 2)", 1),
        ("1 <= n % 8 <= 5", 0),
        ("n == 1 or in >= n + 1", 1),
    ],
)
def test_sizes_and_conditions_are_evaluated(text, value):
    assert dims.evaluate(text, {"n": 6, "a or b": 7, "in": 7}) == value


def test_a_tighter_tolerance_finds_the_first_node_that_rounds():
    model = text_model("""g (float[256] x) => (float[256] y) {
        a = Neg(x)
        b = Abs(a)
        c = Atan(b)
        d = Neg(c)
        y = Abs(d)
    }""")
    result = circlet.verify(model, rtol=0, atol=0)
    assert (result.ok, result.tolerance, result.divergence.op) == (False, "custom", "Atan")


def test_a_file_that_the_runtime_cannot_run(tmp_path):
    model = text_model("g (float[4] x) => (float[4] y) { y = Ceil(x) }")
    converted = circlet.convert(model, tmp_path / "out.circle", target="litert").output
    converted.write_bytes(converted.read_bytes().replace(b"TFL3", b"CIR0"))
    [run] = circlet.verify(model, converted).runs
    assert not run.ok and run.failure.startswith("onert cannot run it")


def test_exit_codes_and_json_on_errors(tmp_path):
    onnx.save(text_model("g (float[1] x) => (float[1] y) { y = local.Odd(x) }"), tmp_path / "m")
    for arguments, status, code in (
        ([tmp_path / "m"], 1, "unknown-operator"),
        ([UNET, "--colour"], 2, "bad-usage"),
    ):
        done = run_circlet("verify", *arguments, "--json")
        assert done.returncode == status and f"error [{code}]" in done.stderr
        assert json.loads(done.stdout)["blockers"][0]["code"] == code


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_on_a_terminal(no_color):
    reader, terminal = pty.openpty()
    subprocess.run([CIRCLET, "verify"], stderr=terminal, env=os.environ | {"NO_COLOR": no_color})
    assert (b"\x1b[" in os.read(reader, 1000)) == (not no_color)
    os.close(reader)
    os.close(terminal)


def test_the_executable_hands_over(tmp_path):
    alone = Path(shutil.copy(CIRCLET, tmp_path))
    (tmp_path / "path").mkdir()

    def verify(*arguments):
        command, environment = [alone, "verify", *arguments], {"PATH": str(tmp_path / "path")}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "Example:" in verify("--help").stdout
    missing = verify("m.onnx")
    assert missing.returncode == 2 and "circlet[verify]" in missing.stderr
    for place in (tmp_path / "path", tmp_path):
        script = place / "circlet-verify"
        script.write_text(f'#!/bin/sh\necho "{place}|$CIRCLET|$1"\nexit 7\n')
        script.chmod(0o755)
        done = verify("a b.onnx")
        assert (done.returncode, done.stdout) == (7, f"{place}|{alone}|a b.onnx\n")
