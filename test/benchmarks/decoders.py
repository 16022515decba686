"""Measures a language model with --cache and 4-bit weights, beside onnxruntime on one thread.

FLOAT.onnx is converted. PEER.onnx is onnxruntime-genai's int4 export of the same model. The
contenders take turns, and a time is the median CPU time.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from measure import BUILD, MIB, attempt, convert_command, print_header, print_row

CAPACITY, CONTEXT, CHUNK = 1024, 512, 128
FORMATS = {"litert": "int4", "onert": "q4_0"}
Array = Any


class Contender(Protocol):
    def step(self, tokens: Array, start: int) -> Array:
        """Reads tokens from position `start` on. For one token, it gives the logits."""


class Converted:
    def __init__(self, path: Path, target: str) -> None:
        from circlet.verification.decoder_sessions import BY_RUNTIME

        self._session = BY_RUNTIME[target](str(path))

    def step(self, tokens: Array, start: int) -> Array:
        import numpy as np

        positions = np.arange(start, start + len(tokens), dtype=np.int32)
        for first in range(0, len(tokens), CHUNK):
            part = slice(first, first + CHUNK)
            outputs = self._session([tokens[None, part].astype(np.int32), positions[part]])
        return outputs[0].ravel() if outputs else None


class OnnxRuntime:
    """With `in_place`, the old and the new cache share a buffer, as in onnxruntime-genai."""

    def __init__(self, session: Any, head: tuple[int, int], in_place: bool) -> None:
        import numpy as np

        self._session, self._in_place = session, in_place
        self._names = [slot.name for slot in session.get_inputs()]
        shape = (1, head[0], CAPACITY if in_place else 0, head[1])
        self._cache = {name: np.zeros(shape, np.float32) for name in self._names if "past" in name}

    def step(self, tokens: Array, start: int) -> Array:
        import numpy as np
        from onnxruntime import OrtValue

        end = start + len(tokens)
        text = {
            "input_ids": tokens[None],
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end)[None],
        }
        feed = {name: text[name] for name in self._names if name in text}
        if not self._in_place:
            past = {name: value[:, :, :start] for name, value in self._cache.items()}
            logits, *present = self._session.run(None, feed | past)
            self._cache = dict(zip(self._cache, present, strict=True))
            return logits[0, -1]
        binding = self._session.io_binding()
        binding.bind_output("logits")
        for name, value in feed.items():
            binding.bind_cpu_input(name, value)
        for name, value in self._cache.items():
            buffer = OrtValue.ortvalue_from_numpy(value)
            binding.bind_ortvalue_input(name, buffer)
            binding.bind_ortvalue_output(name.replace("past_key_values", "present"), buffer)
        self._session.run_with_iobinding(binding)
        return binding.get_outputs()[0].numpy()[0, -1]


def convert(model: Path, folder: Path, flags: list[str]) -> dict[str, Path]:
    """It comes before any large import, since a child's peak memory starts at its parent's."""
    print_header("Conversion", "MiB", "Peak memory, MiB")
    paths = {}
    for target, weights in FORMATS.items():
        path = paths[target] = folder / f"{target}.circle"
        options = [f"--target={target}", f"--weights={weights}", f"--cache={CAPACITY}", *flags]
        done = attempt([*convert_command(model, *options), path], 600, None)
        if done is None:
            raise SystemExit(f"the model does not convert for {target}")
        size, peak = path.stat().st_size / MIB, done.peak_bytes / MIB
        print_row(f"{target}, {weights}", f"{size:.1f}", f"{peak:.0f}")
    return paths


def open_session(path: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def medians(rounds: list[Mapping[str, Callable[[], object]]]) -> dict[str, float]:
    times = [{name: seconds(call) for name, call in calls.items()} for calls in rounds]
    return {name: statistics.median(each[name] for each in times) for name in times[0]}


def print_speeds(contenders: Mapping[str, Contender], tokens: Array) -> None:
    def steps(start: int, count: int) -> dict[str, Callable[[], object]]:
        part = tokens[start : start + count]
        return {name: partial(each.step, part, start) for name, each in contenders.items()}

    prompts = medians([steps(0, CONTEXT)] * 3)
    singles = medians([steps(CONTEXT + index, 1) for index in range(48)])
    print_header("Runtime", f"Tokens a second after {CONTEXT}", f"Seconds to read {CONTEXT}")
    for name in contenders:
        print_row(name, f"{1 / singles[name]:.1f}", f"{prompts[name]:.2f}")


def print_perplexities(contenders: Mapping[str, Contender], tokens: Array) -> None:
    import numpy as np

    print_header("Runtime", f"Perplexity on {CONTEXT} tokens", "Same top token")
    expected = None
    for name, each in contenders.items():
        logits = np.stack([each.step(tokens[at : at + 1], at).copy() for at in range(CONTEXT - 1)])
        logits -= logits.max(-1, keepdims=True)
        chosen = logits[np.arange(CONTEXT - 1), tokens[1:CONTEXT]]
        loss = np.mean(np.log(np.exp(logits).sum(-1)) - chosen)
        expected = logits.argmax(-1) if expected is None else expected
        print_row(name, f"{np.exp(loss):.2f}", f"{np.mean(logits.argmax(-1) == expected):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="FLOAT.onnx")
    parser.add_argument("peer", type=Path, metavar="PEER.onnx")
    parser.add_argument("tokenizer", type=Path, metavar="tokenizer.json")
    parser.add_argument("text", type=Path, metavar="TEXT")
    parser.add_argument(
        "--also", nargs="+", type=Path, default=[], help="other files with that --cache to score"
    )
    parser.add_argument("--flags", default="", help="further options of circlet convert")
    arguments = parser.parse_args()
    os.environ["NUM_THREADS"] = "1"
    sys.path.append(str(BUILD.parent / "apps/python"))

    with tempfile.TemporaryDirectory() as scratch:
        paths = convert(arguments.model, Path(scratch), arguments.flags.split())
        import numpy as np
        from tokenizers import Tokenizer

        words = " ".join(arguments.text.read_text(encoding="utf-8").split())
        tokens = np.array(Tokenizer.from_file(str(arguments.tokenizer)).encode(words).ids)
        exact, peer = open_session(arguments.model), open_session(arguments.peer)
        _, heads, _, size = next(slot.shape for slot in exact.get_inputs() if "past" in slot.name)
        contenders: dict[str, Contender] = {
            "onnxruntime, int4, cache in place": OnnxRuntime(peer, (heads, size), True),
            **{f"{name}, {FORMATS[name]}": Converted(path, name) for name, path in paths.items()},
        }
        growing = {"onnxruntime, int4, growing cache": OnnxRuntime(peer, (heads, size), False)}
        print_speeds({**growing, **contenders}, tokens)
        floats = {"onnxruntime, float": OnnxRuntime(exact, (heads, size), False)}
        others = {
            path.name: Converted(path, "litert" if path.suffix == ".tflite" else "onert")
            for path in arguments.also
        }
        print_perplexities({**floats, **contenders, **others}, tokens)


if __name__ == "__main__":
    main()
