"""Finds the options that a file was converted with."""

import contextlib
import hashlib
from pathlib import Path

from .. import executable
from ..errors import CircletError, invalid
from ..options import Flags
from .converted import ConvertedFile
from .trial import convert_into

# The versions that recorded no options accepted these losses unasked.
_UNASKED_LOSSES = ["narrowed-type", "seeded-random"]
# Only --weights makes these types. The coarsest is first.
_WEIGHT_TYPES = {"GGML_Q4_0": "q4_0", "GGML_Q8_0": "q8_0", "FLOAT16": "f16"}
_FILES = ("functions", "profile")
_BYTE_TYPES = ("INT8", "UINT8")


def options_of(file: ConvertedFile, model: Path, given: Flags, folder: Path) -> Flags:
    """The file's own options, and the `given` ones, which may narrow its sizes."""
    [target] = given.get("target", [file.runtime])
    if (target == "litert") != (file.runtime == "litert"):
        message = f"the file is for {file.runtime}, and not for the target '{target}'"
        raise invalid("bad-usage", message, "Leave out --target.")
    if file.options is None:
        flags = {"target": [target], "allow": _UNASKED_LOSSES} | given
        if "weights" not in flags:
            flags["weights"] = [_weight_format(file, model, flags, folder)]
        return flags

    recorded = _usable(file.options)
    [weights, *_] = recorded.get("weights") or ["f32"]
    if given.get("weights", [weights]) != [weights]:
        message = f"the file was converted with {weights} weights, not {given['weights'][0]}"
        raise invalid("bad-usage", message, "Leave out --weights.")
    flags = recorded | given
    for name in ("dim", "shape"):
        words = recorded.get(name, []) + given.get(name, [])
        if by_name := {word.rpartition("=")[0].strip(): word for word in words}:
            flags[name] = list(by_name.values())
    return flags


def _usable(recorded: Flags) -> Flags:
    """Leaves out the options that named files: the record holds no paths."""
    known = {option.name for option in executable.model_options()}
    if unknown := sorted(recorded.keys() - known):
        message = f"the file was converted with --{unknown[0]}, which this circlet does not have"
        raise invalid("unreadable-file", message, "Verify it with the circlet that wrote it.")
    return {name: values for name, values in recorded.items() if values or name not in _FILES}


def _weight_format(file: ConvertedFile, model: Path, flags: Flags, folder: Path) -> str:
    """For a file that records no options. A model may have 8-bit tensors of its own, so those
    count only if `--weights int8` makes them and a plain conversion does not."""
    types = {constant.dtype for op in file.operators() for constant in op.constants}
    for dtype, name in _WEIGHT_TYPES.items():
        if dtype in types:
            return name

    def converted_with(weights: str) -> set[bytes]:
        fresh = convert_into(folder, model, flags | {"weights": [weights]})
        return _byte_tensors(ConvertedFile(fresh.output))

    with contextlib.suppress(CircletError):
        if stored := _byte_tensors(file):
            stored &= converted_with("int8")
        if stored and stored - converted_with("f32"):
            return "int8"
    return "f32"


def _byte_tensors(file: ConvertedFile) -> set[bytes]:
    return {
        hashlib.sha256(constant.data).digest()
        for op in file.operators()
        for constant in op.constants
        if constant.dtype in _BYTE_TYPES
    }
