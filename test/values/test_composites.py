"""Ops that stay whole: they reach the file as their builtin, wherever that kernel is right."""

import itertools

import numpy as np
import pytest
from harness import (
    check,
    check_files,
    convert,
    dynamic,
    model_of,
    random_array,
    run_reference,
    single_op,
    text_model,
)
from harness.one import as_tflite
from onnx import helper, numpy_helper

RESIZE, UPDATE = "RESIZE_NEAREST_NEIGHBOR", "DYNAMIC_UPDATE_SLICE"
PYTORCH = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
TRANSFORMS = ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
ROUNDINGS = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]


def ops_on(tmp_path, model, feed, step=None):
    """Checks the values on each target, and gives each one's operators."""
    one = convert(model, tmp_path, "one")
    check_files(as_tflite(one), [feed], run_reference(model, [feed]), step)
    conversions = check(model, feed, step=step) | {"one": one}
    return {target: conversion.ops for target, conversion in conversions.items()}


def targets_with(builtin, ops):
    return {target for target, counts in ops.items() if builtin in counts}


def counted(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def with_weights(rng, graph, **shapes):
    model = text_model(graph)
    for name, shape in shapes.items():
        model.graph.initializer.append(numpy_helper.from_array(random_array(rng, shape), name))
    return model


# Nearest Resize


@pytest.mark.parametrize(
    ("size", "attributes", "targets"),
    [
        ((12, 24), PYTORCH, {"litert", "one"}),
        ((12, 24), {}, {"litert", "one"}),
        ((9, 13), PYTORCH, {"litert", "one"}),
        ((3, 2), PYTORCH, {"litert", "one"}),
        ((8, 12), {"coordinate_transformation_mode": "align_corners"}, {"litert", "one"}),
        # luci loses half_pixel_centers.
        ((10, 16), {"nearest_mode": "round_prefer_ceil"}, {"litert"}),
        # In f32, 41 * (1 / 41) is less than 1, so the kernel must look at the pixels' centres.
        ((6 * 41, 8), PYTORCH, {"litert"}),
        ((9, 13), PYTORCH | {"nearest_mode": "ceil"}, set()),
    ],
)
def test_nearest_resize(tmp_path, size, attributes, targets):
    x = dynamic(counted(1, 3, 6, 8))
    model, feed = single_op("Resize", x, None, None, np.int64([1, 3, *size]), **attributes)
    assert targets_with(RESIZE, ops_on(tmp_path, model, feed)) == targets


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_each_nearest_mode_takes_the_right_pixels(tmp_path, transform):
    scales = [0.25, 1 / 3, 0.5, 0.6, 0.7, 1.1, 1.5, 1.7, 2, 2.5, 3, 7]
    constants = {f"s{scale}": np.float32([1, 1, scale, scale]) for scale in scales}
    constants |= {f"n{size}": np.int64([1, 1, size, size]) for size in (1, 7, 22, 26, 46, 82, 123)}
    nodes = [
        helper.make_node(
            "Resize",
            ["x", "", *([name] if name[0] == "s" else ["", name])],
            [f"{name}_{rounding}"],
            coordinate_transformation_mode=transform,
            nearest_mode=rounding,
        )
        for name, rounding in itertools.product(constants, ROUNDINGS)
    ]
    feed = {"x": counted(1, 1, 14, 30)}
    model = model_of(nodes, feed, [node.output[0] for node in nodes], constants)
    assert "litert" in targets_with(RESIZE, ops_on(tmp_path, model, feed))


@pytest.mark.parametrize(("scale", "is_whole"), [(2, True), (41, True), (1.5, False)])
def test_nearest_resize_at_dynamic_sizes(scale, is_whole):
    x = dynamic(counted(2, 3, 5, 4), "n", 3, "h", "w")
    model, feed = single_op("Resize", x, None, np.float32([1, 1, scale, scale]), **PYTORCH)
    conversions = check(model, feed, {"x0": counted(1, 3, 1, 9)}, feed)
    assert (RESIZE in conversions["litert"].ops) == is_whole


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32, np.int64, np.bool_, np.float16])
def test_nearest_resize_of_other_types(tmp_path, rng, dtype):
    x = random_array(rng, (1, 2, 3, 4), dtype)
    model, feed = single_op("Resize", dynamic(x), None, np.float32([1, 1, 2, 2]), **PYTORCH)
    for target in ("onert", "litert"):
        check_files(convert(model, tmp_path, target), [feed], [[x.repeat(2, 2).repeat(2, 3)]])


# DepthToSpace and SpaceToDepth

BLOCK_MOVES = [
    ("DepthToSpace", {"mode": "DCR"}, "DEPTH_TO_SPACE"),
    ("DepthToSpace", {"mode": "CRD"}, "DEPTH_TO_SPACE"),
    ("SpaceToDepth", {}, "SPACE_TO_DEPTH"),
]


@pytest.mark.parametrize(("op", "attributes", "builtin"), BLOCK_MOVES)
def test_block_moves(tmp_path, op, attributes, builtin):
    model, feed = single_op(op, dynamic(counted(2, 18, 6, 9)), blocksize=3, **attributes)
    assert targets_with(builtin, ops_on(tmp_path, model, feed)) == {"onert", "litert", "one"}


@pytest.mark.parametrize(("op", "attributes", "builtin"), BLOCK_MOVES)
def test_block_moves_at_dynamic_sizes(op, attributes, builtin):
    x = dynamic(counted(2, 8, 4, 6), "n", 8, "h", "w")
    model, feed = single_op(op, x, blocksize=2, **attributes)
    conversions = check(model, feed, {"x0": counted(1, 8, 2, 2)}, feed)
    assert builtin in conversions["litert"].ops and builtin not in conversions["onert"].ops


@pytest.mark.parametrize(
    "node",
    [
        "DepthToSpace <blocksize = 2> (some)",
        "SpaceToDepth <blocksize = 2> (some)",
        'Pad <mode = "reflect"> (some, pads)',
        "Resize (some, , scales)",
    ],
)
def test_a_batch_that_turns_out_empty(node):
    model = text_model(f"""
        g (float[2, 4, 2, 2] x, bool[2] keep) => (y)
          <int64[8] pads = {{0, 0, 1, 1, 0, 0, 1, 1}}, float[4] scales = {{1, 1, 2, 2}}> {{
            some = Compress <axis = 0> (x, keep)
            y = {node}
        }}""")
    masks = [[True, False], [False, False], [True, True]]
    check(model, *({"x": counted(2, 4, 2, 2), "keep": np.array(mask)} for mask in masks))


SHUFFLES = {
    "CRD": 'y = DepthToSpace <blocksize = 2, mode = "CRD"> (a)',
    "DCR": 'y = DepthToSpace <blocksize = 2, mode = "DCR"> (a)',
    "spelt out": """
        six = Constant <value_ints = [-1, 3, 2, 2, 5, 7]> ()
        four = Constant <value_ints = [-1, 3, 10, 14]> ()
        split = Reshape(a, six)
        moved = Transpose <perm = [0, 1, 4, 2, 5, 3]> (split)
        y = Reshape(moved, four)""",
}
BETWEEN = {
    "nothing": "a = Identity(c)",
    "prelu": "a = PRelu(c, slopes)",
    "silu": "gate = Sigmoid(c) a = Mul(c, gate)",
    "batch norm": "v = Abs(b) a = BatchNormalization(c, b, b, b, v)",
}


def upsampler(rng, shuffle, between, outputs="y"):
    graph = f"""g (float[1, 4, 5, 7] x) => ({outputs}) {{
        c = Conv <pads = [1, 1, 1, 1]> (x, w, b) {between} {shuffle} }}"""
    model = with_weights(rng, graph, w=(12, 4, 3, 3), b=(12,), slopes=(12, 1, 1))
    return model, {"x": random_array(rng, (1, 4, 5, 7))}


def assert_only_the_interface_is_transposed(tmp_path, model, feed, builtin):
    for target, ops in ops_on(tmp_path, model, feed).items():
        assert ops[builtin] == 1 and ops["TRANSPOSE"] == 2, target
    for target in ("litert", "one"):
        ops = convert(model, tmp_path, target, ["--nhwc", "all"]).ops
        assert not {"TRANSPOSE", "GATHER"} & set(ops), target


@pytest.mark.parametrize("between", BETWEEN)
@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_pixel_shuffle_after_a_convolution(tmp_path, rng, shuffle, between):
    model, feed = upsampler(rng, SHUFFLES[shuffle], BETWEEN[between])
    assert_only_the_interface_is_transposed(tmp_path, model, feed, "DEPTH_TO_SPACE")


def test_pixel_shuffle_after_an_instance_normalisation(rng):
    model, feed = upsampler(rng, SHUFFLES["CRD"], "a = InstanceNormalization(c, b, b)")
    assert check(model, feed)["litert"].ops["TRANSPOSE"] == 2


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_a_convolution_with_another_reader_keeps_its_channels(tmp_path, rng, shuffle):
    model, feed = upsampler(rng, SHUFFLES[shuffle], BETWEEN["silu"], "y, gate")
    assert all(ops["CONV_2D"] == 1 for ops in ops_on(tmp_path, model, feed).values())


def test_pixel_unshuffle_before_a_convolution(tmp_path, rng):
    graph = """
        g (float[1, 3, 10, 14] x) => (y)
          <int64[6] six = {-1, 3, 5, 2, 7, 2}, int64[4] four = {-1, 12, 5, 7}> {
            split = Reshape(x, six)
            moved = Transpose <perm = [0, 1, 3, 5, 2, 4]> (split)
            blocks = Reshape(moved, four)
            y = Conv(blocks, w)
        }"""
    model, feed = with_weights(rng, graph, w=(4, 12, 3, 3)), {"x": counted(1, 3, 10, 14)}
    assert_only_the_interface_is_transposed(tmp_path, model, feed, "SPACE_TO_DEPTH")


# Mirror padding


@pytest.mark.parametrize(
    ("shape", "before", "after", "targets"),
    [
        ((1, 3, 5, 6), (0, 0, 1, 5), (0, 0, 4, 0), {"litert", "one"}),
        ((7,), (3,), (2,), {"litert", "one"}),
        ((2, 2, 3, 3, 3), (0, 1, 1, 0, 2), (1, 0, 1, 0, 2), {"litert"}),
        # The kernel reflects only once.
        ((2, 3), (0, 3), (0, 7), set()),
        # LiteRT's is slow on a large image.
        ((1, 64, 64, 64), (0, 0, 1, 1), (0, 0, 1, 1), {"one"}),
    ],
)
def test_mirror_padding(tmp_path, shape, before, after, targets):
    x = counted(*shape)
    model, feed = single_op("Pad", dynamic(x), np.int64(before + after), mode="reflect")
    expected = np.pad(x, list(zip(before, after, strict=True)), "reflect")
    conversions = {target: convert(model, tmp_path, target) for target in ("one", "litert")}
    check_files(conversions["litert"], [feed], [[expected]])
    check_files(convert(model, tmp_path, "onert"), [feed], [[expected]])
    assert targets_with("MIRROR_PAD", {t: done.ops for t, done in conversions.items()}) == targets


@pytest.mark.parametrize(("flags", "is_whole"), [([], False), (["--dim", "w=3..99"], True)])
def test_mirror_padding_needs_a_bound_on_a_dynamic_size(flags, is_whole):
    x = dynamic(counted(2, 5), "n", "w")
    model, feed = single_op("Pad", x, np.int64([0, 2, 0, 1]), mode="reflect")
    conversions = check(model, feed, {"x0": counted(1, 3)}, flags=flags)
    assert ("MIRROR_PAD" in conversions["litert"].ops) == is_whole


# Caches


@pytest.mark.parametrize(
    ("mode", "new", "starts", "count"),
    [
        ("linear", 3, [5], 1),
        ("linear", 2, [0, 6, 3], 3),
        ("linear", 3, None, 1),
        ("circular", 1, [19, 7], 2),
        ("circular", 3, [7], 0),
        ("linear", 1, [0, 1, 2, 3, 4, 7], 0),
    ],
)
def test_tensor_scatter(rng, mode, new, starts, count):
    batch = len(starts) if starts else 2
    cache, update = (dynamic(random_array(rng, (batch, 2, size, 4))) for size in (8, new))
    given = dynamic(np.int64(starts)) if starts else None
    model, feed = single_op("TensorScatter", cache, update, given, mode=mode, opset=24)
    for conversion in check(model, feed).values():
        assert conversion.ops.get(UPDATE, 0) == count
        assert ("GATHER" in conversion.ops) == (count == 0)


@pytest.mark.parametrize("batch", [1, 2])
def test_group_query_attention_writes_into_a_buffer(rng, batch):
    """What the buffer holds beyond its valid part, here NaN, comes out as zeros."""

    def step(new, lengths):
        lengths = np.int32(lengths[:batch])
        x = [dynamic(random_array(rng, (batch, new, 16)), batch, "new", 16) for _ in "qkv"]
        caches = [dynamic(random_array(rng, (batch, 2, 256, 8))) for _ in "kv"]
        for cache in caches:
            for row, length in zip(cache.example, lengths, strict=True):
                row[:, length - new :] = np.nan
        sizes = dynamic(lengths - 1), dynamic(np.array(lengths.max()))
        heads = {"num_heads": 2, "kv_num_heads": 2, "domain": "com.microsoft"}
        return single_op("GroupQueryAttention", *x, *caches, *sizes, outputs=3, **heads)

    steps = [step(3, [3, 3]), step(1, [4, 2]), step(1, [256, 9]), step(1, [257, 257])]
    ops = check(steps[0][0], *(feed for _, feed in steps))["litert"].ops
    assert ops[UPDATE] == 2 * batch and "GATHER" not in ops


# Constants and quantised data

MOVES = {
    RESIZE: "Resize (a, , scales)",
    "DEPTH_TO_SPACE": 'DepthToSpace <blocksize = 2, mode = "CRD"> (a)',
    "SPACE_TO_DEPTH": "SpaceToDepth <blocksize = 2> (a)",
    "MIRROR_PAD": 'Pad <mode = "reflect"> (a, pads)',
}
SETTINGS = "int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}, float[4] scales = {1, 1, 2, 2}"


@pytest.mark.parametrize("builtin", MOVES)
def test_constants_fold(tmp_path, rng, builtin):
    graph = f"g (float x) => (y) <{SETTINGS}> {{ moved = {MOVES[builtin]} y = Add(x, moved) }}"
    model = with_weights(rng, graph, a=(1, 8, 2, 4))
    for ops in ops_on(tmp_path, model, {"x": np.array(1, np.float32)}).values():
        assert ops == {"ADD": 1}


def rounded(source, result):
    return f"""{result}_q = QuantizeLinear({source}, step, zero)
               {result} = DequantizeLinear({result}_q, step, zero)"""


@pytest.mark.parametrize("builtin", MOVES)
def test_quantised_data_stays_in_integers(tmp_path, rng, builtin):
    model = text_model(f"""
        g (float[1, 2, 4, 6] x) => (y)
          <{SETTINGS}, float step = {{0.05}}, float fine = {{0.004}}, uint8 zero = {{128}}> {{
            {rounded("x", "image")}
            w = DequantizeLinear(stored, fine, zero)
            c = Conv(image, w)
            {rounded("c", "a")}
            moved = {MOVES[builtin]}
            {rounded("moved", "y")}
        }}""")
    stored = rng.integers(1, 256, (8, 2, 1, 1), np.uint8)
    model.graph.initializer.append(numpy_helper.from_array(stored, "stored"))
    ops = ops_on(tmp_path, model, {"x": random_array(rng, (1, 2, 4, 6))}, step=0.051)
    assert targets_with(builtin, ops) >= {"litert", "one"}
    for counts in ops.values():
        assert (counts["QUANTIZE"], counts["DEQUANTIZE"]) == (1, 1)


def test_a_quantised_cache_stays_in_integers(rng):
    model = text_model(
        f"""
        g (float[1, 2, 8, 4] cache, float[1, 2, 1, 4] new, int64[1] start) => (y)
          <float step = {{0.05}}, uint8 zero = {{128}}> {{
            {rounded("cache", "a")}
            {rounded("new", "b")}
            written = TensorScatter(a, b, start)
            {rounded("written", "y")}
        }}""",
        opset=24,
    )
    feed = {"cache": random_array(rng, (1, 2, 8, 4)), "new": random_array(rng, (1, 2, 1, 4))}
    for conversion in check(model, feed | {"start": np.int64([2])}, step=0.051).values():
        assert [conversion.ops[op] for op in ("QUANTIZE", UPDATE, "DEQUANTIZE")] == [2, 1, 1]
