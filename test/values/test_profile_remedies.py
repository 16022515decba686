"""A profile's limits get the remedies of a target's, and the values stay right."""

import numpy as np
import pytest
from harness import check, dynamic, random_array, refusal, single_op, text_model
from onnx import helper, numpy_helper
from test_quantization import Network


@pytest.fixture
def profile(tmp_path):
    """The flags for a profile with these limits, each given by its keys but the code."""

    def write(*limits, head=""):
        path = tmp_path / "device.toml"
        tables = [f'[[limit]]\ncode = "limit-{at}"\n{keys}\n' for at, keys in enumerate(limits)]
        path.write_text("\n".join([head, *tables]))
        return ["--profile", path]

    return write


def model_and_feed(rng, graph):
    """Inputs named `w` and `b` become stored weights."""
    model, feed = text_model(graph), {}
    for declared in list(model.graph.input):
        tensor = declared.type.tensor_type
        shape = [size.dim_value for size in tensor.shape.dim]
        value = random_array(rng, shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        if declared.name in ("w", "b"):
            model.graph.input.remove(declared)
            model.graph.initializer.append(numpy_helper.from_array(value, declared.name))
        else:
            feed[declared.name] = value
    return model, feed


def sides(conversion):
    """By ONNX node that has operators of its own."""
    nodes = conversion.report["profile"]["nodes"]
    return {node["node"]: node["runs_on"] for node in nodes if node["node"] and node["runs_on"]}


def conv(attributes="", weight="6, 4, 3, 3"):
    return f"""g (float[1, 4, 9, 9] x, float[{weight}] w, float[{weight.split(",")[0]}] b) => (y) {{
        c = Conv {attributes and f"<{attributes}>"} (x, w, b) y = Relu(c) }}"""


def unary(call, shape="1, 4, 9, 9", constants=""):
    return f"g (float[{shape}] x) => (y) {constants and f'<{constants}>'} {{ y = {call} }}"


RANK = "require.input_ranks = { max = 4 }"
FIVE = "2, 3, 2, 3, 4"
CONV = 'ops = ["conv"]\nrequire.'
POOL = 'ops = ["pool"]\nrequire.'
DENSE = "g (float[3, 20] x, float[20, 12] w, float[12] b) => (y) { d = Gemm(x, w, b) y = Relu(d) }"

# Limits, and a graph that breaks them.
CASES = {
    "rank-shuffle": (
        [RANK],
        """g (float[2, 6, 4, 4] x) => (y)
            <int64[5] s = {2, 2, 3, 4, 4}, int64[4] t = {2, 6, 4, 4}> {
            a = Reshape(x, s) c = Transpose <perm = [0, 2, 1, 4, 3]> (a) y = Reshape(c, t) }""",
    ),
    "rank-chain": (
        [RANK],
        f"g (float[{FIVE}] x, float[3, 1, 1, 4] z) => (y) {{ a = Add(x, z) y = Tanh(a) }}",
    ),
    "rank-transpose": ([RANK], unary("Transpose(x)", FIVE)),
    "rank-softmax": ([RANK], unary("Softmax(x)", FIVE)),
    "rank-concat": ([RANK], unary("Concat <axis = 2> (x, x)", FIVE)),
    "rank-sum": (
        ["require.input_ranks = { max = 3 }"],
        unary("ReduceSum(x, a)", FIVE, "int64[2] a = {1, 3}"),
    ),
    "rank-exactly": (["require.input_ranks = 4"], unary("Softmax(x)", FIVE)),
    "type": (
        ['ops = ["transpose"]\nrequire.input_dtypes = "f32"'],
        "g (bool[2, 3] x) => (y) { y = Transpose(x) }",
    ),
    "depthwise": ([CONV + "groups = 1"], conv("group = 4", "4, 1, 3, 3")),
    "dilation": ([CONV + "dilations = 1"], conv("dilations = [2, 3]")),
    "padding": ([CONV + "pad_before = 0"], conv("pads = [1, 1, 1, 1]")),
    "stride": ([CONV + "strides = { max = 2 }"], conv("strides = [4, 3]")),
    "window": ([CONV + "window = { max = 3 }"], conv("pads = [3, 3, 3, 3]", "6, 4, 7, 7")),
    "activation": ([CONV + 'activation = "None"'], conv()),
    "filters": ([CONV + "output_channels = { max = 2 }"], conv()),
    "dense-filters": (['ops = ["dense"]\nrequire.output_channels = { max = 4 }'], DENSE),
    "dense-depth": (['ops = ["dense"]\nrequire.input_channels = { max = 8 }'], DENSE),
    "maximum-window": (
        [POOL + "size = { max = 3 }"],
        unary("MaxPool <kernel_shape = [7, 5], strides = [2, 2]> (x)"),
    ),
    "average-window": (
        [POOL + "size = { max = 3 }"],
        unary("AveragePool <kernel_shape = [5, 4]> (x)"),
    ),
    "pool-stride": (
        [POOL + "strides = 1"],
        unary("MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (x)"),
    ),
    "fill": (
        ['ops = ["pad"]\nrequire.fill = 0'],
        unary("Pad(x, p, v)", "2, 3", "int64[4] p = {1, 0, 0, 2}, float v = {3}"),
    ),
    "step": (
        ['ops = ["slice"]\nrequire.step = 1'],
        unary(
            "Slice(x, s, e, a, a)",
            "2, 3, 9",
            "int64[1] s = {1}, int64[1] e = {9}, int64[1] a = {2}",
        ),
    ),
    "operands": (["require.input_count = { max = 2 }"], unary("Concat <axis = 1> (x, x, x, x, x)")),
    "no-gelu": (['ops = ["unary"]\nrequire.not.kind = ["Gelu", "Erf"]'], unary("Gelu(x)")),
    "no-tanh-gelu": (['require.not.builtin = "GELU"'], unary('Gelu <approximate = "tanh"> (x)')),
    "no-hard-swish": (['require.not.builtin = "HARD_SWISH"', RANK], unary("HardSwish(x)", FIVE)),
    "no-sigmoid": (['require.not.builtin = "LOGISTIC"'], unary("Sigmoid(x)")),
    "no-softmax": (['require.not.op = "softmax"'], unary("Softmax(x)")),
    "no-mean": (['require.not.builtin = "MEAN"'], unary("ReduceMean(x)")),
    "all-at-once": (
        [CONV + "dilations = 1", CONV + "window = { max = 3 }", CONV + "strides = 1"],
        conv("dilations = [2, 2], strides = [2, 2], group = 2", "6, 2, 3, 3"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_limit_gets_the_remedies(rng, profile, name):
    limits, graph = CASES[name]
    conversions = check(*model_and_feed(rng, graph), flags=profile(*limits))
    for conversion in conversions.values():
        assert set(sides(conversion).values()) == {"device"}
    # A target that lacks the kernel itself leaves the profile nothing to do.
    assert any(
        node["rewritten"]
        for conversion in conversions.values()
        for node in conversion.report["profile"]["nodes"]
    )


def test_groups_are_split(rng, profile):
    layer = model_and_feed(rng, conv("group = 2", "6, 2, 3, 3"))
    fitted = check(*layer, flags=profile(CONV + "groups = 1"), targets=["litert"])["litert"]
    assert fitted.ops["CONV_2D"] == 2


def test_no_remedy_is_applied_that_the_limit_does_not_need(rng, profile):
    flags = profile('ops = ["dense"]\nrequire.input_channels = { max = 16 }')
    fitted = check(*model_and_feed(rng, DENSE), flags=flags, targets=["litert"])["litert"]
    assert fitted.ops["FULLY_CONNECTED"] == 2


def test_a_quantised_layer_stays_in_integers(rng, profile):
    net = Network(rng, np.int8)
    image = net.rounded(net.fed(random_array(rng, (1, 4, 8, 8))))
    weights = net.weights((6, 4, 3, 3), np.int8, axis=0)
    outputs = [net.rounded(net.op("Conv", image, weights, pads=[1] * 4))]
    flags = profile(CONV + "pad_before = 0", CONV + "output_channels = { max = 3 }")
    fitted = net.check(outputs, step=1.01 * net.STEP, targets=["litert"], flags=flags)["litert"]
    assert (fitted.codes("warnings"), fitted.ops["CONV_2D"]) == ([], 2)


def test_a_key_names_the_obstacle(rng, profile):
    layer = model_and_feed(rng, conv("strides = [2, 2]"))
    limit = CONV + "spatial_factors = { min = 0.7 }"
    for key, side in [("", "host"), ('\nobstacle = "long-stride"', "device")]:
        fitted = check(*layer, flags=[*profile(limit + key), "-O0"], targets=["litert"])["litert"]
        assert sides(fitted)["c"] == side


def test_a_remedy_that_leads_nowhere_leaves_the_file_as_it_was(rng, profile):
    layer = model_and_feed(rng, conv("strides = [3, 3]"))
    flags = profile(CONV + "strides = 1", 'require.not.op = ["slice", "gather"]')
    plain, fitted = (check(*layer, flags=each)["litert"] for each in ([], flags))
    assert (fitted.ops, fitted.codes("warnings")) == (plain.ops, ["left-to-host"])


def test_the_targets_own_workarounds_stay(profile):
    angles = single_op("Sin", dynamic(np.array([[1e6, 3e7, -2e9]], np.float32)))
    fitted = check(*angles, flags=profile(RANK), targets=["litert"])["litert"]
    assert fitted.codes("warnings") == ["left-to-host"]


def test_weights_have_no_batch(rng, profile):
    image, weights = (dynamic(random_array(rng, shape)) for shape in [(1, 2, 5, 5), (4, 2, 3, 3)])
    flags = profile('ops = ["conv", "Conv"]\nrequire.input_batches = 1')
    for conversion in check(*single_op("Conv", image, weights), flags=flags).values():
        assert conversion.codes("warnings") == []


def test_without_a_host_a_rejection_is_a_blocker(rng, profile):
    flags = profile(
        'require.not.builtin = ["SIN", "GELU"]\nhint = "Use a table."', head="host = false"
    )
    check(*model_and_feed(rng, unary("Gelu(x)")), flags=flags)
    refused = refusal(text_model(unary("Sin(x)")), flags=flags)
    assert refused.codes() == ["no-kernel"]
    assert "device cannot run it: limit-0 (builtin = SIN). Use a table." in refused.stderr


@pytest.mark.parametrize(
    ("head", "key", "message"),
    [
        ('target = "litert"', "", "the profile 'device' needs --target litert"),
        ('target = "lite"', "", "unknown target 'lite'"),
        ('host = "npu"', "", "'npu' needs a host itself"),
        ("", 'obstacle = "missing-bias"', "unknown obstacle 'missing-bias'"),
    ],
)
def test_mistakes(profile, head, key, message):
    flags = profile(f"{RANK}\n{key}", head=head)
    assert message in refusal(text_model(unary("Sin(x)")), flags=flags, exit_code=2).stderr
