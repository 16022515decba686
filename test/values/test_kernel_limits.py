"""Ops that outgrow a kernel's fields, its buffers, or what one running total of floats can sum."""

import numpy as np
import pytest
from harness import (
    TARGETS,
    check,
    check_files,
    convert,
    dynamic,
    model_of,
    random_array,
    single_op,
)
from onnx import helper
from setups import running_on
from test_quantization import Network, islands


def check_exact(model, feeds, formula, folder):
    """Against arithmetic in f64, since onnxruntime's own long sums drift too."""
    expected = [
        [np.asarray(formula(*(x.astype(np.float64) for x in feed.values())), np.float32)]
        for feed in feeds
    ]
    for target in TARGETS:
        conversion = convert(model, folder, target)
        check_files(conversion, feeds, expected)
    with running_on("litert-builtin"):
        check_files(conversion, feeds, expected)


def check_everywhere(model, *feeds, **options):
    with running_on("litert-builtin"):
        check(model, *feeds, targets=["litert"], **options)
    return check(model, *feeds, **options)


def page(rng, *shape):
    """Mostly one value, so that the roundings of a running total all go one way."""
    return np.where(rng.random(shape) < 0.02, 0.1, 0.93).astype(np.float32)


@pytest.mark.parametrize(
    ("groups", "channels", "dims"),
    [(5121, 5121, []), (3, 6000, ["batch", 3, "length"]), (2, 70000, [])],
)
def test_depthwise_with_thousands_of_channels(rng, groups, channels, dims):
    operands = random_array(rng, (channels, 1, 3)), random_array(rng, channels)
    x = dynamic(random_array(rng, (2, groups, 5)), *dims)
    check_everywhere(*single_op("Conv", x, *operands, group=groups, pads=[2, 0]), flags=["-O0"])


@pytest.mark.parametrize(
    ("dtype", "channels", "axis", "target"),
    [(np.uint8, 2304, None, "onert"), (np.int8, 33000, 0, "litert")],
)
def test_a_wide_quantised_depthwise_stays_in_integers(rng, dtype, channels, axis, target):
    net = Network(rng, dtype)
    image = net.rounded(net.fed(random_array(rng, (2, channels, 3, 3))))
    filters = net.weights((channels, 1, 3, 3), dtype, axis)
    layer = net.op("Conv", image, filters, random_array(rng, channels), group=channels)
    conversion = net.check([net.rounded(layer)], step=1.01 * net.STEP, targets=[target])[target]
    assert conversion.ops["DEPTHWISE_CONV_2D"] == 2
    assert not islands(conversion)


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize(
    "steps",
    [
        {"strides": [40000]},
        {"strides": [65537], "pads": [1, 3]},
        {"dilations": [40000], "strides": [9000]},
        {"dilations": [33000], "pads": [33000, 33000]},
    ],
    ids=str,
)
def test_steps_past_16_bits(rng, steps, groups):
    x = dynamic(random_array(rng, (1, 2, 140001)), 1, 2, "length")
    weight = random_array(rng, (2, 2 // groups, 3))
    model, feed = single_op("Conv", x, weight, group=groups, **steps)
    check_everywhere(model, feed, {"x0": feed["x0"][..., :90000]})


def test_a_quantised_stride_past_16_bits(rng):
    net = Network(rng)
    signal = net.rounded(net.fed(random_array(rng, (2, 2, 90000))))
    layer = net.op("Conv", signal, net.weights((3, 2, 3), np.uint8), strides=[40000], pads=[1, 0])
    conversions = net.check([net.rounded(layer)], step=1.01 * net.STEP)
    assert not islands(conversions["onert"])


def test_a_transposed_stride_past_16_bits(rng):
    x, weight = dynamic(random_array(rng, (1, 2, 1, 3))), random_array(rng, (2, 1, 1, 2))
    check_everywhere(*single_op("ConvTranspose", x, weight, strides=[1, 40000]))


def test_operands_past_16_bits(rng):
    inputs = {name: random_array(rng, 1) for name in "abc"}
    node = helper.make_node("Concat", list(rng.choice(list(inputs), 66000)), ["y"], axis=0)
    check_everywhere(model_of([node], inputs, ["y"]), inputs)


def test_a_slice_that_spans_more_than_f32_counts():
    length = 2**24 + 2
    x = dynamic(np.arange(length, dtype=np.int32))
    bounds = (np.array([value]) for value in (1, length, 0, 2**20))
    check(*single_op("Slice", x, *bounds), targets=["onert"])


@pytest.mark.parametrize("op", ["ReduceSum", "ReduceMean"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((1, 1000003), [1]),
        ((1000003, 2), [0]),
        ((1, 1024, 1025, 2), [1, 2]),
        ((1000, 2, 1001), [0, 2]),
    ],
    ids=str,
)
@pytest.mark.parametrize("fixed", [True, False], ids=["static", "dynamic"])
def test_long_reductions(rng, tmp_path, op, shape, axes, fixed):
    dims = [f"n{axis}" if axis in axes and not fixed else size for axis, size in enumerate(shape)]
    model, feed = single_op(op, dynamic(page(rng, *shape), *dims), np.array(axes))
    short = {"x0": page(rng, *(3 if isinstance(dim, str) else dim for dim in dims))}
    function = np.sum if op == "ReduceSum" else np.mean
    feeds = [feed] if fixed else [short, feed, short]
    check_exact(model, feeds, lambda x: function(x, tuple(axes), keepdims=True), tmp_path)


@pytest.mark.parametrize("dims", [[], ["batch", 1, "height", "width"]], ids=["static", "dynamic"])
def test_instance_normalization_of_a_page(rng, tmp_path, dims):
    one = np.ones(1, np.float32)
    x = dynamic(page(rng, 1, 1, 1024, 1024), *dims)
    model, feed = single_op("InstanceNormalization", x, one, 0 * one)
    check_exact(model, [feed], lambda x: (x - x.mean()) / np.sqrt(x.var() + 1e-5), tmp_path)


def test_short_sums_stay_whole(rng):
    x = dynamic(random_array(rng, (2, 100)), 2, "n")
    model, feed = single_op("ReduceSum", x, np.array([1]))
    for conversion in check(model, feed, flags=["--dim", "n=1..4096"]).values():
        assert conversion.ops == {"SUM": 1}


@pytest.mark.parametrize(
    ("shape", "window", "strides"),
    [
        ((1024, 1024), (1024, 1024), (1, 1)),
        ((1025, 1026), (1024, 1024), (1, 2)),
        ((1, 400001), (1, 300001), (1, 50000)),
    ],
    ids=str,
)
def test_large_averages(rng, tmp_path, shape, window, strides):
    x = dynamic(page(rng, 1, 1, *shape))
    model, feed = single_op("AveragePool", x, kernel_shape=window, strides=strides)

    def averages(x):
        windows = np.lib.stride_tricks.sliding_window_view(x, window, (2, 3))
        return windows[:, :, :: strides[0], :: strides[1]].mean((4, 5))

    check_exact(model, [feed], averages, tmp_path)


@pytest.mark.parametrize("dims", [[], [1, "n"]], ids=["static", "dynamic"])
@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
def test_long_softmax(rng, tmp_path, op, dims):
    scores = page(rng, 1, 2000000)
    scores[0, 0] = 2

    def formula(x):
        shares = np.exp(x) / np.exp(x).sum()
        return shares if op == "Softmax" else np.log(shares)

    model, feed = single_op(op, dynamic(scores, *dims))
    check_exact(model, [feed], formula, tmp_path)


@pytest.mark.parametrize("batch", [(), (2,)], ids=str)
@pytest.mark.parametrize("depth", [500001, "n"])
def test_long_products(rng, tmp_path, batch, depth):
    lhs = dynamic(page(rng, *batch, 2, 500001), *batch, 2, depth)
    rhs = dynamic(page(rng, *batch, 500001, 3), *batch, depth, 3)
    model, feed = single_op("MatMul", lhs, rhs)
    short = {"x0": feed["x0"][..., :5], "x1": feed["x1"][..., :5, :]}
    check_exact(model, [feed, short] if depth == "n" else [feed], np.matmul, tmp_path)


@pytest.mark.parametrize(
    ("groups", "filter_shape"), [(1, (500001, 1)), (1, (2, 250001)), (2, (1, 500001))], ids=str
)
def test_long_filters(rng, tmp_path, groups, filter_shape):
    depth, taps = filter_shape
    weight, bias = page(rng, 2, depth, taps), np.float32([1e4, 2e4])
    x = dynamic(page(rng, 1, groups * depth, taps + 1))
    model, feed = single_op("Conv", x, weight, bias, group=groups)

    def formula(x):
        seen = [x.reshape(groups, depth, -1)[..., at : at + taps] for at in (0, 1)]
        return np.stack([(view * weight).sum((1, 2)) + bias for view in seen], -1)[None]

    check_exact(model, [feed], formula, tmp_path)


def test_a_sum_of_bytes_past_32_bits():
    depth, one, zero = 40000, np.float32(1), np.uint8(0)
    net = Network(None)
    rows = net.op("QuantizeLinear", net.fed(np.full((1, depth), 255, np.float32)), one, zero)
    weights = net.op("DequantizeLinear", np.full((depth, 2), 255, np.uint8), one, zero)
    sums = net.op("MatMul", net.op("DequantizeLinear", rows, one, zero), weights)
    step = np.float32(2**24)
    stored = net.op("QuantizeLinear", sums, step, zero)
    net.check([net.op("DequantizeLinear", stored, step, zero)], step=1.01 * step)
