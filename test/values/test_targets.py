"""What sets the targets apart: the file, its interface and its operators."""

import json

import numpy as np
import onnx
import pytest
from harness import (
    assert_close,
    check,
    convert,
    random_array,
    refusal,
    run_circlet,
    text_model,
)
from harness.converter import ROOT
from harness.listing import read_model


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


@pytest.mark.parametrize("target", ["litert", "one"])
def test_a_package_holds_no_file_for_another_runtime(tmp_path, target):
    flags = "--package", "--target", target, "-o", tmp_path / "package"
    done = run_circlet("convert", ROOT / "models/resnet.onnx", *flags)
    assert done.returncode == 2
    assert "--package needs --target onert" in done.stderr
    assert not list(tmp_path.iterdir())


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
