import numpy as np
import pytest
from harness import check, check_text, dynamic, random_array, refusal, single_op

SIZES = dict(zip("abcdijklB1", [2, 3, 4, 2, 3, 4, 5, 2, 3, 1], strict=True))


def operand(rng, axes, dynamic_axes="", dtype=np.float32):
    """Each letter of `axes` stands for a size."""
    example = random_array(rng, [SIZES[axis] for axis in axes], dtype)
    return dynamic(example, *(axis if axis in dynamic_axes else SIZES[axis] for axis in axes))


@pytest.mark.parametrize(
    "operands", ["k k", "k akj", "aik k", "ik kj", "abik kj", "a1ik bkj", "ab1ik ckj"]
)
@pytest.mark.parametrize("constant", [None, 0, 1])
def test_matmul(rng, operands, constant):
    given = [operand(rng, axes, "ai" if constant != 0 else "j") for axes in operands.split()]
    if constant is not None:
        given[constant] = given[constant].example
    check(*single_op("MatMul", *given))


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_matmul(rng, dtype):
    check(*single_op("MatMul", operand(rng, "aik", "a", dtype), operand(rng, "kj", "", dtype)))


@pytest.mark.parametrize("addend", [None, "", "j", "i1", "ij"])
def test_gemm(rng, addend):
    first, second = map(int, rng.integers(2, size=2))
    a, b = operand(rng, ["ik", "ki"][first], "i"), operand(rng, ["kj", "jk"][second])
    c = None if addend is None else operand(rng, addend, "i")
    b = b.example if rng.integers(2) else b
    check(*single_op("Gemm", a, b, c, transA=first, transB=second, alpha=0.5, beta=-2.0))


@pytest.mark.parametrize(
    ("equation", "operands"),
    [
        ("ij->ji", "ij"),
        ("jB", "jB"),
        ("ii", "ii"),
        ("iji->j", "iji"),
        ("...ii -> ...i", "abii"),
        ("i,i", "i i"),
        ("i,j", "i j"),
        ("ij,ij->ij", "ij 1j"),
        (",ij->i", " ij"),
        ("aibk,ajbk->abij", "aibk ajbk"),
        ("abcd,cdk->kab", "abcd cdk"),
        ("...ik,...kj", "a1ik abkj"),
        ("i...k,k->...", "iabk k"),
        ("ij,jk,kl->il", "ij jk kl"),
        ("ai,ijk,ak,a->aj", "ai ijk ak a"),
        ("ijl,jk->k", "ijl 1k"),
    ],
)
def test_einsum(rng, equation, operands):
    dynamic_axes = "".join(rng.choice(list("abijk"), 2))
    given = [operand(rng, axes, dynamic_axes) for axes in operands.split(" ")]
    check(*single_op("Einsum", *given, equation=equation))


@pytest.mark.parametrize("equation", ["ij,jk", "ijk", "i", "ij->ii", "ij->k", "i1", "i...j..."])
def test_einsum_rejects_a_bad_equation(rng, equation):
    model, _ = single_op("Einsum", operand(rng, "ij"), equation=equation)
    assert "invalid-node" in refusal(model, exit_code=2).stderr


@pytest.mark.parametrize(("axes", "dynamic_axes"), [("11", ""), ("kk", ""), ("abjj", "aj")])
def test_det(rng, axes, dynamic_axes):
    model, feed = single_op("Det", operand(rng, axes, dynamic_axes))
    x = feed["x0"]
    reordering = np.broadcast_to(np.roll(np.eye(x.shape[-1], dtype=x.dtype), 1, 0), x.shape)
    check(model, feed, {"x0": np.ones_like(x)}, {"x0": reordering.copy()})


def test_einsum_broadcasts_a_summed_axis_of_run_time_size(rng):
    a, b = dynamic(random_array(rng, (2, 3)), 2, "m"), dynamic(random_array(rng, (3, 4)), "n", 4)
    model, feed = single_op("Einsum", a, b, equation="ij,jk->ik")
    check(model, feed, {**feed, "x0": feed["x0"][:, :1]}, {**feed, "x1": feed["x1"][:1]})


def test_integer_gemm_with_a_fractional_factor_is_refused():
    x = np.int32([[3]])
    model, _ = single_op("Gemm", dynamic(x), x, alpha=0.5)
    assert refusal(model).codes() == ["unsupported-attribute"]


@pytest.mark.parametrize("element", ["int32", "int64"])
@pytest.mark.parametrize("right", ["[3, 2]", "[4, 3, 2]", "[3]"])
def test_product_of_integers(rng, element, right):
    graph = f"g ({element}[n, 1, 2, 3] a, {element}{right} b) => (y) {{ y = MatMul(a, b) }}"
    check_text(rng, graph, {"n": 2}, {"n": 1})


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
