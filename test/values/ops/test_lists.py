"""Sequences whose length, or whose elements' sizes, only a run shows."""

import pytest
from harness import check_text, refusal, text_model

CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 last = {-1}, int64 three = {3},
    int64[1] front = {0}, int64[1] back = {1}, float level = {0}, bool yes = {1}"""
RUNS = ({"n": 4}, {"n": 1}, {"n": 6})


def loop(body, after, start="list = SequenceEmpty()", inputs="float[n, 3] x"):
    """The body makes `next` from `sofar`, `row` and `i`."""
    return f"""g ({inputs}) => (y) <{CONSTANTS}> {{
        sizes = Shape(x)
        n = Gather(sizes, zero)
        {start}
        all = Loop(n, yes, list) <body = b (int64 i, bool c, sofar) => (more, next) {{
            more = Identity(c)
            row = Gather(x, i)
            {body}
        }}>
        {after}
    }}"""


# The first i + 1 rows of x.
GROWING = """count = Add(i, back)  part = Slice(x, front, count)
    next = SequenceInsert(sofar, part)"""
JOIN = "y = ConcatFromSequence <axis = 0> (all)"
STACK = "y = ConcatFromSequence <axis = 0, new_axis = 1> (all)"
LOOPS = {
    "ragged": loop(GROWING, JOIN),
    "ragged-on-the-last-axis": loop(
        GROWING.replace("part = Slice(x, front, count)", "p = Slice(x, front, count)").replace(
            "next =", "part = Transpose(p) next ="
        ),
        "y = ConcatFromSequence <axis = -1> (all)",
    ),
    "picked": loop(GROWING, "middle = Div(n, three)  y = SequenceAt(all, middle)"),
    "inserted-in-front-and-erased": loop(
        GROWING.replace("part)", "part, zero)"),
        "fewer = SequenceErase(all, zero)  y = ConcatFromSequence <axis = 0> (fewer)",
        start="list = SequenceConstruct(x)",
    ),
    "some-empty": loop(
        "c2 = Greater(row, level)  kept = Compress(row, c2)  next = SequenceInsert(sofar, kept)",
        JOIN,
    ),
    "under-a-condition": loop(
        """rest = Mod(i, three)  fire = Equal(rest, zero)
        next = If(fire) <then_branch = t () => (a) { a = SequenceInsert(sofar, row) },
                         else_branch = e () => (z) { z = Identity(sofar) }>""",
        STACK,
    ),
    "reading-the-last": loop(
        """later = Greater(i, zero)
        sum = If(later) <
            then_branch = t () => (a) { before = SequenceAt(sofar, last)  a = Add(before, row) },
            else_branch = e () => (z) { z = Identity(row) }>
        next = SequenceInsert(sofar, sum)""",
        STACK,
    ),
    "sizes-that-share-only-a-name": loop(
        "scaled = Mul(x, row)  next = SequenceInsert(sofar, scaled)",
        STACK,
        start="list = SequenceConstruct(other)",
        inputs="float[n, 3] x, float[n, 3] other",
    ),
    "integers": loop(GROWING, JOIN, "list = SequenceEmpty <dtype = 7> ()", "int64[n, 3] x"),
}


@pytest.mark.parametrize("name", LOOPS)
def test_lists_in_loops(rng, name):
    check_text(rng, LOOPS[name], *RUNS)


def test_branches_give_lists_of_different_lengths(rng):
    text = f"""g (float[n, 3] x, float[2, 3] z, bool c) => (y) {{
        all = If(c) <then_branch = t () => (a) {{ a = SequenceConstruct(x, z) }},
                     else_branch = e () => (b) {{ b = SequenceConstruct(z) }}>
        {JOIN} }}"""
    check_text(rng, text, {"n": 4, "c": True}, {"n": 1, "c": False}, {"n": 1, "c": True})


def test_chunks_of_a_dynamic_axis(rng):
    text = f"""g (float[2, n] x) => (y, tail) <{CONSTANTS}> {{
        chunks = SplitToSequence <axis = 1> (x, three)
        all = SequenceMap(chunks)
            <body = b (float[2, ?] chunk) => (float[2, ?] scaled) {{ scaled = Softmax(chunk) }}>
        y = ConcatFromSequence <axis = 1> (all)
        tail = SequenceAt(chunks, last) }}"""
    check_text(rng, text, {"n": 7}, {"n": 2}, {"n": 6})


def test_parts_of_listed_sizes(rng):
    text = f"""g (float[n, 2] x, int64[k] sizes) => (y) <{CONSTANTS}> {{
        parts = SplitToSequence(x, sizes)
        y = SequenceAt(parts, one) }}"""
    check_text(rng, text, {"n": 6, "sizes": [1, 3, 0, 2]}, {"n": 3, "sizes": [2, 1]})


def test_repeat_interleave_as_pytorch_writes_it(rng):
    start = """length = Unsqueeze(n, front)
        ones = ConstantOfShape <value = int64[1] {1}> (length)
        times = SplitToSequence <keepdims = 1> (repeats, ones)
        list = SequenceEmpty()"""
    body = """own = SequenceAt(times, i)
        shape = Concat <axis = 0> (own, back)
        copies = Expand(row, shape)
        next = SequenceInsert(sofar, copies)"""
    text = loop(body, JOIN, start, "float[n, 3] x, int64[n] repeats")
    check_text(rng, text, {"n": 3, "repeats": [2, 0, 3]}, {"n": 1, "repeats": [2]})


def test_elements_of_two_ranks_are_refused_and_not_called_invalid():
    text = loop("next = SequenceInsert(sofar, row)", "y = SequenceAt(all, last)")
    text = text.replace("SequenceEmpty()", "SequenceConstruct(x)")
    assert refusal(text_model(text)).codes() == ["unknown-rank"]
