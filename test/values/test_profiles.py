"""Accelerator profiles: each limit of `npu`, the remedies, the reports, and mistakes in a file."""

import json
import re

import numpy as np
import onnx
import pytest
from harness import check, dynamic, random_array, run_circlet, single_op, text_model
from harness.converter import ROOT

RESNET = ROOT / "models/resnet.onnx"


@pytest.fixture
def place(tmp_path):
    """The `profile` part of the report on a model, for `npu` or for a profile's text."""

    def run(model, *flags, profile=None):
        if isinstance(model, onnx.ModelProto):
            onnx.save(model, tmp_path / "model.onnx")
            model = tmp_path / "model.onnx"
        if profile is not None:
            (tmp_path / "device.toml").write_text(profile)
        name = "npu" if profile is None else tmp_path / "device.toml"
        done = run_circlet("check", model, "--json", "--profile", name, *flags)
        assert done.returncode == 0, done.stdout
        return json.loads(done.stdout)["profile"]

    return run


def breaches(placement, *lists):
    """The offending values by code."""
    lists = lists or ("rejections", "rewritten")
    entries = [entry for node in placement["nodes"] for name in lists for entry in node[name]]
    return {entry["code"]: entry["values"] for entry in entries}


def image(*shape, dtype=np.float32):
    return dynamic(np.zeros(shape, dtype))


def ones(*shape):
    return np.ones(shape, np.float32)


def ints(*values):
    return np.array(values)


def op(*arguments, **attributes):
    return single_op(*arguments, **attributes)[0]


def resize(height, width, **attributes):
    return op("Resize", X, None, None, ints(1, 4, height, width), **attributes)


def pool(name="MaxPool", x=None, size=3, **attributes):
    return op(name, x or X, kernel_shape=[size, size], **attributes)


def variance(axes):
    return text_model(
        f"""g (float[1, 4, 6, 8] x) => (y) {{
            mean = ReduceMean <axes = {axes}> (x)
            off = Sub(x, mean)
            square = Mul(off, off)
            y = ReduceMean <axes = {axes}> (square)
        }}""",
        opset=17,
    )


# ONNX's ops see channels at axis 1. A core op's are last, and one node alone is not transposed.
X = image(1, 4, 6, 8)
WIDE = image(1, 2, 130, 130)
LONG = image(1, 2, 2, 48)
GRID = image(1, 3, 3, 2)
PADS = ints(0, 0, 1, 1, 0, 0, 1, 1)

# A code, an offending fact and its value, a node that breaks the limit, and one that keeps it.
LIMITS = [
    ("rank", "input_ranks", [3], op("Exp", image(1, 2, 3)), op("Exp", image(1, 2, 3, 4, 5))),
    ("batch", "input_batches", [2], op("Exp", image(2, 2, 3, 4)), op("Exp", X)),
    (
        "dtype",
        "input_dtypes",
        ["bool"],
        op("Not", image(1, 2, 3, 4, dtype=bool)),
        op("Neg", image(1, 2, 3, 4, dtype=np.int32)),
    ),
    (
        "stride",
        "strides",
        [32, 1],
        op("Conv", WIDE, ones(2, 2, 2, 2), strides=[32, 1]),
        op("Conv", WIDE, ones(2, 2, 2, 2), strides=[31, 1]),
    ),
    (
        "dilation",
        "dilations",
        [1, 64],
        op("Conv", WIDE, ones(2, 2, 2, 2), dilations=[1, 64]),
        op("Conv", WIDE, ones(2, 2, 2, 2), dilations=[1, 63]),
    ),
    (
        "no-dilation",
        "dilations",
        [2, 2],
        op("ConvTranspose", X, ones(4, 2, 2, 2), dilations=[2, 2]),
        op("ConvTranspose", X, ones(4, 2, 2, 2)),
    ),
    (
        "transposed-groups",
        "group",
        [2],
        op("ConvTranspose", X, ones(4, 1, 2, 2), group=2),
        op("ConvTranspose", X, ones(4, 1, 2, 2), group=4),
    ),
    (
        "transposed-stride",
        "strides",
        [3, 2],
        op("ConvTranspose", X, ones(4, 2, 3, 3), strides=[3, 2]),
        op("ConvTranspose", X, ones(4, 2, 3, 3), strides=[16, 2]),
    ),
    (
        "transposed-stride",
        "depthwise",
        [1],
        op("ConvTranspose", X, ones(4, 1, 4, 4), group=4, strides=[4, 4]),
        op("ConvTranspose", X, ones(4, 1, 4, 4), group=4, strides=[2, 2]),
    ),
    ("window", "size", [128, 128], pool(x=WIDE, size=128), pool(x=WIDE, size=130)),
    ("no-dilation", "dilations", [2, 2], pool(dilations=[2, 2]), pool(x=WIDE, size=127)),
    ("ceil-mode", "ceil_mode", [1], pool(ceil_mode=1, strides=[2, 2]), pool(strides=[2, 2])),
    (
        "uncounted-padding",
        "pads",
        [1, 1, 1, 1],
        pool("AveragePool", pads=[1] * 4),
        pool("AveragePool", pads=[1] * 4, count_include_pad=1),
    ),
    (
        "mean-axes",
        "axis_roles",
        ["channel"],
        op("ReduceMean", X, ints(3)),
        op("ReduceMean", X, ints(1)),
    ),
    (
        "mean-axes",
        "axis_sizes",
        [130],
        op("ReduceMean", WIDE, ints(2)),
        op("ReduceMean", WIDE, ints(1, 2)),
    ),
    ("variance-axes", "other_spatial", [6], variance([1]), variance([1, 2])),
    (
        "channel-axis",
        "axis_roles",
        ["spatial"] * 2,
        op("ReduceSum", X, ints(1, 2)),
        op("ReduceSum", X, ints(3)),
    ),
    (
        "channel-axis",
        "axis_roles",
        ["spatial"],
        op("PRelu", X, ones(8)),
        op("PRelu", X, ones(4, 1, 1) / 2),
    ),
    ("dropped-dims", "keepdims", [0], op("ReduceMax", X, ints(3), keepdims=0), op("Softmax", X)),
    (
        "argmax-size",
        "input_channels",
        [2033],
        op("ArgMax", image(1, 2033, 1, 1), axis=1),
        op("ArgMax", image(1, 2032, 1, 1), axis=1),
    ),
    (
        "argmax-size",
        "input_spatial",
        [6, 8],
        op("ArgMax", X, axis=1),
        op("ArgMax", image(1, 5, 1, 1), axis=1),
    ),
    ("resize-factor", "spatial_factors", [3, 2], resize(18, 16), resize(24, 16)),
    ("resize-factor", "spatial_factors", [0.5, 0.5], resize(3, 4), resize(12, 16)),
    (
        "resize-mode",
        "coordinate_transformation_mode",
        ["align_corners"],
        resize(12, 16, coordinate_transformation_mode="align_corners"),
        resize(5, 1, mode="linear"),
    ),
    (
        "resize-coordinates",
        "output_spatial",
        [5, 1],
        resize(5, 1, mode="linear", coordinate_transformation_mode="pytorch_half_pixel"),
        resize(5, 2, mode="linear", coordinate_transformation_mode="pytorch_half_pixel"),
    ),
    ("pad-mode", "mode", ["reflect"], op("Pad", X, PADS, mode="reflect"), op("Pad", X, PADS)),
    (
        "pad-value",
        "fill",
        [1.5],
        op("Pad", X, PADS, np.float32(1.5)),
        op("Pad", X, PADS, np.float32(0)),
    ),
    ("batch-axis", "axis_roles", ["batch"], op("Concat", X, X, axis=0), op("Concat", X, X, axis=1)),
    (
        "batch-axis",
        "axis_roles",
        ["batch", "spatial", "spatial"],
        op("Transpose", X, perm=[2, 0, 1, 3]),
        op("Transpose", X, perm=[0, 2, 1, 3]),
    ),
    (
        "batch-axis",
        "axis_roles",
        ["batch"],
        op("Squeeze", X, ints(-4)),
        op("Squeeze", image(1, 2, 1, 3), ints(2)),
    ),
    (
        "slice-stride",
        "step",
        [1, 1, 2, 1],
        op("Slice", X, ints(0), ints(6), ints(2), ints(2)),
        op("Slice", X, ints(1), ints(4), ints(2)),
    ),
    (
        "slice-channels",
        "channel_bounds",
        [8, 32],
        op("Slice", LONG, ints(8), ints(32), ints(3)),
        op("Slice", LONG, ints(16), ints(32), ints(3)),
    ),
    ("broadcast", "input_ranks", [4, 0], op("Add", X, image()), op("Add", X, np.float32(2))),
    (
        "broadcast",
        "axis_roles",
        ["batch"],
        op("Add", X, ones(2, 4, 6, 8)),
        op("Add", X, image(1, 1, 1, 8)),
    ),
    (
        "einsum",
        "matrix_product",
        [0],
        op("Einsum", X, X, equation="abij,abkl->abik"),
        op("Einsum", X, X, equation="...ij,...kj->...ik"),
    ),
    (
        "grid-sample",
        "padding_mode",
        ["reflection"],
        op("GridSample", X, GRID, padding_mode="reflection"),
        op("GridSample", X, GRID),
    ),
    (
        "grid-sample",
        "mode",
        ["nearest"],
        op("GridSample", X, GRID, mode="nearest"),
        op("GridSample", X, GRID, padding_mode="border"),
    ),
]


@pytest.mark.parametrize(
    ("code", "fact", "value", "breaks", "keeps"), LIMITS, ids=[f"{r[0]}-{r[1]}" for r in LIMITS]
)
def test_each_limit_of_npu(place, code, fact, value, breaks, keeps):
    assert breaches(place(breaks))[code][fact] == value
    kept = place(keeps)
    assert breaches(kept) == {}
    assert [segment["runs_on"] for segment in kept["segments"]] == ["device"]


def test_npu_uses_every_kind_of_predicate_and_is_tested_in_full():
    text = run_circlet("profile", "npu").stdout
    assert set(re.findall(r'^code = "(.+)"', text, re.MULTILINE)) == {row[0] for row in LIMITS}
    tests = ["min", "max", "multiple_of", "power_of_two", "includes", "all_equal"]
    for word in ["all", "any", "not", *tests]:
        assert re.search(rf"\b{word}( =|\.)", text), word


REMEDIES = {
    "raise-rank": """g (float[1, 2, 3, 4] x) => (y) <float[24, 2] w = {WEIGHTS}> {
        rows = Flatten(x) product = MatMul(rows, w) t = Tanh(product) y = Softmax(t) }""",
    "move-axes": """g (float[1, 2, 3, 4] x) => (y) <int64[1] axes = {2}> {
        y = ReduceSum(x, axes) }""",
}


@pytest.mark.parametrize("rule", REMEDIES)
def test_remedies_get_nodes_accepted_and_keep_their_values(place, rng, rule):
    weights = ", ".join(f"{value:.3f}" for value in random_array(rng, 48))
    model = text_model(REMEDIES[rule].replace("WEIGHTS", weights))
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    feed = {"x": random_array(rng, shape)}
    for conversion in check(model, feed, flags=["--profile", "npu"]).values():
        assert conversion.codes("warnings") == []
        assert breaches(conversion.report["profile"], "rewritten")
    assert breaches(place(model, "--disable", rule, "--disable", "dense-as-conv"), "rejections")


def test_a_device_without_dense_layers_gets_convolutions(tmp_path, rng):
    profile = tmp_path / "device.toml"
    profile.write_text('[[limit]]\ncode = "no-dense"\nrequire.not.op = "dense"')
    layer = single_op("Gemm", dynamic(random_array(rng, (3, 5))), random_array(rng, (5, 4)))
    for conversion in check(*layer, flags=["--profile", profile]).values():
        assert "CONV_2D" in conversion.ops


def test_what_has_no_remedy_is_left_to_the_host_unchanged(rng):
    x = dynamic(random_array(rng, (1, 2, 6, 6)))
    layer = single_op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    plain = check(*layer, targets=["onert"])["onert"]
    fitted = check(*layer, targets=["onert"], flags=["--profile", "npu"])["onert"]
    assert fitted.ops == plain.ops
    assert fitted.codes("warnings") == ["left-to-host"]
    assert "npu rejects it: pad-value (fill = -inf)" in fitted.stderr


def test_a_resnet_runs_on_the_npu_in_one_piece(place, rng):
    placement = place(RESNET)
    assert len(placement["nodes"]) == len(onnx.load(RESNET).graph.node)
    assert (placement["device_share"], len(placement["segments"])) == (1, 1)
    feed = {"input": random_array(rng, (1, 3, 64, 64))}
    check(onnx.load(RESNET), feed, flags=["--profile", "npu"])


def test_segments_and_the_share_of_multiply_adds(place):
    model = text_model("""g (float[1, 1, 2, 3] x, float[1, 1, 3, 3] w, float[1, 1, 3, 9] v) => (y) {
        a = MatMul(x, w) b = Sin(a) side = Sin(v) c = Cos(side) y = MatMul(b, c) }""")
    profile = """[[limit]]\nops = ["matmul"]\ncode = "wide"\nrequire.output_channels = { max = 8 }
        [[limit]]\nops = ["unary"]\ncode = "cosine"\nrequire.not.kind = "Cos" """
    placement = place(model, profile=profile)
    assert placement["name"] == "device"
    assert [
        (
            part["runs_on"],
            [placement["nodes"][at]["node"] for at in part["nodes"]],
            part["multiply_adds"],
        )
        for part in placement["segments"]
    ] == [("device", ["a", "b", "side"], 18), ("host", ["c", "y"], 54)]
    assert placement["device_share"] == 0.25


def test_a_dynamic_size_must_keep_a_limit_at_all_its_values(place):
    model = text_model("g (float[1, 2, 2, n] x) => (y) { y = Exp(x) }")
    profile = '[[limit]]\ncode = "wide"\nrequire.not.input_channels = { min = 65 }'
    assert breaches(place(model, "-O0", profile=profile)) == {"wide": {"input_channels": ["n"]}}
    assert breaches(place(model, "--dim", "n=1..64", profile=profile)) == {}


def test_loops_stay_on_the_host(place):
    placement = place(ROOT / "models/script_if_loop.onnx", profile='name = "limitless"')
    assert "control-flow" in breaches(placement)


def test_the_text_and_the_drawing_say_what_to_do():
    arguments = ["check", ROOT / "models/unet.onnx", "--profile", "npu"]
    text = run_circlet(*arguments).stdout
    assert re.search(r"rejected \[batch\]\n  Conv '\S+' +input_batches = batch", text)
    assert "--dim NAME=1" in text
    assert "rejects 0 of 17 nodes" in run_circlet(*arguments, "--dim", "batch=1").stdout
    assert run_circlet(*arguments, "--dim", "batch=1", "--all").stdout.count("accepted") == 17
    assert r"\nbatch\n" in run_circlet(*arguments, "--format", "dot").stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_profiles_saved_on_windows(place, tmp_path, encoding):
    path = tmp_path / "mon appareil é.toml"
    path.write_bytes(run_circlet("profile", "npu").stdout.replace("\n", "\r\n").encode(encoding))
    done = run_circlet("check", RESNET, "--json", "--profile", path)
    assert json.loads(done.stdout)["profile"] == place(RESNET)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("require.stride = 1", "unknown fact 'stride'; the nearest is 'strides'"),
        ("require.strides = { maximum = 1 }", "unknown test 'maximum'; the nearest is 'max'"),
        ("requires.strides = 1", "unknown key 'requires'; the nearest is 'require'"),
        ('require.kind = "max"', "unknown value 'max'; the nearest is 'Max'"),
        ('require.op = "convolution"', "unknown value 'convolution'; the nearest is"),
        ('require.strides = "1"', "expected a number"),
        ("require.kind = { max = 1 }", "'kind' is a word"),
        ("require.size = { multiple_of = 0 }", "expected a whole number above 0"),
        ("require.any = []", "the list is empty"),
        ("require = 3", "expected a table"),
        ("require.size = ", "Error while parsing"),
    ],
)
def test_a_mistake_gets_its_file_and_line(tmp_path, line, message):
    path = tmp_path / "device.toml"
    path.write_text(f'[[limit]]\nops = ["pool"]\ncode = "c"\n{line}\n')
    done = run_circlet("check", RESNET, "--profile", path)
    assert done.returncode == 2
    assert f"{path}:4: {message}" in done.stderr


def test_unknown_ops_and_unknown_or_empty_profiles(tmp_path):
    (tmp_path / "empty.toml").touch()
    (tmp_path / "a.toml").write_text('whole = ["GridSampel"]')
    for name, message in [
        ("a.toml", "a.toml:1: unknown ONNX op 'GridSampel'; the nearest is 'GridSample'"),
        ("empty.toml", "empty.toml:1: the profile is empty"),
        ("b.toml", "cannot read 'b.toml'"),
        ("tpu", "there is no profile 'tpu'; circlet ships ethos-u, gpu, micro, npu"),
    ]:
        done = run_circlet("check", RESNET, "--profile", name, cwd=tmp_path)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
