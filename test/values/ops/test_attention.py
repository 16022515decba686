"""ONNX's Attention, and the attention ops of onnxruntime."""

import numpy as np
import pytest
from harness import (
    TARGETS,
    check,
    check_files,
    check_text,
    convert,
    dynamic,
    random_array,
    refusal,
    single_op,
)

HEADS, HEAD = 4, 16
HIDDEN = HEADS * HEAD
MICROSOFT = {"domain": "com.microsoft"}


class Sizes(dict):
    """Makes run-time operands whose named dims have these sizes."""

    def shape(self, dims):
        return [self.get(dim, dim) for dim in dims]

    def fed(self, values, *dims):
        return dynamic(np.broadcast_to(values, self.shape(dims)).copy(), *dims)

    def reals(self, rng, *dims):
        return dynamic(random_array(rng, self.shape(dims)), *dims)

    def mask(self, rng, *dims, dtype=np.int32):
        values = rng.random(self.shape(dims)) < 0.7
        values[..., 0] = True
        return dynamic(values.astype(dtype), *dims)


def check_steps(build, *steps, **options):
    """`build(sizes)` gives the same model for each step's sizes, and a feed of those sizes."""
    built = [build(Sizes(step, total=step["past"] + step["new"])) for step in steps]
    return check(built[0][0], *(feed for _, feed in built), **options)


STEPS = [{"batch": 2, "new": 3, "past": 2}, {"batch": 1, "new": 1, "past": 5}]


@pytest.mark.parametrize(
    ("rank", "shared", "past", "mask", "attributes"),
    [
        (4, 4, False, None, {"is_causal": 1}),
        (4, 2, True, "bool", {"scale": 0.2}),
        (3, 1, True, "float", {"softcap": 2.0}),
        (3, 2, True, None, {"is_causal": 1}),
        (4, 2, False, "rows", {"is_causal": 1}),
    ],
)
def test_standard_attention(rng, rank, shared, past, mask, attributes):
    def build(sizes):
        def operand(heads):
            dims = (heads, "new", HEAD) if rank == 4 else ("new", heads * HEAD)
            return sizes.reals(rng, "batch", *dims)

        keys = "total" if past else "new"
        masks = {
            "bool": sizes.mask(rng, "batch", 1, "new", keys, dtype=bool),
            "float": sizes.reals(rng, 1, HEADS, "new", keys),
            "rows": sizes.mask(rng, "new", keys, dtype=bool),
        }
        caches = [sizes.reals(rng, "batch", shared, "past", HEAD) for _ in range(2 * past)]
        heads = {"q_num_heads": HEADS, "kv_num_heads": shared} if rank == 3 else {}
        operands = [operand(HEADS), operand(shared), operand(shared), masks.get(mask), *caches]
        return single_op(
            "Attention", *operands, outputs=1 + 2 * past, opset=23, **heads, **attributes
        )

    check_steps(build, *STEPS)


@pytest.mark.parametrize(("left", "right", "causal"), [(-1, -1, 1), (1, -1, 1), (2, 1, 0)])
def test_windows_over_an_outside_cache(rng, tmp_path, left, right, causal):
    """The installed references predate these rules. The second sample's first query sees no key."""
    q, k, v = (random_array(rng, (2, 2, length, 4)) for length in (3, 6, 6))
    lengths, mask = np.array([5, 2]), np.arange(5) != 3
    windows = {"left_window_size": left, "right_window_size": right}
    given = [*map(dynamic, (q, k, v, mask)), None, None, dynamic(lengths)]
    model, feed = single_op("Attention", *given, is_causal=causal, opset=25, **windows)

    expected = np.zeros_like(q)
    for sample, query in np.ndindex(2, 3):
        place = query + lengths[sample] - 3
        first, last = place - left if left >= 0 else 0, place if causal else place + right
        keys = [key for key in range(lengths[sample]) if first <= key <= last and mask[key]]
        weights = np.exp(np.einsum("hd,khd->hk", q[sample, :, query], k[sample, :, keys]) / 2)
        weights /= weights.sum(-1, keepdims=True)
        expected[sample, :, query] = np.einsum("hk,khd->hd", weights, v[sample, :, keys])
    for target in TARGETS:
        check_files(convert(model, tmp_path, target), [feed], [[expected]])


def padding_mask(rng, sizes, kind, keys):
    if kind == "ends":
        return dynamic(rng.integers(1, sizes[keys] + 1, sizes["batch"], np.int32), "batch")
    dims = {"keys": ("batch", keys), "pairs": ("batch", "new", keys)}.get(kind)
    return dims and sizes.mask(rng, *dims)


@pytest.mark.parametrize(
    ("mask", "past", "bias", "attributes"),
    [
        ("ends", False, False, {"qkv_hidden_sizes": [HIDDEN + 8, HIDDEN + 8, HIDDEN - 16]}),
        ("keys", True, False, {"unidirectional": 1}),
        ("pairs", False, True, {"scale": 0.1, "mask_filter_value": -2.0}),
    ],
)
def test_fused_attention(rng, mask, past, bias, attributes):
    weights, biases = random_array(rng, (12, 3 * HIDDEN)) / 3, random_array(rng, 3 * HIDDEN)

    def build(sizes):
        keys = "total" if past else "new"
        return single_op(
            "Attention",
            sizes.reals(rng, "batch", "new", 12),
            weights,
            biases,
            padding_mask(rng, sizes, mask, keys),
            sizes.reals(rng, 2, "batch", HEADS, "past", HEAD) if past else None,
            sizes.reals(rng, 1, HEADS, "new", keys) if bias else None,
            outputs=1 + past,
            num_heads=HEADS,
            **attributes,
            **MICROSOFT,
        )

    check_steps(build, *STEPS)


def test_fused_attention_with_padding_on_both_sides(rng):
    x, ends_and_starts = random_array(rng, (2, 5, 12)), np.array([5, 4, 2, 0], np.int32)
    weights, biases = random_array(rng, (12, 3 * HIDDEN)) / 3, random_array(rng, 3 * HIDDEN)
    operands = dynamic(x), weights, biases, dynamic(ends_and_starts)
    check(*single_op("Attention", *operands, num_heads=HEADS, **MICROSOFT))


@pytest.mark.parametrize("form", ["self", "cross", "cached"])
def test_multi_head_attention(rng, form):
    biases = random_array(rng, 3 * HIDDEN)

    def build(sizes):
        dims = {"self": ("new", HIDDEN), "cross": ("past", HIDDEN), "cached": (HEADS, "past", HEAD)}
        decodes = form == "self"
        keys = "total" if decodes else "past"
        return single_op(
            "MultiHeadAttention",
            sizes.reals(rng, "batch", "new", HIDDEN),
            *[sizes.reals(rng, "batch", *dims[form]) for _ in "kv"],
            biases,
            padding_mask(rng, sizes, "ends" if form == "cross" else "keys", keys),
            sizes.reals(rng, "batch", 1, "new", keys),
            *[sizes.reals(rng, "batch", HEADS, "past", HEAD) for _ in range(2 * decodes)],
            outputs=1 + 2 * decodes,
            num_heads=HEADS,
            unidirectional=int(decodes),
            **MICROSOFT,
        )

    check_steps(build, *STEPS)


def rotary_tables(rng, pairs):
    angles = random_array(rng, (12, pairs))
    return np.cos(angles), np.sin(angles)


@pytest.mark.parametrize(
    ("dims", "offset", "attributes"),
    [
        (("new", HIDDEN), False, {}),
        (("new", HIDDEN), True, {"interleaved": 1, "rotary_embedding_dim": 8, "num_heads": HEADS}),
        ((HEADS, "new", HEAD), False, {"rotary_embedding_dim": 4, "num_heads": HEADS}),
    ],
)
def test_rotary_embedding(rng, dims, offset, attributes):
    tables = rotary_tables(rng, attributes.get("rotary_embedding_dim", HEAD) // 2)

    def build(sizes):
        positions = rng.integers(12, size=sizes.shape(["batch", "new"]))
        given = sizes.fed(sizes["past"], 1) if offset else dynamic(positions, "batch", "new")
        x = sizes.reals(rng, "batch", *dims)
        return single_op("RotaryEmbedding", x, given, *tables, **attributes, **MICROSOFT)

    check_steps(build, *STEPS)


def group_query(rng, sizes, lengths, extra=(), packed=False, **attributes):
    """`lengths` counts the tokens of each sequence after the step."""
    widths = [HIDDEN + 4 * HEAD] if packed else [HIDDEN, 2 * HEAD, 2 * HEAD]
    fresh = [sizes.reals(rng, "batch", "new", width) for width in widths]
    caches = [sizes.reals(rng, "batch", 2, "past", HEAD) for _ in "kv"]
    lengths = np.array(lengths, np.int32)
    for cache in caches:
        for row, length in zip(cache.example, lengths, strict=False):
            row[:, max(length - sizes["new"], 0) :] = 0
    return single_op(
        "GroupQueryAttention",
        *[*fresh, None, None][:3],
        *caches,
        sizes.fed(lengths - 1, "batch"),
        dynamic(np.array(lengths.max())),
        *extra,
        outputs=3,
        num_heads=HEADS,
        kv_num_heads=2,
        **attributes,
        **MICROSOFT,
    )


@pytest.mark.parametrize(
    "attributes",
    [
        {"do_rotary": 1, "packed": True},
        {"do_rotary": 1, "rotary_interleaved": 1, "local_window_size": 2},
        {"softcap": 1.5, "scale": 0.4, "smooth_softmax": 1},
    ],
)
def test_group_query_attention(rng, attributes):
    tables = rotary_tables(rng, HEAD // 2) if "do_rotary" in attributes else ()
    steps = [
        {"batch": 1, "new": 3, "past": 2, "lengths": [5]},
        {"batch": 2, "new": 1, "past": 4, "lengths": [5, 3]},
        # The cache is a buffer with room to spare.
        {"batch": 2, "new": 4, "past": 8, "lengths": [4, 4]},
        {"batch": 2, "new": 1, "past": 8, "lengths": [2, 6]},
    ]
    check_steps(lambda s: group_query(rng, s, s["lengths"], tables, **attributes), *steps)


def test_group_query_attention_with_a_windowed_cache(rng):
    """Each step leaves the cache full, as the slots that are not in use may hold anything."""
    tables = rotary_tables(rng, HEAD // 2)
    window = {"do_rotary": 1, "local_window_size": 3, "sliding_window_cache": 1}
    steps = [
        {"batch": 2, "new": 1, "past": 4, "lengths": [4, 8]},
        {"batch": 1, "new": 3, "past": 4, "lengths": [8]},
        {"batch": 1, "new": 5, "past": 3, "lengths": [7]},
    ]
    check_steps(lambda s: group_query(rng, s, s["lengths"], tables, **window), *steps)


def test_group_query_attention_with_positions_a_bias_and_sinks(rng):
    tables, sinks = rotary_tables(rng, HEAD // 2), random_array(rng, HEADS)

    def build(sizes):
        positions = dynamic(rng.integers(9, size=sizes.shape(["batch", "new"])), "batch", "new")
        length = sizes["length"]
        bias = dynamic(random_array(rng, (1, HEADS, sizes["new"], length)), 1, HEADS, "new", "n")
        return group_query(rng, sizes, [length], [*tables, positions, bias, sinks], do_rotary=1)

    steps = [{"new": 2, "past": 3, "length": 5}, {"new": 3, "past": 6, "length": 3}]
    check_steps(build, *[{"batch": 1, **step} for step in steps])


def test_group_query_attention_as_a_prefill(rng):
    model, feed = group_query(rng, Sizes(batch=2, new=4, past=0), [4, 4])
    check(model, feed, flags=["--dim", "past=0"])


def test_a_quantised_cache_is_refused(rng):
    model, _ = group_query(rng, Sizes(batch=1, new=1, past=1), [2], k_quant_type="PER_TENSOR")
    assert refusal(model).codes() == ["unsupported-attribute"]


def test_a_scale_of_zero_is_not_taken_for_the_default(rng):
    x = dynamic(random_array(rng, (1, 2, 3, 4)))
    model, _ = single_op("Attention", x, x, x, scale=0.0, opset=23)
    assert refusal(model).codes() == ["unsupported-attribute"]


@pytest.mark.parametrize(
    ("penalty", "window"), [(-np.inf, -1), (np.finfo(np.float32).min, -1), (None, 1), (None, 2)]
)
def test_grouped_query_without_keys_gives_zeros(rng, penalty, window):
    """A bias hides padding on the left. On the right, a window slides past the last token."""
    x = dynamic(random_array(rng, (2, 3, 16)))
    lengths = dynamic(np.int32([2, 2] if penalty else [0, 2]))
    operands = [x, x, x, None, None, lengths, np.int32(3)]
    if penalty:
        bias = random_array(rng, (2, 1, 3, 3))
        bias[1, :, :, :2] = penalty
        operands += [None, None, None, dynamic(bias)]
    attributes = {"num_heads": 2, "kv_num_heads": 2, "local_window_size": window, **MICROSOFT}
    check(*single_op("GroupQueryAttention", *operands, outputs=3, **attributes))


def test_attention_with_a_number_of_heads_that_data_decides(rng):
    graph = """g (float[18] x, int64[4] shape, float[2, 1, 3, 3] k, float[2, 1, 3, 3] v) => (y) {
            q = Reshape(x, shape)
            y = Attention<scale = 0.5>(q, k, v)
        }"""
    check_text(rng, graph, {"shape": [2, 1, 3, 3]}, {"shape": [2, 3, 1, 3]}, opset=23)
