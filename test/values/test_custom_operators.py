"""`--functions` and `--custom`."""

import ctypes
import json
import re
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import onnx
import pytest
from ai_edge_litert.schema_py_generated import ModelT
from circlet.verification import native_onert, runtimes
from flatbuffers import flexbuffers
from harness import (
    TARGETS,
    assert_close,
    check_files,
    convert,
    random_array,
    refusal,
    run_circlet,
    run_converted,
    run_reference,
    text_model,
)
from harness.converter import ROOT
from onnx import helper

[DEFORMABLE] = re.findall(r"```onnx\n(.*?)```", (ROOT / "docs/custom.md").read_text(), re.DOTALL)
SHIFT = """<domain: "local", opset_import: ["" : 21]>
Shift <by: float = 1.0> (x) => (y) { by = Constant <value_float: float = @by> ()  y = Add(x, by) }
"""
TWICE = """<domain: "local", opset_import: ["local" : 1]>
Twice (x) => (y) { once = local.Shift(x)  y = local.Shift <by = 2.0> (once) }
"""
CALLER = "g (float[n] x) => (y) { y = local.Twice(x) }"


@pytest.mark.parametrize("target", TARGETS)
def test_the_manuals_deformable_convolution(rng, tmp_path, target):
    shapes = {
        "x": [2, 4, 7, 6],
        "o": [2, 36, 4, 6],
        "m": [2, 18, 4, 6],
        "w": [6, 2, 3, 3],
        "b": [6],
    }
    feed = {name: random_array(rng, shape) for name, shape in shapes.items()}
    head = f"g ({', '.join(f'float{shape} {name}' for name, shape in shapes.items())}) => (y)"
    custom = text_model(f"""{head} {{
        y = mmdeploy.MMCVModulatedDeformConv2d <stride = [2, 1], padding = [1, 2],
            dilation = [1, 2], groups = 2, deform_groups = 2> (x, o, m, w, b) }}""")
    standard = text_model(f"""{head} {{
        y = DeformConv <strides = [2, 1], pads = [1, 2, 1, 2], dilations = [1, 2], group = 2,
            offset_group = 2> (x, w, o, b, m) }}""")
    (tmp_path / "f.txt").write_text(DEFORMABLE)
    conversion = convert(custom, tmp_path, target, ["--functions", tmp_path / "f.txt"])
    check_files(conversion, [feed], run_reference(standard, [feed]))
    assert DEFORMABLE in run_circlet("explain", "unknown-operator").stdout


def binary(text):
    return onnx.parser.parse_function(text).SerializeToString()


FORMS = {
    "text": [(SHIFT + TWICE).encode()],
    "from-windows": [(TWICE + SHIFT).replace("\n", "\r\n").encode("utf-8-sig")],
    "binary": [binary(SHIFT), binary(TWICE)],
    "model": [text_model(CALLER + SHIFT + TWICE).SerializeToString()],
    "model-as-text": [f"<ir_version: 10>{CALLER}{SHIFT}{TWICE}".encode()],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_file_converts_and_verifies(tmp_path, form):
    flags = []
    for index, contents in enumerate(FORMS[form]):
        (tmp_path / f"f{index}").write_bytes(contents)
        flags += ["--functions", tmp_path / f"f{index}"]
    conversion = convert(text_model(CALLER), tmp_path, "litert", flags)
    x = np.float32([1, 5])
    check_files(conversion, [{"x": x}], [[x + 3]])
    if form in ("from-windows", "binary"):
        run_circlet("verify", tmp_path / "model.onnx", conversion.path, *flags, check=True)


def test_a_function_in_another_domain_is_pointed_out(tmp_path):
    (tmp_path / "f").write_text(SHIFT + TWICE.replace('domain: "local"', 'domain: "locale"'))
    printed = refusal(text_model(CALLER), flags=["--functions", tmp_path / "f"]).stderr
    assert "defines only local.Shift, locale.Twice" in printed


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "defines no function"),
        (SHIFT + TWICE.replace("=>", "->"), "line: 4"),
        ((SHIFT + TWICE).encode("utf-16"), "nor text in UTF-8"),
        (f"<ir_version: 10>{CALLER}{SHIFT}{TWICE}".replace("(once) }", "(once }"), "line: 4"),
        (SHIFT + TWICE.replace("by =", "step ="), "no attribute 'step'"),
        (SHIFT.replace("@by", "@bye") + TWICE, "uses @bye"),
        (SHIFT + SHIFT + TWICE, "Shift twice"),
        (SHIFT.replace("y = Add", "z = Add") + TWICE, "never computes its output 'y'"),
        (SHIFT.replace("(x, by)", "(x, bye)") + TWICE, "'bye' is used but never defined"),
        ("f (x) => (y) {" + "y = If <g = g () => () {" * 10000, "nest too deep"),
    ],
    ids=[
        "empty",
        "misspelt",
        "utf-16",
        "model",
        "attribute",
        "reference",
        "twice",
        "output",
        "value",
        "deep",
    ],
)
def test_bad_files(tmp_path, contents, message):
    (tmp_path / "f").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    conversion = refusal(text_model(CALLER), flags=["--functions", tmp_path / "f"], exit_code=2)
    assert "bad-functions" in conversion.codes()
    assert message in conversion.stderr


def test_a_manifest_finds_functions_beside_itself(tmp_path):
    onnx.save(text_model(CALLER), tmp_path / "m.onnx")
    (tmp_path / "f.txt").write_text(SHIFT + TWICE)
    (tmp_path / "m.toml").write_text('[[models]]\ninput = "m.onnx"\nfunctions = "f.txt"')
    run_circlet("batch", tmp_path / "m.toml", "-o", tmp_path / "out", check=True)


def test_litert_runs_a_custom_kernel_with_its_attributes(rng, tmp_path):
    """LiteRT registers this kernel itself. It resizes its result, as a user's would."""
    model = text_model("""g (float[n, 1] x) => (y) <float[1, ?, 5] power> {
        louder = Add(x, x)
        power = local.AudioSpectrogram <window_size = 8, stride = 4, magnitude_squared = 1> (louder)
        frames = Shape <start = 1, end = 2> (power)
        count = Cast <to = 1> (frames)
        y = Div(power, count)
    }""")
    conversion = convert(model, tmp_path, "litert", ["--custom", "local.AudioSpectrogram"])
    feeds = [{"x": random_array(rng, [length, 1])} for length in (16, 28)]
    for feed, [actual] in zip(feeds, run_converted(conversion, feeds), strict=True):
        frames = np.lib.stride_tricks.sliding_window_view(2 * feed["x"][:, 0], 8)[::4]
        power = np.abs(np.fft.rfft(frames * np.hanning(9)[:-1])) ** 2
        assert_close(actual, np.float32(power[None] / len(frames)))


def run_with_a_scaling_kernel(package, x):
    """Registers `Times` through onert's C API."""

    class Operand(ctypes.Structure):
        _fields_ = (("type", native_onert._TensorInfo), ("data", ctypes.POINTER(ctypes.c_float)))

    class Operands(ctypes.Structure):
        _fields_ = (("count", ctypes.c_size_t), ("items", ctypes.POINTER(Operand)))

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(Operands), ctypes.c_void_p, ctypes.c_size_t)
    def times(sides, options, size):
        factor = flexbuffers.Loads(ctypes.string_at(options, size))["by"]
        for at in range(x.size):
            sides[1].items[0].data[at] = sides[0].items[0].data[at] * factor

    runtimes.load("onert")
    session = native_onert.NativeOnert(package)
    session._call("register_custom_op_info", b"Times", ctypes.byref(times))
    return session.infer([x], [np.empty_like(x)])[0]


def test_onert_runs_a_registered_kernel_from_a_package_of_static_shapes(tmp_path):
    model = text_model("""g (float[n] x) => (y) <float[n] scaled> {
        e = Exp(x)  scaled = local.Times <by = 3.0> (e)  y = Neg(scaled) }""")
    assert set(refusal(model, flags=["--custom", "local.Times"]).codes()) == {"dynamic-shape"}
    flags = ["--custom", "local.Times", "--dim", "n=3"]
    plain = convert(model, tmp_path, flags=flags)
    assert plain.codes("warnings") == ["needs-package"]
    plain.path.unlink()

    package = convert(model, tmp_path, flags=[*flags, "--package"])
    assert package.codes("warnings") == []
    x = np.float32([1, 2, 3])
    with ProcessPoolExecutor(1) as pool:
        actual = pool.submit(run_with_a_scaling_kernel, package.path, x).result()
    assert_close(actual, -3 * np.exp(x))


def test_attributes_are_flexbuffers_and_equal_nodes_stay_apart(tmp_path):
    attributes = {"i": -3, "f": 0.5, "s": "é", "is": [1, 2**40], "fs": [0.25], "ss": ["a", "b"]}
    model = text_model("g (float[2] x) => (float[2] a, int32[3] b) {}")
    for name in "ab":
        model.graph.node.append(helper.make_node("Odd", ["x"], [name], domain="a.b", **attributes))
    path = convert(model, tmp_path, "litert", ["--custom", "a.b.Odd"]).path
    file = ModelT.InitFromPackedBuf(path.read_bytes())
    assert [code.customCode for code in file.operatorCodes] == [b"Odd"]
    options = [flexbuffers.Loads(bytes(op.customOptions)) for op in file.subgraphs[0].operators]
    assert options == [attributes] * 2
    listed = json.loads(run_circlet("dump", path, "--json").stdout)["subgraphs"][0]
    assert [tensor["dtype"] for tensor in listed["tensors"]] == ["f32", "f32", "i32"]


@pytest.mark.parametrize(
    ("graph", "code"),
    [
        ("g (float[2] x) => (y) { y = local.Odd(x) }", "undeclared-result"),
        ("g (float16[2] x) => (float[2] y) { y = local.Odd(x) }", "kernel-type"),
        ("g (float[2] x) => (float[2] y) { y = local.Odd(x, , x) }", "unsupported-input"),
        (
            "g (float[2] x) => (float[2] y) { y = local.Odd <t = float {1}> (x) }",
            "unsupported-attribute",
        ),
    ],
)
def test_what_cannot_be_passed_through(graph, code):
    assert refusal(text_model(graph), flags=["--custom", "local.Odd"]).codes() == [code]


def test_two_operators_cannot_share_a_name():
    refusal(text_model(CALLER), flags=["--custom", "a.Twice", "--custom", "b.Twice"], exit_code=2)
