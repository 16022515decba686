"""The flags that refusals offer. The harness follows those of every refusal in all the tests."""

import numpy as np
import onnx
import pytest
from harness import check_files, convert, refusal, run_circlet, text_model
from harness.hints import OFFER
from harness.hostile import HOSTILE, assert_inert, hostile_model


def offers(graph, target="onert", flags=()):
    [blocker] = refusal(text_model(graph), target, flags).report["blockers"]
    found = [offer["added"] for offer in OFFER.finditer(blocker["hint"])]
    assert " ".join(blocker["flags"]) == (found[0] if found else "")
    return found


def test_only_the_dims_that_matter_are_named():
    graph = "g (float[batch, ?] x, float[length] z) => (y, w) { y = Squeeze(z)  w = Relu(x) }"
    assert offers(graph) == ["--dim length=2..2147483647", "--dim length=1"]
    assert offers(graph, flags=["--dim", "length=1..8"])[-1] == "--dim length=1"


def test_a_size_from_data_gets_a_cut_and_no_dim():
    graph = """g (float[n] x, bool[n] c) => (y) {
        a = Exp(x)  kept = Compress(a, c)  y = Squeeze(kept) }"""
    assert offers(graph) == ["--outputs kept"]


def test_an_input_without_a_shape_gets_one_that_fits(tmp_path):
    graph = "g (float[] x) => (y) <float[4, 1] w = {1, 2, 3, 4}> { y = MatMul(x, w) }"
    assert offers(graph) == ["--shape x=Nx4"]
    feeds = [{"x": np.ones((rows, 4), "f")} for rows in (3, 1)]
    for shape in ("Nx4", "[max_rows, 4]", "?x4", "batchx4"):
        conversion = convert(text_model(graph), tmp_path, flags=["--shape", f"x={shape}"])
        check_files(conversion, feeds, [[np.full((rows, 1), 10, "f")] for rows in (3, 1)])
    bounded = convert(text_model(graph), tmp_path, flags=["--shape=x=Nx4", "--dim=N=2"])
    assert bounded.report["inputs"][0]["shape"] == [2, 4]
    refusal(text_model(graph), flags=["--shape", "x=max_rowsx4"], exit_code=2)


UNKNOWN = """g (float[2, 3] x) => (y, side) DECLARED {
    a = Exp(x)  b = Sin(x)  side = Cos(x)  odd = local.Odd(a)  y = Add(odd, b) }"""


def test_an_unknown_operator_gets_every_way_in():
    declared = UNKNOWN.replace("DECLARED", "<float[2, 3] odd>")
    assert offers(declared) == ["--custom local.Odd", "--outputs a,b,side", "--inputs odd"]
    undeclared = UNKNOWN.replace("DECLARED", "")
    assert offers(undeclared) == ["--outputs a,b,side", "--inputs odd --shape odd=NxM"]
    printed = refusal(text_model(undeclared)).stderr
    assert "--functions FILE" in printed and "--custom local.Odd" in printed


@pytest.mark.parametrize(
    ("graph", "flags", "expected"),
    [
        ("g (double[2] x) => (y) { y = Relu(x) }", [], "--allow narrowed-type"),
        ("g (float16[2] x) => (y) { y = Relu(x) }", ["--strict"], "--allow interface-type"),
        ("g (float[2] x) => (y) { y = RandomUniformLike(x) }", [], "--seed-input seed"),
        (
            "g (float[2] seed) => (y) { y = RandomUniformLike(seed) }",
            [],
            "--seed-input random_seed",
        ),
    ],
)
def test_losses(graph, flags, expected):
    for blocker in refusal(text_model(graph), flags=flags).report["blockers"]:
        assert " ".join(blocker["flags"]) == expected


def test_any_name_can_be_pasted():
    model = hostile_model("Unheard")
    name = f"-it's, {HOSTILE}"
    model.graph.node[0].output[0] = model.graph.node[1].input[0] = name
    conversion = refusal(model)
    assert conversion.report["blockers"][0]["flags"][0] == f"--inputs={name}"
    assert_inert(conversion.stderr)


def test_one_cause_is_one_entry():
    nodes = " ".join(f"t{i + 1} = local.Odd(t{i})" for i in range(50))
    conversion = refusal(text_model(f"g (float[2] t0) => (t50) {{ {nodes} }}"))
    [blocker] = conversion.report["blockers"]
    assert blocker["nodes"] == [f"t{i + 1}" for i in range(50)]
    assert "Odd 't1', 't2', 't3' and 47 more: circlet cannot" in conversion.stderr


def test_nothing_is_said_of_a_size_that_a_refused_node_gives(tmp_path):
    model = text_model("""g (float[2] x) => (y) <float[?] odd> {
        odd = local.Odd(x)  size = Shape(odd)  y = ConstantOfShape(size) }""")
    assert refusal(model).codes() == ["unknown-operator"]
    onnx.save(model, tmp_path / "m.onnx")
    for command in ("shapes", "dump", "verify"):
        done = run_circlet(command, tmp_path / "m.onnx")
        assert "--functions FILE" in done.stdout + done.stderr
        assert "\n        Or " in done.stdout + done.stderr
