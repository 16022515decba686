"""`circlet dump` and `circlet diff`."""

import json
import re
from collections import Counter

import numpy as np
import onnx
import pytest
from harness import convert, run_circlet, text_model
from harness.converter import ROOT
from harness.hostile import HOSTILE, assert_inert, hostile_model
from harness.listing import OPERATORS, read_model, write_model

RESNET = ROOT / "models/resnet.onnx"
DOT_STRING = r'"(?:[^"\\\n]|\\.)*"'


def output_of(*arguments, exit_code=0):
    done = run_circlet(*arguments)
    assert done.returncode == exit_code, done.stderr
    return done.stdout


def json_of(*arguments, exit_code=0):
    return json.loads(output_of(*arguments, "--json", exit_code=exit_code))


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    return convert(RESNET, tmp_path_factory.mktemp("resnet")).path


def with_one_weight_altered(path, folder):
    model = read_model(path)
    tensor = next(t for t in model.subgraphs[0].tensors if t.name == b"fc::weight")
    values = model.buffers[tensor.buffer].data.view(np.float32).copy()
    values[7] += 0.25
    model.buffers[tensor.buffer].data = values.view(np.uint8)
    return write_model(model, folder / "altered.circle")


@pytest.mark.parametrize("name", ["resnet_qdq_u8", "script_if_loop", "unet"])
def test_the_listing_agrees_with_an_independent_reader(name, tmp_path):
    path = convert(ROOT / f"models/{name}.onnx", tmp_path).path
    model = read_model(path)
    for listed, graph in zip(json_of("dump", path)["subgraphs"], model.subgraphs, strict=True):
        names = [tensor.name.decode() for tensor in graph.tensors]
        for op, actual in zip(listed["operators"], graph.operators or [], strict=True):
            assert op["op"] == OPERATORS[model.operatorCodes[actual.opcodeIndex].builtinCode]
            assert op["inputs"] == [names[i] if i >= 0 else None for i in actual.inputs]
            assert op["outputs"] == [names[i] for i in actual.outputs]
        for tensor, actual in zip(listed["tensors"], graph.tensors, strict=True):
            shape = actual.shape if actual.shapeSignature is None else actual.shapeSignature
            assert tensor["shape"] == [size if size >= 0 else "?" for size in shape]
            data = model.buffers[actual.buffer].data
            assert tensor.get("bytes", 0) == (0 if data is None else len(data))
            if actual.quantization is not None:
                assert tensor["quantization"]["scales"] == actual.quantization.scale.tolist()


def test_each_op_is_one_line_with_names_types_options_and_hashes(resnet):
    lines = output_of("dump", resnet).splitlines()
    assert lines[:3] == ["format circle", "subgraph main", "  input input f32[1, 3, 64, 64]"]
    assert sum(" -> " in line for line in lines) == len(read_model(resnet).subgraphs[0].operators)
    first = next(line for line in lines if "CONV_2D" in line)
    assert re.search(r"conv1.0::weight f32\[8, 3, 3, 3\] #[0-9a-f]{12}", first)
    assert "stride_w=2" in first and "RELU" in first
    assert first.endswith("-> conv1.0::conv_2d f32[1, 32, 32, 8]")


def test_the_text_does_not_depend_on_the_producer_or_the_container(resnet, tmp_path):
    repacked = write_model(read_model(resnet), tmp_path / "repacked.bin")
    assert repacked.read_bytes() != resnet.read_bytes()
    output_of("convert", RESNET, "--package", "-o", tmp_path / "package")
    for other in (repacked, tmp_path / "package"):
        assert output_of("dump", other) == output_of("dump", resnet)
        assert output_of("diff", resnet, other) == "The files are the same.\n"


def test_one_altered_weight_changes_one_line(resnet, tmp_path):
    altered = with_one_weight_altered(resnet, tmp_path)
    before, after = (set(output_of("dump", path).splitlines()) for path in (resnet, altered))
    (line,) = after - before
    assert "fc::weight" in line


@pytest.mark.parametrize("source", ["ir", "litert"])
def test_the_summary_counts_what_can_be_counted_on_paper(source, tmp_path):
    model = text_model("""
        g (float[1, 3, 8, 8] x, float[1, 2, 5, 7] m) => (y) {
            ["/stem/conv/Conv"] a = Conv(x, w)
            ["/stem/up/ConvTranspose"] b = ConvTranspose(a, v)
            ["/head/MatMul"] c = MatMul(m, b)
            ["/head/Tanh"] y = Tanh(c)
        }""")
    for name, shape in (("w", (4, 3, 3, 3)), ("v", (4, 2, 2, 2))):
        weight = np.random.default_rng(0).random(shape, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    converted = convert(model, tmp_path, "litert", ["-O0"])
    path = tmp_path / "model.onnx" if source == "ir" else converted.path

    summary = json_of("dump", path, "--summary")
    work = {scope["scope"]: scope["multiply_adds"] for scope in summary["scopes"]}
    conv, up, product = 6 * 6 * 4 * 27, 6 * 6 * 4 * 8, 2 * 5 * 7 * 7
    assert (work["stem/conv"], work["stem/up"], work["head"]) == (conv, up, product)
    assert (work["stem"], summary["multiply_adds"]) == (conv + up, conv + up + product)
    assert summary["bytes"] >= 4 * (108 + 32)
    if source != "ir":
        assert {entry["op"]: entry["ops"] for entry in summary["operators"]} == converted.ops
    assert re.search(r"\n  conv +\d+ +\d+ B +3.9 k\n", output_of("dump", path, "--summary"))


def test_the_ir_after_a_pass():
    def ops_after(*flags):
        (main,) = json_of("dump", RESNET, *flags)["subgraphs"]
        return Counter(op["op"] for op in main["operators"])

    assert ops_after() == ops_after("--after", "import")
    assert ops_after()["transpose"] > 10
    assert ops_after("--after", "simplify-structure")["transpose"] == 1
    text = output_of("dump", ROOT / "models/unet.onnx", "--dim", "batch=2")
    assert "input input f32[2, 3, height, width]" in text


def test_the_ir_has_its_regions_as_subgraphs():
    graphs = json_of("dump", ROOT / "models/script_if_loop.onnx")["subgraphs"]
    (loop,) = (op for op in graphs[0]["operators"] if op["op"] == "while")
    body = next(graph for graph in graphs if graph["name"] == loop["options"]["body"])
    assert "if" in [op["op"] for op in body["operators"]]


def test_an_empty_constant_shows_no_values(tmp_path):
    graph = "g (float[2] x) => (y) <float[0] none = {}> { y = Identity(none) }"
    onnx.save(text_model(graph), tmp_path / "empty.onnx")
    assert "output y f32[0] {}" in output_of("dump", tmp_path / "empty.onnx")


def test_a_refused_model_is_printed_with_its_placeholder(tmp_path):
    onnx.save(hostile_model("Mystery"), tmp_path / "model.onnx")
    done = run_circlet("dump", tmp_path / "model.onnx")
    assert done.returncode == 1
    assert "placeholder(" in done.stdout and "unknown-operator" in done.stderr


def test_the_drawing_has_a_box_for_each_op_in_its_scope(resnet):
    text = output_of("dump", resnet, "--format", "dot")
    boxes = re.findall(r"^ *(n\d+) \[", text, re.MULTILINE)
    assert len(boxes) == len(read_model(resnet).subgraphs[0].operators) + 2
    assert {end for edge in re.findall(r"(n\d+) -> (n\d+)", text) for end in edge} == set(boxes)
    assert re.search(r'label="layer1.0";[^}]*subgraph cluster_\d+ \{\s+label="conv1";', text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dump", RESNET, "--after", "layout"], "assign-layout"),
        (["dump", RESNET, "--format", "dot", "--summary"], "neither"),
        (["dump", RESNET, "--format", "svg"], "text, dot"),
        (["dump", "absent.circle"], "cannot read 'absent.circle'"),
        (["diff", RESNET, RESNET], "not a Circle or TFLite file"),
        (["diff", RESNET], "two converted files"),
    ],
)
def test_bad_usage(arguments, message):
    done = run_circlet(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_model_options_do_not_apply_to_a_converted_file(resnet):
    (blocker,) = json_of("dump", resnet, "--dim", "batch=1", exit_code=2)["blockers"]
    assert "--dim is for ONNX models" in blocker["message"]


def test_a_damaged_file_is_listed_or_rejected(resnet, tmp_path, rng):
    whole = np.frombuffer(resnet.read_bytes(), np.uint8)
    path = tmp_path / "damaged.circle"
    for length in (0, 7, 100, 5000, len(whole) - 64):
        path.write_bytes(whole[:length].tobytes())
        assert json_of("dump", path, exit_code=2)["blockers"][0]["code"] == "malformed-model"
    for _ in range(15):
        damaged = whole.copy()
        damaged[rng.integers(8, 8000, 3)] = rng.integers(0, 256, 3)
        path.write_bytes(damaged.tobytes())
        done = run_circlet("diff", resnet, path)
        assert done.returncode in (0, 1, 2) and "internal-error" not in done.stderr


def test_diff_measures_an_altered_weight(resnet, tmp_path):
    altered = with_one_weight_altered(resnet, tmp_path)
    report = json_of("diff", resnet, altered, exit_code=1)
    assert report["interface"] == report["counts"] == report["operators"] == []
    (weight,) = report["weights"]
    assert (weight["name"], weight["different"], weight["elements"]) == ("fc::weight", 1, 320)
    assert weight["greatest"] == pytest.approx(0.25)
    assert "1 of 320 differ, by at most 0.25" in output_of("diff", resnet, altered, exit_code=1)


def test_diff_shows_the_interface_and_the_ops_by_scope(resnet, tmp_path):
    other = convert(RESNET, tmp_path, flags=["--nhwc", "input"]).path
    report = json_of("diff", resnet, other, exit_code=1)
    assert report["interface"] == [
        {
            "subject": "input 0",
            "before": "input f32[1, 3, 64, 64]",
            "after": "input f32[1, 64, 64, 3]",
        }
    ]
    assert report["counts"] == [{"subject": "TRANSPOSE", "before": "1", "after": "0"}]
    changes = [(change["kind"], change["op"]) for change in report["operators"]]
    assert len(changes) == 2 and changes[0] == ("removed", "TRANSPOSE")
    assert report["weights"] == []
    assert "  conv1.0\n    - TRANSPOSE" in output_of("diff", resnet, other, exit_code=1)


@pytest.mark.parametrize(
    ("target", "weights"),
    [("onert", "q8_0"), ("onert", "q4_0"), ("litert", "int8"), ("litert", "f16")],
)
def test_diff_decodes_compressed_weights(target, weights, tmp_path, rng):
    model = text_model("g (float[1, 128] x) => (y) { y = MatMul(x, w) }")
    values = rng.standard_normal((128, 128), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, "w"))
    plain = convert(model, tmp_path).path.rename(tmp_path / "plain.circle")
    small = convert(model, tmp_path, target, ["--weights", weights])
    weight = json_of("diff", plain, small.path, exit_code=1)["weights"][0]
    assert weight["greatest"] == pytest.approx(small.report["weight_error"], rel=1e-3)


@pytest.mark.parametrize("file", ["model.onnx", "model.circle"])
def test_names_stay_text(file, resnet, tmp_path):
    assert convert(hostile_model(), tmp_path).exit_code == 0
    path = tmp_path / file
    assert json_of("dump", path)["subgraphs"][0]["inputs"] == [f"in{HOSTILE}"]
    assert_inert(output_of("dump", path))
    assert_inert(output_of("dump", path, "--summary"))
    assert_inert(output_of("diff", resnet, tmp_path / "model.circle", exit_code=1))

    drawing = output_of("dump", path, "--format", "dot")
    assert_inert(drawing)
    assert "&amp;amp;" in drawing
    assert re.fullmatch(r"[\w\s\[\]{}=,;>-]*", re.sub(DOT_STRING, "", drawing), re.ASCII)


def test_the_ir_is_that_of_the_conversion_with_the_same_profile(tmp_path):
    def layers(*flags):
        summary = json_of("dump", RESNET, "--after", "check-support", "--summary", *flags)
        counts = {entry["op"]: entry["ops"] for entry in summary["operators"]}
        return counts["conv"], counts.get("dense", 0)

    profile = tmp_path / "device.toml"
    profile.write_text('[[limit]]\ncode = "no-dense"\nrequire.not.op = "dense"')
    ops = convert(RESNET, tmp_path, flags=["--profile", profile]).ops
    assert layers("--profile", profile) == (ops["CONV_2D"], ops.get("FULLY_CONNECTED", 0))
    assert layers("--profile", profile) != layers()
    assert output_of("dump", RESNET, "--profile", tmp_path / "absent.toml", exit_code=2) == ""
