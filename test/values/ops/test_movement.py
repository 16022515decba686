"""Shape, slicing and padding ops, over types, ranks and dynamic sizes."""

import numpy as np
import pytest
from harness import check, check_text, dynamic, model_of, random_array, single_op, text_model
from onnx import helper

DTYPES = [np.float32, np.int64, np.int32, np.bool_, np.float32, np.int8]
END = np.iinfo(np.int64).max


def sample(rng, seed, least=1, dynamic_share=0.4):
    """A tensor declared with some dynamic dims, and a feed of other sizes for it."""
    shape = rng.integers(least, least + 3, rng.integers(1, 7))
    declared = [f"d{i}" if rng.random() < dynamic_share else int(n) for i, n in enumerate(shape)]
    other = [n if isinstance(n, int) else rng.integers(least, least + 4) for n in declared]
    dtype = DTYPES[seed % len(DTYPES)]
    x = dynamic(random_array(rng, shape, dtype), *declared)
    return x, {"x0": random_array(rng, other, dtype)}


def some_axes(rng, rank):
    return rng.permutation(rank)[: rng.integers(1, rank + 1)] - rank * rng.integers(2)


@pytest.mark.parametrize("seed", range(36))
def test_slice(rng, seed):
    x, other = sample(rng, seed, least=3)
    axes = some_axes(rng, x.example.ndim)
    forwards = [(0, END, 1), (1, -1, 1), (-2, END, 1), (1, 4, 2), (0, 2, 1), (-100, 100, 3)]
    backwards = [(-1, -END, -1), (2, 0, -1), (END, 0, -2), (-2, -100, -2)]
    starts, ends, steps = rng.choice(forwards + backwards, len(axes)).T
    bounds = [dynamic(starts), dynamic(ends)] if seed % 5 == 0 else [starts, ends]
    model, feed = single_op("Slice", x, *bounds, axes, steps)
    check(model, feed, feed | other)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("mode", ["constant", "reflect", "edge", "wrap"])
def test_pad(rng, mode, seed):
    x, other = sample(rng, seed, least=3)
    axes = some_axes(rng, x.example.ndim)
    pads = rng.integers(-1 if mode == "constant" else 0, 3, 2 * len(axes))
    fill = np.asarray(seed % 3, x.example.dtype)
    operands = [dynamic(pads) if seed % 4 == 0 else pads, dynamic(fill) if seed == 1 else fill]
    model, feed = single_op("Pad", x, *operands, axes, mode=mode)
    check(model, feed, feed | other)


@pytest.mark.parametrize("seed", range(6))
def test_transpose_tile_expand_and_concat(rng, seed):
    x, other = sample(rng, seed)
    rank = x.example.ndim
    nodes = [
        helper.make_node("Transpose", ["x0"], ["t"], perm=rng.permutation(rank)),
        helper.make_node("Tile", ["x0", "repeats"], ["r"]),
        helper.make_node("Concat", ["x0", "x0"], ["c"], axis=rng.integers(-rank, rank)),
        helper.make_node("Expand", ["x0", "shape"], ["e"]),
        helper.make_node("Flatten", ["x0"], ["f"], axis=rng.integers(-rank, rank + 1)),
    ]
    shape = [3 if size == 1 else 1 for size in x.shape]
    constants = {"repeats": rng.integers(1, 3, rank), "shape": np.array(shape)}
    check(model_of(nodes, {"x0": x}, list("trcef"), constants), {"x0": x.example}, other)


@pytest.mark.parametrize("seed", range(6))
def test_split(rng, seed):
    x, other = sample(rng, seed, least=5)
    axis = int(rng.integers(-x.example.ndim, x.example.ndim))
    model, feed = single_op("Split", x, axis=axis, num_outputs=2, outputs=2)
    check(model, feed, other)


@pytest.mark.parametrize("shape", [[0, -1], [-1, 2, 0], [4, 0, 2, -1], [48]], ids=str)
@pytest.mark.parametrize("fed", [False, True])
def test_reshape(rng, shape, fed):
    x = dynamic(random_array(rng, (4, 3, 4)), "n", 3, "m")
    check(*single_op("Reshape", x, dynamic(np.array(shape)) if fed else np.array(shape)))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [("DepthToSpace", {"mode": "DCR"}), ("DepthToSpace", {"mode": "CRD"}), ("SpaceToDepth", {})],
)
def test_depth_and_space(rng, op, attributes):
    x = dynamic(random_array(rng, (2, 8, 4, 6)), "n", 8, "h", "w")
    model, feed = single_op(op, x, blocksize=2, **attributes)
    check(model, feed, {"x0": random_array(rng, (1, 8, 2, 2))})


def test_shape_arithmetic_leaves_no_operators_when_it_can(rng):
    model = text_model("""
        g (float[n, 6, 4] x) => (float[n, 24] y) <int64[1] first = {0}, int64[1] rest = {-1}> {
            shape = Shape(x)
            n = Gather(shape, first)
            target = Concat <axis = 0> (n, rest)
            y = Reshape(x, target)
        }""")
    conversions = check(model, *({"x": random_array(rng, (n, 6, 4))} for n in (2, 5, 1)))
    assert conversions["onert"].ops == {"RESHAPE": 1}


def test_constant_pads_stay_known_beside_computed_ones(rng):
    """PyTorch shuffles its list of pads into ONNX's order. A convolution needs fixed channels."""
    model = text_model(f"""
        g (float[1, 2, 5, 5] x, int64[4] amounts, float[3, 2, 3, 3] w) => (y)
          <int64[4] zeros = {{0, 0, 0, 0}}, int64[2] pairs = {{-1, 2}}, int64[1] flat = {{-1}},
           int64[1] start = {{{-END}}}, int64[1] zero = {{0}}> {{
            listed = Concat <axis = 0> (amounts, zeros)
            paired = Reshape(listed, pairs)
            reversed = Slice(paired, flat, start, zero, flat)
            columns = Transpose(reversed)
            pads = Reshape(columns, flat)
            padded = Pad(x, pads)
            y = Conv(padded, w)
        }}""")
    x, w = (random_array(rng, shape, np.float32) for shape in ([1, 2, 5, 5], [3, 2, 3, 3]))
    feeds = [{"x": x, "amounts": np.array(pads), "w": w} for pads in ([0, 1, 2, 0], [1, 1, 0, 3])]
    for conversion in check(model, *feeds).values():
        assert conversion.report["outputs"][0]["shape"][:2] == [1, 3]


def test_broadcast_along_every_other_of_six_axes(rng):
    graph = "g (float[4, 3, 8] x) => (y) <int64[3] repeats = {2, 3, 2}> { y = Tile(x, repeats) }"
    check_text(rng, graph)


@pytest.mark.parametrize("element", ["int64", "float"])
def test_arithmetic_on_a_reshape_of_a_shared_tensor(rng, element):
    graph = f"""
        g ({element}[6] a, {element}[2, 3] b) => (y, z) <int64[2] sizes = {{2, 3}}> {{
            square = Mul(a, a)
            shared = Add(square, a)
            view = Reshape(shared, sizes)
            product = Mul(view, b)
            y = Neg(product)
            z = Neg(shared)
        }}"""
    check_text(rng, graph)


def test_tile_of_wide_integers_along_three_axes(rng):
    graph = """
        g (int64[4, 3, 2, 2] x) => (y) <int64[4] repeats = {1, 2, 3, 3}> { y = Tile(x, repeats) }"""
    check_text(rng, graph)


@pytest.mark.parametrize(
    "tail",
    [
        "r = Reshape(a, shape) y = Transpose(r)",
        "r = Reshape(a, shape) sizes = Shape(r) y = ConstantOfShape(sizes)",
        """y = If(take) <
            then_branch = t () => (u) { r = Reshape(a, shape) u = Sign(r) },
            else_branch = e () => (v) { n = Sign(a) s = Reshape(n, shape) v = Transpose(s) }>""",
    ],
    ids=["read", "measured", "in a branch"],
)
def test_reshape_to_another_shape_in_each_run(rng, tail):
    graph = f"g (float[12] x, int64[2] shape, bool take) => (y) {{ a = Relu(x) {tail} }}"
    check_text(
        rng, graph, *({"shape": shape, "take": False} for shape in ([2, 6], [3, 4], [12, 1]))
    )


@pytest.mark.parametrize(("dtype", "shape"), [("float", [2, 3, 1, 2, 4]), ("int32", [2, 4])])
def test_one_column_of_a_tensor_that_run_time_pads_may_crop(rng, dtype, shape):
    graph = f"""g ({dtype}{shape} x, int64[2] pads) => (rest, y)
          <int64[1] axes = {{0}}, int64[2] parts = {{3, 1}}> {{
            padded = Pad(x, pads, "", axes)
            rest, y = Split<axis = -1>(padded, parts)
        }}"""
    check_text(rng, graph, {"pads": [1, 2]}, {"pads": [-1, 0]})


def test_arithmetic_on_a_reshape_of_a_shared_reshape(rng):
    """The profile raises the reduction's rank, so its result is a reshape."""
    model = text_model("""
        g (int32[1, 1, 4] x, int32[8, 8] rows) => (least, places, picked)
          <int64[1] one = {1}, int64[1] two = {2}, int64[3] repeats = {1, 2, 2}> {
            tiled = Tile(x, repeats)
            reduced = ReduceMin(tiled, two)
            least, places = TopK <axis = 1, largest = 0> (reduced, one)
            picked = Gather(reduced, rows)
        }""")
    feed = {"x": random_array(rng, (1, 1, 4), np.int32), "rows": np.zeros((8, 8), np.int32)}
    check(model, feed, flags=["--profile", "npu"])
