"""The shipped profiles of real devices, against those devices' own tools."""

import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from harness import (
    assert_close,
    convert,
    random_array,
    refusal,
    run_converted,
    run_reference,
    text_model,
)
from harness.converter import ROOT
from test_profile_remedies import model_and_feed, unary
from test_quantization import Network
from tflite_micro.python.tflite_micro import runtime

ARENA_BYTES = 2**24


def run_on_micro(path, feed):
    interpreter = runtime.Interpreter.from_file(str(path), arena_size=ARENA_BYTES)
    for index, value in enumerate(feed.values()):
        interpreter.set_input(value, index)
    interpreter.invoke()
    return interpreter.get_output(0)


def check_on_micro(model, feed, folder):
    conversion = convert(model, folder, "litert", ["--profile", "micro"])
    assert conversion.exit_code == 0, conversion.stderr
    assert_close(run_on_micro(conversion.path, feed), run_reference(model, [feed])[0][0])


# Each of these becomes an operator that LiteRT has and TFLite Micro lacks.
BEYOND_MICRO = {
    "gelu": unary("Gelu(x)"),
    "sign": unary("Sign(x)"),
    "clamp": unary("Clip(x, lo, hi)", constants="float lo = {-1}, float hi = {1}"),
    "operands": unary(f"Concat <axis = 1> ({', '.join('x' * 11)})"),
    "i64-indices": unary("Gather <axis = 1> (x, at)", constants="int64[3] at = {3, 0, 1}"),
    "slice-rank": unary(
        "Slice(x, s, e, a, a)",
        "2, 3, 9, 2, 3",
        "int64[1] s = {1}, int64[1] e = {9}, int64[1] a = {2}",
    ),
    "transpose-rank": unary("Transpose(x)", "2, 3, 2, 3, 2, 2"),
    "transpose-type": "g (bool[2, 3] x) => (y) { y = Transpose(x) }",
}


@pytest.mark.parametrize("name", BEYOND_MICRO)
def test_micro_gets_only_its_own_kernels(rng, tmp_path, name):
    model, feed = model_and_feed(rng, BEYOND_MICRO[name])
    with pytest.raises(RuntimeError):
        run_on_micro(convert(model, tmp_path, "litert").path, feed)
    check_on_micro(model, feed, tmp_path)


@pytest.mark.parametrize(
    ("graph", "flags", "code"),
    [
        (unary("Tanh(x)", "n, 3"), [], "dynamic-shape"),
        (unary("Pow(x, x)"), [], "no-kernel"),
        ("g (int64[3] x) => (y) { y = Add(x, x) }", [], "kernel-type"),
        *(
            (
                "g (float[1, 64] x, float[64, 64] w) => (y) { y = MatMul(x, w) }",
                ["--weights", weights],
                "kernel-type",
            )
            for weights in ("f16", "int8")
        ),
    ],
)
def test_micro_refuses_the_rest(rng, graph, flags, code):
    model = model_and_feed(rng, graph)[0] if flags else text_model(graph)
    assert set(refusal(model, "litert", ["--profile", "micro", *flags]).codes()) == {code}


def test_bert_on_micro_with_narrowed_inputs(rng, tmp_path):
    model = onnx.load(ROOT / "models/bert.onnx")
    feed = {x.name: rng.integers(0, 2, (1, 7)) for x in model.graph.input}
    flags = ["--profile", "micro", "--dim=batch=1", "--dim=sequence=7", "--allow=narrowed-type"]
    narrow = {name: value.astype(np.int32) for name, value in feed.items()}
    got = run_on_micro(convert(model, tmp_path, "litert", flags).path, narrow)
    assert_close(got, run_reference(model, [feed])[0][0])


def test_a_resnet_on_micro(rng, tmp_path):
    feed = {"input": random_array(rng, (1, 3, 64, 64))}
    check_on_micro(onnx.load(ROOT / "models/resnet.onnx"), feed, tmp_path)


def left_to_cpu(path):
    """None if Vela fails."""
    command = [sys.executable, "-m", "ethosu.vela", path, "--output-dir", path.parent]
    report = subprocess.run(
        [*command, "--accelerator-config", "ethos-u55-128"], capture_output=True, text=True
    ).stdout
    found = re.search(r"CPU operators = (\d+)", report)
    return int(found[1]) if found else None


def convolution(weight, **attributes):
    return lambda net, x: net.op("Conv", x, net.weights(weight, np.int8, axis=0), **attributes)


# A layer, and how many operators Vela leaves to the CPU without the profile and with it.
LAYERS = {
    "plain": (convolution((8, 4, 3, 3), pads=[1] * 4), 0, 0),
    "padded-stride": (convolution((8, 4, 5, 5), pads=[2] * 4, strides=[4, 4]), 1, 0),
    "patches": (convolution((8, 4, 4, 4), strides=[4, 4]), 0, 0),
    "pad-then-stride": (convolution((8, 4, 5, 5), pads=[3] * 4, strides=[4, 4]), None, 0),
    "depthwise-stride": (convolution((4, 1, 3, 3), group=4, strides=[4, 4]), 1, 0),
    "last-axis-mean": (lambda net, x: net.op("ReduceMean", x, np.array([3])), 1, 0),
    "transposed-stride": (
        lambda net, x: net.op(
            "ConvTranspose", x, net.weights((4, 4, 3, 3), np.int8), strides=[3, 3]
        ),
        1,
        1,
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_vela_places_what_ethos_u_accepts(rng, tmp_path, name):
    layer, plain_count, fitted_count = LAYERS[name]
    net = Network(rng, np.int8)
    image = net.rounded(net.fed(random_array(rng, (1, 4, 13, 13))))
    model, feed = net.model_and_feed([net.rounded(layer(net, image))])
    flags = ["--dim", "batch=1", "--full-integer"]
    steps = {key: rng.integers(-128, 128, x.shape, np.int8) for key, x in feed.items()}

    plain = convert(model, tmp_path, "litert", flags)
    assert left_to_cpu(plain.path) == plain_count
    expected = run_converted(plain, [steps])[0][0]

    fitted = convert(model, tmp_path, "litert", [*flags, "--profile", "ethos-u"])
    assert left_to_cpu(fitted.path) == fitted.report["profile"]["operators"]["host"] == fitted_count
    assert_close(run_on_micro(fitted.path, steps), expected, step=1)


def test_vela_reads_a_file_with_a_scalar(rng, tmp_path):
    text = "g (float[2, 3] x) => (y) { s = ReduceSum <keepdims = 0> (x) y = Tanh(s) }"
    model, feed = model_and_feed(rng, text)
    fitted = convert(model, tmp_path, "litert", ["--profile", "ethos-u"])
    assert left_to_cpu(fitted.path) == fitted.report["profile"]["operators"]["host"]
    assert_close(run_on_micro(fitted.path, feed), np.tanh(feed["x"].sum()))
