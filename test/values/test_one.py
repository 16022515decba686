"""The target `one`: on ONE's own programs where they are given, and on LiteRT in any case."""

import json

import circlet
import numpy as np
import onnx
import pytest
from harness import (
    assert_close,
    check,
    check_files,
    convert,
    dynamic,
    one,
    random_array,
    refusal,
    run_circlet,
    run_converted,
    run_reference,
    single_op,
    text_model,
)
from harness.converter import ROOT
from harness.listing import read_model
from harness.one import needs_one

CIRCLE_ONLY = {"INSTANCE_NORM", "RMS_NORM"}


def check_on_one(conversion, feeds, expected, step):
    """Before and after the optimiser. The quantiser must fail just where a warning says so."""
    for file in (conversion, one.optimized(conversion)):
        for feed, results in zip(feeds, expected, strict=True):
            for actual, reference in zip(one.interpret(file, feed), results, strict=True):
                assert_close(actual, reference, step)
    if "no-calibration" in conversion.codes("warnings"):
        with pytest.raises(RuntimeError):
            one.quantize(conversion, feeds[0])
    elif "QUANTIZE" not in conversion.ops:
        one.quantize(conversion, feeds[0])


@pytest.fixture(params=["litert", pytest.param("luci", marks=needs_one)])
def check_one(request, tmp_path):
    def check_model(model, *feeds, flags=(), step=None):
        conversion = convert(model, tmp_path, "one", flags)
        assert conversion.exit_code == 0, conversion.stderr
        assert conversion.path.read_bytes()[4:8] == b"CIR0"
        expected = run_reference(model, feeds)
        if request.param == "luci":
            check_on_one(conversion, feeds, expected, step)
        elif not CIRCLE_ONLY & conversion.ops.keys():
            check_files(one.as_tflite(conversion), feeds, expected, step)
        return conversion

    return check_model


def feed_for(model, rng, **sizes):
    feed = {}
    for declared in model.graph.input:
        tensor = declared.type.tensor_type
        shape = [sizes.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        feed[declared.name] = random_array(rng, shape, dtype)
    return feed


def only_operator(conversion, options):
    """The options and the constant operands of the one operator that has such options."""
    model = read_model(conversion.path)
    graph = model.subgraphs[0]
    (found,) = [op for op in graph.operators if type(op.builtinOptions).__name__ == options]
    stored = [model.buffers[graph.tensors[index].buffer].data for index in found.inputs[1:]]
    return found.builtinOptions, [data.view(np.float32) for data in stored]


@pytest.mark.parametrize(
    ("name", "shape", "native"),
    [("resnet", None, "CONV_2D"), ("unet", (1, 3, 16, 24), "TRANSPOSE_CONV")],
)
def test_it_converts_networks(check_one, rng, name, shape, native):
    model = onnx.load(ROOT / f"models/{name}.onnx")
    (image,) = model.graph.input
    shape = shape or [dim.dim_value for dim in image.type.tensor_type.shape.dim]
    flags = ["--shape", f"{image.name}={list(shape)}"]
    feed = {image.name: random_array(rng, shape)}
    assert native in check_one(model, feed, flags=flags).ops


def test_it_keeps_quantised_convolutions(check_one, rng):
    model = onnx.load(ROOT / "models/resnet_qdq_u8.onnx")
    (image,) = model.graph.input
    feed = {image.name: random_array(rng, [d.dim_value for d in image.type.tensor_type.shape.dim])}
    # An integer kernel may round one step apart, and that spreads through the later layers.
    step = 0.04 * np.abs(run_reference(model, [feed])).max()
    conversion = check_one(model, feed, step=step)
    assert (conversion.ops["QUANTIZE"], conversion.ops["DEQUANTIZE"]) == (1, 1)


@pytest.mark.parametrize(
    ("nodes", "present", "absent"),
    [
        ("y = PRelu(x, row)", "PRELU", "RELU"),
        ("y = HardSwish(x)", "HARD_SWISH", "MUL"),
        ("y = Erf(x)", "TANH", "Erf"),
        ("y = Conv<group = 2>(x, weights)", "CONCATENATION", "DEPTHWISE_CONV_2D"),
        ("p = Greater(x, slopes) y = ReduceMin(p, axes)", "REDUCE_MAX", "REDUCE_ALL"),
        (
            "p = ReduceSum(x, pair) y = ScatterND(x, first, p)",
            "SELECT_V2",
            "DYNAMIC_UPDATE_SLICE",
        ),
    ],
)
def test_it_uses_the_operators_that_luci_has(check_one, rng, nodes, present, absent):
    model = text_model(f"""
        g(float[1, 4, 3, 3] x) => (y)
        <float[4, 1, 1] slopes = {{0.1, -0.2, 0.3, 2}}, int64[1] axes = {{3}},
         float[2, 2, 1, 1] weights = {{1, 2, 3, 4}}, int64[1, 1, 2] first = {{0, 2}},
         int64[2] pair = {{0, 1}}, float[3] row = {{0.1, -0.2, 2}}> {{ {nodes} }}""")
    ops = check_one(model, {"x": random_array(rng, (1, 4, 3, 3))}).ops
    assert present in ops and absent not in ops


def test_it_gives_every_branch_an_operand(check_one):
    model = text_model("""
        g(bool c) => (float y) {
            y = If(c) <then_branch = t() => (float a) { a = Constant<value_float = 1.>() },
                       else_branch = e() => (float b) { b = Constant<value_float = 2.>() }>
        }""")
    conversion = check_one(model, {"c": np.array(True)}, {"c": np.array(False)})
    (branch,) = read_model(conversion.path).subgraphs[0].operators
    assert len(branch.inputs) == 2


def test_it_has_instance_norm(check_one, rng):
    x, scale, bias = random_array(rng, (2, 3, 4, 5)), *random_array(rng, (2, 3))
    model, feed = single_op("InstanceNormalization", dynamic(x), scale, bias, epsilon=0.25)
    conversion = check_one(model, feed)
    assert conversion.ops == {"INSTANCE_NORM": 1, "TRANSPOSE": 2}
    options, stored = only_operator(conversion, "InstanceNormOptionsT")
    assert options.epsilon == 0.25
    np.testing.assert_array_equal(stored, [scale, bias])


@pytest.mark.parametrize("shape", [(2, 3, 8), (3, 8)])
def test_it_has_rms_norm(check_one, rng, shape):
    x, scale = random_array(rng, shape), random_array(rng, 8)
    model, feed = single_op("RMSNormalization", dynamic(x), scale, epsilon=0.25, opset=23)
    conversion = check_one(model, feed)
    assert conversion.ops.keys() - {"RESHAPE"} == {"RMS_NORM"}
    options, stored = only_operator(conversion, "RmsNormOptionsT")
    assert options.epsilon == 0.25
    np.testing.assert_array_equal(stored, [scale])


OPERANDS = """
    g(float[3, 5] x, int32[3, 5] i, int64[3, 5] w, bool[3, 5] p, bool[5] q, float[5] v) => (y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64 axis = {1},
     int64[3] cube = {2, 3, 5}, int64[4] pads = {1, 0, 0, 2}, float low = {-1}, float high = {1},
     float[3, 1] zeros = {0, 0, 0}, float[3, 1] slopes = {0.5, 2, -1}, int32 large = {100000000},
     int32 seven = {-7}, int64 huge = {1099511627777}>"""


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Sign(x)",
        "y = Ceil(x)",
        "y = Clip(x, low, high)",
        "y = Cast<to = 9>(x)",
        "y = PRelu(x, slopes)",
        "y = Add(v, zeros)",
        "y = ArgMin<axis = 1>(x)",
        "y = ReduceMin(x, one)",
        "y = CumSum(x, axis)",
        "s, y = TopK(x, two)",
        "k = ArgMax<keepdims = 0>(v) g = Gather<axis = 1>(x, k) y = Concat<axis = 0>(g, v)",
        "y = And(q, p)",
        "y = Or(q, p)",
        "y = Xor(q, p)",
        "y = Transpose(p)",
        "y = ReduceMax(p, one)",
        "y = Concat<axis = 0>(p, p)",
        "y = Neg(i)",
        "y = Transpose(i)",
        "y = Expand(i, cube)",
        "y = Pad(i, pads)",
        "y = Slice(i, one, two)",
        "y = Max(i, seven)",
        "y = CumSum(i, axis)",
        "y = ReduceProd(i, zero)",
        # f32 cannot tell these apart.
        "a = Add(i, large) y = ReduceSum(a, one)",
        "a = Add(i, large) y = ReduceMin(a, one)",
        "a = Add(i, large) y = ArgMax<axis = 1>(a)",
        "a = Mul(w, huge) y = Transpose(a)",
        "a = Mul(w, huge) y = Slice(a, one, two)",
        "a = Mul(w, huge) y = ReduceMax(a, one)",
    ],
)
def test_what_the_tools_lack_is_respelled(check_one, rng, nodes):
    model = text_model(f"{OPERANDS} {{ {nodes} }}")
    assert check_one(model, feed_for(model, rng)).codes("warnings") == []


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Cast<to = 6>(x)",
        "y = Div(i, seven)",
        "y = Shape(x)",
        "a = Mul(w, huge) y = ReduceSum(a, one)",
    ],
)
def test_what_the_quantiser_lacks_gets_a_warning(check_one, rng, nodes):
    model = text_model(f"{OPERANDS} {{ {nodes} }}")
    assert set(check_one(model, feed_for(model, rng)).codes("warnings")) == {"no-calibration"}


@pytest.mark.parametrize(
    ("shape", "nodes"),
    [
        ("2, 3, 2, 3, 2", "y = Slice(x, one, two, one)"),
        ("2, 3, 2, 3, 2, 3", "y = ReduceMean(x)"),
        ("2, 3, 2, 3, 2", "y = ReduceSum(x)"),
        ("2, 3, 2, 3, 3", "y = MatMul(x, x)"),
    ],
)
def test_high_ranks_stay_within_the_interpreter(check_one, rng, shape, nodes):
    model = text_model(
        f"g(float[{shape}] x) => (y) <int64[1] one = {{1}}, int64[1] two = {{2}}> {{ {nodes} }}"
    )
    assert check_one(model, feed_for(model, rng)).codes("warnings") == []


@needs_one
@pytest.mark.parametrize(
    "nodes",
    [
        "y = Div(x, z)",
        "y = Max(x, z)",
        "s = Sub(x, z) y = IsInf(s)",
        "s = Mul(x, z) y = IsNaN(s)",
        "m = ReduceMax(x, one) y = IsInf(m)",
    ],
)
def test_the_interpreter_keeps_infinity_and_nan(tmp_path, nodes):
    model = text_model(
        f"g(float[3, 2] x, float[3, 2] z) => (y) <int64[1] one = {{1}}> {{ {nodes} }}"
    )
    feed = {
        "x": np.array([[-np.inf, -np.inf], [1, np.inf], [-2, 0]], np.float32),
        "z": np.array([[1, 0], [0, 2], [np.nan, 0]], np.float32),
    }
    [[expected]] = run_reference(model, [feed])
    conversion = convert(model, tmp_path, "one")
    for file in (conversion, one.optimized(conversion)):
        assert_close(one.interpret(file, feed)[0], expected)


def test_a_long_sort_is_not_unrolled(tmp_path):
    model = text_model("g(float[70000] x) => (y, i) <int64[1] k = {5}> { y, i = TopK(x, k) }")
    conversion = convert(model, tmp_path, "one")
    assert conversion.ops["TOPK_V2"] == 1 and conversion.codes("warnings") == ["no-calibration"]


RECURRENT = text_model("""
    g (float[3, 1, 1] x) => (y) <float[1, 1, 1] w = {0.5}, float[1, 1, 1] r = {0.25}> {
        y = RNN <hidden_size = 1> (x, w, r)
    }""")


def test_loops_are_unrolled_unless_they_are_kept(check_one, tmp_path, rng):
    feed = feed_for(RECURRENT, rng)
    assert "WHILE" not in check_one(RECURRENT, feed).ops
    kept = convert(RECURRENT, tmp_path, "one", ["--keep-loops"])
    assert "WHILE" in kept.ops and "no-calibration" in kept.codes("warnings")
    check_files(one.as_tflite(kept), [feed], run_reference(RECURRENT, [feed]))


def batched(nodes):
    return text_model(f"""
        g(float[batch, 4] x) => (y)
        <float[4] scale = {{1, 2, 3, 4}}, int64[1] zero = {{0}}, int64[1] one = {{1}},
         int64[1] last = {{-1}}> {{ {nodes} }}""")


@pytest.mark.parametrize(
    "optimizes", [False, pytest.param(True, marks=needs_one)], ids=["plain", "optimized"]
)
@pytest.mark.parametrize(
    "nodes", ["m = ReduceMean(x, one) y = Sub(x, m)", "y = Slice(x, one, last, one)"]
)
def test_a_dim_that_luci_keeps_stays_dynamic(tmp_path, rng, nodes, optimizes):
    model = batched(nodes)
    conversion = convert(model, tmp_path, "one")
    assert conversion.codes("warnings") == ["no-calibration"]
    file = one.optimized(conversion) if optimizes else conversion
    feeds = [feed_for(model, rng, batch=size) for size in (1, 3)]
    check_files(one.as_tflite(file), feeds, run_reference(model, feeds))


@pytest.mark.parametrize("nodes", ["y = Max(x, scale)", "y = Slice(x, zero, last, zero)"])
def test_a_dim_that_luci_loses_needs_consent(tmp_path, rng, nodes):
    model = batched(nodes)
    (blocker,) = refusal(model, "one").report["blockers"]
    assert blocker["code"] == "dynamic-shape" and "'batch'" in blocker["message"]
    assert convert(model, tmp_path, "one", ["--dim=batch=3"]).codes("warnings") == []

    allowed = convert(model, tmp_path, "one", ["--allow=dynamic-shape", "--strict"])
    assert "dynamic-shape" in allowed.codes("warnings")
    feeds = [feed_for(model, rng, batch=3)]
    check_files(one.as_tflite(allowed), feeds, run_reference(model, feeds))


def test_a_refusal_names_only_the_dims_to_fix():
    model = text_model("""g(float[batch, 2, height, 4] x) => (y) {
        y = MaxPool<kernel_shape = [2, 2]>(x)
    }""")
    messages = [each["message"] for each in refusal(model, "one").report["blockers"]]
    (pool,) = [message for message in messages if "MAX_POOL_2D" in message]
    assert "dim 'height';" in pool


@pytest.mark.parametrize(
    "graph",
    [
        "g(float[5] x) => (y) { y = NonZero(x) }",
        "g(float[6] x, int64[2] shape) => (y) { y = Reshape(x, shape) }",
        """g(float[1, 4, 4] boxes, float[1, 1, 4] scores) => (y) <int64[1] most = {3}> {
            y = NonMaxSuppression(boxes, scores, most)
        }""",
    ],
)
def test_a_size_that_depends_on_values_is_refused(graph):
    refused = refusal(text_model(graph), "one")
    assert set(refused.codes()) == {"dynamic-shape"}
    assert "depends on values" in refused.report["blockers"][0]["message"]


def masked(value):
    """The same constant is a mask for `y`, and a plain value for `z`."""
    model = text_model("""
        g(float[2, 4] x, bool[2, 4] mask) => (y, z) <float low = {0}> {
            scores = Where(mask, x, low)
            y = Softmax(scores)
            z = Where(mask, low, x)
        }""")
    model.graph.initializer[0].float_data[0] = value
    return model


MASK = np.array([[1, 1, 0, 0], [1, 0, 0, 0]], bool)
LOWEST = np.finfo(np.float32).min


@pytest.mark.parametrize("value", [LOWEST, -np.inf, -65504])
def test_the_mask_value_goes_into_masks_only(tmp_path, rng, value):
    model, feed = masked(value), {"x": random_array(rng, (2, 4)), "mask": MASK}
    check(model, feed, flags=["--mask-value", "-1e4"])
    # A mild mask shows in the result.
    [[y, z]] = run_converted(convert(model, tmp_path, "litert", ["--mask-value=-2"]), [feed])
    weights = np.exp(np.where(MASK, feed["x"], -2))
    assert_close(y, weights / weights.sum(-1, keepdims=True))
    assert_close(z, np.where(MASK, np.float32(value), feed["x"]))


def test_the_quantiser_needs_the_mask_value(check_one, rng):
    model, feed = masked(LOWEST), {"x": random_array(rng, (2, 4)), "mask": MASK}
    del model.graph.output[1]
    (warning,) = check_one(model, feed).report["warnings"]
    assert "--mask-value" in warning["message"]
    assert check_one(model, feed, flags=["--mask-value=-1e4"]).codes("warnings") == []


def test_every_front_end_takes_the_mask_value(tmp_path):
    source, manifest = tmp_path / "model.onnx", tmp_path / "models.toml"
    expected = convert(masked(LOWEST), tmp_path, "one", ["--mask-value=-1e4"]).path
    assert "--mask-value=-10000" in run_circlet("dump", expected, "--summary").stdout

    circlet.convert(source, tmp_path / "python.circle", target="one", mask_value=-1e4)
    manifest.write_text('[[models]]\ninput = "model.onnx"\ntarget = "one"\nmask-value = -1e4')
    assert run_circlet("batch", manifest, "-o", tmp_path / "batch").returncode == 0
    for name in ("python.circle", "batch/model.circle"):
        assert (tmp_path / name).read_bytes() == expected.read_bytes()
    assert run_circlet("verify", source, "--mask-value", "-1e4").returncode == 0


@pytest.mark.parametrize("text", ["-inf", "nan", "0", "1e4", "-1e39", "-1e4x", "low"])
def test_a_mask_value_is_finite_and_negative(text):
    assert refusal(RECURRENT, flags=[f"--mask-value={text}"], exit_code=2).codes() == ["bad-usage"]


@needs_one
@pytest.mark.parametrize("name", ["resnet", "resnet_qdq_u8", "bert"])
def test_verify_uses_the_interpreter(name):
    flags = ["--dim=batch=2", "--dim=sequence=8"] if name == "bert" else []
    done = run_circlet("verify", ROOT / f"models/{name}.onnx", "--target=one", "--json", *flags)
    report = json.loads(done.stdout)
    assert (report["ok"], report["runtime"]) == (True, "luci")


def test_verify_falls_back_on_onert(tmp_path, monkeypatch):
    onnx.save(batched("y = Relu(x)"), tmp_path / "model.onnx")
    assert circlet.verify(tmp_path / "model.onnx", target="one").runtime == "onert"
    monkeypatch.setenv("CIRCLET_ONE_BIN", str(tmp_path))
    result = circlet.verify(tmp_path / "model.onnx", target="one", dim={"batch": 2})
    assert (result.ok, result.runtime) == (True, "onert")


def test_verify_gives_no_verdict_where_onert_is_wrong(tmp_path, monkeypatch):
    monkeypatch.setenv("CIRCLET_ONE_BIN", str(tmp_path))
    with pytest.raises(circlet.InvalidError, match="RMS_NORM"):
        circlet.verify(ROOT / "models/bert.onnx", target="one", dim={"batch": 1, "sequence": 16})
