"""The minimal graph of each fault that random graphs have found."""

import numpy as np
import pytest
from harness import check, check_files, convert, random_array, refusal, run_reference, text_model
from onnx import helper

END = 2**63 - 1


def check_text(rng, graph, *runs, opset=21):
    """Each run gives the sizes of the symbols, and the values of inputs that are not random."""
    model = text_model(graph, opset)

    def value_of(declared, run):
        tensor = declared.type.tensor_type
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if declared.name in run:
            return np.asarray(run[declared.name], dtype)
        shape = [run.get(dim.dim_param, dim.dim_value) for dim in tensor.shape.dim]
        return random_array(rng, shape, dtype)

    feeds = [{x.name: value_of(x, run) for x in model.graph.input} for run in runs or [{}]]
    for level in ("-O0", "-O1"):
        check(model, *feeds, flags=[level])


def test_celu_of_a_scalar(rng):
    graph = "g (float x) => (float y) { y = Celu <alpha = 1.5> (x) }"
    check_text(rng, graph, {"x": -1}, {"x": 2})


def test_dequantized_constant_as_an_output(rng):
    graph = """
        g (float[2] x) => (float[2] w, float[2] y)
          <int8[2] stored = {-3, 100}, float scale = {0.25}> {
            w = DequantizeLinear(stored, scale)
            y = Sub(w, x)
        }"""
    check_text(rng, graph)


def test_product_over_no_elements(rng):
    graph = """
        g (float[3, 2, 1] x) => (float[3, 2, 2] y) <int64[1] one = {1}, int64[1] two = {2}> {
            rows = Slice(x, one, one, two)
            columns = Transpose <perm = [0, 2, 1]> (rows)
            y = MatMul(rows, columns)
        }"""
    check_text(rng, graph)


@pytest.mark.parametrize("element", ["int32", "int64"])
@pytest.mark.parametrize("right", ["[3, 2]", "[4, 3, 2]", "[3]"])
def test_product_of_integers(rng, element, right):
    graph = f"g ({element}[n, 1, 2, 3] a, {element}{right} b) => (y) {{ y = MatMul(a, b) }}"
    check_text(rng, graph, {"n": 2}, {"n": 1})


@pytest.mark.parametrize("use", ["y, places = TopK(fixed, one)", "y = LogSoftmax(fixed)"])
@pytest.mark.parametrize(
    "source",
    [
        """fixed = If(c) <
            then_branch = a () => (float[4] negated) { negated = Neg(row) },
            else_branch = b () => (float[4] grown) { grown = Exp(row) }>""",
        """sizes = Shape(x)
        rows = Expand(row, sizes)
        fixed = ReduceSum <keepdims = 0> (rows, zero)""",
    ],
    ids=["branch", "dynamic-shape"],
)
def test_static_shape_that_is_learnt_late(rng, source, use):
    graph = f"""
        g (bool c, float[4] row, float[n, 4] x) => (y)
          <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
            {source}
            {use}
        }}"""
    check_text(rng, graph, {"c": True, "n": 2}, {"c": False, "n": 3})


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
           int64[1] end = {{{END}}}, float half = {{0.5}}> {{
            {source}
            {use}
        }}"""
    runs = [{"n": len(keep), "keep": keep} for keep in ([1, 0, 1], [0], [1, 1])]
    check_text(rng, graph, *runs)


def test_broadcast_along_every_other_of_six_axes(rng):
    graph = "g (float[4, 3, 8] x) => (y) <int64[3] repeats = {2, 3, 2}> { y = Tile(x, repeats) }"
    check_text(rng, graph)


def test_size_that_turns_out_constant(rng):
    graph = """
        g (float[2] x) => (y) <int64[1, 4] row = {-4, 0, 3, 6}> {
            size = Shape(x)
            product = MatMul(size, row)
            y = NonZero(product)
        }"""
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


@pytest.mark.parametrize(
    ("other", "product"),
    [("[3, 4]", "found, w"), ("[2, 3, 4]", "found, w"), ("[2, 4, 2]", "w, found")],
)
def test_product_over_a_size_that_only_one_operand_knows(rng, other, product):
    graph = f"""
        g (float[2, 5] x, bool[5] mask, float{other} w) => (y) {{
            found = Compress <axis = 1> (x, mask)
            y = MatMul({product})
        }}"""
    check_text(rng, graph, {"mask": [1, 0, 1, 1, 0]})


def test_broadcast_along_another_axis_than_the_empty_one(rng):
    graph = f"""
        g (float[8, n, 4] x) => (y)
          <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] end = {{{END}}}> {{
            some = Slice(x, one, end, one)
            first = Slice(some, zero, one, zero)
            y = Add(some, first)
        }}"""
    check_text(rng, graph, {"n": 3}, {"n": 1}, {"n": 2})


def test_prelu_of_a_repeated_scalar(rng):
    graph = """
        g (float x) => (y) <int64[2] sizes = {2, 3}, float[3] slope = {0.5, -1, 2}> {
            repeated = Expand(x, sizes)
            y = PRelu(repeated, slope)
        }"""
    check_text(rng, graph, {"x": -2})


@pytest.mark.parametrize("strides", ["[1, 2]", "[2, 1]"])
def test_padded_convolution_of_a_dynamic_input_with_two_strides(rng, strides):
    graph = f"""
        g (float[n, 2, 6, 8] x, float[3, 2, 3, 3] w) => (y) {{
            y = Conv <auto_pad = "SAME_UPPER", strides = {strides}> (x, w)
        }}"""
    check_text(rng, graph, {"n": 2}, {"n": 1})


@pytest.mark.parametrize("op", ["BitwiseXor", "Mul", "Add"])
def test_arithmetic_that_takes_a_size_beyond_32_bits(rng, op):
    graph = f"""
        g (float[n] x) => (y) <int64[1] large = {{{-(2**33) - 5}}}> {{
            size = Shape(x)
            y = {op}(size, large)
        }}"""
    check_text(rng, graph, {"n": 3}, {"n": 6})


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


def test_size_whose_text_doubles_with_each_layer(rng):
    crops = " ".join(f"x{i + 1} = Slice(x{i}, one, last, last)" for i in range(40))
    graph = (
        f"g (float[2, n] x0) => (x40) <int64[1] one = {{1}}, int64[1] last = {{-1}}> {{ {crops} }}"
    )
    check_text(rng, graph, {"n": 90}, {"n": 83})


@pytest.mark.parametrize(("start", "step"), [(0, 2), (1, 3), (-1, -2), (-2, -3)])
def test_strided_slice_that_takes_nothing(rng, start, step):
    graph = f"""
        g (float[n, m] x) => (y)
          <int64[2] starts = {{-1, {start}}}, int64[2] ends = {{{END}, {start}}},
           int64[2] axes = {{1, 0}}, int64[2] steps = {{2, {step}}}> {{
            y = Slice(x, starts, ends, axes, steps)
        }}"""
    check_text(rng, graph, {"n": 5, "m": 3}, {"n": 2, "m": 1})


@pytest.mark.parametrize("activation", ["Softplus", "Mish"])
def test_logarithm_of_a_tiny_activation(rng, activation):
    graph = f"""
        g (float[8] x) => (y) {{
            tiny = {activation}(x)
            magnitude = Abs(tiny)
            y = Log(magnitude)
        }}"""
    check_text(rng, graph, {"x": [-60, -25, -17, -14, -8, 0.5, 30, 200]})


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


def test_window_over_what_a_loop_has_grown(rng):
    graph = """
        g (float[1, 1, 1] x) => (y) <int64 trips = {3}, float[1, 1, 3] w = {1, -2, 3}> {
            grown = Loop(trips, , x) <body = b (int64 i, bool on, float[1, 1, ?] part)
                                        => (bool still, float[1, 1, ?] more) {
                still = Identity(on)
                more = Concat <axis = -1> (part, x)
            }>
            y = Conv(grown, w)
        }"""
    check_text(rng, graph)


def test_tile_of_wide_integers_along_three_axes(rng):
    graph = """
        g (int64[4, 3, 2, 2] x) => (y) <int64[4] repeats = {1, 2, 3, 3}> { y = Tile(x, repeats) }"""
    check_text(rng, graph)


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


def test_attention_with_a_number_of_heads_that_data_decides(rng):
    graph = """g (float[18] x, int64[4] shape, float[2, 1, 3, 3] k, float[2, 1, 3, 3] v) => (y) {
            q = Reshape(x, shape)
            y = Attention<scale = 0.5>(q, k, v)
        }"""
    check_text(rng, graph, {"shape": [2, 1, 3, 3]}, {"shape": [2, 3, 1, 3]}, opset=23)


def test_branches_whose_shapes_agree_only_in_the_first_run(rng):
    graph = """g (float[2] x, bool take, float[2] scale, int32[n] picks) => (early, y, late)
          <float limit = {-1}, float[2] bounds = {0.05, -0.85}, int64[2] pads = {1, 0}> {
            squares = Mul(x, x)
            total = ReduceSum<keepdims = 0>(squares)
            chosen = If(take) <
                then_branch = t () => (u) { u = Add(squares, bounds) },
                else_branch = e () => (v) { w = Mul(squares, scale) v = Gather(w, picks) }>
            shares = LpNormalization<p = 1>(chosen)
            early = GreaterOrEqual(limit, total)
            y = Greater(bounds, shares)
            padded = Pad<mode = "reflect">(x, pads)
            late = Softmax(padded)
        }"""
    runs = ({"x": [1.37, -0.11], "take": True, "picks": picks} for picks in ([1, 0], [0], [1] * 3))
    check_text(rng, graph, *runs)


@pytest.mark.parametrize(("dtype", "shape"), [("float", [2, 3, 1, 2, 4]), ("int32", [2, 4])])
def test_one_column_of_a_tensor_that_run_time_pads_may_crop(rng, dtype, shape):
    graph = f"""g ({dtype}{shape} x, int64[2] pads) => (rest, y)
          <int64[1] axes = {{0}}, int64[2] parts = {{3, 1}}> {{
            padded = Pad(x, pads, "", axes)
            rest, y = Split<axis = -1>(padded, parts)
        }}"""
    check_text(rng, graph, {"pads": [1, 2]}, {"pads": [-1, 0]})


def test_shape_that_a_loop_and_a_reshape_both_read(rng):
    """The static nodes take over the memory of any tensor that onert frees too early."""
    graph = """
        g (int64[n] a, int64[n] b, float[4, 3, 4] x, float[4] row) => (copy, sums, shifted, image)
          <int64 zero = {0}, float[1, 3, 1] weight = {0.5, -0.5, 0.8}> {
            product = Mul(a, b)
            copy = Identity(x)
            sums = CumSum <exclusive = 1> (product, zero)
            shifted = Add(copy, row)
            image = Conv <strides = [3]> (copy, weight)
        }"""
    check_text(rng, graph, {"n": 3}, {"n": 2})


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


def test_a_comparison_with_nan_whose_result_is_moved_as_integers():
    model = text_model("""
        g (float[1, 2, 2, 2] x, float[2] divisor, float[3, 1] limit) => (y) {
            quotient = Div(x, divisor)
            mean = GlobalAveragePool(quotient)
            above = Greater(limit, mean)
            y = Transpose(above)
        }""")
    x = np.float32([1, 1, 1, -1, 1, -1, 1, -1]).reshape(1, 2, 2, 2)
    check(model, {"x": x, "divisor": np.float32([1, 0]), "limit": np.float32([[-1], [1], [2]])})


@pytest.mark.parametrize(
    "op", ["LRN<size = 3>", "MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>"]
)
def test_a_pool_over_an_axis_that_is_fed_empty(rng, tmp_path, op):
    model = text_model(f"g (float[2, c, 4, 4] x) => (y) {{ y = {op}(x) }}")
    full = {"x": random_array(rng, (2, 3, 4, 4))}
    empty = np.zeros((2, 0, 4, 4), np.float32)
    conversion = convert(model, tmp_path, "litert", ["--dim", "c=0..3"])
    check_files(conversion, [{"x": empty}, full], [[empty], *run_reference(model, [full])])


def test_a_refusal_within_a_branch_does_not_make_the_if_invalid():
    model = text_model("""
        g (bool take, bool[n] a, bool[m] b, int64 i) => (y) {
            y = If(take) <
                then_branch = t () => (u) { u = Identity(a) },
                else_branch = e () => (v) { s = SequenceConstruct(a, b) v = SequenceAt(s, i) }>
        }""")
    assert refusal(model).codes() == ["dynamic-shape"]
