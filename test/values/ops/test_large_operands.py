"""Formulas that change with size: each is run on both sides of the sizes at which it does."""

import numpy as np
import pytest
from harness import check, convert, dynamic, random_array, single_op, text_model


def with_ties(rng, shape, dtype=np.float32):
    return rng.integers(-500, 500, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_top_k_of_dynamic_rows(rng, dtype):
    model, _ = single_op("TopK", dynamic(with_ties(rng, (1, 900), dtype), "n", 900), [3], outputs=2)
    feeds = [{"x0": with_ties(rng, (rows, 900), dtype)} for rows in (1, 170, 9, 10)]
    assert "TOPK_V2" in check(model, *feeds)["onert"].ops


def test_sort_of_dynamic_length(rng):
    model = text_model("""g (float[m, n] x) => (values, places) {
        n = Shape<start = 1>(x)
        values, places = TopK(x, n) }""")
    shapes = [(2, 64), (1, 4097), (530, 2), (2, 65), (1, 1)]
    feeds = [{"x": with_ties(rng, shape)} for shape in shapes]
    feeds[1]["x"][0, ::7] = -np.inf
    check(model, *feeds)


def test_top_k_of_any_count(rng):
    x = dynamic(with_ties(rng, (2, 3000)))
    model, feed = single_op("TopK", x, dynamic(np.array([1])), outputs=2, largest=0)
    check(model, *({**feed, "x1": np.array([k])} for k in (64, 3000, 0, 65, 513)))


@pytest.mark.parametrize(("exclusive", "reverse"), [(0, 0), (1, 1)])
@pytest.mark.parametrize("length", [4800, "n"])
def test_long_cumsum(rng, length, exclusive, reverse):
    x = dynamic(with_ties(rng, (2, 4800, 3), np.int32), 2, length, 3)
    model, feed = single_op("CumSum", x, np.array(1), exclusive=exclusive, reverse=reverse)
    check(model, feed, {"x0": x.example[:, : 15 if length == "n" else None].copy()})


@pytest.mark.parametrize("reduction", ["none", "add", "max"])
@pytest.mark.parametrize("axis", [0, 1])
def test_scatter_with_indices_that_may_repeat(rng, axis, reduction):
    def along_axis(x):
        return np.ascontiguousarray(x.T if axis else x)

    x, updates = (along_axis(random_array(rng, (rows, 32))) for rows in (900, 600))
    updates[0, :2] = np.inf, -np.inf
    differing = rng.integers(-900, 900, (600, 32))
    repeated = np.repeat(differing[:, :1], 32, 1)
    given = dynamic(x), dynamic(along_axis(repeated)), dynamic(updates)
    model, feed = single_op("ScatterElements", *given, axis=axis, reduction=reduction)
    check(model, feed, {**feed, "x1": along_axis(differing)}, feed)


def test_scatter_into_large_data(rng):
    x, updates = (rng.random((64, count), np.float32) for count in (1 << 16, 256))
    differing = rng.integers(-300, 300, updates.shape)
    given = map(dynamic, (x, np.repeat(differing[:1], 64, 0), updates))
    model, feed = single_op("ScatterElements", *given, axis=1)
    check(model, feed, {**feed, "x1": differing})


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_scatter_with_expanded_indices(rng, reduction):
    model = text_model(f"""g (float[2, 9, 4] x, int64[2, 12, 1] rows, float[2, 12, 4] new) => (y) {{
        shape = Shape(new)
        places = Expand(rows, shape)
        y = ScatterElements<axis = 1, reduction = "{reduction}">(x, places, new) }}""")
    feed = {"x": random_array(rng, (2, 9, 4)), "rows": rng.integers(-9, 9, (2, 12, 1))}
    for conversion in check(model, {**feed, "new": random_array(rng, (2, 12, 4))}).values():
        assert "IF" not in conversion.ops


@pytest.mark.parametrize("reduction", ["none", "add", "min"])
def test_few_updates_of_many_rows(rng, reduction):
    rows = np.array([0, 5002, 17, 18, 17, 2500, 5002, 31, 32, 33, -2])[:, None]
    x, updates = (with_ties(rng, (count, 2), np.int64) << 33 for count in (5003, len(rows)))
    check(*single_op("ScatterND", *map(dynamic, (x, rows, updates)), reduction=reduction))


def test_scatter_add_keeps_nan_to_its_row():
    updates = np.float32([np.nan, 1, np.inf, 2, np.inf, -np.inf])
    rows = np.array([[1], [2], [3], [2], [4], [4]])
    given = map(dynamic, (np.ones(6, np.float32), rows, updates))
    check(*single_op("ScatterND", *given, reduction="add"))


def test_max_unpool_with_indices_inside_and_outside_their_windows(rng):
    x = random_array(rng, (1, 2, 5, 6))
    corners = np.arange(x.size * 4).reshape(1, 2, 10, 12)[..., ::2, ::2]
    inside = corners + rng.integers(2, size=x.shape) * 12 + rng.integers(2, size=x.shape)
    given = dynamic(x, "n", 2, 5, 6), dynamic(inside, "n", 2, 5, 6)
    model, feed = single_op("MaxUnpool", *given, kernel_shape=[2, 2], strides=[2, 2])
    check(model, feed, {**feed, "x1": rng.integers(x.size * 4, size=x.shape)}, feed)


@pytest.mark.parametrize("limit", [2**63 - 1, 100, 7])
def test_suppression_of_many_boxes(rng, limit):
    def detections(count):
        corners = rng.uniform(0, 100, (2, count, 2))
        boxes = np.concatenate([corners, corners + rng.uniform(-25, 25, corners.shape)], -1)
        boxes[:, ::50, 2] = boxes[:, ::50, 0]
        scores = rng.integers(40, size=(2, 3, count)) / 40 * np.float32([1, 0.22, 0.6])[:, None]
        return {"x0": boxes.astype(np.float32), "x1": scores.astype(np.float32)}

    feed = detections(400)
    given = dynamic(feed["x0"], 2, "n", 4), dynamic(feed["x1"], 2, 3, "n")
    settings = np.array([limit]), np.float32([0.3]), np.float32([0.2])
    check(single_op("NonMaxSuppression", *given, *settings)[0], feed, detections(96))


def test_suppression_along_a_chain():
    """Each box overlaps only its neighbours, so whether it stays depends on all before it."""
    boxes = np.float32([[[0, left, 1, left + 3] for left in range(250)]])
    scores = np.linspace(1, 0, 250, dtype=np.float32)[None, None]
    check(
        *single_op("NonMaxSuppression", dynamic(boxes), dynamic(scores), [999], np.float32([0.4]))
    )


def test_suppression_by_thousands_of_picks(rng):
    """Each of the later boxes repeats one of the first, which do not overlap."""
    lefts = np.concatenate([np.arange(2100), rng.permutation(2100), np.arange(2100, 2200)])
    boxes = np.float32([[[0, left, 1, left + 0.9] for left in lefts]])
    scores = np.linspace(1, 0, len(lefts), dtype=np.float32)[None, None]
    settings = [9999], np.float32([0.5])
    check(*single_op("NonMaxSuppression", dynamic(boxes), dynamic(scores), *settings))


LENGTHS = (1, 16, 2060, 17, 128, 129, 1024, 1025, 3)


def test_long_recurrence(rng):
    weights = [random_array(rng, (2, 12, size)) / 2 for size in (2, 3)]
    x = dynamic(random_array(rng, (1, 2, 2)), "steps", "batch", 2)
    model, _ = single_op("LSTM", x, *weights, hidden_size=3, direction="bidirectional", outputs=3)
    check(model, *({"x0": random_array(rng, (steps, 1 + steps % 2, 2))} for steps in LENGTHS))


@pytest.mark.parametrize("steps", [70, 1100, 2100])
def test_long_scan_of_static_length(rng, steps):
    model = text_model(f"""g (float[240] start, float[{steps}, 240] x) => (last, sums, signs) {{
        last, sums, signs = Scan<num_scan_inputs = 1, scan_input_directions = [1],
            body = b (float[240] sum, float[240] row) => (next, kept, sign) {{
                next = Add(sum, row) kept = Identity(next)
                sign = Greater(row, sum) }}>(start, x) }}""")
    check(model, {"start": with_ties(rng, [240]), "x": with_ties(rng, (steps, 240))})


def test_long_loop_that_stops_early(rng):
    model = text_model("""g (float[2] x, float[n] y, int64 end) => (last, rows, steps, others) {
        go = Constant<value = bool {1}>()
        last, rows, steps, others = Loop<body = b (int64 i, bool on, float[2] now)
            => (more, next, row, step, other) {
                next = Cos(now) row = Neg(next) step = Identity(i) other = Abs(y)
                more = Less(i, end) }>("", go, x) }""")
    x, y = random_array(rng, [2]), random_array(rng, [3])
    check(model, *({"x": x, "y": y, "end": np.array(steps - 1)} for steps in LENGTHS))


def test_long_loop_that_indexes_and_appends(rng):
    """As TorchScript writes `for t in range(count): outputs.append(f(x[t], w[:, t]))`."""
    model = text_model("""g (float[n, 2] x, float[2, m] w, float[2] h, int64 count) => (last, all) {
        none = SequenceEmpty<dtype = 1>()
        last, list = Loop<body = b (int64 t, bool on, float[2] now, seq(float) before)
            => (more, next, after) {
                row = Gather(x, t) column = Gather<axis = 1>(w, t) sum = Sum(now, row, column)
                next = Tanh(sum) after = SequenceInsert(before, next) more = Identity(on)
            }>(count, "", h, none)
        all = ConcatFromSequence<axis = 1, new_axis = 1>(list) }""")
    feeds = [
        {
            "x": random_array(rng, (count + spare, 2)),
            "w": random_array(rng, (2, count + 600 - spare)),
            "h": random_array(rng, [2]),
            "count": np.array(count),
        }
        for count, spare in zip(LENGTHS, (0, 600, 0, 1, 0, 600, 0, 1, 30), strict=True)
    ]
    assert check(model, *feeds)["litert"].ops["WHILE"] > 1


def test_loop_that_appends_ever_longer_elements(rng):
    model = text_model("""g (float[n, 1] x, int64 count) => (all) {
        none = SequenceEmpty<dtype = 1>()
        start = Constant<value = float[1] {7}>()
        last, list = Loop<body = b (int64 t, bool on, float[] now, seq(float) before)
            => (more, next, after) {
                row = Gather(x, t) next = Concat<axis = 0>(now, row)
                after = SequenceInsert(before, next) more = Identity(on) }>(count, "", start, none)
        all = ConcatFromSequence<axis = 0>(list) }""")
    feeds = ({"x": random_array(rng, (n, 1)), "count": np.array(n)} for n in (4, 33, 1))
    assert check(model, *feeds)["litert"].ops["WHILE"] > 1


def test_deep_nest_of_growing_loops(rng):
    body = "y12 = Concat<axis = 0>(x12, x)"
    for depth in reversed(range(12)):
        body = f"""y{depth} = Loop(n, "", x{depth or ""}) <body = b (int64 i{depth}, bool c{depth},
            float[] x{depth + 1}) => (bool d{depth}, float[] y{depth + 1}) {{
                {body} d{depth} = Identity(c{depth}) }}>"""
    model = text_model(f"g (float[1, 2] x, int64 n) => (y0) {{ {body} }}")
    check(model, {"x": random_array(rng, (1, 2)), "n": np.array(1)})


@pytest.mark.parametrize("inverse", [0, 1])
@pytest.mark.parametrize("length", [1031, 2 * 1031, "n"])
def test_dft_by_convolution(rng, length, inverse):
    lengths = (513, 7, 2500, 512) if length == "n" else (length,)
    signals = [random_array(rng, (2, count, 1 + inverse)) for count in lengths]
    x = dynamic(signals[0], 2, length, 1 + inverse)
    model, _ = single_op("DFT", x, inverse=inverse, onesided=1 - inverse)
    for conversion in check(model, *({"x0": x} for x in signals), evaluator=True).values():
        assert conversion.report["bytes"] < 2**20


def test_dft_whose_parts_split_again(rng):
    model, feed = single_op("DFT", dynamic(random_array(rng, (2, 162 * 170, 2))))
    for conversion in check(model, feed, evaluator=True).values():
        assert conversion.report["bytes"] < 2 * 4 * (162 * 170 + 162 * 162)


def boxes(rng, count):
    """Of any size on an image of 12 by 14. Some lie partly or wholly off it, or are turned over."""
    corners = rng.uniform(-4, 15, (count, 2))
    sizes = rng.uniform(-0.1, 1, (count, 2)) * rng.choice([1, 6, 16], (count, 1))
    return np.hstack([corners, corners + sizes]).astype(np.float32)


@pytest.mark.parametrize(("mode", "ratio"), [("avg", 0), ("avg", 2), ("avg", 5), ("max", 0)])
@pytest.mark.parametrize("channels", [3, 100])
def test_roi_align_in_blocks(rng, mode, ratio, channels):
    def regions(count):
        return {"x1": boxes(rng, count), "x2": rng.integers(2, size=count)}

    first = regions(1)
    image = dynamic(random_array(rng, (2, channels, 12, 14)))
    given = image, dynamic(first["x1"], "n", 4), dynamic(first["x2"], "n")
    attributes = {"output_height": 2, "output_width": 3, "sampling_ratio": ratio, "mode": mode}
    model, feed = single_op("RoiAlign", *given, **attributes)
    check(model, feed, *({**feed, **regions(count)} for count in (301, 6, 64)))


@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align_in_blocks_of_static_size(rng, ratio):
    given = random_array(rng, (1, 128, 12, 14)), boxes(rng, 203), np.zeros(203, np.int64)
    attributes = {"output_height": 7, "output_width": 7, "sampling_ratio": ratio}
    check(*single_op("RoiAlign", *map(dynamic, given), **attributes))


def test_roi_align_keeps_infinity_to_its_bins():
    """Bins of 9 and of 4 pixels share a block, and the corner pixel is the last of the smaller."""
    image = np.ones((1, 1, 8, 8), np.float32)
    image[0, 0, 7, 7] = np.inf
    rois = np.float32([[0.2, 0.2, 1.9, 1.9], [6.6, 6.6, 7.4, 7.4]])
    given = dynamic(image), dynamic(rois), dynamic(np.zeros(2, np.int64))
    check(*single_op("RoiAlign", *given))


def test_max_roi_pool_in_blocks(rng):
    def regions(count):
        return np.hstack([rng.integers(2, size=(count, 1)), boxes(rng, count)]).astype(np.float32)

    given = dynamic(random_array(rng, (2, 70, 12, 14))), dynamic(regions(1), "n", 5)
    model, feed = single_op("MaxRoiPool", *given, pooled_shape=[2, 3])
    check(model, feed, *({**feed, "x1": regions(count)} for count in (301, 6)))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_bit_fields(rng, dtype):
    limits = np.iinfo(dtype)
    x = np.append(rng.integers(limits.min, limits.max, 50), [limits.min, limits.max, -1, 0])
    masks = [15, 0xFF00, -16, limits.max, limits.min, 5]
    nodes = " ".join(f"y{i} = BitwiseAnd(x, m{i})" for i in range(len(masks)))
    name = np.dtype(dtype).name
    constants = ", ".join(f"{name} m{i} = {{{mask}}}" for i, mask in enumerate(masks))
    outputs = ", ".join(f"y{i}" for i in range(len(masks)))
    model = text_model(f"g ({name}[54] x) => ({outputs}) <{constants}> {{ {nodes} }}")
    check(model, {"x": x.astype(dtype)})


@pytest.mark.parametrize(
    ("target", "size", "warns"),
    [("onert", 10**6, True), ("onert", "n", True), ("onert", 100, False), ("litert", 10**6, False)],
)
def test_slow_operator_warning(tmp_path, target, size, warns):
    model = text_model(f"g (int32[{size}] a, int32[{size}] b) => (y) {{ y = BitwiseXor(a, b) }}")
    conversion = convert(model, tmp_path, target, ["--strict"])
    assert conversion.codes("warnings") == ["slow-operator"] * warns
    assert ("--dim n=" in str(conversion.report["warnings"])) == (size == "n")


@pytest.mark.parametrize(
    ("inputs", "node", "flags", "words"),
    [
        (
            "float[200000, 64] x, int64[n, 1] i, float[n, 64] u",
            "ScatterND(x, i, u)",
            [],
            "--dim n=",
        ),
        (
            "float[9000, 64] x, int64[9000, 64] i, float[9000, 64] u",
            "ScatterElements(x, i, u)",
            [],
            "where the data allows a shortcut",
        ),
        ("float[1, n, 1] x", "DFT(x)", ["--unroll"], "--dim n="),
        ("float[1, n, 1] x", "DFT(x)", [], None),
        (
            "float[12, 384, 512] x, int64[12, 384, 384] i",
            "GatherElements<axis = 2>(x, i)",
            [],
            None,
        ),
    ],
)
def test_only_slow_formulas_warn(tmp_path, inputs, node, flags, words):
    model = text_model(f"g ({inputs}) => (y) {{ y = {node} }}")
    warnings = convert(model, tmp_path, "onert", flags).report["warnings"]
    assert [words in warning["message"] for warning in warnings] == [True] * bool(words)


@pytest.mark.parametrize(
    ("target", "read", "warns"),
    [
        ("onert", "j = Add(i, one) row = Gather(x, j)", True),
        ("onert", "row = Gather(x, i)", False),
        ("litert", "j = Add(i, one) row = Gather(x, j)", False),
    ],
)
def test_a_loop_warns_of_the_table_that_it_copies(tmp_path, target, read, warns):
    model = text_model(f"""g (float[n, 256] x, float[256] start, int64 count) => (y) {{
        y = Loop(count, , start) <body = b (int64 i, bool go, float[256] s) => (more, t)
                                  <int64 one = {{1}}> {{
            more = Identity(go) {read} t = Add(s, row)
        }}> }}""")
    warnings = convert(model, tmp_path, target).report["warnings"]
    assert ["copies f32[n, 256]" in warning["message"] for warning in warnings] == [True] * warns


def test_a_large_scatter_warns_if_its_updates_may_be_few(tmp_path):
    inputs = "float[200000, 64] x, int64[n, 1] i, float[n, 64] u"
    model = text_model(f"g ({inputs}) => (y) {{ y = ScatterND(x, i, u) }}")
    conversion = convert(model, tmp_path, "litert")
    assert "SCATTER_ND" in conversion.ops
    assert conversion.codes("warnings") == ["slow-operator"]


@pytest.mark.parametrize(("rank", "kernel"), [(2, "SLICE"), (6, "BROADCAST_TO")])
def test_the_copy_after_a_run_time_reshape(rng, rank, kernel):
    model = text_model(f"""g (float[n] x, int64[{rank}] shape) => (y) {{
        a = Relu(x) r = Reshape<allowzero = 1>(a, shape) y = Neg(r) }}""")
    feeds = [
        {
            "x": random_array(rng, [rows * columns]),
            "shape": np.int64([1] * (rank - 2) + [rows, columns]),
        }
        for rows, columns in ((2, 6), (3, 4), (0, 5), (12, 1))
    ]
    ops = check(model, *feeds, targets=["litert"])["litert"].ops
    assert kernel in ops
    assert ("BROADCAST_TO" in ops) == (rank == 6)


@pytest.mark.parametrize("target", ["onert", "litert"])
def test_a_large_max_unpool_warns(tmp_path, target):
    model = text_model("""g (float[1, 64, 128, 128] x, int64[1, 64, 128, 128] i) => (y) {
        y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(x, i) }""")
    assert convert(model, tmp_path, target).codes("warnings") == ["slow-operator"]


def test_a_tree_is_not_slow(tmp_path):
    nodes = np.arange(15)
    model, _ = single_op(
        "TreeEnsembleRegressor",
        dynamic(np.zeros((1, 4), np.float32), "n", 4),
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=np.repeat(range(20), 15),
        nodes_nodeids=np.tile(nodes, 20),
        nodes_featureids=np.arange(300) % 4,
        nodes_values=np.arange(300.0),
        nodes_modes=(["BRANCH_LEQ"] * 7 + ["LEAF"] * 8) * 20,
        nodes_truenodeids=np.tile((2 * nodes + 1) * (nodes < 7), 20),
        nodes_falsenodeids=np.tile((2 * nodes + 2) * (nodes < 7), 20),
        target_treeids=np.repeat(range(20), 8),
        target_nodeids=np.tile(nodes[7:], 20),
        target_ids=[0] * 160,
        target_weights=np.arange(160.0),
    )
    assert convert(model, tmp_path).codes("warnings") == []
