"""Each optional rewrite where it fires and where it must not, with the values on the runtimes.

In these graphs, inputs whose names start with `w` stand for random weights.
"""

import pytest
from harness import check, random_array, text_model
from onnx import numpy_helper


def number(name, value):
    return f"{name} = Constant <value_float = {float(value)}> ()"


def sizes(name, *values):
    return f"{name} = Constant <value_ints = {list(values)}> ()"


def gelu(scale):
    return f"""{number("k", scale)} {number("one", 1)} {number("half", 0.5)}
        a = Div(x, k) e = Erf(a) g = Add(e, one) p = Mul(x, g) y = Mul(p, half)"""


def gelu_tanh(cubic):
    return f"""{number("c", cubic)} {number("k", 0.7978846)} {number("one", 1)}
        {number("half", 0.5)} {number("three", 3)}
        cube = Pow(x, three) a = Mul(cube, c) b = Add(x, a) s = Mul(b, k) t = Tanh(s)
        g = Add(t, one) h = Mul(x, half) y = Mul(h, g)"""


def hard_swish(shift):
    return f"""{number("shift", shift)} {number("zero", 0)} {number("six", 6)}
        a = Add(x, shift) g = Clip(a, zero, six) p = Mul(x, g) y = Div(p, six)"""


def grouped_heads(axis):
    """Two matrices for six heads: each three times in a row, or the pair three times."""
    repeated = [2, 3, 4, 5] if axis == 1 else [3, 2, 4, 5]
    return f"""{sizes("axis", axis)} {sizes("wide", *repeated)} {sizes("heads", 6, 4, 5)}
        u = Unsqueeze(k, axis) e = Expand(u, wide) r = Reshape(e, heads) y = MatMul(x, r)"""


def rotary(negation):
    return f"""a, b = Split <axis = -1, num_outputs = 2> (x) n = {negation}(b)
        c = Concat <axis = -1> (n, a) y = Mul(c, table)"""


def scaled_product(scale):
    return f"{number('s', 0.3)} p = MatMul(x, k) y = Mul(p, {scale})"


def mean(*axes):
    return f"{sizes('axes', *axes)} y = ReduceMean(x, axes)"


ROW = "float[3, 8] x"
IMAGE = "float[1, 32, 24, 24] x"
KEYS = "float[6, 3, 4] x, float[2, 4, 5] k"
SCORES = "float[2, 6, 4] x, float[2, 4, 6] k"
SAME = "<pads = [1, 1, 1, 1]>"

# The rule, the inputs, a graph that it rewrites, and one that it must leave.
CASES = [
    ("recognize-gated-activation", ROW, gelu(1.4142135), gelu(1.5)),
    ("recognize-gated-activation", ROW, gelu_tanh(0.044715), gelu_tanh(0.05)),
    ("recognize-gated-activation", ROW, hard_swish(3), hard_swish(2)),
    ("stack-grouped-heads", KEYS, grouped_heads(1), grouped_heads(0)),
    ("negate-rotary-table", f"{ROW}, float[8] table", rotary("Neg"), rotary("Abs")),
    ("scale-before-product", f"{SCORES}, float[6] w", scaled_product("s"), scaled_product("w")),
    (
        "scale-left-operand",
        SCORES,
        f"{number('s', 0.3)} m = Mul(k, s) y = MatMul(x, m)",
        f"{number('s', 0.3)} m = Add(k, s) y = MatMul(x, m)",
    ),
    (
        "merge-scales",
        ROW,
        f"{number('p', 0.25)} {number('q', 3)} a = Mul(x, p) y = Mul(a, q)",
        f"{number('p', 0.3)} {number('q', 3)} a = Mul(x, p) y = Mul(a, q)",
    ),
    (
        "multiply-by-reciprocal",
        ROW,
        f"{number('k', 3)} y = Div(x, k)",
        f"{number('k', 3)} q = Div(x, k) y = Floor(q)",
    ),
    (
        "fold-affine-before-dense",
        f"{ROW}, float[8] wscale, float[8] wshift, float[8, 5] w",
        "a = Mul(x, wscale) b = Add(a, wshift) y = MatMul(b, w)",
        "a = Mul(x, wscale) b = Add(a, wshift) y = MatMul(b, w) also = Identity(b)",
    ),
    (
        "fold-affine-before-conv",
        "float[1, 3, 6, 6] x, float[3, 1, 1] wshift, float[4, 3, 3, 3] w",
        "a = Sub(x, wshift) y = Conv(a, w)",
        f"a = Sub(x, wshift) y = Conv {SAME} (a, w)",
    ),
    (
        "fold-affine-into-conv",
        "float[1, 3, 6, 6] x, float[4, 1, 1] wscale, float[4, 3, 3, 3] w",
        "c = Conv(x, w) y = Mul(c, wscale)",
        "c = Conv(x, w) y = Mul(c, wscale) also = Identity(c)",
    ),
    (
        "depthwise-by-taps",
        f"{IMAGE}, float[32, 1, 3, 3] w, float[64, 1, 3, 3] wdouble",
        "c = Conv <group = 32, pads = [1, 0, 1, 2]> (x, w) y = Relu(c)",
        "y = Conv <group = 32> (x, wdouble)",
    ),
    (
        "dilation-by-taps",
        f"{IMAGE}, float[8, 32, 3, 2] w",
        "y = Conv <dilations = [2, 3], pads = [2, 1, 0, 2]> (x, w)",
        "y = Conv(x, w)",
    ),
    (
        "leaky-relu-by-products",
        IMAGE,
        "y = LeakyRelu <alpha = 0.1> (x)",
        "y = LeakyRelu <alpha = -0.5> (x)",
    ),
    (
        "broadcast-inner-axes-first",
        "float[4, 8, 16, 16] x, float[8, 1, 1] middle, float[16] last",
        "y = Add(x, middle)",
        "y = Add(x, last)",
    ),
    ("mean-by-dense", IMAGE, mean(2, 3), mean(1, 3)),
    ("mean-by-pool", IMAGE, mean(1), mean(1, 3)),
    (
        "softmax-at-rank-four",
        "float[8, 32, 32] x, float[1, 2, 3] small",
        "y = Softmax(x)",
        "y = Softmax(small)",
    ),
]
NAMES = [case[0] for case in CASES]


def rules_fired(rng, inputs, nodes, flags=()):
    """Checks the values on both runtimes, and names the rules that fire for onert."""
    model = text_model(f"g ({inputs}) => (y{', also' if 'also' in nodes else ''}) {{ {nodes} }}")
    feed = {}
    for declared in list(model.graph.input):
        value = random_array(rng, [dim.dim_value for dim in declared.type.tensor_type.shape.dim])
        if declared.name.startswith("w"):
            model.graph.initializer.append(numpy_helper.from_array(value, declared.name))
            model.graph.input.remove(declared)
        else:
            feed[declared.name] = value
    report = check(model, feed, flags=["--stats", *flags])["onert"].report
    return {rule for step in report["steps"] for rule in step["rules"]}


@pytest.mark.parametrize(("rule", "inputs", "fitting", "near_miss"), CASES, ids=NAMES)
def test_rule(rng, rule, inputs, fitting, near_miss):
    assert rule in rules_fired(rng, inputs, fitting)
    assert rule not in rules_fired(rng, inputs, near_miss)
    assert rule not in rules_fired(rng, inputs, fitting, ["--disable", rule])


def test_level_zero_applies_no_optional_rule(rng):
    for _, inputs, fitting, _ in CASES:
        assert not rules_fired(rng, inputs, fitting, ["-O0"]) & set(NAMES)
