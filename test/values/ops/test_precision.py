"""Floats that are computed in f32: f64, f16 and bf16."""

import ml_dtypes
import numpy as np
import pytest
from harness import check, dynamic, model_of, refusal, text_model
from harness.converter import convert
from harness.runtimes import TARGETS, run_converted
from onnx import TensorProto, helper, numpy_helper


@pytest.mark.parametrize("flags", [[], ["-O0"]])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("dtype", "code"),
    [(np.float16, TensorProto.FLOAT16), (ml_dtypes.bfloat16, TensorProto.BFLOAT16)],
)
def test_a_cast_to_16_bits_rounds(tmp_path, dtype, code, target, flags):
    # Every finite value, every tie between two, and the neighbours of both.
    values = np.arange(np.array(np.inf, dtype).view(np.uint16), dtype=np.uint16).view(dtype)
    values = np.float64(values[(values == 0) | (np.float32(values) > 1e-30)])
    ties = values + np.diff(values, append=2 * values[-1] - values[-2]) / 2
    points = np.float32([*values, *ties])
    x = np.concatenate([points, np.nextafter(points[1:], 0), np.nextafter(points[1:], np.inf)])
    x = x[(x == 0) | (x > 1e-30)]
    x = np.concatenate([x, -x, np.float32([3.4e38, np.inf, -np.inf, np.nan])])
    model = text_model(f"g(float[n] x) => (y) {{ h = Cast<to = {code}>(x) y = Cast<to = 1>(h) }}")
    ((y,),) = run_converted(convert(model, tmp_path, target, flags), [{"x": x}])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(y, x.astype(dtype).astype(np.float32))


def test_a_cast_that_only_feeds_f16_arithmetic_costs_nothing(rng):
    model = text_model("g(float[8] x) => (y) { h = Cast<to = 10>(x) y = Tanh(h) }")
    for conversion in check(model, {"x": np.float32(rng.random(8))}).values():
        assert conversion.ops == {"TANH": 1}


LOSSES = {
    "input 'x'": "g(double[2] x) => (y) { y = Neg(x) }",
    "input 'moved'": "g(double[2, 3] moved) => (y) { y = Transpose(moved) }",
    "input 'inner'": """g(double[2] inner, bool c) => (y) {
        y = If(c) <then_branch = t() => (double[2] a) { a = Neg(inner) },
                   else_branch = e() => (double[2] b) { b = Abs(inner) }> }""",
    "integers": "g(int64[2] x) => (y) { d = Cast<to = 11>(x) y = Sqrt(d) }",
    "integers that": "g(int32[2] x) => (y) { d = Cast<to = 11>(x) y = Sqrt(d) }",
    "constant": """g(float[2] x) => (y) <double c = {1700000000.5}> {
        d = Cast<to = 11>(x) y = Sub(d, c) }""",
    "f64 constant": """g(float[2] x) => (y) <double c = {1e-300}> {
        d = Cast<to = 11>(x) y = Add(d, c) }""",
    "threshold": """g(float[2] x) => (y) <double c = {0.1}> {
        d = Cast<to = 11>(x) e = Add(d, d) y = Less(c, e) }""",
    "scale": """g(float[n] x) => (y) <double c = {0.7}> {
        n = Size(x) d = Cast<to = 11>(n) e = Mul(d, c) y = Cast<to = 7>(e) }""",
}


@pytest.mark.parametrize("cause", LOSSES)
def test_f64_that_f32_cannot_hold_needs_consent(tmp_path, cause):
    model = text_model(LOSSES[cause])
    for target in TARGETS:
        refused = refusal(model, target)
        assert set(refused.codes()) == {"narrowed-type"}
        assert cause in refused.stderr and "--allow narrowed-type" in refused.stderr
    allowed = convert(model, tmp_path, "onert", ["--allow", "narrowed-type"])
    assert allowed.exit_code == 0 and "narrowed-type" in allowed.codes("warnings")


def test_f64_arithmetic_on_values_from_f32_is_a_warning(rng):
    model = text_model("""
        g(float[n] x, uint8[n] b, double[n] z) => (y, single) <double c = {0.1}> {
            d = Cast<to = 11>(x) e = Cast<to = 11>(b) size = Size(x) count = Cast<to = 11>(size)
            s = Add(d, e) p = Mul(s, c) q = Div(p, count) y = Cast<to = 1>(q)
            single = Cast<to = 1>(z)
        }""")
    feed = {"x": np.float32(rng.random(3)), "b": np.uint8([0, 9, 255]), "z": rng.random(3)}
    for conversion in check(model, feed).values():
        assert "narrowed-type" in conversion.codes("warnings")


def around(*thresholds):
    nearest = np.float32(thresholds)
    return np.concatenate([np.nextafter(nearest, -9), nearest, np.nextafter(nearest, 9)])


@pytest.mark.parametrize("op", ["Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
def test_an_f64_threshold_decides_exactly_on_f32_values(op):
    model = text_model(f"""
        g(float[9, 1] x) => (y) <double[3] t = {{0.1, 0.7, 0.5}}> {{
            d = Cast<to = 11>(x) y = {op}(d, t)
        }}""")
    check(model, {"x": around(0.1, 0.7, 0.5)[:, None]})


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("threshold", [0.1, 0.7])
@pytest.mark.parametrize(("mode", "test"), [("LEQ", np.less_equal), ("GTE", np.greater_equal)])
def test_a_tree_with_an_f64_threshold(tmp_path, target, threshold, mode, test):
    tree = helper.make_node(
        "TreeEnsembleRegressor",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=[0, 0, 0],
        nodes_nodeids=[0, 1, 2],
        nodes_featureids=[0, 0, 0],
        nodes_modes=[f"BRANCH_{mode}", "LEAF", "LEAF"],
        nodes_truenodeids=[1, 0, 0],
        nodes_falsenodeids=[2, 0, 0],
        nodes_values_as_tensor=numpy_helper.from_array(np.array([threshold, 0, 0])),
        target_treeids=[0, 0],
        target_nodeids=[1, 2],
        target_ids=[0, 0],
        target_weights=[1.0, 0.0],
    )
    x = around(threshold)[:, None]
    conversion = convert(model_of([tree], {"x": dynamic(x)}, "y"), tmp_path, target)
    ((y,),) = run_converted(conversion, [{"x": x}])
    np.testing.assert_array_equal(y, test(np.float64(x), threshold))
