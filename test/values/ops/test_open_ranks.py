"""A Squeeze without axes, and an If whose branches differ in rank."""

import json

import onnx
import pytest
from harness import check, check_text, convert, random_array, refusal, run_circlet, text_model

SQUEEZE = "s = Squeeze(x)"
# What PyTorch writes for x.squeeze(0).
SQUEEZE_IF = """
    first = Shape <end = 1> (x)
    single = Equal(first, one)
    s = If(single) <then_branch = t () => (a) { a = Squeeze(x, zero) },
                    else_branch = e () => (b) { b = Identity(x) }>"""
IN_A_FUNCTION = "s = local.Squeezed(x)"
FUNCTION = '<domain: "local", opset_import: ["": 21]> Squeezed (x) => (y) { y = Squeeze(x) }'
OPENERS = pytest.mark.parametrize(
    "opener", [SQUEEZE, SQUEEZE_IF, IN_A_FUNCTION], ids=["squeeze", "if", "function"]
)


def graph(opener, rest, inputs="float[n, 3] x", outputs="y"):
    constants = """int64[1] zero = {0}, int64[1] one = {1}, int64[2] rows = {-1, 3},
        float[3, 2] w = {1, 2, 3, 4, 5, 6}"""
    return f"g ({inputs}) => ({outputs}) <{constants}> {{ {opener} {rest} }} {FUNCTION}"


def conditions(text, folder):
    onnx.save(text_model(text), folder / "m.onnx")
    return json.loads(run_circlet("shapes", folder / "m.onnx", "--json").stdout)["conditions"]


@OPENERS
def test_a_later_operator_rules_out_a_case(rng, tmp_path, opener):
    text = graph(opener, "r = Relu(s)  early = Neg(s)  y = Gemm(r, w)", outputs="y, early")
    check_text(rng, text, {"n": 2}, {"n": 5})
    assert conditions(text, tmp_path) == ["n != 1"]
    assert "IF" not in convert(text_model(text), tmp_path).ops


@OPENERS
def test_cases_that_compute_the_same_need_no_branch(rng, tmp_path, opener):
    text = graph(opener, "r = Tanh(s)  y = Reshape(r, rows)")
    check_text(rng, text, {"n": 2}, {"n": 1})
    assert conditions(text, tmp_path) == []
    assert "IF" not in convert(text_model(text), tmp_path).ops


@pytest.mark.parametrize(
    "rest",
    [
        "p = Softmax <axis = 0> (s)  y = Reshape(p, rows)",
        "size = Shape(s)  f = Cast <to = 1> (size)  t = ReduceSum(f)  y = Mul(x, t)",
        "m = MatMul(s, w)  t = Squeeze(m)  top = ReduceMax <keepdims = 0> (t)  y = Add(x, top)",
    ],
    ids=["other-axis", "shape", "twice"],
)
def test_cases_that_differ_meet_in_an_if(rng, rest):
    check_text(rng, graph(SQUEEZE, rest), {"n": 2}, {"n": 1}, {"n": 4})


def test_several_sizes_may_be_one(rng):
    text = graph(SQUEEZE, "p = CumSum(s, zero)  y = Reshape(p, rows)", "float[n, m, 3] x")
    check_text(rng, text, *({"n": n, "m": m} for n in (1, 2) for m in (3, 1)))


def test_a_condition_may_be_data(rng):
    opener = """s = If(c) <then_branch = t () => (a) { a = ReduceMax <keepdims = 0> (x, zero) },
                           else_branch = e () => (b) { b = Neg(x) }>"""
    text = graph(opener, "y = Add(x, s)", "float[n, 3] x, bool c")
    check_text(rng, text, {"n": 2, "c": True}, {"n": 3, "c": False})


def test_a_size_may_be_data(rng):
    rest = "kept = Compress(x, c)  s = Squeeze(kept)  y = NonZero(s)"
    text = graph("", rest, "float[3] x, bool[3] c")
    check_text(rng, text, {"c": [1, 0, 1]}, {"c": [0, 1, 0]})


def test_a_sum_in_a_loop_may_start_as_a_scalar(rng):
    text = """g (float[n, 3] x) => (y) <float nothing = {0}, bool yes = {1}> {
        count = Shape <end = 1> (x)
        y = Loop(count, yes, nothing) <body = b (int64 i, bool c, sum) => (goes_on, more) {
            row = Gather(x, i)  more = Add(sum, row)  goes_on = Identity(c) }> }"""
    feeds = [{"x": random_array(rng, (n, 3))} for n in (4, 1, 2)]
    check(text_model(text), *feeds, flags=["--dim", "n=1..9"])
    [blocker] = refusal(text_model(text), "litert").report["blockers"]
    assert blocker["flags"] == ["--dim", "n=1..2147483647"]


def test_a_branch_that_may_not_run_rules_nothing_out():
    rest = """y = If(c) <then_branch = t () => (a) { a = Gemm(s, w) },
                         else_branch = e () => (b) { b = MatMul(x, w) }>"""
    model = text_model(graph(SQUEEZE, rest, "float[n, 3] x, bool c"))
    assert refusal(model).codes() == ["unknown-rank"]


@OPENERS
def test_an_output_of_two_ranks_is_refused_with_the_sizes_that_decide_it(opener):
    [blocker] = refusal(text_model(graph(opener, "y = Relu(s)"))).report["blockers"]
    assert blocker["node"] == "s"
    assert blocker["flags"] == ["--dim", "n=2..2147483647"]


def test_a_node_that_is_invalid_in_every_case_is_reported():
    model = text_model(graph(SQUEEZE, "y = Softmax <axis = 2> (s)"))
    assert refusal(model, exit_code=2).codes() == ["invalid-node"]
