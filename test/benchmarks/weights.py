"""Measures what --weights does to a decoder on onert: its size, and how often its top token stays.

The model takes input_ids, attention_mask, position_ids and a cache whose length is past_sequence.
The float model's tokens come from onnxruntime.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from measure import CIRCLET, print_header, print_row
from numpy.typing import NDArray
from onert import infer
from tokenizers import Tokenizer

WINDOW = 256
Tokens = NDArray[np.int64]


def windows_of(text: Path, tokenizer: Path, count: int) -> Tokens:
    """The start of the text as prompts: [windows, 1, WINDOW]."""
    words = " ".join(text.read_text(encoding="utf-8").split())
    ids = Tokenizer.from_file(str(tokenizer)).encode(words).ids
    length = min(count, len(ids)) // WINDOW * WINDOW
    if length == 0:
        raise SystemExit(f"the text must have at least {WINDOW} tokens")
    return np.array(ids[:length], np.int64).reshape(-1, 1, WINDOW)


def prompt(window: Tokens) -> dict[str, Tokens]:
    positions = np.arange(WINDOW, dtype=np.int64)[None]
    return {"input_ids": window, "attention_mask": np.ones_like(window), "position_ids": positions}


def reference_tokens(model: Path, windows: Tokens) -> Tokens:
    session = onnxruntime.InferenceSession(model)
    empty_cache = {
        slot.name: np.zeros((1, slot.shape[1], 0, slot.shape[3]), np.float32)
        for slot in session.get_inputs()
        if "past_sequence" in slot.shape
    }
    return np.array([session.run(None, prompt(w) | empty_cache)[0].argmax(-1) for w in windows])


def convert(model: Path, output: Path, weights: str) -> Any:
    flags = ["--dim", "past_sequence=0", "--weights", weights, "--json"]
    command = [str(CIRCLET), "convert", str(model), "-o", str(output), *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def converted_tokens(report: Any, windows: Tokens) -> Tokens:
    session = infer.session(report["output"], "cpu")
    feeds = ([prompt(window)[slot["name"]] for slot in report["inputs"]] for window in windows)
    return np.array([session.infer(feed)[0].argmax(-1) for feed in feeds])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL.onnx")
    parser.add_argument("tokenizer", type=Path, metavar="tokenizer.json")
    parser.add_argument("text", type=Path, metavar="TEXT")
    parser.add_argument("--tokens", type=int, default=1024)
    parser.add_argument("--weights", nargs="+", default=["q8_0", "int8", "q4_0"])
    arguments = parser.parse_args()

    windows = windows_of(arguments.text, arguments.tokenizer, arguments.tokens)
    expected = reference_tokens(arguments.model, windows)
    print_header("Weights", "MiB", "Of f32", "Largest error", f"Same top token, of {windows.size}")
    sizes = {}
    with tempfile.TemporaryDirectory() as scratch:
        for weights in ["f32", *arguments.weights]:
            report = convert(arguments.model, Path(scratch, "prefill.circle"), weights)
            sizes[weights] = report["bytes"]
            agreement = np.mean(converted_tokens(report, windows) == expected)
            print_row(
                weights,
                f"{sizes[weights] / 2**20:.1f}",
                f"{sizes[weights] / sizes['f32']:.1%}",
                f"{report['weight_error']:.2g}",
                f"{agreement:.1%}",
            )


if __name__ == "__main__":
    main()
