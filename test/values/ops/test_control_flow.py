import numpy as np
import pytest
from harness import check, check_text, dynamic, model_of, random_array, refusal, text_model
from onnx import TensorProto, helper

ROWS = {"static": 2, "dynamic": "n"}


def feeds_for(rng, rows, name, values):
    """A feed for each value of the scalar `name`, with an `x` that changes size if it may."""
    sizes = [2, 4, 1, 3, 2] if rows == "dynamic" else [2] * 5
    return [
        {"x": random_array(rng, (size, 3)), name: np.array(value)}
        for size, value in zip(sizes, values, strict=True)
    ]


# The nodes of each branch, which give a and b.
BRANCHES = {
    "arithmetic": ("a = Relu(x) b = Neg(x)", "a = Abs(x) b = Add(x, x)"),
    "passed_through": ("a = Identity(x) b = Identity(x)", "a = Neg(x) b = Identity(a)"),
    "constant": (
        "a = Constant<value = float[1, 3] {1, 2, 3}>() b = Identity(a)",
        "a = Identity(x) b = Constant<value = float[2, 1] {4, 5}>()",
    ),
    "other_sizes": (
        "a = Concat<axis = 0>(x, x) b = Transpose(x)",
        "a = Neg(x) b = Concat<axis = 1>(x, x)",
    ),
    "sizes": (
        "s = Shape(x) a = ConstantOfShape(s) t = Expand(s, s2) b = Cast<to = 1>(t)",
        "s = Size(x) t = Cast<to = 1>(s) a = Mul(x, t) b = Sub(a, x)",
    ),
    "nested": (
        """total = ReduceSum<keepdims = 0>(x) positive = Greater(total, zero)
        a = If(positive) <then_branch = p() => (float[?, ?] u) { u = Concat<axis = 0>(x, x) },
                          else_branch = q() => (float[?, ?] v) { v = Mul(x, total) }>
        b = Neg(a)""",
        "a = Neg(x) b = Abs(x)",
    ),
}


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("name", BRANCHES)
def test_if(rng, name, rows):
    first, second = BRANCHES[name]
    model = text_model(f"""
        g(float[{ROWS[rows]}, 3] x, bool c) => (float[?, ?] y, float[?, ?] z, float[?, ?] w)
        <float zero = {{0}}, int64[2] s2 = {{2, 2}}> {{
            y, z = If(c) <then_branch = t() => (float[?, ?] a, float[?, ?] b) {{ {first} }},
                          else_branch = e() => (float[?, ?] a, float[?, ?] b) {{ {second} }}>
            w = Concat<axis = 0>(y, y)
        }}""")
    check(model, *feeds_for(rng, rows, "c", [True, False, False, True, True]))


@pytest.mark.parametrize("element", ["int32", "int64", "bool"])
def test_if_gives_scalars_of_other_types(rng, element):
    to = getattr(TensorProto, element.upper())
    model = text_model(f"""
        g(float[n, 3] x, bool c) => ({element} y) {{
            y, unused = If(c) <
                then_branch = t() => ({element} a, float[?, ?] b) {{
                    s = Size(x) a = Cast<to = {to}>(s) b = Neg(x) }},
                else_branch = e() => ({element} a, float[?, ?] b) {{
                    a = Cast<to = {to}>(c) b = Abs(x) }}>
        }}""")
    check(model, *feeds_for(rng, "dynamic", "c", [True, False, True, True, False]))


# The nodes of a body, which give the carried p and q from a and b.
BODIES = {
    "arithmetic": "p = Add(a, x) q = Mul(b, a)",
    "swapped": "p = Identity(b) q = Identity(a)",
    "passed_through": "p = Identity(a) q = Identity(x)",
    "duplicate": "p = Add(a, b) q = Identity(p)",
    "constant": "p = Constant<value = float[1, 3] {1, 2, 3}>() q = Add(b, a)",
    "growing": "p = Concat<axis = 0>(a, x) m = ReduceMax(p) q = Add(b, m)",
    "index": "f = Cast<to = 1>(i) p = Add(a, f) s = Size(x) t = Cast<to = 1>(s) q = Mul(b, t)",
    "branching": """total = ReduceSum<keepdims = 0>(b) positive = Greater(total, zero)
        p = If(positive) <then_branch = t() => (float[?, ?] u) { u = Concat<axis = 0>(a, x) },
                          else_branch = e() => (float[?, ?] v) { v = Neg(a) }>
        q = Neg(b)""",
    "nested": """p = Loop(i, go, a) <body = inner(int64 j, bool d, float[?, ?] u)
                                         => (bool e, float[?, ?] v) {
            e = Identity(d) v = Add(u, b) }>
        q = Add(b, x)""",
}


def loop_model(body, rows, trips=None):
    fed, stored = ("", f", int64 trips = {{{trips}}}") if trips else (", int64 trips", "")
    return text_model(f"""
        g(float[{ROWS[rows]}, 3] x{fed}) => (float[?, ?] y, float[?, ?] z)
        <float zero = {{0}}, bool go = {{1}}{stored}> {{
            first = Relu(x)
            y, last = Loop(trips, go, first, x) <
                body = step(int64 i, bool c, float[?, ?] a, float[?, ?] b)
                       => (bool more, float[?, ?] p, float[?, ?] q) {{
                    more = Identity(c) {body} }}>
            z = Add(last, last)
        }}""")


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("name", BODIES)
def test_loop_of_run_time_length(rng, name, rows):
    check(loop_model(BODIES[name], rows), *feeds_for(rng, rows, "trips", [3, 0, 4, -1, 1]))


@pytest.mark.parametrize("flags", [[], ["--unroll"]])
@pytest.mark.parametrize("name", BODIES)
def test_loop_of_static_length(rng, name, flags):
    feeds = [{"x": random_array(rng, (2, 3))} for _ in range(3)]
    for conversion in check(loop_model(BODIES[name], "static", 3), *feeds, flags=flags).values():
        assert ("WHILE" in conversion.ops) == (not flags)


# The nodes that give a scan output's row, and its element type.
SCAN_ROWS = {
    "float": ("row = Mul(a, x)", "float[?, ?]"),
    "index": ("row = Identity(i)", "int64"),
    "bool": ("row = Greater(a, x)", "bool[?, ?]"),
    "constant": ("row = Constant<value = float[2] {1, 2}>()", "float[2]"),
    "sized_inside": (
        "start = Unsqueeze(i, axis) end = Add(start, one) row = Slice(table, start, end)",
        "float[?]",
    ),
}


@pytest.mark.parametrize("length", ["fed", "size", "condition"])
@pytest.mark.parametrize("name", SCAN_ROWS)
def test_scan_outputs(rng, name, length):
    nodes, row = SCAN_ROWS[name]
    trips = {"fed": "limit", "size": "rows", "condition": "most"}[length]
    more = "Less(i, limit)" if length == "condition" else "Identity(c)"
    model = text_model(f"""
        g(float[n, 3] x, int64 limit) => (y, stack)
        <bool go = {{1}}, int64[1] axis = {{0}}, int64[1] one = {{1}}, int64 zero = {{0}},
         int64 most = {{9223372036854775807}}, float[6] table = {{1, 2, 3, 4, 5, 6}}> {{
            shape = Shape(x)
            rows = Gather(shape, zero)
            y, stack = Loop({trips}, go, x) <
                body = step(int64 i, bool c, float[?, ?] a) => (bool more, float[?, ?] p, {row} row)
                {{ more = {more} p = Add(a, x) {nodes} }}>
        }}""")
    check(model, *feeds_for(rng, "dynamic", "limit", [3, 1, 4, 2, 1]))


@pytest.mark.parametrize(("row", "nodes"), [("float[3]", "Neg(a)"), ("int64", "Identity(i)")])
def test_scan_output_without_iterations_is_empty(rng, row, nodes):
    model = text_model(f"""
        g(float[3] x, int64 trips) => (y, stack) {{
            y, stack = Loop(trips, , x) <
                body = step(int64 i, bool c, float[3] a) => (bool more, float[3] p, {row} row) {{
                    more = Identity(c) p = Add(a, x) row = {nodes} }}>
        }}""")
    check(model, *({"x": random_array(rng, 3), "trips": np.array(n)} for n in [2, 0, 3]))


def test_loop_grows_from_an_empty_tensor(rng):
    model = text_model("""
        g(float[n, 3] x, int64 trips) => (y) <float[0, 3] none = {}, bool go = {1}> {
            grown = Loop(trips, go, none) <
                body = step(int64 i, bool c, float[?, 3] a) => (bool more, float[?, 3] p) {
                    more = Identity(c) p = Concat<axis = 0>(a, x) }>
            y = Concat<axis = 0>(grown, x)
        }""")
    check(model, *feeds_for(rng, "dynamic", "trips", [2, 0, 3, 1, 0]))


def test_while_loop_on_data(rng):
    model = text_model("""
        g(float[n, 3] x, float limit) => (y) {
            peak = ReduceL1<keepdims = 0>(x)
            starts = Less(peak, limit)
            y = Loop("", starts, x) <
                body = step(int64 i, bool c, float[?, 3] a) => (bool more, float[?, 3] p) {
                    p = Add(a, a) now = ReduceL1<keepdims = 0>(p) more = Less(now, limit) }>
        }""")
    check(model, *feeds_for(rng, "dynamic", "limit", np.float32([0, 100, 0, 30, 500])))


def test_a_blocker_in_a_body_is_reported_once():
    model = loop_model("p = local.Unknown(a) q = Concat<axis = 0>(b, x)", "static")
    assert refusal(model).codes() == ["unknown-operator"]


def test_a_carried_value_that_changes_rank_is_refused():
    model = loop_model("p = ReduceSum<keepdims = 0>(a) q = Neg(b)", "static")
    assert refusal(model).codes()[0] == "unknown-rank"


def scan_body():
    """Takes a state and two slices; gives the state and two rows."""
    nodes = [
        helper.make_node("Mul", ["u", "v"], ["product"]),
        helper.make_node("Sub", ["product", "state"], ["next"]),
        helper.make_node("Add", ["next", "u"], ["row"]),
    ]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (["state", "u", "v"], ["next", "row", "product"])
    )
    return helper.make_graph(nodes, "body", inputs, outputs)


@pytest.mark.parametrize("seed", range(8))
def test_scan(rng, seed):
    axes = [int(axis) for axis in rng.integers(-3, 3, 2)]
    node = helper.make_node(
        "Scan",
        ["s", "a", "b"],
        ["last", "rows", "products"],
        body=scan_body(),
        num_scan_inputs=2,
        scan_input_axes=axes,
        scan_input_directions=rng.integers(2, size=2),
        scan_output_axes=rng.integers(-3, 3, 2),
        scan_output_directions=rng.integers(2, size=2),
    )

    def shapes(steps, rows):
        scanned = [[*[rows, 3][: axis % 3], steps, *[rows, 3][axis % 3 :]] for axis in axes]
        return dict(zip("sab", [[rows, 3], *scanned], strict=True))

    sizes = [(4, 2), (1 if seed & 1 else 4, 5 if seed & 2 else 2)]
    feeds = [{k: random_array(rng, v) for k, v in shapes(*size).items()} for size in sizes]
    declared = shapes("steps" if seed & 1 else 4, "rows" if seed & 2 else 2)
    inputs = {name: dynamic(feeds[0][name], *shape) for name, shape in declared.items()}
    model = model_of([node], inputs, node.output, opset=16)
    check(model, *feeds, flags=["--unroll"] if seed & 4 else [])


@pytest.mark.parametrize("lengths", ["", "lengths"])
def test_batched_scan(rng, lengths):
    node = helper.make_node(
        "Scan",
        [lengths, "s", "a", "b"],
        ["last", "rows", "products"],
        body=scan_body(),
        num_scan_inputs=2,
        directions=[0, 0 if lengths else 1],
    )
    feed = {"s": random_array(rng, (2, 3))} | {k: random_array(rng, (2, 4, 3)) for k in "ab"}
    if lengths:
        feed[lengths] = np.array([2, 4])
    check(model_of([node], feed, node.output, opset=8), feed)


# Each gives y from `late`, which has the shape of x, and its parts `row` and `one`.
LATE_OPERANDS = {
    "top_k": "y, where = TopK(late, two)",
    "log_softmax": "y = LogSoftmax(late)",
    "fill": "y = Pad(x, pads, one)",
    "dense_bias": "y = Gemm(x, weights, row)",
    "conv_bias": "i = Reshape(x, image) w = Reshape(weights, filters) y = Conv(i, w, row)",
    "conv_weights": "i = Reshape(x, image) w = Reshape(late, filters) y = Conv(i, w)",
    "update": "part = Unsqueeze(row, first) y = ScatterND(x, place, part)",
    "indices": "best = ArgMax(late) y = Gather(x, best)",
    "choice": "positive = Greater(x, weights) y = Where(positive, x, one)",
}


@pytest.mark.parametrize("name", LATE_OPERANDS)
def test_an_operand_that_is_allocated_only_at_run_time(rng, name):
    """onert treats what follows an If as dynamic, though its shape is static."""
    model = text_model(f"""
        g(float[3, 3] x, bool c) => (y)
        <int64 zero = {{0}}, int64[1] two = {{2}}, int64[1] first = {{0}},
         int64[1, 1] place = {{1}},
         int64[4] pads = {{1, 0, 0, 1}}, int64[4] image = {{1, 3, 3, 1}},
         int64[4] filters = {{3, 3, 1, 1}},
         float[3, 3] weights = {{1, 2, 3, 0, 1, 0, -1, 2, 0}}> {{
            late = If(c) <then_branch = t() => (float[3, 3] a) {{ a = Neg(x) }},
                          else_branch = e() => (float[3, 3] b) {{ b = Abs(x) }}>
            row = Gather(late, zero) one = Gather(row, zero)
            {LATE_OPERANDS[name]}
        }}""")
    check(model, *({"x": random_array(rng, (3, 3)), "c": np.array(c)} for c in (True, False, True)))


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
def test_static_shape_that_is_learnt_during_the_run(rng, source, use):
    graph = f"""
        g (bool c, float[4] row, float[n, 4] x) => (y)
          <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
            {source}
            {use}
        }}"""
    check_text(rng, graph, {"c": True, "n": 2}, {"c": False, "n": 3})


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


def test_a_refusal_within_a_branch_does_not_make_the_if_invalid():
    model = text_model("""
        g (bool take, bool[n] a, bool[m, 2] b, int64 i) => (y) {
            y = If(take) <
                then_branch = t () => (u) { u = Identity(a) },
                else_branch = e () => (v) { s = SequenceConstruct(a, b) v = SequenceAt(s, i) }>
        }""")
    assert refusal(model).codes() == ["unknown-rank"]
