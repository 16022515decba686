import numpy as np
import pytest
from harness import check, random_array, refusal, text_model

CONSTANTS = "int64 zero = {0}, int64 one = {1}, int64 two = {2}, int64 last = {-1}, bool go = {1}"

APPENDING = """
    none = SequenceEmpty()
    s = Loop({trips}, go, none) <
        body = step(int64 i, bool c, seq(float) a) => (bool more, seq(float) b) {{
            more = Identity(c) f = Cast<to = 1>(i) e = Add(x, f) b = SequenceInsert(a, e) }}>
"""

# Nodes that make y from x, whose first size is dynamic, and from k, which is 1 or 2.
GRAPHS = {
    "edited_list": """
        n = Neg(x) t = Concat<axis = 0>(x, n)
        a = SequenceConstruct(x, n) b = SequenceInsert(a, t, last) c = SequenceErase(b, zero)
        d = SequenceInsert(c, x) e = Identity(d) y = ConcatFromSequence<axis = 0>(e)""",
    "list_at_run_time_position": """
        n = Neg(x) r = Relu(x) s = SequenceConstruct(x, n, r) p = Neg(k) y = SequenceAt(s, p)""",
    "list_edited_at_run_time_position": """
        n = Neg(x) r = Relu(x) a = SequenceConstruct(x, n) b = SequenceInsert(a, r, k)
        p = Neg(k) c = SequenceErase(b, p) y = ConcatFromSequence<axis = -1, new_axis = 1>(c)""",
    "uneven_split": "s = SplitToSequence<axis = 1>(x, two) y = SequenceAt(s, last)",
    "split_of_dynamic_axis": """
        s = SplitToSequence<keepdims = 0>(x) e = SequenceAt(s, last) t = SequenceInsert(s, e)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(t)""",
    "unbind": """
        s = SplitToSequence<axis = 1, keepdims = 0>(x, one) y = SequenceAt(s, last)""",
    "unbind_of_dynamic_axis": "s = SplitToSequence<keepdims = 0>(x, one) y = SequenceAt(s, last)",
    "length": "s = SplitToSequence(x) t = SequenceErase(s) y = SequenceLength(t)",
    "mapped_list": """
        s = SplitToSequence<axis = 1>(x, two)
        t = SequenceMap(s) <body = f(float[?, ?] e) => (float[?, ?] m) { m = Softmax(e) }>
        y = ConcatFromSequence<axis = 1>(t)""",
    "mapped_stack": """
        s = SplitToSequence(x)
        t = SequenceMap(s, x) <
            body = f(float[?, ?] e, float[?, ?] all) => (float[?, ?] m) { m = Mul(e, all) }>
        y = ConcatFromSequence<axis = 0>(t)""",
    "static_loop": APPENDING.format(trips="two") + "y = ConcatFromSequence<axis = 1>(s)",
    "run_time_loop": APPENDING.format(trips="k") + "y = ConcatFromSequence<axis = 1>(s)",
    "branches": """
        c = Equal(k, one)
        s = If(c) <then_branch = t() => (seq(float) a) { n = Neg(x) a = SequenceConstruct(x, n) },
                   else_branch = e() => (seq(float) b) { b = SplitToSequence<axis = 1>(x, two) }>
        y = SequenceAt(s, one)""",
    "optional": """
        o = Optional(x) none = Optional<type = float>() has = OptionalHasElement(none)
        y = If(has) <then_branch = t() => (float[?, ?] a) { a = OptionalGetElement(none) },
                     else_branch = e() => (float[?, ?] b) { b = OptionalGetElement(o) }>""",
}


def model_with(nodes):
    return text_model(f"g(float[n, 3] x, int64 k) => (y) <{CONSTANTS}> {{ {nodes} }}")


@pytest.mark.parametrize("name", GRAPHS)
def test_sequences(rng, name):
    feeds = [
        {"x": random_array(rng, (n, 3)), "k": np.array(k)} for n, k in [(2, 1), (4, 2), (1, 1)]
    ]
    check(model_with(GRAPHS[name]), *feeds)


def test_a_sequence_is_no_output():
    assert refusal(model_with("y = SequenceConstruct(x, x)")).codes() == ["unsupported-type"]


def test_position_outside_a_list_is_invalid():
    model = model_with("s = SequenceConstruct(x, x) y = SequenceAt(s, two)")
    assert refusal(model, exit_code=2).codes() == ["invalid-node"]
