"""Infinity, NaN and large angles, on onert and on LiteRT with and without its delegate."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from harness import (
    TARGETS,
    assert_close,
    check,
    convert,
    run_circlet,
    run_converted,
    run_reference,
    text_model,
)
from numpy.lib.stride_tricks import sliding_window_view

INF, NAN, LARGEST = np.inf, np.nan, float(np.finfo(np.float32).max)
EDGES = np.float32([NAN, INF, -INF, LARGEST, -LARGEST, 0, 0.5, -3, 1])

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def run_undelegated(conversion, feed):
    interpreter = Interpreter(
        str(conversion.path),
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    results = interpreter.get_signature_runner()(**feed)
    return [results[output["name"]] for output in conversion.report["outputs"]]


@pytest.fixture
def check_everywhere(tmp_path):
    """Compares each element by itself, since a share of the peak would hide most of them."""

    def check(graph, feed, expected=None, flags=()):
        model = text_model(graph)
        expected = expected or run_reference(model, [feed])[0]
        conversions = {target: convert(model, tmp_path, target, flags) for target in TARGETS}
        runs = {target: run_converted(conversions[target], [feed])[0] for target in TARGETS}
        runs["litert without its delegate"] = run_undelegated(conversions["litert"], feed)
        for runtime, outputs in runs.items():
            for position, (got, want) in enumerate(zip(outputs, expected, strict=True)):
                where = f"output {position} on {runtime}"
                assert got.shape == want.shape, where
                np.testing.assert_allclose(got, want, rtol=2e-5, atol=1e-6, err_msg=where)
        return conversions

    return check


def under_test(inputs, node, constants=""):
    """A graph that returns `y`, and tests it for infinity and NaN."""
    return f"""g ({inputs}) => (y, infinite, nan) <{constants}> {{
        {node}
        infinite = IsInf(y)
        nan = IsNaN(y)
    }}"""


def with_tests(y):
    y = np.float32(y)
    return [y, np.isinf(y), np.isnan(y)]


BINARY = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Max": np.maximum,
    "Min": np.minimum,
}


@pytest.mark.parametrize("op", BINARY)
@pytest.mark.parametrize(
    ("first", "second"), [("9,9", "9,9"), ("n,9", "n,1"), ("2,9,9,2", "2,1,9,1")]
)
def test_arithmetic_before_a_test(check_everywhere, op, first, second):
    sizes = [[9 if size == "n" else int(size) for size in s.split(",")] for s in (first, second)]
    a, b = (
        (EDGES[None], EDGES[:, None]) if len(sizes[0]) == 2 else np.ix_([0], EDGES, EDGES, [0])[1:3]
    )
    feed = {"a": np.broadcast_to(a, sizes[0]).copy(), "b": np.broadcast_to(b, sizes[1]).copy()}
    graph = under_test(f"float[{first}] a, float[{second}] b", f"y = {op}(a, b)")
    check_everywhere(graph, feed, with_tests(BINARY[op](feed["a"], feed["b"])))


@pytest.mark.parametrize(
    ("node", "function"),
    [
        ("y = Exp(x)", np.exp),
        ("y = Log(x)", np.log),
        ("y = Sqrt(x)", np.sqrt),
        ("y = Sign(x)", np.sign),
        ("y = Sigmoid(x)", lambda x: 1 / (1 + np.exp(-x))),
        ("y = Reciprocal(x)", np.reciprocal),
        ("y = Pow(x, four)", lambda x: x**4),
        ("y = Clip(x, four)", lambda x: np.maximum(x, 4)),
        ("y = Max(four, x)", lambda x: np.maximum(x, 4)),
        ("sum = Add(x, x) y = Relu(sum)", lambda x: np.maximum(x + x, 0)),
    ],
)
def test_functions_before_a_test(check_everywhere, node, function):
    x = np.float32([*EDGES, 88.5, 1e38])
    graph = under_test("float[11] x", node, "float four = {4}")
    check_everywhere(graph, {"x": x}, with_tests(function(x)))


ROWS = np.float32(
    [
        *([NAN, 1, 2], [1, NAN, 2], [1, 2, NAN], [INF, 1, 2], [1, 2, -INF], [INF, 1, -INF]),
        *([-INF] * 3, [INF] * 3, [1, 2, 3]),
    ]
)
REDUCTIONS = {"Max": np.max, "Min": np.min, "Mean": np.mean, "Sum": np.sum, "Prod": np.prod}


@pytest.mark.parametrize("kind", REDUCTIONS)
@pytest.mark.parametrize("axis", [0, 1])
def test_reductions_before_a_test(check_everywhere, kind, axis):
    x = np.repeat(np.tile(ROWS, (4, 1)), 7, axis=1)
    x = x if axis else x.T.copy()
    node, axes = f"y = Reduce{kind}(x, axes)", f"int64[1] axes = {{{axis}}}"
    graph = under_test(f"float[{x.shape[0]},{x.shape[1]}] x", node, axes)
    check_everywhere(graph, {"x": x}, with_tests(REDUCTIONS[kind](x, axis, keepdims=True)))


@pytest.mark.parametrize(("op", "function"), [("MaxPool", np.max), ("AveragePool", np.mean)])
def test_pools_before_a_test(check_everywhere, op, function):
    x = np.tile(ROWS, 2)[None]
    graph = under_test("float[1,9,6] x", f"y = {op}<kernel_shape = [2]>(x)")
    check_everywhere(graph, {"x": x}, with_tests(function(sliding_window_view(x, 2, -1), -1)))


@pytest.mark.parametrize(
    "test", ["y = Equal(q, limit)", "y = Less(q, limit)", "same = Equal(p, p) y = Not(same)"]
)
def test_other_spellings_of_the_tests(check_everywhere, test):
    graph = f"""g (float[4] a, float[4] b) => (y) <float limit = {{inf}}> {{
        q = Div(a, b)
        p = Sub(q, q)
        {test}
    }}"""
    check_everywhere(graph, {"a": np.float32([1, -1, 0, 2]), "b": np.float32([0, 0, 0, 1])})


@pytest.mark.parametrize("flags", [(), ("-O0",)])
@pytest.mark.parametrize("divisor", ["4,1", "4,512"])
def test_from_a_division_to_an_output(check_everywhere, rng, divisor, flags):
    graph = f"""g (float[4,512] a, float[{divisor}] d) => (y) <float c = {{0.25}}> {{
        q = Div(a, d)
        scaled = Mul(q, c)
        y = Add(scaled, c)
    }}"""
    d = np.float32([[2], [0], [-0.0], [3]]).repeat(int(divisor[2:]), 1)
    check_everywhere(graph, {"a": np.float32(rng.integers(-2, 3, (4, 512))), "d": d}, flags=flags)


def test_a_repair_keeps_the_least_normal_float(check_everywhere):
    graph = """g (float[3] a, float[3] b) => (y) <float tiny = {1.2e-38}> {
        q = Div(a, b)
        positive = Add(q, tiny)
        y = Log(positive)
    }"""
    check_everywhere(graph, {"a": np.float32([0, 1, 1]), "b": np.float32([1, 0, 2])})


def test_from_a_mask_to_an_output(check_everywhere, rng):
    graph = """g (bool[2,3,1] keep, float[2,3,4] x) => (y)
        <float hidden = {-inf}, float half = {0.5}, int64[1] axes = {1}> {
        masked = Where(keep, x, hidden)
        peak = ReduceMax(masked, axes)
        y = Mul(peak, half)
    }"""
    keep = np.bool_([[1, 0, 1], [0, 0, 0]])[..., None]
    x = np.float32(rng.standard_normal((2, 3, 4)))
    expected = np.where(keep, x, -INF).max(1, keepdims=True) / 2
    check_everywhere(graph, {"keep": keep, "x": x}, [expected])


@pytest.mark.parametrize(
    "node",
    [
        *("y = Max(x, c)", "y = Min(c, x)", "y = Clip(x, c, d)", "y = HardSigmoid(x)"),
        *("y = Exp(x)", "y = Log(x)", "y = Sign(x)", "y = Softplus(x)", "y = Mish(x)"),
    ],
)
def test_from_an_input_to_an_output(check_everywhere, node):
    graph = f"g (float[40] x) => (y) <float c = {{0.5}}, float d = {{2}}> {{ {node} }}"
    check_everywhere(graph, {"x": np.float32([NAN, 1, -1, 3] * 10)})


@pytest.mark.parametrize("node", ["Max(x, c)", "Exp(x)"])
def test_from_an_input_to_a_comparison(check_everywhere, node):
    graph = f"g (float[3] x) => (y) <float c = {{0.5}}> {{ z = {node} y = LessOrEqual(z, c) }}"
    check_everywhere(graph, {"x": np.float32([NAN, -1, 1])})


@pytest.mark.parametrize("shape", [[2, 3], [3, 2]])
def test_a_sine_whose_shape_is_an_input(check_everywhere, shape):
    graph = "g (float[6] x, int64[2] shape) => (y) { r = Reshape(x, shape) y = Sin(r) }"
    check_everywhere(graph, {"x": np.float32(range(6)) * 1e9, "shape": np.int64(shape)})


def test_a_huge_mask_closes_a_sigmoid(check_everywhere):
    graph = """g (float[2,2] x, bool[2,2] keep) => (y) <float hidden = {-1e30}> {
        scores = MatMul(x, x)
        masked = Where(keep, scores, hidden)
        gates = Sigmoid(masked)
        y = MatMul(gates, x)
    }"""
    check_everywhere(graph, {"x": np.float32([[1, 2], [0, -1]]), "keep": np.eye(2, dtype=bool)})


def test_a_power_of_an_input_overflows(check_everywhere):
    graph = "g (float[3] x) => (y) <float ten = {10}> { y = Pow(ten, x) }"
    check_everywhere(graph, {"x": np.float32([2, 39, -INF])})


def test_through_branches_and_loops(check_everywhere):
    """The quotient reaches the tested value only in the second iteration."""
    graph = """g (float[3] x, float[3] d, bool flag, int64 count) => (y) <float half = {0.5}> {
        first, second = Loop(count, flag, x, x) <body = body (int64 i, bool go, a, b)
            => (bool again, quotient, halved) {
            again = Identity(go)
            quotient = If(flag) <
                then_branch = t () => (q) { q = Div(x, d) },
                else_branch = e () => (n) { n = Neg(x) }>
            halved = Mul(a, half)
        }>
        y = IsInf(second)
    }"""
    feed = {"x": np.float32([1, 2, -3]), "d": np.float32([0, 1, 0])}
    feed |= {"flag": np.array(True), "count": np.array(2)}
    check_everywhere(graph, feed, [np.bool_([1, 0, 1])])


def attention(layers, mask_shape):
    """As PyTorch exports it, with zeros for a row that is wholly masked."""
    steps = "".join(
        f"""scores{i} = MatMul(x{i}, keys)
        masked{i} = Add(scores{i}, mask)
        weights{i} = Softmax(masked{i})
        empty{i} = IsNaN(weights{i})
        safe{i} = Where(empty{i}, zero, weights{i})
        x{i + 1} = MatMul(safe{i}, keys)
        """
        for i in range(layers)
    )
    return f"""g (float[2,3,4,4] x0, float[2,3,4,4] keys, float[{mask_shape}] mask)
        => (x{layers}) <float zero = {{0}}> {{ {steps} }}"""


@pytest.mark.parametrize("columns", [1, 4])
def test_safe_softmax(check_everywhere, rng, columns):
    rows = [[0, -INF, 0, -INF], [-INF] * 4, [-LARGEST] * 4, [-INF, -LARGEST, -INF, -LARGEST]]
    rows += [[0, 1, 2, 3], [INF, 0, 0, 0], [NAN, 0, 0, 0], [-LARGEST, 0, -INF, 0]]
    feed = {name: np.float32(rng.standard_normal((2, 3, 4, 4))) for name in ("x0", "keys")}
    feed["mask"] = np.float32(rows).reshape(2, 1, 4, 4)[..., :columns].copy()
    check_everywhere(attention(1, f"2,1,4,{columns}"), feed)


@pytest.mark.parametrize("target", TARGETS)
def test_safe_softmax_costs_nothing_for_each_layer(tmp_path, target):
    one, two = (convert(text_model(attention(n, "2,1,4,4")), tmp_path, target).ops for n in (1, 2))
    added = {name: count - one[name] for name, count in two.items() if count != one[name]}
    assert added == {"BATCH_MATMUL": 2, "ADD": 1, "SOFTMAX": 1, "NOT_EQUAL": 1, "SELECT_V2": 1}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "nodes",
    [
        "y = LayerNormalization(h, scale)",
        "y = LpNormalization(h)",
        "square = Mul(h, h) norm = Add(square, scale) y = Div(h, norm)",
        "q = Div(h, x) y = MatMul(q, x)",
        "q = Div(h, x) y = Tanh(q)",
        "y = MaxPool<kernel_shape = [3], pads = [2, 0]>(h)",
        "y = Add(x, x)",
    ],
)
def test_no_repair_where_none_is_needed(tmp_path, target, nodes):
    graph = f"""g (float[1,4,4] x) => (y) <float[4] scale = {{1, 2, 3, 4}}> {{
        h = MatMul(x, x)
        {nodes}
    }}"""
    conversion = convert(text_model(graph), tmp_path, target)
    dump = ["dump", tmp_path / "model.onnx", "--target", target, "--after"]
    before, after = (run_circlet(*dump, name) for name in ("fuse", "repair-non-finite"))
    assert conversion.exit_code == before.returncode == 0
    assert before.stdout == after.stdout


@pytest.mark.parametrize(("op", "function"), [("Sin", np.sin), ("Cos", np.cos), ("Tan", np.tan)])
def test_large_angles_and_poles(check_everywhere, op, function):
    x = np.float32([*np.geomspace(1e3, 3e38, 60), *np.arange(1, 9) * np.pi / 2, INF, NAN])
    graph = f"g (float[a,b] x) => (y) {{ y = {op}(x) }}"
    check_everywhere(graph, {"x": x.reshape(7, 10)}, [function(np.float64(x)).reshape(7, 10)])


def test_the_comparison_tells_infinity_from_the_largest_float():
    with pytest.raises(AssertionError):
        assert_close(np.float32([LARGEST]), np.float32([INF]))


def test_a_comparison_with_nan_whose_result_is_moved_as_integers():
    model = text_model("""
        g (float[1, 2, 2, 2] x, float[2] divisor, float[3, 1] limit) => (y) {
            quotient = Div(x, divisor)
            mean = GlobalAveragePool(quotient)
            above = Greater(limit, mean)
            y = Transpose(above)
        }""")
    x = np.float32([1, 1, 1, -1, 1, -1, 1, -1]).reshape(1, 2, 2, 2)
    check(model, {"x": x, "divisor": np.float32([1, 0]), "limit": np.float32([[-1], [1], [2]])})


def test_a_pooled_nan_that_decides_a_mask_which_is_tested(tmp_path):
    model = text_model("""
        g (float[2, 1, 2, 2] x) => (y) <float zero = {0}, float hidden = {-inf}> {
            peak = GlobalMaxPool(x)
            above = Greater(peak, zero)
            mask = Where(above, zero, hidden)
            y = IsInf(mask)
        }""")
    x = np.float32([1, NAN, 2, 3, 1, 4, 2, 3]).reshape(2, 1, 2, 2)
    for target in TARGETS:
        ((y,),) = run_converted(convert(model, tmp_path, target), [{"x": x}])
        assert y.ravel().tolist() == [True, False]


def test_a_profile_turns_no_tested_mean_into_a_layer():
    model = text_model("g (float[4, 2, 1, 4] x) => (y) { m = GlobalAveragePool(x) y = IsInf(m) }")
    x = np.ones((4, 2, 1, 4), np.float32)
    x[0, 0, 0, 1], x[2, 1, 0, 3] = -INF, INF
    check(model, {"x": x}, flags=["--profile", "npu"])
