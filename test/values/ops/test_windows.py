"""Convolution and pooling."""

import numpy as np
import pytest
from harness import check, check_text, dynamic, random_array, single_op
from images import image, maybe_fed, pick, some_axes

PADDINGS = ["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"]


def window(rng, spatial, auto_pad, dilates=True):
    """Attributes, and the sizes of an image that the window fits."""
    kernel = rng.integers(1, 4, spatial)
    # onnxruntime does not combine SAME with dilation.
    dilates = dilates and "SAME" not in auto_pad and rng.random() < 0.5
    dilations = rng.integers(1, 3 if dilates else 2, spatial)
    attributes = {"kernel_shape": kernel, "strides": rng.integers(1, 4, spatial)}
    if dilates:
        attributes["dilations"] = dilations
    if auto_pad == "NOTSET":
        attributes["pads"] = rng.integers(0, np.tile(kernel, 2))
    else:
        attributes["auto_pad"] = auto_pad
    return attributes, (kernel - 1) * dilations + rng.integers(2, 6, spatial)


def check_layer(rng, op, shape, operands, dtype=np.float32, **attributes):
    x, other = image(rng, shape, some_axes(rng, len(shape) - 2), dtype)
    model, feed = single_op(op, x, *operands, **attributes)
    check(model, feed, {**feed, "x0": other}, feed)


def parameters(rng, weight_shape, channels):
    bias = [maybe_fed(rng, random_array(rng, [channels]))] if rng.random() < 0.6 else []
    return [maybe_fed(rng, random_array(rng, weight_shape)), *bias]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("auto_pad", PADDINGS)
@pytest.mark.parametrize("spatial", [1, 2, 3, 4])
def test_conv(rng, spatial, auto_pad, seed):
    attributes, sizes = window(rng, spatial, auto_pad)
    groups, inputs, outputs = map(int, rng.integers(1, 4, 3))
    weight = [groups * outputs, inputs, *attributes["kernel_shape"]]
    operands = parameters(rng, weight, groups * outputs)
    check_layer(rng, "Conv", [2, groups * inputs, *sizes], operands, group=groups, **attributes)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("auto_pad", PADDINGS)
@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_conv_transpose(rng, spatial, auto_pad, seed):
    attributes, sizes = window(rng, spatial, auto_pad)
    if seed:
        attributes["output_padding"] = rng.integers(0, attributes["strides"])
    groups, inputs, outputs = map(int, rng.integers(1, 4, 3))
    weight = [groups * inputs, outputs, *attributes["kernel_shape"]]
    operands = parameters(rng, weight, groups * outputs)
    shape = [2, groups * inputs, *sizes]
    check_layer(rng, "ConvTranspose", shape, operands, group=groups, **attributes)


@pytest.mark.parametrize("auto_pad", ["NOTSET", "SAME_UPPER", "SAME_LOWER"])
@pytest.mark.parametrize("output_shape", [[8, 11], [6, 10], [10, 12]])
def test_conv_transpose_to_a_stated_shape(rng, output_shape, auto_pad):
    x, weight = dynamic(random_array(rng, [1, 2, 4, 5])), random_array(rng, [2, 3, 3, 3])
    attributes = {"strides": [2, 2], "output_shape": output_shape, "auto_pad": auto_pad}
    check(*single_op("ConvTranspose", x, weight, **attributes))


@pytest.mark.parametrize("auto_pad", [*PADDINGS, "NOTSET"])
@pytest.mark.parametrize("spatial", [1, 2, 3])
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pool(rng, op, spatial, auto_pad):
    attributes, sizes = window(rng, spatial, auto_pad)
    if auto_pad == "NOTSET":
        attributes["ceil_mode"] = pick(rng, 0, 1)
    else:
        # With wider strides, onnxruntime's SAME padding can be negative.
        attributes["strides"] = np.minimum(attributes["strides"], attributes["kernel_shape"])
    if op == "AveragePool":
        attributes["count_include_pad"] = pick(rng, 0, 1)
    if op == "LpPool":
        attributes["p"] = pick(rng, 1, 2, 3)
    check_layer(rng, op, [2, 3, *sizes], [], **attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint8])
@pytest.mark.parametrize("storage_order", [0, 1])
@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_max_pool_with_indices(rng, spatial, storage_order, dtype):
    attributes, sizes = window(rng, spatial, "NOTSET")
    attributes |= {"storage_order": storage_order, "ceil_mode": pick(rng, 0, 1)}
    x, other = image(rng, [2, 3, *sizes], some_axes(rng, spatial), dtype)
    model, feed = single_op("MaxPool", x, outputs=2, **attributes)
    # onnxruntime finds no index in a window that holds only the least value of its type.
    lift = dtype(dtype == np.uint8)
    check(model, {"x0": feed["x0"] + lift}, {"x0": other + lift})


@pytest.mark.parametrize("spatial", [1, 2, 3])
@pytest.mark.parametrize("op", ["GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"])
def test_global_pool(rng, op, spatial):
    attributes = {"p": spatial} if op == "GlobalLpPool" else {}
    check_layer(rng, op, rng.integers(1, 5, spatial + 2), [], **attributes)


@pytest.mark.parametrize("strides", ["[1, 2]", "[2, 1]"])
def test_padded_convolution_of_a_dynamic_input_with_two_strides(rng, strides):
    graph = f"""
        g (float[n, 2, 6, 8] x, float[3, 2, 3, 3] w) => (y) {{
            y = Conv <auto_pad = "SAME_UPPER", strides = {strides}> (x, w)
        }}"""
    check_text(rng, graph, {"n": 2}, {"n": 1})


@pytest.mark.parametrize(
    "layer",
    [
        "MaxPool <kernel_shape = [3], pads = [0, 1], strides = [2]> (doubled)",
        "AveragePool <kernel_shape = [3], pads = [0, 1], strides = [2]> (doubled)",
        "Conv <group = 2, pads = [0, 1], strides = [2]> (doubled, w)",
    ],
)
def test_strided_window_over_a_size_that_is_always_even(rng, layer):
    graph = f"""
        g (float[1, 2, n] x) => (y) <float[2, 1, 3] w = {{1, 2, 3, -4, 5, -6}}> {{
            doubled = Concat <axis = 2> (x, x)
            y = {layer}
        }}"""
    check_text(rng, graph, {"n": 6}, {"n": 3})
