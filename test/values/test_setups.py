"""What is right on the usual runtimes but could be wrong on another stock set-up.

`./dev test-arm` runs this file on ARM too. Elsewhere, its ARM test checks the choice of kernel.
"""

import numpy as np
import onnx
import pytest
from harness import check, dynamic, model_of, random_array, single_op, text_model
from harness.converter import ROOT
from onnx import helper
from setups import Refused, running_on
from test_models import feed_for
from test_quantization import Network, islands


@pytest.mark.parametrize(("distance", "overflows"), [(8, True), (7, False), (16, False)])
def test_pairs_of_least_weights_on_arm(rng, distance, overflows):
    stored = rng.integers(-127, 128, (8, 32, 1, 1), np.int8)
    stored[:, [2, 2 + distance]] = -128
    net = Network(rng)
    unsigned = np.float32(0.02), np.uint8(0)
    x = net.fed(np.maximum(random_array(rng, (2, 32, 4, 4)), 0))
    image = net.op("DequantizeLinear", net.op("QuantizeLinear", x, *unsigned), *unsigned)
    weights = net.op("DequantizeLinear", stored, np.float32(0.004), np.int8(0))
    outputs = [net.rounded(net.op("Conv", image, weights))]
    conversion = net.check(outputs, step=1.01 * net.STEP, targets=["onert"])["onert"]
    assert bool(islands(conversion)) == overflows


@pytest.mark.parametrize("shape", [(2, 5, 8), (1, 5, 8)])
def test_onert_0_1_refuses_a_result_that_it_would_flatten(rng, shape):
    model, feed = single_op("MatMul", dynamic(random_array(rng, shape)), random_array(rng, (8, 4)))
    check(model, feed, targets=["onert"])
    with running_on("onert-0.1"), pytest.raises(Refused):
        check(model, feed, targets=["onert"])


def test_onert_0_1_runs_a_result_whose_rank_comes_back(rng):
    model = text_model("""g (float[1, 5, 2] x) => (y) <float[2, 2] w = {1, 2, -1, 0.5}> {
        product = MatMul(x, w)
        bent = Tanh(product)
        y = Add(bent, x)
    }""")
    with running_on("onert-0.1"):
        check(model, {"x": random_array(rng, (1, 5, 2))}, targets=["onert"])


@pytest.mark.parametrize(
    ("graph", "shapes"),
    [
        ("(float[1, 4] x) => (y) { y = ReduceSum<keepdims = 0>(x) }", [(1, 4)]),
        (
            """(float[n, m, 4] x) => (y) <int64[2] square = {2, 2}> {
                positive = Relu(x)
                leading = Shape<end = 2>(x)
                shape = Concat<axis = 0>(leading, square)
                y = Reshape(positive, shape)
            }""",
            [(1, 2, 4), (30, 50, 4), (3, 2, 4)],
        ),
        (
            "(float[n, m, 4] x) => (y, z) { y, z = Split<axis = 2, num_outputs = 2>(x) }",
            [(1, 2, 4), (30, 50, 4)],
        ),
        (
            """(float[3] x) => (y) <int64 trips = {3}, bool go = {1}> {
                y = Loop(trips, go, x) <body = step (int64 i, bool c, float[3] a) => (d, b) {
                    d = Identity(c)
                    b = Sin(a)
                }>
            }""",
            [(3,), (3,)],
        ),
    ],
    ids=["scalar", "reshape", "slice", "loop"],
)
def test_compiled_model_gets_its_outputs(rng, graph, shapes):
    feeds = [{"x": random_array(rng, shape)} for shape in shapes]
    with running_on("litert-compiled"):
        check(text_model(f"g {graph}"), *feeds, targets=["litert"])


def test_compiled_model_follows_fed_weights(rng):
    model = text_model("""g (float[1, 3, 8, 8] x, float[4, 3, 3, 3] stored) => (y) {
        w = Transpose<perm = [0, 3, 1, 2]>(stored)
        y = Conv(x, w)
    }""")
    shapes = {"x": (1, 3, 8, 8), "stored": (4, 3, 3, 3)}
    feeds = [{name: random_array(rng, shape) for name, shape in shapes.items()} for _ in range(2)]
    with running_on("litert-compiled"):
        check(model, *feeds, targets=["litert"])


def test_compiled_model_gets_slices_that_may_be_empty(rng):
    model = text_model("""g (float[n, 2] x) => (y)
        <int64[1] one = {1}, int64[1] end = {1000000000000}> {
        y = Slice(x, one, end)
    }""")
    with running_on("litert-compiled-sized"):
        check(model, {"x": random_array(rng, (5, 2))}, targets=["litert"])


def test_an_empty_part_of_a_dynamic_tensor(rng):
    x = dynamic(random_array(rng, (3, 2)), "n", 2)
    check(*single_op("Split", x, np.array([0, 2]), axis=1, outputs=2), targets=["litert"])


def test_a_wholly_masked_row_without_the_delegate(rng):
    model = text_model("""g (float[n, 4] x, bool[n, 4] seen) => (y)
        <float zero = {0}, float hidden = {-inf}> {
        mask = Where(seen, zero, hidden)
        scores = Add(x, mask)
        shares = Softmax(scores)
        undefined = IsNaN(shares)
        y = Where(undefined, zero, shares)
    }""")
    feed = {"x": random_array(rng, (3, 4)), "seen": np.tri(3, 4, -1, bool)}
    with running_on("litert-builtin"):
        check(model, feed, targets=["litert"])


@pytest.mark.parametrize("name", ["bert", "keras_mobilenet", "script_if_loop", "unet"])
def test_models_on_other_ways_to_run_litert(rng, name):
    model = onnx.load(ROOT / f"models/{name}.onnx")
    feed = feed_for(model, rng, 8)
    for setup in ("litert-builtin", "litert-compiled-sized"):
        with running_on(setup):
            check(model, feed, feed_for(model, rng, 4), targets=["litert"])
    pins = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in feed.items()]
    with running_on("litert-compiled"):
        check(model, feed, feed_for(model, rng, 8), targets=["litert"], flags=pins)


@pytest.mark.parametrize("setup", ["litert-builtin", "litert-compiled-sized"])
@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_integer_weights_on_other_ways_to_run_litert(rng, setup, weights):
    """Rows of very different sizes show whether a kernel heeds the scale of each."""
    steps = rng.integers(-7, 8, (32, 64))
    steps[:, ::32] = -8
    matrix = np.ldexp(steps.T, rng.integers(-6, 0, 32)).astype(np.float32)
    x = dynamic(random_array(rng, (2, 3, 64)), 2, "n", 64)
    nodes = [helper.make_node("MatMul", ["x", "w"], ["p"]), helper.make_node("Relu", ["p"], ["y"])]
    model = model_of(nodes, {"x": x}, ["y"], {"w": matrix})
    step = 0.02 * np.abs(x.example @ matrix).max()
    with running_on(setup):
        check(model, {"x": x.example}, flags=["--weights", weights], targets=["litert"], step=step)
