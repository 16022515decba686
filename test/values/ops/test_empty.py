"""Tensors that are fed empty, or turn out so, as a detector's do when it finds nothing."""

import numpy as np
import pytest
from harness import check, check_files, check_text, convert, random_array, run_reference, text_model

# Each gives y from `rows`, which is [count, 2, 3, 4], and `flat`, which is [count, 24].
USES = {
    "unary": "y = Tanh(rows)",
    "scalar": "y = Mul(rows, half)",
    "scalar_first": "y = Div(half, rows)",
    "channel": "y = Add(rows, four)",
    "outer": "t = Transpose(flat) a = Unsqueeze(t, last) b = Unsqueeze(t, one) y = Sub(a, b)",
    "same_shape": "n = Neg(rows) y = Max(rows, n)",
    "comparison": "y = Less(rows, half)",
    "select": "c = Less(rows, four) y = Where(c, half, rows)",
    "logic": "c = Less(rows, half) d = Less(four, half) y = And(c, d)",
    "integers": "i = Cast<to = 7>(rows) y = Add(i, last)",
    "wide_integers": "i = Cast<to = 7>(rows) y = Add(i, huge)",
    "clip": "y = Clip(rows, half)",
    "sum_of_nothing": "y = ReduceSum(rows, first)",
    "sum_of_all": "y = ReduceSum(flat)",
    "sum_of_each": "y = ReduceSum(rows, last)",
    "product_of_nothing": "y = ReduceProd(flat, first)",
    "max_of_nothing": "y = ReduceMax(flat, first)",
    "max_of_each": "y = ReduceMax(flat, last)",
    "mean_of_each": "y = ReduceMean(rows, last)",
    "arg_max": "y = ArgMax<axis = 1>(flat)",
    "softmax": "y = Softmax(flat)",
    "running_sum": "zero = Squeeze(first) y = CumSum(flat, zero)",
    "top_k": "y, where = TopK(flat, two)",
    "transpose": "y = Transpose<perm = [2, 0, 3, 1]>(rows)",
    "inner_transpose": "y = Transpose<perm = [0, 1, 3, 2]>(rows)",
    "concat": "y = Concat<axis = 0>(rows, x)",
    "concat_beside": "y = Concat<axis = 1>(flat, flat)",
    "slice": "y = Slice(rows, first, two, last)",
    "integer_slice": "i = Cast<to = 7>(rows) y = Slice(i, one, two, last)",
    "gather": "y = Gather<axis = 1>(flat, picks)",
    "gather_by": "i = ArgMax<axis = 3>(rows) y = Gather(four, i)",
    "pad": "y = Pad(flat, pads)",
    "expand": "u = Unsqueeze(flat, last) y = Expand(u, two)",
    "dense": "y = MatMul(rows, weights)",
    "products": "t = Transpose<perm = [0, 1, 3, 2]>(rows) y = MatMul(rows, t)",
    "shared_matrix": "m = ReduceMax(x, first) t = Reshape(m, single) y = MatMul(rows, t)",
    "no_rows": "t = Transpose<perm = [1, 2, 0, 3]>(rows) u = Reshape(x, turned) y = MatMul(t, u)",
    "contraction": "t = Transpose(flat) y = MatMul(t, flat)",
    "conv": "y = Conv(rows, filters)",
    "depthwise": "y = Conv<group = 2>(rows, taps)",
    "pool": "y = MaxPool<kernel_shape = [2, 2]>(rows)",
    "average": "y = GlobalAveragePool(rows)",
    "resize": 'y = Resize<mode = "linear">(rows, , scales)',
    "layer_norm": "y = LayerNormalization(rows, four)",
}


@pytest.mark.parametrize("name", USES)
def test_use_of_an_empty_tensor(rng, name):
    model = text_model(f"""
        g(float[3, 2, 3, 4] x, int64[1] count) => (y)
        <int64[1] first = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] last = {{-1}},
         int64[2] picks = {{5, 1}}, int64[4] pads = {{1, 0, 0, 2}}, float half = {{0.5}},
         float[4] four = {{1, -2, 0.25, 3}}, float[4] scales = {{1, 1, 2, 2}},
         float[4, 2] weights = {{1, 2, 3, 4, 5, 6, 7, 8}}, float[2, 1, 1, 2] taps = {{1, 2, 3, 4}},
         float[1, 2, 2, 1] filters = {{1, 2, 3, 4}}, int64[4] single = {{1, 2, 4, 3}},
         int64[4] turned = {{2, 3, 4, 3}}, int64 huge = {{1099511627776}}> {{
            rows = Slice(x, first, count)
            flat = Flatten(rows)
            {USES[name]}
        }}""")
    x = random_array(rng, (3, 2, 3, 4))
    check(model, *({"x": x, "count": np.array([count])} for count in (0, 2, 0, 0, 3, 1)))


# Each gives y from `part`, of which any one axis may be empty.
USES_ALONG_ANY_AXIS = {
    "softmax": "y = Softmax(part)",
    "log_softmax": "y = LogSoftmax(part)",
    "hardmax": "y = Hardmax(part)",
    "first_hardmax": "y = Hardmax<axis = 0>(part)",
    "strided_slice": "y = Slice(part, zero, far, last, two)",
    "backward_slice": "y = Slice(part, last, near, one, last)",
    "one_integer_column": "i = Cast<to = 7>(part) y = Slice(i, one, two, last)",
    "one_integer_row": "i = Cast<to = 7>(part) y = Slice(i, zero, one, zero)",
    "sum": "y = ReduceSum(part, one)",
    "running_sum": "axis = Squeeze(last) y = CumSum(part, axis)",
    "transpose": "y = Transpose(part)",
    "tile": "i = Cast<to = 7>(part) y = Tile(i, repeats)",
    "triangle": "y = Trilu(part)",
    "positions": "y = NonZero(part)",
}


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("name", USES_ALONG_ANY_AXIS)
def test_use_of_a_tensor_with_any_axis_empty(rng, name, axis):
    model = text_model(f"""
        g(float[3, 3, 3] x, int64[1] count) => (y)
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] last = {{-1}},
         int64[1] far = {{9}}, int64[1] near = {{-9}}, int64[3] repeats = {{2, 1, 3}},
         int64[1] cut = {{{axis}}}> {{
            part = Slice(x, zero, count, cut)
            {USES_ALONG_ANY_AXIS[name]}
        }}""")
    x = random_array(rng, (3, 3, 3)) * 5
    check(model, *({"x": x, "count": np.array([count])} for count in (0, 2, 0, 3, 1)))


def test_images_that_a_window_must_fit_need_no_guards(rng):
    model = text_model("""
        g(float[1, 2, h, w] x) => (y) <float half = {0.5}> {
            pooled = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(x)
            y = Sub(half, pooled)
        }""")
    feeds = ({"x": random_array(rng, (1, 2, *size))} for size in [(3, 3), (8, 5)])
    assert "BROADCAST_TO" not in check(model, *feeds)["onert"].ops


# Each gives y from `image`, which is [2, 2, 3, 4] but for one of these axes.
USES_OF_AN_INPUT = {
    "y = Conv<pads = [0, 0, 1, 1]>(image, filters)": (0, 2),
    "y = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(image, filters)": (2,),
    "y = Conv<group = 2, pads = [2, 2, 2, 2]>(image, taps)": (0, 2),
    "y = ConvTranspose(image, spread)": (0, 2),
    "y = MaxPool<kernel_shape = [2, 2], pads = [1, 1, 1, 1]>(image)": (0, 1),
    'y = Resize<mode = "linear">(image, , scales)': (0, 1, 2),
    "t = Transpose<perm = [0, 1, 3, 2]>(image) y = MatMul(t, image)": (0, 2),
    "t = Transpose<perm = [0, 1, 3, 2]>(image) y = MatMul(image, t)": (2,),
    "y = Hardmax<axis = 2>(image)": (2,),
}


@pytest.mark.parametrize(
    ("use", "axis"), [(use, axis) for use, axes in USES_OF_AN_INPUT.items() for axis in axes]
)
def test_an_input_that_may_be_empty(rng, use, axis):
    def shape(size):
        return [size if index == axis else other for index, other in enumerate((2, 2, 3, 4))]

    model = text_model(f"""
        g(float[{", ".join(map(str, shape("n")))}] image) => (y)
        <float[4] scales = {{1, 1, 2, 2}}, float[2, 1, 1, 2] taps = {{1, 2, 3, 4}},
         float[2, 1, 2, 1] spread = {{1, 2, 3, 4}},
         float[1, 2, 2, 1] filters = {{1, 2, 3, 4}}> {{ {use} }}""")
    feeds = ({"image": random_array(rng, shape(size))} for size in (2, 0, 3, 0, 1))
    check(model, *feeds, flags=["--dim", "n=0..8"], targets=["litert"])


def test_a_size_that_must_equal_one_that_may_be_zero(rng):
    model = text_model("g(float[2, 3, n] a, float[2, m, 4] b) => (y) { y = MatMul(a, b) }")
    feeds = [
        {"a": random_array(rng, (2, 3, size)), "b": random_array(rng, (2, size, 4))}
        for size in (2, 0)
    ]
    for name in "nm":
        check(model, *feeds, flags=["--dim", f"{name}=0..8"], targets=["litert"])


def test_a_sum_over_nothing_keeps_its_bias(rng):
    model = text_model("""g(float[2, n] a, float[n, 3] b) => (y) <float[3] bias = {1, -2, 3}> {
        z = Gemm(a, b, bias)
        y = Relu(z)
    }""")
    feeds = ({"a": random_array(rng, (2, n)), "b": random_array(rng, (n, 3))} for n in (0, 2, 0))
    check(model, *feeds, targets=["litert"])


def test_a_slice_of_a_dynamic_tensor_that_ends_at_zero(rng):
    model = text_model("""g(float[2, n] x) => (y) <int64[1] zero = {0}> {
        y = Slice(x, zero, zero, zero)
    }""")
    check(model, {"x": random_array(rng, (2, 3))})


def test_a_target_that_takes_no_empty_input_says_so(tmp_path):
    model = text_model("g(float[n] x) => (y) { y = Relu(x) }")
    for target, warnings in [("onert", ["empty-input"]), ("litert", [])]:
        assert convert(model, tmp_path, target, ["--dim", "n=0..8"]).codes("warnings") == warnings


def test_product_over_no_elements(rng):
    graph = """
        g (float[3, 2, 1] x) => (float[3, 2, 2] y) <int64[1] one = {1}, int64[1] two = {2}> {
            rows = Slice(x, one, one, two)
            columns = Transpose <perm = [0, 2, 1]> (rows)
            y = MatMul(rows, columns)
        }"""
    check_text(rng, graph)


@pytest.mark.parametrize(
    "use",
    [
        "y = Mul(some, row)",
        "above = Greater(some, half) y = Where(above, some, row)",
        "y = ReduceSum(some, zero)",
        "y = ReduceSum(some, one)",
        "whole = Cast <to = 7> (some) y = Add(whole, one)",
        "flags = Greater(some, half) y = Slice(flags, one, end, zero, two)",
    ],
)
@pytest.mark.parametrize(
    "source", ["some = Slice(x, one, end, zero)", "some = Compress <axis = 0> (x, keep)"]
)
def test_tensor_that_turns_out_empty(rng, source, use):
    graph = f"""
        g (float[n, 4] x, float[4] row, bool[n] keep) => (y)
          <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}},
           int64[1] end = {{{2**63 - 1}}}, float half = {{0.5}}> {{
            {source}
            {use}
        }}"""
    runs = [{"n": len(keep), "keep": keep} for keep in ([1, 0, 1], [0], [1, 1])]
    check_text(rng, graph, *runs)


def test_broadcast_along_another_axis_than_the_empty_one(rng):
    graph = f"""
        g (float[8, n, 4] x) => (y)
          <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] end = {{{2**63 - 1}}}> {{
            some = Slice(x, one, end, one)
            first = Slice(some, zero, one, zero)
            y = Add(some, first)
        }}"""
    check_text(rng, graph, {"n": 3}, {"n": 1}, {"n": 2})


def test_loop_whose_result_is_always_empty(rng):
    graph = """
        g (float[2, 3] x, int64 count) => (float[2, 0] y) <int64[1] one = {1}> {
            nothing = Slice(x, one, one, one)
            y = Loop(count, , nothing) <
                body = step (int64 i, bool go, float[2, 0] a) => (bool on, float[2, 0] b) {
                    on = Identity(go)
                    b = Neg(a)
                }>
        }"""
    check_text(rng, graph, {"count": 2})


def test_product_of_positions_that_may_be_none(rng):
    graph = """
        g (float[2, 3] x) => (y) {
            rows = NonZero(x)
            columns = Transpose(rows)
            y = MatMul(rows, columns)
        }"""
    check_text(rng, graph, {}, {"x": np.zeros((2, 3))}, {"x": np.eye(2, 3)})


@pytest.mark.parametrize(("start", "step"), [(0, 2), (1, 3), (-1, -2), (-2, -3)])
def test_strided_slice_that_takes_nothing(rng, start, step):
    graph = f"""
        g (float[n, m] x) => (y)
          <int64[2] starts = {{-1, {start}}}, int64[2] ends = {{{2**63 - 1}, {start}}},
           int64[2] axes = {{1, 0}}, int64[2] steps = {{2, {step}}}> {{
            y = Slice(x, starts, ends, axes, steps)
        }}"""
    check_text(rng, graph, {"n": 5, "m": 3}, {"n": 2, "m": 1})


def test_empty_strided_slice_writes_nothing(rng):
    graph = """
        g (float[4, n] x) => (y) <int64[1] zero = {0}, int64[1] two = {2}> {
            rows = Slice(x, zero, zero, zero, two)
            y = Abs(rows)
        }"""
    # The row is so long that a write past the result cannot go unnoticed.
    check_text(rng, graph, {"n": 1_000_000})


def test_transpose_of_a_constant_in_a_dynamic_shape(rng):
    graph = """
        g (float[3, 4, n, n] x) => (y) {
            none = Slice <axes = [2], starts = [-2], ends = [-2]> (x)
            weights = Softmax <axis = 1> (none)
            y = Transpose <perm = [0, 2, 3, 1]> (weights)
        }"""
    check_text(rng, graph, {"n": 6}, {"n": 3}, opset=9)


@pytest.mark.parametrize(
    "layer", ["padded = Pad(part, pads) y = Conv(padded, w)", "y = LRN <size = 3> (part)"]
)
def test_layer_over_an_image_with_no_columns(rng, layer):
    graph = f"""
        g (float[1, 2, 3, 4] x, int64[1] end) => (y)
          <int64[1] zero = {{0}}, int64[1] last = {{3}}, int64[8] pads = {{0, 0, 0, 0, 0, 0, 1, 2}},
           float[1, 2, 1, 2] w = {{1, -2, 3, 4}}> {{
            part = Slice(x, zero, end, last)
            {layer}
        }}"""
    check_text(rng, graph, {"end": [0]}, {"end": [2]})


def test_tile_of_a_dynamic_tensor_that_is_always_empty(rng):
    graph = """
        g (float[4, 3, 1, 6] x, int64[1] end) => (y)
          <int64[1] zero = {0}, int64[1] one = {1}, int64[4] repeats = {2, 1, 2, 2}> {
            none = Slice(x, one, one, one)
            part = Slice(none, zero, end, zero)
            soft = Softsign(part)
            y = Tile(soft, repeats)
        }"""
    check_text(rng, graph, {"end": [0]}, {"end": [2]})


@pytest.mark.parametrize(
    "op", ["LRN<size = 3>", "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"]
)
def test_a_pool_over_an_axis_that_is_fed_empty(rng, tmp_path, op):
    model = text_model(f"g (float[2, c, 4, 4] x) => (y) {{ y = {op}(x) }}")
    full = {"x": random_array(rng, (2, 3, 4, 4))}
    empty = np.zeros((2, 0, 4, 4), np.float32)
    conversion = convert(model, tmp_path, "litert", ["--dim", "c=0..3"])
    check_files(conversion, [{"x": empty}, full], [[empty], *run_reference(model, [full])])


def test_a_pool_does_not_prove_that_an_axis_is_not_empty(rng, tmp_path):
    model = text_model("""
        g (float[2, c, 4, 3] x, float[2, 4, 3, 5] w) => (y) {
            normalized = LRN<size = 1>(x)
            t = Transpose<perm = [0, 2, 1, 3]>(normalized)
            y = MatMul(t, w)
        }""")
    full = {"x": random_array(rng, (2, 3, 4, 3)), "w": random_array(rng, (2, 4, 3, 5))}
    empty = {**full, "x": np.zeros((2, 0, 4, 3), np.float32)}
    conversion = convert(model, tmp_path, "litert", ["--dim", "c=0..3"])
    expected = [[np.zeros((2, 4, 0, 5), np.float32)], *run_reference(model, [full])]
    check_files(conversion, [empty, full], expected)


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div", "Max", "Min"])
def test_broadcast_along_an_axis_before_the_empty_one(rng, tmp_path, op):
    """The reshape is sized during the run, so LiteRT's own kernel does the arithmetic."""
    model = text_model(f"""
        g (float[m] a, int64[3] shape, float[3, 5, n] b) => (y) {{
            rows = Reshape <allowzero = 1> (a, shape)
            y = {op}(rows, b)
        }}""")
    full, empty = (
        {
            "a": random_array(rng, (3 * n,)),
            "shape": np.int64([3, 1, n]),
            "b": random_array(rng, (3, 5, n)),
        }
        for n in (2, 0)
    )
    conversion = convert(model, tmp_path, "litert", ["--dim", "m=0..6", "--dim", "n=0..2"])
    check_files(conversion, [empty, full], [[empty["b"]], *run_reference(model, [full])])


def test_a_profile_turns_no_product_over_nothing_into_a_convolution(tmp_path):
    model = text_model("g (float[n, n] a, float[n, 1] b) => (y) { y = MatMul(a, b) }")
    feeds = [{"a": np.ones((n, n), np.float32), "b": np.ones((n, 1), np.float32)} for n in (1, 0)]
    conversion = convert(model, tmp_path, "litert", ["--dim", "n=0..1", "--profile", "npu"])
    check_files(conversion, feeds, [[feed["a"] @ feed["b"]] for feed in feeds])
