"""Finds where a file departs from a fresh conversion."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..errors import CircletError
from ..options import Flags
from ..results import Conversion, Divergence
from .converted import Constant, ConvertedFile, Operator
from .graph import name_of
from .trial import Subject, convert_into

_HINT = "The file is damaged, or was made from another version of the model. Convert it again."
# A file that records no options does not show these, so each is tried.
_HIDDEN_OPTIONS: tuple[Flags, ...] = ({}, {"optimize": ["0"]}, {"unroll": []}, {"target": ["one"]})


def first_alteration(subject: Subject, file: ConvertedFile, folder: Path) -> Divergence | None:
    """None if the file has no such fault, or is too unlike any fresh conversion to tell.

    Operators run in order, so all before the first that differs give the right results.
    """
    operators = list(file.operators())
    alteration = None
    variants = _HIDDEN_OPTIONS if file.options is None else ({},)
    for fresh in _fresh_conversions(subject, variants, folder):
        originals = list(ConvertedFile(fresh.output).operators())
        if [each.wiring for each in operators] == [each.wiring for each in originals]:
            if change := next(filter(None, map(_change, operators, originals)), None):
                tensor, message = change
                alteration = Divergence(*_origin(tensor, subject, fresh), message, _HINT)
            break
    return alteration


def _fresh_conversions(
    subject: Subject, variants: Sequence[Flags], folder: Path
) -> Iterator[Conversion]:
    for options in variants:
        with contextlib.suppress(CircletError):
            # With --stats, the report tells which node each tensor comes from.
            yield convert_into(folder, subject.path, subject.flags | options | {"stats": []})


def _change(operator: Operator, original: Operator) -> tuple[str, str] | None:
    """The tensor that differs, and how."""
    for constant, right in zip(operator.constants, original.constants, strict=False):
        if constant.data != right.data or constant.quantization != right.quantization:
            extent = _extent(constant, right)
            return right.name, f"'{right.name}' differs from a fresh conversion's{extent}"
    if operator.settings != original.settings:
        return (
            original.result,
            f"the operator that gives '{original.result}' is not a fresh conversion's",
        )
    return None


def _extent(constant: Constant, right: Constant) -> str:
    if right.dtype != "FLOAT32" or len(constant.data) != len(right.data):
        return ""
    got, want = (np.frombuffer(side.data, np.float32) for side in (constant, right))
    differs = got.view(np.uint32) != want.view(np.uint32)
    largest = np.abs(got[differs].astype(np.float64) - want[differs]).max(initial=0)
    return f" in {np.count_nonzero(differs)} of {want.size} values, by up to {largest:.3g}"


def _origin(tensor: str, subject: Subject, fresh: Conversion) -> tuple[str | None, str | None]:
    """The name and the op of the ONNX node that a tensor of the file comes from."""
    for origin in fresh.report["origins"]:
        if origin["tensor"] == tensor:
            return origin["node"], origin["op"]
    for node in subject.model.graph.node:  # An output keeps its ONNX name.
        if tensor in node.output:
            return name_of(node), node.op_type
    return None, None
