"""Probes: the model at a step of quantising, with its activations as further outputs."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from .. import executable
from ..options import Flags
from ..results import Report
from ..verification.arrays import Array
from .calibration import Calibration
from .session import Session

# The passes that a probe may follow.
PREPARED, EQUALIZED, QUANTIZED = "prepare-quantization", "equalize-channels", "insert-quantization"


@dataclass(frozen=True)
class Activation:
    """A float tensor. Its key also stands for the op that gives it."""

    key: str
    node: str
    op: str
    scope: str
    operands: list[str]
    #: The output that shows it. There is none if it is fused with the clamp that reads it, or if
    #: only weights are rounded and no layer gives it.
    output: int | None
    is_product: bool
    is_output: bool
    may_be_masked: bool
    #: Values beyond these make no difference to its readers.
    floor: float | None
    ceiling: float | None
    #: The upper end of the clamp that gives it.
    clamp: float | None
    #: The key of its layer's weights, if it has some.
    weights: str
    precision: str


@dataclass(frozen=True)
class Layer:
    key: str
    kind: str
    shape: list[int]
    groups: int
    #: Whether `--weights` gives it the format that it names.
    takes_format: bool
    #: The output that shows what it reads, if its weights can be rounded against that.
    input: int | None
    window: dict[str, Any] | None
    offset: int

    @property
    def output_axis(self) -> int:
        return len(self.shape) - 1 if self.kind == "depthwise" else 0


@dataclass(frozen=True)
class Group:
    """Tensors whose channels can be rescaled together, and the layers on either side."""

    tensors: list[str]
    producers: list[str]
    readers: list[str]
    needs_ops: bool


@dataclass(frozen=True)
class Scheme:
    """The type of a layer's weights; those of a signed one have no zero point."""

    weights: str
    per_channel: bool
    symmetric: bool


class Probe:
    def __init__(self, report: Report) -> None:
        self.report, found = report, report["probe"]
        self.header: dict[str, str] = found.get("header", {})
        self.activations = {each["key"]: Activation(**each) for each in found["tensors"]}
        self.layers = {each["key"]: Layer(**each) for each in found.get("layers", ())}
        self.groups = [Group(**each) for each in found.get("groups", ())]
        self.schemes = {dtype: Scheme(**each) for dtype, each in found["schemes"].items()}

    @cached_property
    def session(self) -> Session:
        return Session(self.report, self.report["probe"]["target"])

    def close(self) -> None:
        """Frees the session, which holds every activation."""
        vars(self).pop("session", None)

    def filters(self, layer: Layer) -> Array:
        """Its float weights as [outputs, inputs of a group, positions in the window]."""
        path, count = self.report["probe"]["weights"], math.prod(layer.shape)
        stored = np.fromfile(path, np.float32, count, offset=layer.offset)
        if layer.output_axis:
            return stored.reshape(1, -1, layer.shape[-1]).transpose(2, 0, 1)
        return stored.reshape(layer.shape[0], -1, layer.shape[-1]).transpose(0, 2, 1)


def as_stored(filters: Array, layer: Layer) -> Array:
    """The inverse of the order that `Probe.filters` gives."""
    return filters.transpose((1, 2, 0) if layer.output_axis else (0, 2, 1)).reshape(layer.shape)


@dataclass(frozen=True)
class Model:
    """An ONNX file with its options, and a folder for what is made of it on the way."""

    path: Path
    flags: Flags
    scratch: Path

    @contextmanager
    def probe(
        self, after: str, calibration: Calibration | None, flags: Flags | None = None
    ) -> Iterator[Probe]:
        with self._folder(calibration) as (folder, given):
            given |= {"after": [after], "output": [str(folder)]} | (flags or {})
            probe = Probe(executable.report("probe", self.path, given))
            yield probe
            probe.close()

    @contextmanager
    def converted(self, calibration: Calibration) -> Iterator[Report]:
        with self._folder(calibration) as (folder, given):
            given.pop("package", None)
            # onert goes by the name's ending, and the other runtimes do not.
            given["output"] = [str(folder / "model.circle")]
            yield executable.report("convert", self.path, given)

    @contextmanager
    def _folder(self, calibration: Calibration | None) -> Iterator[tuple[Path, Flags]]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            folder, flags = Path(name), dict(self.flags)
            if calibration:
                flags["calibration"] = [str(calibration.write(folder / "calibration"))]
            yield folder, flags
