"""The commands and programs of docs/decoders.md, and a decoder without --cache."""

import json
import os
import re
import shutil
import string
import subprocess
import sys
from pathlib import Path

import circlet
import numpy as np
import onnx
import pytest
from harness import TARGETS, check, run_reference
from harness.converter import CIRCLET, ROOT

PATH = ROOT / "models/decoder/llama.onnx"
MODEL = onnx.load(PATH)
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/decoders.md").read_text(), re.DOTALL)
COMMANDS = [line for language, block in BLOCKS if language == "sh" for line in block.splitlines()]
PROMPT = "The capital of France is"
# A letter for each token of the small model. Token 2 ends a text.
LETTERS = (string.ascii_letters + " " + "".join(map(chr, range(0x410, 0x460))))[:128]


def without_cache(tokens):
    ids = np.array([tokens], np.int64)
    empty = np.zeros((1, 2, 0, 8), np.float32)
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "position_ids": np.arange(len(tokens), dtype=np.int64)[None],
        **{value.name: empty for value in MODEL.graph.input[3:]},
    }


def follow_the_manual(folder, commands):
    """What each of its programs prints."""
    for _, block in BLOCKS:
        if name := re.match(r"# (\S+)\n", block):
            (folder / name[1]).write_text(block)
    path = os.pathsep.join([str(Path(CIRCLET).parent), str(Path(sys.executable).parent)])
    environment = os.environ | {"PATH": f"{path}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for command in commands:
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        if command.startswith("python"):
            printed.append(done.stdout.rstrip("\n"))
    return printed


def test_each_runtime_writes_what_the_model_does_without_a_cache(tmp_path):
    """The small Llama stands in for the export. 4 bits would change its text."""
    (tmp_path / "smollm").mkdir()
    shutil.copy(PATH, tmp_path / "smollm/model.onnx")
    vocabulary = {letter: token for token, letter in enumerate(LETTERS)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
    }
    (tmp_path / "smollm/tokenizer.json").write_text(json.dumps(tokenizer))
    commands = [
        re.sub(r" --weights \w+", "", command)
        for command in COMMANDS
        if not re.search("optimum|whisper|transcribe", command)
    ]

    tokens = [vocabulary[letter] for letter in PROMPT]
    for _ in range(16):
        [[logits, *_]] = run_reference(MODEL, [without_cache(tokens)])
        tokens.append(int(logits[0, -1].argmax()))
    assert follow_the_manual(tmp_path, commands) == ["".join(LETTERS[t] for t in tokens)] * 3


@pytest.mark.skipif("CIRCLET_EXPORTS" not in os.environ, reason="it needs real models")
def test_the_manual_with_the_real_models(tmp_path):
    """The folder holds the manual's two exports, and a speech.wav that ends in "world"."""
    for name in ("smollm", "whisper", "speech.wav"):
        (tmp_path / name).symlink_to(Path(os.environ["CIRCLET_EXPORTS"], name).absolute())
    *texts, transcript = follow_the_manual(tmp_path, [c for c in COMMANDS if "optimum" not in c])
    assert [text.startswith(f"{PROMPT} Paris") for text in texts] == [True] * 3
    assert re.findall(r"\w+", transcript)[-1] == "world"


def next_step(tokens, token):
    [[_, *cache]] = run_reference(MODEL, [without_cache(tokens)])
    return {
        "input_ids": np.array([[token]]),
        "attention_mask": np.ones((1, len(tokens) + 1), np.int64),
        "position_ids": np.array([[len(tokens)]]),
        **{value.name: part for value, part in zip(MODEL.graph.input[3:], cache, strict=True)},
    }


def test_two_files_give_the_models_logits_and_cache_on_onert():
    prompts = [5, 17], [5, 17, 42, 9, 3]
    prefill = check(
        MODEL, *map(without_cache, prompts), flags=["--dim", "past_sequence=0"], targets=["onert"]
    )
    assert prefill["onert"].codes("warnings") == ["empty-input"] * 4
    steps = [next_step(prompt, 9) for prompt in prompts]
    check(MODEL, *steps, flags=["--dim", "sequence=1"], targets=["onert"])


def test_one_file_serves_both_steps_on_litert():
    prompt = without_cache([5, 17, 42])
    check(MODEL, prompt, next_step([5, 17, 42], 9), prompt, targets=["litert"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("options", [{}, {"cache": 8, "prefill": 6}])
def test_verify_counts_the_top_tokens(target, options):
    result = circlet.verify(PATH, target=target, **options)
    assert result.ok
    assert result.decoding.same_top_token == result.decoding.positions > 0
    assert result.decoding.tokens_per_second > 0


def test_verify_rejects_the_file_of_another_decoder(tmp_path):
    other = onnx.load(PATH)
    weight = max(other.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    weight.raw_data = weight.raw_data[4:] + weight.raw_data[:4]
    converted = circlet.convert(other, tmp_path / "other.circle", cache=8)
    assert not circlet.verify(PATH, converted.output).ok
