"""`circlet check`."""

import json
import re

import numpy as np
import onnx
import pytest
from harness import convert, model_of, run_circlet, text_model
from harness.converter import ROOT

# One problem each: in the main graph, downstream of that, and within a branch.
THREE_PROBLEMS = """g (float[2, 3] x, bool c, int64[1] axes) => (y, z) {
    odd = local.Frobnicate(x)
    kept = Relu(odd)
    y = ReduceSum(kept, axes)
    z = If(c) <
        then_branch = t () => (a) { a = local.Twiddle(x) },
        else_branch = e () => (b) { b = Neg(x) }
    >
}"""


@pytest.fixture
def check(tmp_path):
    def run(model, *flags):
        onnx.save(text_model(model) if isinstance(model, str) else model, tmp_path / "m.onnx")
        done = run_circlet("check", tmp_path / "m.onnx", *flags)
        assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]
        return done

    return run


def blockers(done):
    return [(entry["node"], entry["code"]) for entry in json.loads(done.stdout)["blockers"]]


def test_three_problems_give_three_blockers(check):
    done = check(THREE_PROBLEMS, "--json")
    assert done.returncode == 1
    assert blockers(done) == [
        ("odd", "unknown-operator"),
        ("a", "unknown-operator"),
        ("y", "needs-constant"),
    ]
    text = check(THREE_PROBLEMS).stdout
    assert "does not convert for onert: 3 blockers, 0 warnings" in text
    assert "could be checked only in part" in text
    assert "\x1b" not in text


def test_a_refused_input_hides_no_other_blocker(check):
    graph = "g (string[1] s, float[2] x) => (y, z) { y = Identity(s) z = local.Odd(x) }"
    assert blockers(check(graph, "--json")) == [
        ("z", "unknown-operator"),
        (None, "unsupported-type"),
    ]


def infinite_weight():
    weight = np.full((64, 64), 1e9, np.float32)
    nodes = [onnx.helper.make_node("MatMul", ["x", "w"], ["y"])]
    return model_of(nodes, {"x": weight[:1]}, ["y"], {"w": weight})


@pytest.mark.parametrize(
    ("model", "target", "flags", "exit_code"),
    [
        (text_model("g (float[2] x) => (y) { y = Relu(x) }"), "onert", [], 0),
        (text_model("g (double[2] x) => (y) { y = Relu(x) }"), "onert", [], 1),
        (text_model("g (float16[2] x) => (y) { y = Relu(x) }"), "onert", [], 0),
        (text_model("g (float16[2] x) => (y) { y = Relu(x) }"), "onert", ["--strict"], 1),
        (text_model(THREE_PROBLEMS), "litert", [], 1),
        (text_model("g (float[2] x) => (y) { y = Softmax <axis = 3> (x) }"), "onert", [], 2),
        (infinite_weight(), "litert", ["--weights", "f16"], 1),
    ],
)
def test_the_verdict_is_that_of_convert(check, tmp_path, model, target, flags, exit_code):
    done = check(model, "--json", "--target", target, *flags)
    conversion = convert(model, tmp_path, target, flags)
    assert done.returncode == conversion.exit_code == exit_code
    for field in ("ok", "blockers", "warnings"):
        assert json.loads(done.stdout)[field] == conversion.report[field]


def test_the_drawing_is_coloured_by_verdict(check):
    model = text_model(THREE_PROBLEMS)
    model.graph.node[1].name = 'say "hi"\\'
    done = check(model, "--format", "dot")
    assert done.returncode == 1
    assert done.stdout.startswith("digraph")

    def colour(op):
        [line] = [line for line in done.stdout.splitlines() if f'"{op}\\' in line]
        return re.search(r"#[0-9a-f]{6}", line)[0]

    assert colour("Frobnicate") == colour("Twiddle") == colour("ReduceSum")
    assert len({colour("Frobnicate"), colour("Relu"), colour("Neg")}) == 3
    assert r"say \"hi\"\\" in done.stdout


def test_the_manual_explains_every_code():
    source = (ROOT / "ir/support/reason.cpp").read_text()
    codes = re.findall(r'\{\w+,\s+(Invalid|Refusal|Warning),\s+"([\w-]+)"', source)
    assert len(codes) == source.count("Invalid,") + source.count("Refusal,") + source.count(
        "Warning,"
    )
    sections = (ROOT / "docs/reasons.md").read_text().split("\n## ")[1:4]
    documented = [
        (severity, code)
        for severity, section in zip(("Invalid", "Refusal", "Warning"), sections, strict=True)
        for code in re.findall(r"^\| `([\w-]+)` \| .+ \| .+ \|$", section, re.MULTILINE)
    ]
    assert sorted(documented) == sorted(codes)
