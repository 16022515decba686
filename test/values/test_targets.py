"""What sets the targets apart: the file, its interface and its operators."""

import dataclasses
import json

import flatbuffers
import numpy as np
import onnx
import pytest
from harness import (
    assert_close,
    check,
    check_files,
    convert,
    dynamic,
    random_array,
    refusal,
    run_circlet,
    run_reference,
    single_op,
    text_model,
)
from harness.converter import ROOT
from harness.listing import read_model


def as_tflite(conversion):
    """The same graph in a file that LiteRT opens. The two formats share their tables."""
    model = read_model(conversion.path)
    model.version = 3
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path = conversion.path.with_suffix(".tflite")
    path.write_bytes(builder.Output())
    return dataclasses.replace(conversion, path=path)


def check_one(folder, model, *feeds, flags=(), step=None):
    conversion = convert(model, folder, "one", flags)
    assert conversion.exit_code == 0, conversion.stderr
    assert conversion.path.read_bytes()[4:8] == b"CIR0"
    check_files(as_tflite(conversion), feeds, run_reference(model, feeds), step)
    return conversion


def only_operator(conversion, options):
    """The options and the constant operands of the one operator that has such options."""
    model = read_model(conversion.path)
    graph = model.subgraphs[0]
    (found,) = [op for op in graph.operators if type(op.builtinOptions).__name__ == options]
    stored = [model.buffers[graph.tensors[index].buffer].data for index in found.inputs[1:]]
    return found.builtinOptions, [data.view(np.float32) for data in stored]


@pytest.mark.parametrize(
    ("name", "shape", "native"),
    [("resnet", None, "CONV_2D"), ("unet", (1, 3, 16, 24), "TRANSPOSE_CONV")],
)
def test_one_converts_networks(tmp_path, rng, name, shape, native):
    model = onnx.load(ROOT / f"models/{name}.onnx")
    (image,) = model.graph.input
    shape = shape or [dim.dim_value for dim in image.type.tensor_type.shape.dim]
    flags = ["--shape", f"{image.name}={list(shape)}"]
    feed = {image.name: random_array(rng, shape)}
    assert native in check_one(tmp_path, model, feed, flags=flags).ops


def test_one_keeps_quantised_convolutions(tmp_path, rng):
    model = onnx.load(ROOT / "models/resnet_qdq_u8.onnx")
    (image,) = model.graph.input
    feed = {image.name: random_array(rng, [d.dim_value for d in image.type.tensor_type.shape.dim])}
    # An integer kernel may round one step apart, and that spreads through the later layers.
    step = 0.04 * np.abs(run_reference(model, [feed])).max()
    conversion = check_one(tmp_path, model, feed, step=step)
    assert (conversion.ops["QUANTIZE"], conversion.ops["DEQUANTIZE"]) == (1, 1)


@pytest.mark.parametrize(
    ("nodes", "present", "absent"),
    [
        ("y = PRelu(x, slopes)", "PRELU", "RELU"),
        ("y = HardSwish(x)", "HARD_SWISH", "MUL"),
        ("y = Erf(x)", "TANH", "Erf"),
        ("y = Conv<group = 2>(x, weights)", "CONCATENATION", "DEPTHWISE_CONV_2D"),
        ("p = Greater(x, slopes) y = ReduceMin(p, axes)", "REDUCE_ANY", "REDUCE_ALL"),
        (
            "p = ReduceSum(x, pair) y = ScatterND(x, first, p)",
            "SELECT_V2",
            "DYNAMIC_UPDATE_SLICE",
        ),
    ],
)
def test_one_uses_the_operators_that_luci_has(tmp_path, rng, nodes, present, absent):
    model = text_model(f"""
        g(float[1, 4, 3, 3] x) => (y)
        <float[4, 1, 1] slopes = {{0.1, -0.2, 0.3, 2}}, int64[1] axes = {{3}},
         float[2, 2, 1, 1] weights = {{1, 2, 3, 4}}, int64[1, 1, 2] first = {{0, 2}},
         int64[2] pair = {{0, 1}}> {{ {nodes} }}""")
    ops = check_one(tmp_path, model, {"x": random_array(rng, (1, 4, 3, 3))}).ops
    assert present in ops and absent not in ops


def test_one_gives_every_branch_an_operand(tmp_path):
    model = text_model("""
        g(bool c) => (float y) {
            y = If(c) <then_branch = t() => (float a) { a = Constant<value_float = 1.>() },
                       else_branch = e() => (float b) { b = Constant<value_float = 2.>() }>
        }""")
    conversion = check_one(tmp_path, model, {"c": np.array(True)}, {"c": np.array(False)})
    (branch,) = read_model(conversion.path).subgraphs[0].operators
    assert len(branch.inputs) == 2


def test_one_has_instance_norm(tmp_path, rng):
    x, scale, bias = random_array(rng, (2, 3, 4, 5)), *random_array(rng, (2, 3))
    model, _ = single_op("InstanceNormalization", dynamic(x), scale, bias, epsilon=0.25)
    conversion = convert(model, tmp_path, "one", ["--nhwc", "all"])
    assert conversion.ops == {"INSTANCE_NORM": 1}
    options, stored = only_operator(conversion, "InstanceNormOptionsT")
    assert options.epsilon == 0.25
    np.testing.assert_array_equal(stored, [scale, bias])


def test_one_has_rms_norm(tmp_path, rng):
    x, scale = random_array(rng, (2, 3, 8)), random_array(rng, 8)
    model, _ = single_op("RMSNormalization", dynamic(x), scale, epsilon=0.25, opset=23)
    conversion = convert(model, tmp_path, "one")
    assert conversion.ops == {"RMS_NORM": 1}
    options, stored = only_operator(conversion, "RmsNormOptionsT")
    assert options.epsilon == 0.25
    np.testing.assert_array_equal(stored, [scale])


def test_onert_gets_no_constant_as_the_operand_of_a_loop(tmp_path):
    """It would overwrite one, but only for some orders of the operators."""
    model = read_model(convert(ROOT / "models/script_if_loop.onnx", tmp_path).path)
    operands = [
        graph.tensors[index]
        for graph in model.subgraphs
        for op in graph.operators
        if type(op.builtinOptions).__name__ in ("WhileOptionsT", "IfOptionsT")
        for index in op.inputs
    ]
    assert operands and all(model.buffers[tensor.buffer].data is None for tensor in operands)


SUM_AND_DIFFERENCE = """
    g(float[n, 2] b, float[n, 2] a) => (float[n, 2] sum, float[n, 2] difference) {
        sum = Add(a, b) difference = Sub(a, b)
    }"""


def test_litert_finds_tensors_by_the_signature(tmp_path, rng):
    from ai_edge_litert.interpreter import Interpreter

    conversion = convert(text_model(SUM_AND_DIFFERENCE), tmp_path, "litert")
    a, b = random_array(rng, (2, 3, 2))
    results = Interpreter(str(conversion.path)).get_signature_runner()(a=a, b=b)
    assert_close(results["sum"], a + b)
    assert_close(results["difference"], a - b)


def test_onert_opens_a_package(tmp_path, rng):
    from onert import infer

    onnx.save(text_model(SUM_AND_DIFFERENCE), tmp_path / "pair.onnx")
    for _ in range(2):  # The second conversion replaces the first.
        assert run_circlet("convert", tmp_path / "pair.onnx", "--package").returncode == 0
    package = tmp_path / "pair.nnpackage"
    assert json.loads((package / "metadata/MANIFEST").read_text())["models"] == ["model.circle"]
    a, b = random_array(rng, (2, 3, 2))
    assert_close(infer.session(str(package), "cpu").infer([b, a])[1], a - b)


def test_a_package_never_replaces_another_folder(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = run_circlet("convert", ROOT / "models/resnet.onnx", "--package", "-o", tmp_path)
    assert done.returncode == 2
    assert "not a package that circlet wrote" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_strict_refuses_each_loss_that_is_not_allowed(rng):
    model = text_model("""
        g(float16[3] x) => (y) { d = Cast<to = 11>(x) n = Neg(d) y = Cast<to = 1>(n) }""")
    feed = {"x": random_array(rng, 3, np.float16)}
    codes = {"interface-type", "narrowed-type"}
    assert set(check(model, feed)["onert"].codes("warnings")) == codes
    assert set(refusal(model, flags=["--strict"]).codes()) == codes
    flags = ["--strict", "--allow", "interface-type"]
    assert set(refusal(model, flags=flags).codes()) == {"narrowed-type"}
    check(model, feed, flags=[*flags, "--allow", "narrowed-type"])


def test_strict_allows_sizes_and_indices(rng):
    model = text_model("""
        g(float[n, 3] x, int64[2] rows) => (y, z) {
            y = Gather(x, rows) z = Shape(x)
        }""")
    check(model, {"x": random_array(rng, (2, 3)), "rows": np.array([1, -2])}, flags=["--strict"])


@pytest.mark.parametrize(("past", "flags"), [(0, []), ("past", ["--dim", "past=0"])])
def test_an_input_that_is_always_empty_is_left_out_for_onert(rng, past, flags):
    model = text_model(f"""
        g(float[2, {past}] cache, float[2, n] x) => (y, length) {{
            y = Concat<axis = 1>(cache, x) length = Size(cache)
        }}""")
    feed = {"cache": np.zeros((2, 0), np.float32), "x": random_array(rng, (2, 3))}
    conversions = check(model, feed, flags=flags)
    kept = {target: [i["name"] for i in c.report["inputs"]] for target, c in conversions.items()}
    assert kept == {"onert": ["x"], "litert": ["cache", "x"]}
    assert conversions["onert"].codes("warnings") == ["empty-input"]
    assert conversions["litert"].codes("warnings") == []


@pytest.mark.parametrize(
    "nodes",
    [
        "y = ConstantOfShape(size)",
        "y = Slice(x, zero, size)",
        "s = Concat<axis = 0>(size, size) y = ConstantOfShape(s)",
    ],
)
def test_an_output_may_turn_out_empty(rng, nodes):
    model = text_model(f"g(float[4] x, int64[1] size) => (y) <int64[1] zero = {{0}}> {{ {nodes} }}")
    check(model, *({"x": random_array(rng, 4), "size": np.array([n])} for n in (2, 0, 3, 0)))


def test_the_page_of_operators_is_current():
    page = (ROOT / "docs/operators.md").read_text()
    assert page == run_circlet("ops", "--markdown").stdout, "run: circlet ops --markdown"


def test_ops_lists_opsets_and_the_limits_of_the_target():
    rows = [line.split() for line in run_circlet("ops", "--target", "litert").stdout.splitlines()]
    assert rows[0] == ["litert"]
    assert ["MatMul", "1-29"] in rows
    assert ["StringConcat", "refused"] in rows
