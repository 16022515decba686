"""Each op between quantised tensors, at the scales that a calibration gives it."""

import functools

import numpy as np
import pytest
from harness import assert_close, convert, random_array, run_converted, run_reference
from harness.quantized import CalibratedNetwork, integers, islands


def unary(op, *constants, **attributes):
    return lambda net, x: net.op(op, x(2, 6, 9, 10), *constants, **attributes)


def layer(op, shape, axis, **attributes):
    def build(net, x):
        # Only u8 kernels lack a scale for each channel.
        weights = (np.uint8, None) if net.dtype == np.uint8 else (np.int8, axis)
        bias = 0.1 * random_array(net.rng, shape[axis] * attributes.get("group", 1) ** axis)
        return net.op(op, x(1, 6, 9, 10), net.weights(shape, *weights), bias, **attributes)

    return build


def resize(*factors, mode):
    return unary("Resize", None, np.float32([1, 1, *factors]), mode=mode)


def per_channel(op, low, high):
    return unary(op, np.linspace(low, high, 6, dtype=np.float32).reshape(6, 1, 1))


#: Each builds one op. `x(*shape)` gives a quantised activation.
OPS = {
    **{op: unary(op) for op in ("Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "Gelu", "Relu")},
    "large HardSwish": lambda net, x: net.op("HardSwish", x(1, 8, 32, 32)),
    "LeakyRelu": unary("LeakyRelu", alpha=0.1),
    "PRelu": per_channel("PRelu", -0.1, 0.3),
    "Clip": unary("Clip", np.float32(-0.3), np.float32(0.7)),
    "Softmax": unary("Softmax"),
    "Softmax of 1000": lambda net, x: net.op("Softmax", x(4, 1000)),
    "small mean": unary("GlobalAveragePool"),
    "large mean": lambda net, x: net.op("GlobalAveragePool", x(1, 64, 56, 56)),
    "mean of rows": unary("ReduceMean", np.array([3])),
    "ReduceMax": unary("ReduceMax", np.array([3])),
    "padded average": unary("AveragePool", kernel_shape=[3, 3], pads=[1] * 4),
    "padded maximum": unary("MaxPool", kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]),
    "Conv": layer("Conv", (8, 6, 3, 3), 0, pads=[1] * 4),
    "depthwise Conv": layer("Conv", (6, 1, 3, 3), 0, group=6),
    "ConvTranspose": layer("ConvTranspose", (6, 4, 4, 4), 1, strides=[2, 2], pads=[1] * 4),
    "odd ConvTranspose": layer("ConvTranspose", (6, 4, 3, 3), 1, strides=[2, 2]),
    "nearest Resize": resize(2, 2, mode="nearest"),
    "linear Resize": resize(2, 4, mode="linear"),
    "uneven linear Resize": resize(3, 7, mode="linear"),
    **{
        op: lambda net, x, op=op: net.op(op, x(2, 6, 9, 10), x(2, 6, 1, 1))
        for op in ("Add", "Sub", "Mul", "Max")
    },
    "Concat": lambda net, x: net.op("Concat", x(2, 6, 9, 10), x(2, 3, 9, 10), axis=1),
    "MatMul": lambda net, x: net.op("MatMul", x(2, 3, 9, 64), x(2, 3, 64, 10)),
    "MatMul of matrices": lambda net, x: net.op("MatMul", x(9, 64), x(64, 10)),
    "Div": unary("Div", np.float32(6)),
    "Div by channels": per_channel("Div", 2, 3),
    "Add of a number": unary("Add", np.float32(3)),
}

#: What stays in floats.
ISLANDS = {
    ("onert", np.uint8): {
        *(
            "HardSwish",
            "large HardSwish",
            "Gelu",
            "LeakyRelu",
            "PRelu",
            "ReduceMax",
            "padded average",
        ),
        *("linear Resize", "uneven linear Resize", "MatMul", "MatMul of matrices"),
    },
    ("litert", np.int8): {"uneven linear Resize"},
    # Its asymmetric weights keep this model in u8.
    ("litert", np.uint8): {
        "uneven linear Resize",
        "padded average",
        "MatMul",
        "MatMul of matrices",
    },
    ("litert", np.uint16): {
        *("Sigmoid", "Tanh", "HardSwish", "Gelu", "PRelu", "Softmax", "Softmax of 1000"),
        *("large HardSwish", "padded average", "uneven linear Resize"),
    },
}


def convert_and_compare(rng, dtype, target, builds, folder, spread=3.0, share=1.0):
    net = CalibratedNetwork(rng, dtype)
    results = [build(net, functools.partial(net.activation, spread=spread)) for build in builds]
    outputs, steps = net.calibrated(results, share)
    model, feed = net.model_and_feed(outputs)
    conversion = convert(model, folder, target)
    assert conversion.exit_code == 0, conversion.stderr
    [got], [want] = run_converted(conversion, [feed]), run_reference(model, [feed])
    for actual, expected, step in zip(got, want, steps, strict=True):
        assert_close(actual, expected, 1.01 * step)
    return conversion


@pytest.mark.parametrize(("target", "dtype"), ISLANDS)
def test_ops_get_their_kernels(rng, target, dtype, tmp_path):
    depend_on_scales = {"linear Resize", "Div by channels", "Softmax of 1000"}
    names = OPS.keys() - ISLANDS[target, dtype] - depend_on_scales
    builds = [OPS[name] for name in sorted(names)]
    assert not islands(convert_and_compare(rng, dtype, target, builds, tmp_path, spread=4))


@pytest.mark.parametrize(("spread", "share"), [(0.1, 1), (12, 0.4)])
@pytest.mark.parametrize(
    ("target", "dtype"), [("onert", np.int8), ("litert", np.int8), ("litert", np.int16)]
)
def test_results_are_within_a_step_at_any_scale(rng, target, dtype, spread, share, tmp_path):
    convert_and_compare(rng, dtype, target, OPS.values(), tmp_path, spread, share)


@pytest.mark.parametrize("name", ["PRelu", "HardSwish", "MatMul", "Conv", "Sigmoid"])
def test_a_clip_limits_any_kernel_within_its_range(rng, name, tmp_path):
    def build(net, x):
        return net.op("Clip", OPS[name](net, x), np.float32(-1), np.float32(1))

    assert not islands(convert_and_compare(rng, np.int8, "litert", [build], tmp_path, share=2))


def test_litert_gets_faster_forms_for_its_slow_kernels(rng, tmp_path):
    builds = [OPS["large HardSwish"], OPS["small mean"]]
    ops = convert_and_compare(rng, np.int8, "litert", builds, tmp_path).ops
    assert "MEAN" in ops and not {"HARD_SWISH", "DEPTHWISE_CONV_2D"} & ops.keys()


def test_a_sigmoid_with_fine_steps_is_computed_in_16_bits(rng, tmp_path):
    conversion = convert_and_compare(rng, np.int8, "litert", [OPS["Sigmoid"]], tmp_path, share=0.1)
    assert not islands(conversion)
    assert conversion.ops["QUANTIZE"] == 3


@pytest.mark.parametrize(
    ("target", "name", "reason"),
    [
        ("onert", "HardSwish", "onert has no HARD_SWISH kernel"),
        ("litert", "uneven linear Resize", "misplaces its samples"),
    ],
)
def test_an_island_says_why(rng, target, name, reason, tmp_path):
    [message] = islands(convert_and_compare(rng, np.int8, target, [OPS[name]], tmp_path))
    assert reason in message


@pytest.mark.parametrize(("scale", "factor"), [(1e-12, 1), (1e-30, 1), (1, 0)])
def test_a_dead_channel_is_repaired(rng, scale, factor, tmp_path):
    def build(net, x):
        filters = integers(rng, (2, 4, 3, 3), np.int8) * np.int8([1, factor]).reshape(2, 1, 1, 1)
        weights = net.op("DequantizeLinear", filters, np.float32([0.002, scale]), axis=0)
        return net.op("Conv", x(1, 4, 6, 6), weights, np.float32([0.1, 1.3]))

    assert not islands(convert_and_compare(rng, np.int8, "litert", [build], tmp_path))
