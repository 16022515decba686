"""--value and --entry."""

import json

import circlet
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from harness import (
    TARGETS,
    assert_close,
    check_files,
    convert,
    dynamic,
    random_array,
    refusal,
    run_circlet,
    single_op,
    text_model,
)

MERGED = text_model("""
g (float[n, 2] x, float[past, 2] old, int64[n] kind, bool[1] use_cache) => (y) {
    reals = Cast<to = 1>(kind)
    column = Flatten(reals)
    shifted = Add(x, column)
    y = If(use_cache) <
        then_branch = a () => (joined) { joined = Concat<axis = 0>(old, shifted) },
        else_branch = b () => (same) { same = Neg(shifted) }>
}""")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("uses_cache", [False, True])
def test_a_value_chooses_a_branch(rng, tmp_path, target, uses_cache):
    flags = ["--value", f"use_cache={uses_cache}", "--value", "kind=3"]
    conversion = convert(MERGED, tmp_path, target, flags)
    assert [each["name"] for each in conversion.report["inputs"]] == ["x", "old"][: 1 + uses_cache]
    assert "IF" not in conversion.ops
    x, old = random_array(rng, (3, 2)), random_array(rng, (4, 2))
    expected = np.concatenate([old, x + 3]) if uses_cache else -(x + 3)
    check_files(conversion, [{"x": x, "old": old}], [[expected]])
    assert circlet.verify(tmp_path / "model.onnx", conversion.path).ok


@pytest.mark.parametrize(
    "value", ["use_cache=2", "kind=0.5", "old=1", "missing=1", "kind", "kind=one", "x=nan"]
)
def test_bad_values(value):
    assert refusal(MERGED, flags=["--value", value], exit_code=2).codes() == ["bad-usage"]


@pytest.fixture
def entries(rng, tmp_path):
    """Two models with the same matrix, and the flags that make entry points of them."""
    matrix = random_array(rng, (64, 64))
    rows = dynamic(np.zeros((1, 64), np.float32), "n", 64)
    onnx.save(single_op("MatMul", rows, matrix)[0], tmp_path / "a.onnx")
    onnx.save(
        single_op("Gather", matrix.T.copy(), dynamic(np.zeros(2, "i")))[0], tmp_path / "b.onnx"
    )
    return matrix, ["--entry", "multiply=a.onnx", "--entry", "look_up=b.onnx"]


def test_entry_points_share_their_weights(rng, tmp_path, entries):
    matrix, flags = entries
    done = run_circlet("convert", *flags, "--target=litert", "--dim=n=3", "--json", cwd=tmp_path)
    report = json.loads(done.stdout)
    assert [entry["name"] for entry in report["entries"]] == ["multiply", "look_up"]
    assert report["inputs"][0]["shape"] == [3, 64]
    assert report["bytes"] < 1.2 * matrix.nbytes

    runner = Interpreter(str(tmp_path / "a.tflite")).get_signature_runner
    x, indices = random_array(rng, (3, 64)), np.array([5, 9], np.int32)
    assert_close(runner("multiply")(x0=x)["y0"], x @ matrix)
    assert_close(runner("look_up")(x1=indices)["y0"], matrix.T[indices])


def test_onert_runs_the_first_entry_point(rng, tmp_path, entries):
    matrix, _ = entries
    conversion = convert(tmp_path / "a.onnx", tmp_path, flags=[f"--entry=b={tmp_path}/b.onnx"])
    x = random_array(rng, (3, 64))
    check_files(conversion, [{"x0": x}], [[x @ matrix]])


def test_an_option_may_name_the_only_entry_point(tmp_path, entries):
    flags = ["--entry=multiply=a.onnx", "--dim=multiply:n=3"]
    run_circlet("check", *flags, cwd=tmp_path, check=True)


def test_an_option_for_one_entry_point(tmp_path):
    onnx.save(MERGED, tmp_path / "m.onnx")
    flags = ["--entry=first=m.onnx", "--entry=later=m.onnx", "--value=use_cache=1"]
    done = run_circlet("convert", *flags, "--value=first:use_cache=0", "--json", cwd=tmp_path)
    inputs = [[x["name"] for x in entry["inputs"]] for entry in json.loads(done.stdout)["entries"]]
    assert inputs == [["x", "kind"], ["x", "old", "kind"]]


@pytest.mark.parametrize(
    "flag",
    ["--entry=multiply=b.onnx", "--entry=b.onnx", "--dim=m=1", "--cache=8", "--profile=npu"],
)
def test_bad_entries(tmp_path, entries, flag):
    done = run_circlet("convert", *entries[1], flag, cwd=tmp_path)
    assert done.returncode == 2
    assert "bad-usage" in done.stderr
