"""--cache: each step's logits must be those that the model gives for the whole text at once."""

import circlet
import numpy as np
import onnx
import pytest
from circlet.verification.runner import Job
from circlet.verification.runtimes import DECODER
from harness import TARGETS, assert_close, convert, random_array, refusal, run_reference, text_model
from harness.converter import ROOT
from harness.runtimes import shared_runner
from onnx import numpy_helper

LLAMA = onnx.load(ROOT / "models/decoder/llama.onnx")
CAPACITY, CHUNK, WORDS = 14, 4, 20
WEIGHTS = {
    **dict.fromkeys(["wq", "wk", "wv"], (16, 16)),
    **dict.fromkeys(["cosines", "sines"], (16, 4)),
    "embedding": (WORDS, 16),
    "places": (17, 16),
    "packed": (16, 32),
    "head": (16, WORDS),
}

# onnxruntime-genai's form: the positions follow from the mask.
GROUP_QUERY = """
g (int64[b, n] input_ids, int64[b, total] attention_mask,
   float[b, 1, past, size] past_k, float[b, 1, past, size] past_v) => (logits, k, v)
<int64[1] one = {1}, int64 second = {1}> {
    x = Gather(embedding, input_ids)
    qkv = MatMul(x, packed)
    counts = ReduceSum<keepdims = 0>(attention_mask, one)
    last = Sub(counts, one)
    ends = Cast<to = 6>(last)
    shape = Shape(attention_mask)
    length = Gather(shape, second)
    longest = Cast<to = 6>(length)
    y, k, v = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1, %s>(
        qkv, , , past_k, past_v, ends, longest)
    logits = MatMul(y, head)
}"""

# An older export: learned positions that count the mask, and a triangle that is joined to zeros.
JOINED_MASK = """
g (int64[b, n] words, float[b, 16, past] old_0, float[b, past, 16] old_1, int64[b, total] kept)
  => (new_0, new_1, scores_of_words)
<int64[1] one = {1}, int64[1] two = {2}, int64[1] end = {1000000}, int64 axis = {1}> {
    n_ = Shape<start = 1>(words)
    past_ = Shape<start = 2>(old_0)
    counted = CumSum(kept, axis)
    positions = Slice(counted, past_, end, one)
    e = Gather(embedding, words)
    p = Gather(places, positions)
    x = Add(e, p)
    q = MatMul(x, wq)
    k = MatMul(x, wk)
    v = MatMul(x, wv)
    columns = Transpose<perm = [0, 2, 1]>(k)
    new_0 = Concat<axis = 2>(old_0, columns)
    new_1 = Concat<axis = 1>(old_1, v)
    square = Concat<axis = 0>(n_, n_)
    wide = Concat<axis = 0>(n_, past_)
    lowest = ConstantOfShape<value = float[1] {-10000}>(square)
    first = Squeeze(one)
    triangle = Trilu(lowest, first)
    zeros = ConstantOfShape(wide)
    mask = Concat<axis = 1>(zeros, triangle)
    products = MatMul(q, new_0)
    scores = Add(products, mask)
    weights = Softmax(scores)
    y = MatMul(weights, new_1)
    scores_of_words = MatMul(y, head)
}"""

STANDARD = """
g (int64[b, n] input_ids, float[b, 2, past, 8] past_k, float[b, 2, past, 8] past_v)
  => (logits, k, v) {
    x = Gather(embedding, input_ids)
    q = MatMul(x, wq)
    new_k = MatMul(x, wk)
    new_v = MatMul(x, wv)
    y, k, v = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(
        q, new_k, new_v, , past_k, past_v)
    logits = MatMul(y, head)
}"""


# PyTorch's cache for a sliding window keeps the latest entries.
TRIMMED = """
g (int64[b, n] input_ids, float[b, keys, 16] past_k, float[b, values, 16] past_v) => (logits, k, v)
<int64[1] first = {-4}, int64[1] end = {9223372036854775807}, int64[1] one = {1},
 int64 unit = {1}, int64 zero = {0}, int64 window = {5}, float lowest = {-10000}> {
    x = Gather(embedding, input_ids)
    q = MatMul(x, wq)
    new_k = MatMul(x, wk)
    new_v = MatMul(x, wv)
    all_k = Concat<axis = 1>(past_k, new_k)
    all_v = Concat<axis = 1>(past_v, new_v)
    k = Slice(all_k, first, end, one)
    v = Slice(all_v, first, end, one)
    old_shape = Shape(past_k)
    new_shape = Shape(all_k)
    past = Gather(old_shape, unit)
    total = Gather(new_shape, unit)
    own = Range(past, total, unit)
    rows = Unsqueeze(own, one)
    slots = Range(zero, total, unit)
    distances = Sub(rows, slots)
    earlier = GreaterOrEqual(distances, zero)
    near = Less(distances, window)
    seen = And(earlier, near)
    columns = Transpose<perm = [0, 2, 1]>(all_k)
    products = MatMul(q, columns)
    scores = Where(seen, products, lowest)
    weights = Softmax(scores)
    y = MatMul(weights, all_v)
    logits = MatMul(y, head)
}"""


def decoder(graph, opset=21):
    model, rng = text_model(graph, opset), np.random.default_rng(0)
    model.graph.initializer.extend(
        numpy_helper.from_array(random_array(rng, shape) / 3, name)
        for name, shape in WEIGHTS.items()
        if name in graph
    )
    return model


def rotary(window):
    graph = GROUP_QUERY.replace("longest)\n    logits", "longest, cosines, sines)\n    logits")
    model = decoder(graph.replace("packed", "doubled") % f"do_rotary = 1, {window}")
    # onnxruntime turns only heads of 16 or more.
    rng = np.random.default_rng(1)
    sizes = {"doubled": (16, 64), "head": (32, WORDS), "cosines": (16, 8), "sines": (16, 8)}
    kept = [tensor for tensor in model.graph.initializer if tensor.name not in sizes]
    model.graph.ClearField("initializer")
    model.graph.initializer.extend(kept)
    model.graph.initializer.extend(
        numpy_helper.from_array(random_array(rng, shape) / 3, name) for name, shape in sizes.items()
    )
    return model


def whole_text_logits(model, tokens, head_size=8):
    def value_of(declared):
        tensor = declared.type.tensor_type
        if tensor.elem_type == onnx.TensorProto.FLOAT:
            sizes = {"b": 1, "batch": 1, "size": head_size}
            shape = [dim.dim_value or sizes.get(dim.dim_param, 0) for dim in tensor.shape.dim]
            return np.zeros(shape, np.float32)
        if "total" in tensor.shape.dim[1].dim_param:
            return np.ones((1, len(tokens)), np.int64)
        return (np.arange(len(tokens)) if "pos" in declared.name else tokens)[None]

    [outputs] = run_reference(model, [{each.name: value_of(each) for each in model.graph.input}])
    [logits] = (
        y[0]
        for y, declared in zip(outputs, model.graph.output, strict=True)
        if declared.name in ("logits", "scores_of_words")
    )
    return logits


def step(tokens, first, count, length=None):
    """LiteRT-LM fills up a short prompt with token 0 at position 0."""
    padding = (0, (length or count) - count)
    positions = np.arange(first, first + count, dtype=np.int32)
    return [np.pad(tokens[positions], padding)[None].astype(np.int32), np.pad(positions, padding)]


def check_steps(model, folder, target, rng, head_size=8, flags=(), reference=None):
    """Several texts in one session, each of which meets what the last has left in the cache."""
    conversion = convert(model, folder, target, ["--cache", CAPACITY, "--prefill", CHUNK, *flags])
    assert conversion.exit_code == 0, conversion.stderr
    steps, expected = [], []
    prompts = [[(0, CHUNK), (CHUNK, CHUNK - 1, CHUNK)], []]
    if target == "litert":  # The last chunk's filling passes the end of the cache.
        prompts.append([(0, CHUNK), (CHUNK, CHUNK), (2 * CHUNK, CHUNK), (3 * CHUNK, 1, CHUNK)])
    for prompt in prompts:
        tokens = rng.integers(1, WORDS, CAPACITY)
        read = sum(part[1] for part in prompt)
        steps += [step(tokens, *part) for part in prompt]
        steps += [step(tokens, position, 1) for position in range(read, CAPACITY)]
        whole = whole_text_logits(reference or model, tokens, head_size)
        expected += [None] * len(prompt) + list(whole[read:])
    outcome = shared_runner().run(Job(target + DECODER, conversion.path, steps))
    assert outcome.failure is None, outcome.failure
    for result, logits in zip(outcome.results, expected, strict=True):
        if logits is not None:
            assert_close(result.outputs[0], logits[None, None])
    return conversion


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("level", ["-O0", "-O1"])
def test_a_llama(rng, tmp_path, target, level):
    conversion = check_steps(LLAMA, tmp_path, target, rng, flags=[level])
    caches = [f"kv_cache_{kind}_{layer}" for layer in (0, 1) for kind in "kv"]
    report = conversion.report
    assert [each["name"] for each in report["inputs"]] == ["tokens", "input_pos", *caches]
    assert [each["name"] for each in report["outputs"]] == ["logits", *caches]
    entries = [entry["name"] for entry in report["entries"]]
    assert entries == (["decode", f"prefill_{CHUNK}"] if target == "litert" else [])
    assert conversion.ops["DYNAMIC_UPDATE_SLICE"] == 4 * max(len(entries), 1)
    weights = sum(len(tensor.raw_data) for tensor in LLAMA.graph.initializer)
    assert report["bytes"] < 1.8 * weights


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("model", "head_size"),
    [
        pytest.param(decoder(GROUP_QUERY % "scale = 0.5"), 8, id="group-query"),
        pytest.param(decoder(GROUP_QUERY % "smooth_softmax = 1"), 8, id="sinks"),
        pytest.param(rotary("local_window_size = 5"), 16, id="sliding-window"),
        pytest.param(decoder(JOINED_MASK), 16, id="joined-mask"),
        pytest.param(decoder(STANDARD, opset=23), 8, id="standard"),
        pytest.param(decoder(TRIMMED), 16, id="trimmed"),
    ],
)
def test_other_exports(rng, tmp_path, target, model, head_size):
    check_steps(model, tmp_path, target, rng, head_size)


@pytest.mark.parametrize("target", TARGETS)
def test_a_cache_that_evicts(rng, tmp_path, target):
    model = rotary("local_window_size = 5, sliding_window_cache = 1")
    check_steps(model, tmp_path, target, rng, 16, reference=rotary("local_window_size = 5"))


@pytest.mark.parametrize(
    "model",
    [
        decoder(TRIMMED),
        rotary("local_window_size = 5, sliding_window_cache = 1"),
    ],
    ids=["trimmed", "evicting"],
)
def test_verify_follows_a_window(model):
    assert circlet.verify(model, target="litert", cache=CAPACITY, prefill=CHUNK).ok


@pytest.mark.parametrize(("target", "weights"), [("litert", "int4"), ("onert", "q4_0")])
def test_texts_improve_4_bit_weights(rng, tmp_path, target, weights):
    """The texts have few words, so the samples show much of what the layers will read."""
    texts, unseen = np.split(rng.integers(1, 3, (56, CAPACITY)), [48])
    source, saved = ROOT / "models/decoder/llama.onnx", tmp_path / "saved"
    options = {"target": target, "weights": weights, "cache": CAPACITY, "prefill": CHUNK}
    careful = circlet.quantize(
        source, tmp_path / "careful.circle", data=texts, save_calibration=saved, **options
    ).conversion
    plain = circlet.convert(source, tmp_path / "plain.circle", **options)
    again = circlet.convert(source, tmp_path / "again.circle", calibration=saved, **options)
    assert again.output.read_bytes() == careful.output.read_bytes()
    assert careful.ops_after == plain.ops_after and careful.bytes < 1.05 * plain.bytes

    expected = np.concatenate([whole_text_logits(LLAMA, text) for text in unseen])

    def error_of(conversion):
        steps = [step(text, position, 1) for text in unseen for position in range(CAPACITY)]
        results = shared_runner().run(Job(target + DECODER, conversion.output, steps)).results
        logits = np.stack([result.outputs[0].ravel() for result in results])
        return np.linalg.norm(logits - expected)

    assert error_of(careful) < 0.85 * error_of(plain)


def test_a_prompt_on_onert_gives_its_last_logits(rng, tmp_path):
    tokens = rng.integers(WORDS, size=CAPACITY)
    conversion = convert(LLAMA, tmp_path, "onert", ["--cache", CAPACITY])
    job = Job("onert" + DECODER, conversion.path, [step(tokens, 0, CAPACITY)])
    [result] = shared_runner().run(job).results
    assert_close(result.outputs[0], whole_text_logits(LLAMA, tokens)[None, -1:])


@pytest.mark.parametrize(
    ("model", "capacity", "message"),
    [
        (text_model("g (float[n] x) => (y) { y = Relu(x) }"), 8, "no output is an input"),
        (rotary("scale = 0.5"), 17, "give --cache 16 at most"),
        (decoder(JOINED_MASK), 17, "give --cache 16 at most"),
        (
            decoder(
                JOINED_MASK.replace("Softmax(scores)", "LayerNormalization(scores, gain)").replace(
                    "<int64[1] one", "<float gain = {1}, int64[1] one"
                )
            ),
            8,
            "no form of a fixed size",
        ),
        (
            decoder(
                JOINED_MASK.replace("(new_0, new_1,", "(new_0, new_1, weights,").replace(
                    "scores_of_words", "logits"
                )
            ),
            8,
            "'weights' grows",
        ),
    ],
    ids=["no-cache", "short-table", "table-from-one", "mean-over-keys", "growing-output"],
)
def test_refusals(model, capacity, message):
    [blocker] = refusal(model, "litert", ["--cache", capacity]).report["blockers"]
    assert blocker["code"] == "no-fixed-cache"
    assert message in blocker["message"]


@pytest.mark.parametrize("bounds", ["past_sequence=0..6", "sequence=1..3", "sequence=2..8"])
def test_a_step_keeps_to_the_bounds_of_the_sizes(bounds):
    flags = ["--cache", 8, "--prefill", 4, "--dim", bounds]
    assert refusal(LLAMA, "litert", flags).codes() == ["no-fixed-cache"]


def test_the_hint_fixes_the_other_inputs():
    graph = STANDARD.replace("(int64", "(float[b, frames, 16] heard, int64").replace(
        "x = Gather(embedding, input_ids)",
        "e = Gather(embedding, input_ids)  m = ReduceMax(heard)  x = Add(e, m)",
    )
    [blocker] = refusal(decoder(graph, 23), "litert", ["--cache", 8]).report["blockers"]
    assert blocker["flags"] == ["--dim", "frames=64"]


def test_the_hint_leaves_out_the_casts_of_a_half_model():
    graph = JOINED_MASK.replace(
        "new_1 = Concat<axis = 1>(old_1, v)",
        """old = Cast<to = 10>(old_1)  fresh = Cast<to = 10>(v)
        halves = Concat<axis = 1>(old, fresh)  new_1 = Cast<to = 1>(halves)""",
    )
    [blocker] = refusal(decoder(graph), "litert", ["--cache", 8]).report["blockers"]
    assert blocker["flags"] == ["--allow", "narrowed-type"]


def test_the_hint_chooses_the_branch_with_the_cache():
    graph = JOINED_MASK.replace("(int64", "(bool cached, int64").replace(
        "new_1 = Concat<axis = 1>(old_1, v)",
        """new_1 = If(cached) <then_branch = t () => (a) { a = Concat<axis = 1>(old_1, v) },
                               else_branch = e () => (c) { c = Identity(v) }>""",
    )
    [blocker] = refusal(decoder(graph), "litert", ["--cache", 8]).report["blockers"]
    assert blocker["flags"] == ["--value", "cached=true"]


@pytest.mark.parametrize(
    "flags", [["--prefill", 4], ["--cache", 4, "--prefill", 5], ["--cache", 0], ["--cache", "1k"]]
)
def test_bad_usage(flags):
    assert refusal(LLAMA, "litert", flags, exit_code=2).codes() == ["bad-usage"]
