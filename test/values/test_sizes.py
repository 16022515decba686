"""A converted file reads each size where the model does, and computes with it exactly."""

import itertools
import json

import numpy as np
import onnx
import pytest
from harness import (
    check,
    check_files,
    check_text,
    convert,
    random_array,
    run_reference,
    text_model,
)
from harness.converter import ROOT

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] last = {-1},
    int64[1] far = {9223372036854775807}>"""


def feeds_of(rng, *shapes):
    """Each entry has the shapes of `a` and `b`."""
    return [{"a": random_array(rng, a), "b": random_array(rng, b)} for a, b in shapes]


# Each gives y from `a` and `b`, whose first dims share a name, and `na` and `nb`, their sizes.
WHATEVER_THE_SIZES = {
    "size": "y = Concat<axis = 0>(na, nb)",
    "comparison": "y = Equal(na, nb)",
    "difference": "y = Sub(na, nb)",
    "mean": "s = ReduceSum(b, zero) n = Cast<to = 1>(nb) m = Div(s, n) y = Add(a, m)",
    "slice": "y = Slice(a, zero, nb)",
    "product": "t = Transpose(b) y = MatMul(a, t)",
    "concat": "c = Concat<axis = 0>(a, b) n = Shape(c) y = ConstantOfShape(n)",
    "branch": """same = Equal(na, nb)
        y = If(same) <then_branch = t () => (p) { p = Add(a, b) },
                      else_branch = e () => (q) { q = Neg(b) }>""",
    "loop": """count = Squeeze(nb)
        y = Loop(count, , a) <body = l (int64 i, bool c, float[] s) => (d, t) {
            d = Identity(c) row = Gather(b, i) t = Add(s, row) }>""".replace("float[] s", "s"),
}


def pair_model(body):
    return text_model(f"""g (float[n, 4] a, float[n, 4] b) => (y) {CONSTANTS} {{
        na = Shape<end = 1>(a)
        nb = Shape<end = 1>(b)
        {body}
    }}""")


@pytest.mark.parametrize("name", WHATEVER_THE_SIZES)
def test_dims_of_one_name_may_differ(rng, name):
    sizes = [(3, 3), (3, 7), (5, 2), (1, 4), (2, 2)]
    check(
        pair_model(WHATEVER_THE_SIZES[name]), *feeds_of(rng, *(((a, 4), (b, 4)) for a, b in sizes))
    )


@pytest.mark.parametrize(
    "body",
    [
        "s = Add(a, b) y = Transpose(s)",
        "s = Mul(a, b) y = Shape(s)",
        "s = Sub(a, b) y = Reshape(s, last)",
        "s = Div(a, b) y = ReduceMean(s, zero)",
        "s = Shape(b) y = Expand(a, s)",
        "c = Less(a, b) y = Where(c, a, b)",
    ],
)
def test_dims_of_one_name_may_broadcast(rng, body):
    sizes = [(3, 3), (3, 1), (1, 3), (1, 1), (2, 1)]
    check(pair_model(body), *feeds_of(rng, *(((a, 4), (b, 4)) for a, b in sizes)))


def test_two_axes_of_one_input_may_differ(rng):
    model = text_model("""g (float[n, n] a, float[n, n] b) => (y, z) {
        s = Shape(b)
        y = Reshape(a, s)
        t = Transpose(a)
        z = Flatten<axis = 0>(t)
    }""")
    check(model, *feeds_of(rng, ((2, 2), (2, 2)), ((2, 6), (4, 3)), ((3, 2), (2, 3))))


MERGED_DECODER = """g (float[batch, frames, 4] a, float[batch, frames, 4] b, bool cached) => (y)
    <int64[2] heads = {2, 2}> {
    y = If(cached) <
        then_branch = t () => (p) { BODY },
        else_branch = e () => (q) {
            outer = Shape<end = 2>(a)
            split = Concat<axis = 0>(outer, heads)
            k = Reshape(a, split)
            q = ReduceSum<keepdims = 0>(k, last)
        }>
}""".replace("<int64[2] heads", "<int64[1] last = {-1}, int64[2] heads")


@pytest.mark.parametrize(
    "body", ["p = Relu(b)", "p = Add(a, b)", "p = Concat<axis = 2>(a, b)"], ids=str.split
)
def test_a_branch_that_is_not_taken_may_get_a_dummy(rng, body):
    model = text_model(MERGED_DECODER.replace("BODY", body))
    feeds = feeds_of(rng, ((1, 5, 4), (1, 2, 4)), ((1, 5, 4), (1, 5, 4)), ((2, 3, 4), (1, 2, 4)))
    check(model, *(feed | {"cached": np.array(index == 1)} for index, feed in enumerate(feeds)))


@pytest.mark.parametrize("narrow", ["input_ids", "attention_mask", "token_type_ids"])
def test_a_transformer_takes_one_row_for_the_whole_batch(rng, narrow):
    model = onnx.load(ROOT / "models/bert.onnx")
    feed = {entry.name: rng.integers(0, 2, (3, 5)) for entry in model.graph.input}
    feed["attention_mask"][:, 0] = 1
    check(model, feed, feed | {narrow: feed[narrow][:1]}, feed)


def test_a_decoders_layers_may_have_caches_of_different_lengths(rng):
    model = onnx.load(ROOT / "models/decoder/llama.onnx")
    feed = {
        "input_ids": rng.integers(0, 128, (2, 1)),
        "attention_mask": np.ones((2, 5), np.int64),
        "position_ids": np.array([[4]]),
    }
    for layer, part in itertools.product(range(2), ("key", "value")):
        feed[f"past_key_values.{layer}.{part}"] = random_array(rng, (2, 2, 4 - 2 * layer, 8))
    check(model, feed)


def test_a_sequence_that_the_run_indexes_keeps_each_elements_size(rng):
    model = text_model("""g (float[n, 3] a, float[n, 3] b, int64 i) => (y) {
        both = SequenceConstruct(a, b)
        y = SequenceAt(both, i)
    }""")
    [feed] = feeds_of(rng, ((2, 3), (4, 3)))
    check(model, feed | {"i": np.array(1)}, feed | {"i": np.array(0)})


def test_names_of_results_are_not_trusted(rng):
    model = text_model("""g (float[n, 4] a, float[m, 4] b) => (int64[2] y) <float[n, 4] both> {
        both = Concat<axis = 0>(a, b)
        y = Shape(both)
    }""")
    check(model, *feeds_of(rng, ((2, 4), (3, 4))))


def test_options_and_reports_use_the_declared_name(tmp_path):
    model = pair_model("y = Add(a, b)")

    def shapes(*flags):
        report = convert(model, tmp_path, flags=flags).report
        return [tensor["shape"] for tensor in report["inputs"] + report["outputs"]]

    assert shapes() == [["n", 4]] * 3
    assert shapes("--dim", "n=3") == [[3, 4]] * 3
    assert shapes("--shape", "a=3x4") == [[3, 4]] * 3
    assert shapes("--shape", "a=3x4", "--shape", "b=1x4") == [[3, 4], [1, 4], [3, 4]]


@pytest.mark.parametrize(
    "names",
    [
        ("_n0", "_n1"),
        ("_n0_", "_n0"),
        ("", "a_dim0"),
        ("n", "n + 1"),
        ("min(n, 1)", "2*n"),
        ("_spare", 'a "b"\\\n\u00e9'),
    ],
    ids=json.dumps,
)
def test_a_name_is_only_a_name(rng, names):
    model = text_model("""g (float[n] a, float[m] b) => (y) {
        r = Relu(a) found = NonZero(r) more = NonZero(b)
        sa = Shape(a) sb = Shape(b) sf = Shape(found) sm = Shape(more)
        y = Concat<axis = 0>(sa, sb, sf, sm)
    }""")
    for declared, name in zip(model.graph.input, names, strict=True):
        declared.type.tensor_type.shape.dim[0].dim_param = name
    check(model, *feeds_of(rng, (9, 5), (4, 11)))


def test_a_dim_may_be_named_like_the_symbol_of_another(rng):
    model = text_model("""g (float[n] a, float[n] b, float["n@b"] c) => (y) {
        sb = Shape(b) sc = Shape(c) y = Concat<axis = 0>(sb, sc)
    }""")
    check(model, {name: random_array(rng, size) for name, size in [("a", 2), ("b", 3), ("c", 4)]})


# Each gives y from `n` and `m`, the lengths of two signals.
LARGE_ARITHMETIC = {
    "product": "y = Mul(n, rate)",
    "square": "p = Mul(n, m) y = Mul(p, n)",
    "quotient": "p = Mul(n, rate) y = Div(p, odd)",
    "negative_quotient": "p = Mul(n, rate) q = Neg(p) y = Div(q, odd)",
    "ratio": "p = Mul(n, n) y = Div(p, m)",
    "remainder": "p = Mul(n, m) y = Mod(p, odd)",
    "minimum": "p = Mul(n, m) y = Min(p, odd)",
    "maximum": "p = Mul(n, rate) y = Max(p, m)",
    "comparison": "p = Mul(n, m) y = Less(p, odd)",
    "float": "p = Mul(n, m) y = Cast<to = 1>(p)",
    "float_power": "f = Cast<to = 1>(n) s = Mul(f, f) y = Mul(s, s)",
    "data": "p = Mul(n, m) i = Cast<to = 7>(b) y = Add(i, p)",
    "beside_a_sentinel": "y = Concat<axis = 0>(n, far)",
    "length": "p = Mul(n, rate) q = Div(p, odd) y = Slice(a, zero, q)",
    "float_length": """p = Mul(n, rate) f = Cast<to = 1>(p) d = Div(f, old) c = Ceil(d)
        q = Cast<to = 7>(c) y = Slice(a, zero, q)""",
    "rounded": "p = Mul(n, odd) f = Cast<to = 1>(p) y = Cast<to = 7>(f)",
    "bound_past_the_end": "p = Mul(n, m) y = Slice(a, one, p)",
}


@pytest.mark.parametrize("name", LARGE_ARITHMETIC)
def test_arithmetic_on_sizes_passes_32_bits(rng, name):
    model = text_model(f"""g (float[samples] a, float[others] b) => (y)
        <int64[1] rate = {{16000}}, int64[1] odd = {{44101}}, float old = {{44100}},
         {CONSTANTS[1:]} {{
        n = Shape(a)
        m = Shape(b)
        {LARGE_ARITHMETIC[name]}
    }}""")
    check(model, *feeds_of(rng, (220_500, 70_001), (7, 3), (150_001, 20_000)))


def test_sizes_that_a_tensor_has_stay_in_32_bits(rng):
    model = text_model("""g (float[h, w] a, float[k, w] b) => (y, z) <int64[2] pairs = {-1, 2}> {
        both = Concat<axis = 0>(a, b)
        y = Reshape(a, pairs)
        n = Size(a)
        z = Cast<to = 1>(n)
    }""")
    for conversion in check(model, *feeds_of(rng, ((3, 4), (1, 4)))).values():
        assert conversion.ops["CAST"] == 1


@pytest.mark.parametrize("op", ["Add", "Sub", "Mul", "Div"])
@pytest.mark.parametrize("rows", ["m", "3"])
def test_a_broadcast_may_change_while_its_result_stays(rng, tmp_path, op, rows):
    model = text_model(f"g (float[{rows}, 4] a, float[n, 4] b) => (y) {{ y = {op}(a, b) }}")
    conversion = convert(model, tmp_path)
    for order in itertools.permutations((1, 3)):
        feeds = feeds_of(rng, *(((3, 4), (n, 4)) for n in order * 2))
        check_files(conversion, feeds, run_reference(model, feeds))


def test_a_broadcast_may_change_between_iterations(rng):
    model = text_model("""g (float[3, 4] a, float[1, 4] b) => (y, z) <int64 count = {3}> {
        y, z = Loop(count, , b, a) <body = l (int64 i, bool c, s, t) => (d, u, v) {
            d = Identity(c)
            u = Add(s, a)
            v = Mul(t, s)
        }>
    }""")
    check(model, *feeds_of(rng, ((3, 4), (1, 4)), ((3, 4), (1, 4))))


def test_a_loop_shares_no_shape_with_a_broadcast(rng):
    model = text_model("""g (float[n] a, float[n] b, float[3] c) => (y, z) <int64 axis = {0}> {
        p = Mul(b, a)
        y = CumSum(p, axis)
        e = Exp(c)
        z = Neg(e)
    }""")
    feeds = feeds_of(rng, (5, 5), (5, 1), (2, 2))
    check(model, *(feed | {"c": random_array(rng, 3)} for feed in feeds))


def test_a_branch_may_both_read_and_return_an_input(rng):
    model = text_model("""g (float[n] a, float[n] b, bool c) => (y, z) {
        y, z = If(c) <then_branch = t () => (p, q) { p = Identity(b) q = Add(a, b) },
                      else_branch = e () => (r, s) { r = Identity(a) s = Neg(b) }>
    }""")
    feeds = feeds_of(rng, (3, 2), (3, 3), (3, 1))
    check(model, *(feed | {"c": np.array(index > 0)} for index, feed in enumerate(feeds)))


def test_a_broadcast_that_cannot_change_costs_nothing(tmp_path):
    model = text_model("g (float[n, 4] a, float[1, 4] b) => (y) { y = Add(a, b) }")
    assert convert(model, tmp_path).ops == {"ADD": 1}


@pytest.mark.parametrize("rest", [-1, 0])
def test_a_computed_size_of_zero_copies_the_inputs_size(rng, rest):
    model = text_model(f"""g (float[n, 6] a, float[m] b) => (y)
        <int64[1] rest = {{{rest}}}, int64[1] one = {{1}}> {{
        m = Shape(b)
        rows = Sub(m, one)
        shape = Concat<axis = 0>(rows, rest)
        y = Reshape(a, shape)
    }}""")
    check(model, *feeds_of(rng, ((2, 6), 3), ((4, 6), 1)))


def test_size_that_turns_out_constant(rng):
    graph = """
        g (float[2] x) => (y) <int64[1, 4] row = {-4, 0, 3, 6}> {
            size = Shape(x)
            product = MatMul(size, row)
            y = NonZero(product)
        }"""
    check_text(rng, graph)


@pytest.mark.parametrize("op", ["BitwiseXor", "Mul", "Add"])
def test_arithmetic_that_takes_a_size_beyond_32_bits(rng, op):
    graph = f"""
        g (float[n] x) => (y) <int64[1] large = {{{-(2**33) - 5}}}> {{
            size = Shape(x)
            y = {op}(size, large)
        }}"""
    check_text(rng, graph, {"n": 3}, {"n": 6})


def test_size_whose_text_doubles_with_each_layer(rng):
    crops = " ".join(f"x{i + 1} = Slice(x{i}, one, last, last)" for i in range(40))
    graph = (
        f"g (float[2, n] x0) => (x40) <int64[1] one = {{1}}, int64[1] last = {{-1}}> {{ {crops} }}"
    )
    check_text(rng, graph, {"n": 90}, {"n": 83})


@pytest.mark.parametrize("to", [2, 4, 12], ids=["u8", "u16", "u32"])
def test_unsigned_arithmetic_on_a_size_wraps_around(rng, to):
    graph = f"""
        g (float[n, 2] x) => (y) <int64 five = {{5}}> {{
            sizes = Shape(x)
            narrow = Cast <to = {to}> (sizes)
            amount = Cast <to = {to}> (five)
            less = Sub(narrow, amount)
            y = Cast <to = 7> (less)
        }}"""
    check_text(rng, graph, {"n": 3}, {"n": 7})
