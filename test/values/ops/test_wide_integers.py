"""i64 and u64 keep all their bits. onnxruntime takes some of these through doubles, so the expected
values come from NumPy and from Python's integers."""

import numpy as np
import pytest
from harness import dynamic, refusal, single_op, text_model
from harness.checks import check_files
from harness.converter import convert
from harness.runtimes import TARGETS

LEAST, GREATEST = -(2**63), 2**63 - 1
EDGES = [LEAST, LEAST + 1, -(2**32) - 1, -(2**32), -(2**31) - 1, -(2**31), -1, 0, 1]
EDGES += [2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**53 + 1, GREATEST - 1, GREATEST]


@pytest.fixture(params=TARGETS)
def expect(request, tmp_path):
    """Takes a model, then pairs of a feed and its outputs. The conversion must narrow nothing."""

    def run(model, *cases):
        conversion = convert(model, tmp_path, request.param)
        check_files(conversion, *zip(*cases, strict=True))
        assert "narrowed-type" not in conversion.codes("warnings")

    return run


def wide(rng, *shape):
    """Edge values, values that share a high half, and any others."""
    kinds = [
        rng.choice(np.array(EDGES), shape),
        rng.integers(2**62, 2**62 + 2**32, shape),
        rng.integers(LEAST, GREATEST, shape),
    ]
    return np.choose(rng.integers(0, 3, shape), kinds)


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def exactly(function, *arrays):
    return np.frompyfunc(function, len(arrays), 1)(*(a.astype(object) for a in arrays))


@pytest.mark.parametrize("rows", ["n", 5])
def test_moves(rng, expect, rows):
    model = text_model(f"""
        g(int64[{rows}, 16] x, int64[3] i, int64[1] from) => (t, g, s, p, e) {{
            t = Transpose(x)
            g = Gather<axis = 1>(x, i)
            end = Constant<value_ints = [99]>()
            s = Slice(x, from, end)
            pads = Constant<value_ints = [1, 0, 0, 2]>()
            fill = Constant<value_int = 1099511627777>()
            p = Pad(x, pads, fill)
            shape = Constant<value_ints = [2, 1, 1]>()
            e = Expand(x, shape)
        }}""")
    x, i = np.vstack([EDGES, wide(rng, 4, 16)]), np.array([15, 0, -3])
    padded = np.pad(x, [(1, 0), (0, 2)], constant_values=2**40 + 1)
    feed = {"x": x, "i": i, "from": np.array([2])}
    expect(model, (feed, [x.T, x[:, i], x[2:], padded, np.stack([x, x])]))


@pytest.mark.parametrize("axes", [[0], [2], [0, 2]])
@pytest.mark.parametrize("shape", [(3, 2, 9), ("a", 2, "b")])
@pytest.mark.parametrize("kind", ["Sum", "Prod", "Max", "Min"])
def test_reductions(rng, expect, kind, shape, axes):
    x = wide(rng, 3, 2, 9) | (kind == "Prod")  # An even factor would soon leave only zeros.
    model, feed = single_op(f"Reduce{kind}", dynamic(x, *shape), np.array(axes))
    expect(model, (feed, [getattr(x, kind.lower())(tuple(axes), keepdims=True)]))


def test_long_sums_of_any_length(expect):
    model, _ = single_op("ReduceSum", dynamic(np.zeros(1, np.int64), "n"))
    feeds = [np.full(n, value) for n in (1, 65536, 65537, 200_000) for value in (-1, 2**32, 2**31)]
    expect(model, *[({"x0": x}, [x.sum(keepdims=True)]) for x in feeds])


def test_a_sum_of_values_that_fit_32_bits_need_not_fit(expect):
    model = text_model("g(int32[4] x) => (y) { wide = Cast<to = 7>(x) y = ReduceSum(wide) }")
    expect(model, ({"x": np.full(4, 2**31 - 1, np.int32)}, [np.array([4 * (2**31 - 1)])]))


@pytest.mark.parametrize("columns", [7, "n"])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_a_mean_whose_sum_overflows(rng, expect, dtype, columns):
    limits = np.iinfo(dtype)
    x = rng.integers(limits.max // 2, limits.max, (4, 7), dtype) * dtype([[1], [-1], [1], [-1]])
    x[2], x[3] = limits.max, limits.min
    model, feed = single_op("ReduceMean", dynamic(x, 4, columns), np.array([1]))
    means = [[truncated(sum(map(int, row)), 7)] for row in x]
    expect(model, (feed, [np.array(means, dtype)]))


@pytest.mark.parametrize("columns", [40, "n"])
def test_sorts_and_searches(rng, expect, columns):
    model = text_model(f"""
        g(int64[3, {columns}] x) => (top, where, bottom, most, least, totals) {{
            k = Constant<value_ints = [25]>()
            top, where = TopK(x, k)
            bottom, _ = TopK<largest = 0>(x, k)
            most = ArgMax<axis = 1, keepdims = 0>(x)
            least = ArgMin<axis = 1, keepdims = 0>(x)
            axis = Constant<value_int = 1>()
            totals = CumSum(x, axis)
        }}""")
    x = wide(rng, 3, 40)
    order = np.argsort(~x, kind="stable")[:, :25]
    top, bottom = np.take_along_axis(x, order, 1), np.sort(x)[:, :25]
    expect(model, ({"x": x}, [top, order, bottom, x.argmax(1), x.argmin(1), x.cumsum(1)]))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_division(rng, expect, dtype):
    a = np.concatenate([EDGES, wide(rng, 100) >> rng.integers(0, 63, 100)]).astype(dtype)
    b = a[(a != 0) & (a != -1)][:, None]
    model, feed = single_op("Div", dynamic(a), dynamic(b))
    expect(model, (feed, [exactly(truncated, a, b).astype(dtype)]))


def test_division_by_a_constant(expect):
    hours = np.array([-(2**50), -1, 0, 1, 472_000, 2**51])[:, None] * 3600 + [-1, 0, 1]
    model, feed = single_op("Div", dynamic(hours), np.int64(3600))
    expect(model, (feed, [exactly(truncated, hours, np.array(3600)).astype(np.int64)]))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_powers(expect, dtype):
    pairs = [(base, e) for base in (-3, -1, 1, 2) for e in (-65, -64, -2, -1, 0, 1, 19)]
    pairs += [(base, e) for base in (-1, 0, 1) for e in (0, 64, 65, 2**31 - 1)]
    model, feed = single_op("Pow", *(dynamic(column) for column in np.array(pairs, dtype).T))
    expect(model, (feed, [np.array([int(base**e) for base, e in pairs], dtype)]))


def test_u64_is_ordered_without_a_sign(rng, expect):
    model = text_model("""
        g(uint64[30] a, uint64[30] b) => (less, larger, least, most, real) {
            less = Less(a, b)
            larger = Max(a, b)
            least = ReduceMin(a)
            most = ArgMax(a)
            real = Cast<to = 1>(a)
        }""")
    a, b = wide(rng, 2, 30).view(np.uint64)
    outputs = [a < b, np.maximum(a, b), a.min(keepdims=True), a.argmax(keepdims=True)]
    expect(model, ({"a": a.view(np.int64), "b": b.view(np.int64)}, [*outputs, np.float32(a)]))


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_u64_division_needs_consent(op, tmp_path):
    x = np.uint64([7, 2**40])
    model, _ = single_op(op, dynamic(x), np.uint64(3))
    refused = refusal(model)
    assert refused.codes() == ["narrowed-type"] and "--allow narrowed-type" in refused.stderr
    conversion = convert(model, tmp_path, "onert", ["--allow", "narrowed-type"])
    check_files(
        conversion,
        [{"x0": np.int64([7, 2**30])}],
        [[np.int64([2, 2**30 // 3] if op == "Div" else [1, 1])]],
    )


def test_consent_gives_the_narrow_form(rng, tmp_path):
    model, feed = single_op("Transpose", dynamic(rng.integers(-99, 99, (2, 3))))
    conversion = convert(model, tmp_path, "onert", ["--allow", "narrowed-type"])
    check_files(conversion, [feed], [[feed["x0"].T]])
    assert conversion.codes("warnings") == ["narrowed-type"]
    assert conversion.ops == {"CAST": 2, "TRANSPOSE": 1}


def test_values_that_are_proved_to_fit_take_the_narrow_form(tmp_path):
    model = text_model("g(bool[n, 3] x) => (y) { wide = Cast<to = 7>(x) y = ReduceSum(wide) }")
    conversion = convert(model, tmp_path, "onert", ["--strict"])
    check_files(conversion, [{"x": np.eye(3, dtype=bool)}], [[np.array([[3]])]])
    assert set(conversion.ops) == {"CAST", "SUM"}


def test_consent_keeps_small_u64_right(tmp_path):
    model, feed = single_op("TopK", dynamic(np.uint64([3, 9, 0])), np.array([2]), outputs=2)
    conversion = convert(model, tmp_path, "onert", ["--allow", "narrowed-type"])
    check_files(conversion, [feed], [[np.array([9, 3]), np.array([1, 0])]])


def test_the_mean_of_constants_whose_sum_overflows(expect):
    model, feed = single_op("ReduceMean", np.full(1000, 5_000_000, np.int32))
    expect(model, (feed, [np.int32([5_000_000])]))
