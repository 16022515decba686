import json
import shutil

import numpy as np
import pytest
from harness import convert, refusal, run_circlet, text_model
from harness.converter import ROOT

UNET = ROOT / "models/unet.onnx"


@pytest.mark.parametrize("arguments", [["--help"], ["convert", "--help"]])
def test_help_has_an_example(arguments):
    done = run_circlet(*arguments)
    assert done.returncode == 0
    assert "Example:\n  circlet convert" in done.stdout


def test_version():
    assert run_circlet("--version").stdout.startswith("circlet 0.")


def test_default_output_and_summary(tmp_path):
    model = shutil.copy(UNET, tmp_path / "réseau v1.2.onnx")
    done = run_circlet("convert", model)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "réseau v1.2.circle").exists()
    for part in ("f32[batch, 3, height, width]", "before  17 ops", "after", "KiB in"):
        assert part in done.stdout
    assert run_circlet("convert", model, "--quiet").stdout == ""


def test_json_report(tmp_path):
    conversion = convert(UNET, tmp_path, flags=["--dim", "batch=2"])
    report = conversion.report
    assert report["ok"] and report["output"] == str(conversion.path)
    assert report["inputs"] == [
        {"name": "input", "dtype": "f32", "shape": [2, 3, "height", "width"]}
    ]
    assert report["ops_before"]["Conv"] == 6
    assert report["bytes"] == conversion.path.stat().st_size
    assert report["blockers"] == report["warnings"] == []


@pytest.mark.parametrize("shape", ["1x3x16x24", "1,3,16,24", "[1, 3, 16, 24]"])
def test_shape_in_any_spelling(tmp_path, shape):
    report = convert(UNET, tmp_path, flags=["--shape", f"input={shape}"]).report
    assert report["outputs"][0]["shape"] == [1, 2, 16, 24]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dim", "bacth=1"], "it has batch, height, width"),
        (["--dim", "batch=-1"], "expected a name and sizes"),
        (["--dim", "batch=1", "--dim", "batch=2"], "two values"),
        (["--shape", "image=1x3x8x8"], "no input 'image'; it has input"),
        (["--shape", "input=1x4x8x8"], "does not fit"),
        (["--shape", "input=1x3x8x8", "--dim", "batch=2"], "does not fit"),
        (["--shape", "input=1x3x9x9"], "sizes beside the axis differ"),
        (["--target", "tpu"], "the targets are: onert"),
        (["--threads", "0"], "--threads must be"),
        (["--frobnicate"], "frobnicate"),
    ],
)
def test_bad_usage_leaves_the_output_alone(tmp_path, flags, message):
    output = tmp_path / "out.circle"
    output.write_text("earlier")
    done = run_circlet("convert", UNET, "-o", output, "--json", *flags)
    assert done.returncode == 2
    assert message in done.stderr
    assert not json.loads(done.stdout)["ok"]
    assert output.read_text() == "earlier"


def test_every_blocker_is_listed_with_its_node_and_a_hint():
    conversion = refusal(
        text_model("""
        g (float[2] x, bool c, float[1,1,1,1,1,1,2] wide) => (float[2] y, float z) {
            [first] a = local.Frobnicate(x)
            [second] b = Relu <slope = 2.0> (a)
            y = If(c) <
                then_branch = t () => (float[2] r) { [third] r = local.Frobnicate(b) },
                else_branch = e () => (float[2] r) { r = Neg(b) }>
            z = ReduceSum <keepdims = 0> (wide)
        }""")
    )
    blockers = conversion.report["blockers"]
    found = {(node, entry["code"]) for entry in blockers for node in entry["nodes"] or [None]}
    assert found >= {
        ("first", "unknown-operator"),
        ("second", "unsupported-attribute"),
        ("third", "unknown-operator"),
        (None, "rank-too-high"),
    }
    assert conversion.stderr.count("[unknown-operator]") == 1
    assert "Relu 'second': the attribute 'slope' is not supported" in conversion.stderr
    assert conversion.stderr.count("hint: ") == 3


def test_names_cannot_steer_the_terminal():
    model = text_model("g (float x) => (float y) { y = local.Frobnicate(x) }")
    model.graph.node[0].name = "\x1b[2J\n"
    assert "'\\x1b[2J\\n'" in refusal(model).stderr


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"<!DOCTYPE html><html></html>", "HTML"),
        (b"PK\x03\x04" + bytes(40), "PyTorch"),
        (np.int32(28).tobytes() + b"TFL3" + bytes(40), "TensorFlow Lite"),
        (UNET.read_bytes()[:30000], "cut off"),
    ],
    ids=range(6),
)
def test_files_that_are_no_model(tmp_path, contents, message):
    (tmp_path / "model.onnx").write_bytes(contents)
    assert message in refusal(tmp_path / "model.onnx", exit_code=2).stderr


def test_a_missing_file_or_a_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.onnx", exit_code=2).stderr
    assert "directory" in refusal(tmp_path, exit_code=2).stderr
