"""A file records the options that it was converted with, and `verify` goes by them."""

import json

import circlet
import numpy as np
import onnx
import pytest
from harness import convert, dynamic, model_of, random_array, run_circlet, text_model
from harness.converter import ROOT
from harness.listing import read_model, write_model
from onnx import helper

UNET = ROOT / "models/unet.onnx"


def record_in(path):
    model = read_model(path)
    [entry] = model.metadata
    assert entry.name == b"circlet.options"
    return json.loads(model.buffers[entry.buffer].data.tobytes())


def with_record(path, record):
    """A copy with another record, or with none."""
    model = read_model(path)
    if record is None:
        model.metadata = None
    else:
        model.buffers[model.metadata[0].buffer].data = np.frombuffer(record, np.uint8)
    return write_model(model, path.with_name("copy.circle"))


def test_the_record_is_the_same_however_the_options_are_spelled(tmp_path):
    flags = ["--dim=width=8..64", "--dim=batch=2", "--nhwc=all", "-O0", "--weights=int8"]
    first = convert(UNET, tmp_path, flags=flags).path.read_bytes()
    flags = [*flags[3:], "--nhwc=output", "--nhwc=input", "--dim=batch = 2..2", flags[0]]
    path = convert(UNET, tmp_path, flags=[*flags, "--threads=1"]).path
    assert path.read_bytes() == first
    assert record_in(path) == {
        "dim": ["batch=2", "width=8..64"],
        "nhwc": ["input", "output"],
        "optimize": ["0"],
        "target": ["onert"],
        "weights": ["int8"],
    }


def test_the_record_holds_no_path(tmp_path):
    profile = tmp_path / "device.toml"
    profile.write_text(run_circlet("profile", "npu").stdout)
    for given, recorded in (("npu", ["npu"]), (profile, [])):
        path = convert(UNET, tmp_path, flags=["--profile", given]).path
        assert record_in(path)["profile"] == recorded
        assert circlet.verify(UNET, path).ok


def test_only_the_summary_shows_it(tmp_path):
    path = convert(UNET, tmp_path, flags=["--dim", "batch=1", "--unroll"]).path
    summary = run_circlet("dump", path, "--summary").stdout
    assert summary.endswith("Converted with --dim=batch=1 --target=onert --unroll\n")
    listing = run_circlet("dump", path).stdout
    for record in (None, b"[damaged"):
        copy = with_record(path, record)
        assert run_circlet("dump", copy).stdout == listing
        assert json.loads(run_circlet("dump", copy, "--summary", "--json").stdout)["options"] == []


def test_no_option_has_to_be_repeated(tmp_path):
    model = text_model("""g (float[1, 3, 3, 3] x) => (float[1, 3, 3, 3] y) {
        a = Neg(x)
        b = Softmax<axis = 1>(a)
        y = local.Mystery(b)
    }""")
    path = circlet.convert(
        model, tmp_path / "out.circle", inputs="a", outputs="b", nhwc="all"
    ).output
    assert circlet.verify(model, path).ok
    unrecorded = with_record(path, None)
    assert circlet.verify(model, unrecorded, inputs="a", outputs="b", nhwc="all").ok
    result = circlet.verify(model, unrecorded, inputs="a", outputs="b")
    assert "pass the options" in result.divergence.hint


def test_sizes_keep_to_the_recorded_bounds_and_to_the_given_ones(tmp_path):
    path = convert(UNET, tmp_path, flags=["--dim", "height=40..44"]).path
    runs = circlet.verify(UNET, path, dim={"batch": 2}).runs
    assert all(run.ok and "batch" not in run.sizes for run in runs)
    assert {run.sizes["height"] for run in runs} <= {40, 44}


def lookup_and_layer(rng, width):
    """A float model whose table is u8."""
    nodes = [
        helper.make_node("Gather", ["table", "ids"], ["found"]),
        helper.make_node("Cast", ["found"], ["real"], to=onnx.TensorProto.FLOAT),
        helper.make_node("MatMul", ["real", "weight"], ["y"]),
    ]
    constants = {
        "table": rng.integers(0, 256, (100, 50), np.uint8),
        "weight": random_array(rng, (50, width)),
    }
    return model_of(nodes, {"ids": dynamic(np.zeros(4, np.int32))}, ["y"], constants)


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(
    ("weights", "width", "tolerance"),
    [("f32", 32, "float"), ("int8", 32, "int8"), ("int8", 2, "float")],
)
def test_only_rounded_weights_widen_the_tolerance(
    tmp_path, rng, weights, width, tolerance, recorded
):
    model = lookup_and_layer(rng, width)
    path = convert(model, tmp_path, flags=["--weights", weights]).path
    result = circlet.verify(model, path if recorded else with_record(path, None))
    assert (result.ok, result.tolerance) == (True, tolerance)


def test_options_that_contradict_the_record_and_bad_records(tmp_path):
    path = convert(UNET, tmp_path).path
    with pytest.raises(circlet.InvalidError, match="converted with f32 weights, not q4_0"):
        circlet.verify(UNET, path, weights="q4_0")
    for record in (b"[damaged", b'{"dim": 1}', b'{"output": ["elsewhere"]}'):
        with pytest.raises(circlet.InvalidError, match="unreadable-file"):
            circlet.verify(UNET, with_record(path, record))
