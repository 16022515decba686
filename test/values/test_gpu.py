"""The profile `gpu`, against LiteRT's GPU accelerator on a software Vulkan driver."""

import atexit
import functools
import re
import sys
from pathlib import Path

import circlet
import numpy as np
import onnx
import pytest
from circlet.verification.runner import Job, Runner
from harness import assert_close, convert, random_array, refusal, run_reference, text_model
from harness.converter import ROOT
from setups import INSTALLED
from test_profile_remedies import model_and_feed, unary

GPU = ["--profile", "gpu"]
NARROW = [*GPU, "--allow", "narrowed-type"]
F16_NOISE = 0.02


@functools.cache
def runner_for(precision):
    vulkan = INSTALLED / "vulkan"
    assert vulkan.exists(), "./dev test has not installed the Vulkan driver"
    environment = [
        f"VK_ICD_FILENAMES={next(vulkan.glob('share/vulkan/icd.d/lvp_icd*.json'))}",
        f"LD_LIBRARY_PATH={vulkan / 'lib'}",
        f"PYTHONPATH={ROOT / 'apps/python'}",
    ]
    server = Path(__file__).with_name("setups") / "gpu_server.py"
    runner = Runner(["env", *environment, sys.executable, server, precision])
    atexit.register(runner.close)
    return runner


def run_on_gpu(conversion, feed, precision):
    """The outputs, and how many operators the accelerator left to the CPU."""
    assert conversion.exit_code == 0, conversion.stderr
    job = Job("litert", conversion.path, [list(feed.values())], timeout_seconds=120)
    outcome = runner_for(precision).run(job)
    assert outcome.failure is None, outcome.failure
    *outputs, log = outcome.results[0].outputs
    declined = re.search(r"(\d+) operations will run on the CPU", str(log))
    assert declined or "Initializing WebGPU" in str(log), log
    return outputs, int(declined[1]) if declined else 0


def check_on_gpu(model, feed, folder, flags=GPU, precisions=("f32",)):
    """Checks the values and the prediction, and gives the number of operators on the CPU."""
    conversion = convert(model, folder, "litert", flags)
    [expected] = run_reference(model, [feed])
    for precision in precisions:
        outputs, on_cpu = run_on_gpu(conversion, feed, precision)
        for got, want in zip(outputs, expected, strict=True):
            if precision == "f32":
                assert_close(got, want)
            else:
                assert np.linalg.norm(got - want) <= F16_NOISE * np.linalg.norm(want)
        assert on_cpu == conversion.report["profile"]["operators"]["host"]
    return on_cpu


def graph(inputs, body, constants=""):
    return f"g ({inputs}) => (y) {constants and f'<{constants}>'} {{ {body} }}"


CUBE = "2, 3, 4"
PADS = "int64[6] p = {0, 1, 1, 0, 2, 0}"
BRANCHES = "then_branch = t () => (u) { u = Neg(x) }, else_branch = e () => (v) { v = Tanh(x) }"

# Without the profile, the accelerator takes each of these, and then fails or gives wrong values.
MISHANDLED = {
    "vector-constant": graph("float[5] x, float[5] b", "y = Sub(x, b)"),
    "matrix-constant": graph("float[2, 3] x, float[2, 3] b", "y = Mul(x, b)"),
    "repeated-batch": graph("float[1, 2, 3, 2] x, float[2, 1, 1, 2] b", "y = Add(x, b)"),
    "constant-first": graph("int32[1, 3, 2] x, int32[3, 1] b", "y = Sub(b, x)"),
    "large-scalar": graph("int32[1, 3] x", "y = Add(x, c)", "int32 c = {100000001}"),
    "power": unary("Pow(x, c)", CUBE, "float c = {5}"),
    "infinite-fill": unary(
        "MaxPool <kernel_shape = [2, 2], dilations = [2, 2], pads = [1, 1, 1, 1]> (x)"
    ),
    "scaled-output": """g (float[3, 4] x, float[4, 5] w) => (o, y) <float c = {3}> {
        o = MatMul(x, w) y = Mul(o, c) }""",
    "pad": unary("Pad(x, p)", CUBE, PADS),
    "reflection": unary('Pad <mode = "reflect"> (x, p)', CUBE, PADS),
    "padded-integers": graph(f"int32[{CUBE}] x", "y = Pad(x, p)", PADS),
    "cumsum": unary("CumSum(x, a)", CUBE, "int64 a = {0}"),
    "reverse-cumsum": unary("CumSum <reverse = 1> (x, a)", CUBE, "int64 a = {1}"),
    "vector-softmax": unary("Softmax(x)", "5"),
    "slope": graph("float[2, 2, 3, 6] x, float[2, 3, 6] w", "y = PRelu(x, w)"),
    "bias": graph("float[1, 4, 6, 6] x, float[3, 4, 2, 2] w, float[3] c", "y = Conv(x, w, c)"),
    "branches": graph(f"float[{CUBE}] x, bool c", f"y = If(c) <{BRANCHES}>"),
}

# Without the profile, it leaves each of these to the CPU.
DECLINED = {
    "sine": unary("Sin(x)"),
    "log-softmax": unary("LogSoftmax(x)"),
    "expand": unary("Expand(x, s)", "1, 3, 1", "int64[3] s = {2, 3, 4}"),
    "scalar": graph("float[2, 3] x, float z", "y = Add(x, z)"),
    "reverse": unary("Slice(x, s, e, s, s)", CUBE, "int64[1] s = {-1}, int64[1] e = {-9}"),
    "steps": unary("Slice(x, s, e, s, s)", "2, 3, 7", "int64[1] s = {2}, int64[1] e = {9}"),
    "indices": unary("Gather <axis = 1> (x, k)", CUBE, "int64[2, 2] k = {2, 0, 1, 1}"),
    "shared-matrix": graph("float[2, 3, 4] x, float[1, 4, 5] z", "y = MatMul(x, z)"),
    "broadcast-product": graph("float[2, 1, 3, 4] x, float[1, 2, 4, 5] z", "y = MatMul(x, z)"),
    "constant-factor": graph("float[2, 3, 4] x, float[2, 5, 3] w", "y = MatMul(w, x)"),
    "five-axes": graph(
        "float[4, 18] x",
        "r = Reshape(x, s) t = Transpose(r) y = Reshape(t, flat)",
        "int64[5] s = {2, 2, 3, 2, 3}, int64[2] flat = {6, 12}",
    ),
}


@pytest.mark.parametrize("name", MISHANDLED | DECLINED)
def test_it_runs_wholly_on_the_gpu(rng, tmp_path, name):
    model, feed = model_and_feed(rng, (MISHANDLED | DECLINED)[name])
    assert check_on_gpu(model, feed, tmp_path) == 0


@pytest.mark.parametrize(
    "text",
    [
        unary("Pow(x, c)", CUBE, "float[4] c = {3, 2, 4, 1}"),
        graph("float[2, 3, 4, 5] x", "y, i = TopK(x, k)", "int64[1] k = {2}"),
    ],
    ids=["power", "top-k"],
)
def test_what_it_cannot_compute_is_kept_from_it(rng, tmp_path, text):
    model, feed = model_and_feed(rng, text)
    outputs, _ = run_on_gpu(convert(model, tmp_path, "litert", GPU), feed, "f32")
    assert_close(outputs[0], run_reference(model, [feed])[0][0])


def test_only_the_largest_segment_runs_on_it(rng, tmp_path):
    body = """a = Tanh(x) n = IsNaN(a) b = Where(n, x, a) c = Mul(b, x) d = Tanh(c) y = Add(d, b)"""
    model, feed = model_and_feed(rng, graph(f"float[{CUBE}] x", body))
    assert check_on_gpu(model, feed, tmp_path) == 2


@pytest.mark.parametrize("deviation", [0, 1e-3, 3000])
@pytest.mark.parametrize(
    "body",
    [
        "y = LayerNormalization <epsilon = 1e-12> (x, w, b)",
        "n = ReduceL2(x, last) s = Add(n, one) y = Div(x, s)",
    ],
    ids=["layer", "euclidean"],
)
def test_norms_hold_in_f16(rng, tmp_path, body, deviation):
    constants = "int64[1] last = {-1}, float one = {1}"
    text = graph("float[1, 4, 64] x, float[64] w, float[64] b", body, constants)
    model, _ = model_and_feed(rng, text)
    feed = {"x": (deviation * rng.standard_normal((1, 4, 64))).astype(np.float32)}
    assert check_on_gpu(model, feed, tmp_path, precisions=("f32", "f16")) == 0


MASKS = {
    "lowest": ("-3.4028235e38", "d = Sub(one, m) k = Mul(d, low) s = Add(x, k) y = Softmax(s)"),
    "huge": ("-1e12", "d = Sub(one, m) k = Mul(d, low) s = Add(x, k) y = Softmax(s)"),
    "infinite": (
        "-inf",
        """c = Equal(m, one) k = Where(c, zero, low) s = Add(x, k) p = Softmax(s) n = IsNaN(p)
           y = Where(n, zero, p)""",
    ),
}


@pytest.mark.parametrize("name", MASKS)
def test_masks_hold_in_f16_even_over_a_whole_row(rng, tmp_path, name):
    low, body = MASKS[name]
    constants = f"float one = {{1}}, float zero = {{0}}, float low = {{{low}}}"
    model = text_model(graph("float[1, 3, 4] x, float[1, 3, 4] m", body, constants))
    mask = np.array([[[1, 1, 1, 1], [1, 0, 1, 0], [0, 0, 0, 0]]], np.float32)
    feed = {"x": random_array(rng, mask.shape), "m": mask}
    assert check_on_gpu(model, feed, tmp_path, precisions=("f32", "f16")) == 0


def test_bert_needs_consent_to_leave_the_cpu(rng, tmp_path):
    source = ROOT / "models/bert.onnx"
    model = onnx.load(source)
    feed = {x.name: rng.integers(0, 2, (2, 7)) for x in model.graph.input}
    sizes = ["--dim", "batch=2", "--dim", "sequence=7"]
    assert check_on_gpu(model, feed, tmp_path, GPU + sizes) > 0
    assert check_on_gpu(model, feed, tmp_path, NARROW + sizes, ("f32", "f16")) == 0

    narrowed = convert(model, tmp_path, "litert", NARROW + sizes)
    assert {port["dtype"] for port in narrowed.report["inputs"]} == {"i32"}
    assert set(narrowed.codes("warnings")) == {"narrowed-type"}
    assert circlet.verify(source, narrowed.path).ok


def test_a_recurrent_layer_is_unrolled(rng, tmp_path):
    inputs = "float[3, 1, 4] x, float[1, 15, 4] w, float[1, 15, 5] b"
    model, feed = model_and_feed(rng, graph(inputs, "y = GRU <hidden_size = 5> (x, w, b)"))
    assert check_on_gpu(model, feed, tmp_path) == 0
    assert set(refusal(model, "litert", [*GPU, "--keep-loops"]).codes()) == {"no-kernel"}


def test_a_constant_beyond_i32_is_not_narrowed(tmp_path):
    model = text_model(graph("int64[3] x", "y = Add(x, c)", "int64 c = {5000000000}"))
    check_on_gpu(model, {"x": np.array([1, -2, 3])}, tmp_path, NARROW)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (unary("Tanh(x)", "n, 3"), "dynamic-shape"),
        (graph("uint8[2, 3] x, uint8[3, 2] z", "y = MatMulInteger(x, z)"), "kernel-type"),
    ],
)
def test_the_rest_is_refused(text, code):
    assert set(refusal(text_model(text), "litert", GPU).codes()) == {code}
