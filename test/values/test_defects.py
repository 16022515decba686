"""Each defect of a runtime: its smallest graph is right with the cure, and not without it.

No case relies on corrupted memory: each gives an error, a wrong result, or a null pointer.
When a test fails because the runtime is right without the cure, an upgrade has mended the defect.
"""

import contextlib
import re
from dataclasses import dataclass

import numpy as np
import pytest
from harness import check, check_files, convert, run_circlet, run_reference, text_model
from harness.converter import ROOT
from onnx import helper
from setups import Refused, running_on


@dataclass(frozen=True)
class Case:
    defect: str
    target: str
    symptom: str  # A pattern for the failed assertion.
    graph: str
    runs: tuple = ({},)  # Each gives the sizes of the symbols, and the values of some inputs.
    setup: str | None = None

    def __str__(self):
        return f"{self.defect}-{self.target}"

    def model_and_feeds(self):
        model = text_model(f"g {self.graph}")
        feeds = [
            {x.name: value_of(x, run, turn) for x in model.graph.input}
            for turn, run in enumerate(self.runs)
        ]
        return model, feeds


def value_of(declared, run, turn):
    tensor = declared.type.tensor_type
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    if declared.name in run:
        return np.asarray(run[declared.name], dtype)
    shape = [run.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
    return np.random.default_rng([turn, *declared.name.encode()]).normal(size=shape).astype(dtype)


WRONG_VALUES = "Not equal to tolerance"
WRONG_SHAPE = r"shape \(.*\), expected"
ERROR = "cannot run the file: (?!it crashed|it did not)"
CRASH = "cannot run the file: it crashed"

ALL_BUT_FIRST = "<int64[1] one = {1}, int64[1] end = {1000000000000}> { rest = Slice(x, one, end)"
CHOICE = """If(c) <then_branch = t () => (float[3] p) { p = Neg(x) },
                  else_branch = e () => (float[3] q) { q = Abs(x) }>"""
UNTAKEN_BRANCH = """(float[n] a, float[m] b, bool c) => (y) {
    y = If(c) <then_branch = t () => (p) { p = Add(a, b) },
               else_branch = e () => (q) { q = Neg(a) }>
}"""

CASES = [
    Case("branch-storage", "litert", ERROR, UNTAKEN_BRANCH, ({"n": 2, "m": 3, "c": False},)),
    Case(
        "cached-weights",
        "litert",
        WRONG_VALUES,
        """(float[1, 3, 8, 8] x, float[4, 3, 3, 3] stored) => (y) {
            w = Transpose<perm = [0, 3, 1, 2]>(stored)
            y = Conv(x, w)
        }""",
        ({}, {}),
        "litert-compiled",
    ),
    Case(
        "constant-outputs",
        "litert",
        WRONG_VALUES,
        """(float[2] x) => (w, y) <int8[2] stored = {-3, 100}, float scale = {0.25}> {
            w = DequantizeLinear(stored, scale)
            y = Sub(w, x)
        }""",
    ),
    Case(
        "deferred-allocation",
        "onert",
        CRASH,
        f"(float[3] x, bool c) => (y) {{ chosen = {CHOICE} y = LogSoftmax(chosen) }}",
        ({"c": True},),
    ),
    Case(
        "dynamic-output-signatures",
        "onert",
        ERROR,
        "(float[n] x, int64[2] shape) => (y) { y = Reshape(x, shape) }",
        ({"n": 6, "shape": [2, 3]},),
    ),
    Case(
        "early-shape-inference",
        "onert",
        WRONG_VALUES,
        "(float[3, 4] a, float[n, 4] b) => (y) { y = Add(a, b) }",
        ({"n": 1}, {"n": 3}),
    ),
    Case("early-shape-inference", "onert", ERROR, UNTAKEN_BRANCH, ({"n": 2, "m": 3, "c": False},)),
    Case(
        "empty-operands",
        "onert",
        WRONG_SHAPE,
        f"(float[n, 4] x, float[4] row) => (y) {ALL_BUT_FIRST} y = Mul(rest, row) }}",
        ({"n": 1},),
    ),
    Case(
        "empty-operands",
        "litert",
        ERROR,
        """(float[2, n, 4, 4] x) => (y) <int64[1] one = {1}, int64[1] end = {99}> {
            rest = Slice(x, one, end, one)
            y = MaxPool<kernel_shape = [2, 2]>(rest)
        }""",
        ({"n": 1},),
    ),
    Case(
        "empty-outputs",
        "litert",
        ERROR,
        "(float[2, 4] x) => (y) <int64[1] one = {1}> { y = Slice(x, one, one) }",
    ),
    Case(
        "flattened-dense-results",
        "onert",
        WRONG_SHAPE,
        "(float[2, 3, 2] x) => (y) <float[2, 2] w = {1, 2, -1, 0.5}> { y = MatMul(x, w) }",
        setup="onert-0.1",
    ),
    Case(
        "freed-outputs",
        "onert",
        WRONG_VALUES,
        "(float[4] x) => (y, z) { y = Neg(x) s = Sin(y) a = Abs(s) z = Exp(a) }",
    ),
    Case(
        "freed-region-operands",
        "onert",
        WRONG_VALUES,
        """(float[4] x, bool c) => (y) {
            t = Neg(x) a = Abs(t) u = Exp(a)
            y = If(c) <then_branch = f () => (p) { p = Add(t, u) },
                       else_branch = g () => (q) { q = Sub(t, u) }>
        }""",
        ({"c": True},),
    ),
    Case(
        "in-place-reshapes",
        "litert",
        "Arrays are not equal",
        """(int64[6] a, int64[2, 3] b) => (y, z) <int64[2] sizes = {2, 3}> {
            square = Mul(a, a)
            s = Add(square, a)
            view = Reshape(s, sizes)
            product = Mul(view, b)
            y = Neg(product)
            z = Neg(s)
        }""",
        ({"a": [1, 2, 3, 4, 5, 6], "b": [[2, 3, 4], [5, 6, 7]]},),
    ),
    Case(
        "reallocated-outputs",
        "litert",
        ERROR,
        "(float[n, 4] x) => (y) <int64[1] k = {2}> { y, places = TopK(x, k) }",
        ({"n": 5},),
        "litert-compiled-sized",
    ),
    Case(
        "stale-shapes",
        "litert",
        WRONG_SHAPE,
        """(float[12] x, int64[2] shape) => (y) {
            a = Relu(x) r = Reshape(a, shape) y = Transpose(r)
        }""",
        ({"shape": [2, 6]}, {"shape": [3, 4]}),
    ),
    Case(
        "static-branch-results",
        "onert",
        WRONG_SHAPE,
        """(float[2] x, bool c) => (y) {
            y = If(c) <then_branch = t () => (p) { p = Concat<axis = 0>(x, x) },
                       else_branch = e () => (q) { q = Neg(x) }>
        }""",
        ({"c": False},),
    ),
    Case(
        "zero-iteration-loops",
        "onert",
        ERROR,
        """(float[3] x, int64 count) => (y) {
            y = Loop(count, , x) <body = step (int64 i, bool c, float[3] a) => (d, b) {
                d = Identity(c)
                b = Sin(a)
            }>
        }""",
        ({"count": 0}, {"count": 2}),
    ),
    Case(
        "uniform-operands",
        "litert",
        WRONG_VALUES,
        """(float[3, 4] x, float[1, 4] row) => (y) <float zero = {0}> {
            zeros = Mul(x, zero)
            larger = Max(row, zeros)
            y = ReduceSum(larger)
        }""",
        ({"row": [[1, 2, -3, 4]]},),
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_the_runtime_needs_the_cure(tmp_path, case):
    model, feeds = case.model_and_feeds()
    uncured = convert(model, tmp_path, case.target, ["--disable", case.defect])
    assert "disabled-workaround" in uncured.codes("warnings")
    expected = run_reference(model, feeds)
    with running_on(case.setup) if case.setup else contextlib.nullcontext():
        with pytest.raises(AssertionError, match=case.symptom):
            check_files(uncured, feeds, expected)
        # For the old release, the cure is an error in place of a wrong result.
        with pytest.raises(Refused) if case.setup == "onert-0.1" else contextlib.nullcontext():
            check(model, *feeds, targets=[case.target])


@pytest.mark.parametrize("case", [case for case in CASES if case.target == "litert"], ids=str)
def test_one_has_no_defect_of_litert(tmp_path, case):
    model, _ = case.model_and_feeds()
    conversion = convert(model, tmp_path, "one", ["--disable", case.defect])
    assert "disabled-workaround" not in conversion.codes("warnings")


def test_one_takes_an_operand_that_may_be_empty(tmp_path):
    model = text_model(f"g (float[n, 4] x) => (y) {ALL_BUT_FIRST} y = Softmax(rest) }}")
    assert "CONCATENATION" in convert(model, tmp_path, "litert").ops
    assert "CONCATENATION" not in convert(model, tmp_path, "one").ops


def test_each_defect_has_a_file_a_case_and_a_row_in_the_manual():
    usage = run_circlet("convert", "model.onnx", "--disable", "nothing").stderr
    defects = set(re.search(r"the workarounds for (.*)", usage)[1].split(", "))
    assert {case.defect for case in CASES} == defects

    manual = (ROOT / "docs/defects.md").read_text()
    assert set(re.findall(r"^\| `([a-z-]+)` \|", manual, re.MULTILINE)) == defects

    for defect in defects:
        (source,) = (ROOT / "passes/workarounds").glob(f"{defect.replace('-', '_')}.*")
        opening = source.read_text().split("#")[0]
        labels = re.findall(r"^// (\w+): ", opening, re.MULTILINE)
        assert labels == ["Runtime", "Symptom", "Graph", "Cure"], source
