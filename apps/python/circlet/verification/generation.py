"""Verifies a file that was converted with --cache, on a text that the ONNX model writes."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import invalid
from ..results import Decoding, Run
from . import dims, graph
from .arrays import Array, Feed
from .converted import ConvertedFile
from .decoder import Decoder, decoder_in
from .decoder_sessions import CACHE_PREFIX
from .runner import Job
from .runtimes import DECODER
from .trial import Bench, Subject
from .values import STYLES, FeedMaker

_STEPS = 16
_LONGEST_PROMPT = 128


@dataclass(frozen=True)
class Text:
    tokens: Array
    #: The reference's, for each position.
    logits: Array
    #: What its fastest step took.
    milliseconds: float
    #: The inputs that stay the same from step to step.
    others: Feed


def verify_generation(
    subject: Subject, file: ConvertedFile, bench: Bench, seed: int
) -> tuple[list[Run], Decoding | None]:
    """By each entry point for prompts, the file reads the text's start, and then single tokens."""
    decoder = decoder_in(subject.shapes, graph.stop_evictions(subject.model))
    if decoder is None or not any(port.name.startswith(CACHE_PREFIX) for port in file.inputs):
        hint = "verify knows the positions and the mask by 'pos' and 'mask' in their names."
        raise invalid("other-interface", "the model and the file are no pair of decoders", hint)
    capacity = int(subject.flags["cache"][0])
    steps = min(_STEPS, (capacity + 1) // 2)
    longest = min(_LONGEST_PROMPT, capacity - steps)
    # onert takes any number of tokens, unless the model does not.
    lengths = [longest] if file.inputs[0].shape[-1] < 0 else file.prefill_lengths()
    lengths = [length for length in lengths if length > 1 and longest > 0] or [0]
    text = _write(subject, decoder, min(max(lengths), longest) + steps, seed)
    others = [text.others[port.name] for port in file.inputs if port.name in text.others]

    runs, agreements = [], []
    for length in lengths:
        prompt = min(length, longest)
        positions = [np.arange(prompt)] * (prompt > 0) + list(
            np.arange(prompt, prompt + steps)[:, None]
        )
        feeds = [
            [*_step(text.tokens, each, length if each is positions[0] else 0), *others]
            for each in positions
        ]
        outcome = bench.runner.run(Job(file.runtime + DECODER, file.path, feeds, timed=True))
        name, sizes = (
            f"prefill {length}" if length else "decode",
            {"prompt": prompt, "steps": steps},
        )
        if outcome.failure is not None:
            failure = f"{file.runtime} cannot run it: {outcome.failure}"
            runs.append(Run(name, False, sizes, (), text.milliseconds, None, failure))
            continue
        # A prompt gives logits on some targets only, and then for its last token.
        pairs = zip(outcome.results, positions, strict=True)
        given = {each[-1]: result.outputs[0].ravel() for result, each in pairs if result.outputs}
        actual, expected = np.stack(list(given.values())), text.logits[list(given)]
        comparison = bench.tolerance.compare("logits", actual, expected)
        fastest = min(result.milliseconds or np.inf for result in outcome.results[-steps:])
        runs.append(Run(name, comparison.ok, sizes, (comparison,), text.milliseconds, fastest))
        agreements.append((actual, expected))
    return runs, decoding_of(agreements, [(1, run) for run in runs])


def decoding_of(
    logits: Sequence[tuple[Array, Array]], timed: Sequence[tuple[int, Run]]
) -> Decoding | None:
    """From the file's and the reference's logits, and the runs with their numbers of tokens."""
    same = [a.argmax(-1) == b.argmax(-1) for a, b in logits if a.shape == b.shape]
    speeds = [(count, run.runtime_ms, run.reference_ms) for count, run in timed if run.runtime_ms]
    if not same or not speeds:
        return None
    agrees = np.concatenate([each.ravel() for each in same])
    tokens, runtime_ms, reference_ms = np.sum(speeds, axis=0).tolist()
    return Decoding(
        positions=agrees.size,
        same_top_token=int(agrees.sum()),
        tokens_per_second=1000 * tokens / runtime_ms,
        reference_tokens_per_second=1000 * tokens / reference_ms,
    )


def _step(text: Array, positions: Array, length: int) -> tuple[Array, Array]:
    """A short prompt is filled up as LiteRT-LM does it, with token 0 at position 0."""
    padding = (0, max(length - len(positions), 0))
    tokens = np.pad(text[positions], padding)
    return tokens[None].astype(np.int32), np.pad(positions, padding).astype(np.int32)


def _write(subject: Subject, decoder: Decoder, length: int, seed: int) -> Text:
    """Sampling keeps the text from repeating itself, which would make every token easy."""
    shapes, rng = subject.shapes, np.random.default_rng(seed)
    reference = subject.reference([tensor.name for tensor in shapes.outputs])
    sizes = {name: 1 for t in shapes.inputs for dim in t.shape for name in dims.symbols_in(dim)}
    for cache in decoder.caches:  # An exporter may leave even the size of a head open.
        [before] = (tensor.shape for tensor in shapes.inputs if tensor.name == cache.input)
        for old, new in zip(before, shapes.outputs[cache.output].shape, strict=True):
            if isinstance(new, int) and (symbol := dims.as_symbol(old)):
                sizes[symbol] = new
    drawn = FeedMaker(subject.model.graph, shapes, seed).draw(sizes, STYLES[0], turn=0)

    feed = decoder.first_step(drawn, drawn[decoder.tokens][:, :1])
    tokens, logits, durations = [], [], []
    for position in range(length):
        start = time.perf_counter()
        try:
            outputs = reference.run_strictly(feed)
        except Exception as error:  # Neither reference has a base class for its errors.
            message = f"the reference cannot run step {position} of a text: {error}"
            hint = "Verify the model without --cache, on inputs of your own with --data."
            raise invalid("bad-data", message, hint) from error
        durations.append(time.perf_counter() - start)
        tokens.append(feed[decoder.tokens].item())
        logits.append(outputs[decoder.logits].ravel())
        chosen = np.argmax(logits[-1] + rng.gumbel(size=logits[-1].shape))
        feed = decoder.next_step(feed, outputs, np.array([[chosen]]), position + 1)
    stepped = {decoder.tokens, decoder.mask, *decoder.positions}
    others = {name: value for name, value in drawn.items() if name not in stepped}
    for cache in decoder.caches:
        del others[cache.input]
    return Text(np.array(tokens), np.stack(logits), 1000 * min(durations[-_STEPS:]), others)
