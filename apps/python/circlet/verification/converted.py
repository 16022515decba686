"""Reads Circle and TFLite files, which agree on the tables that are needed here."""

import json
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from circle_schema.v0_10 import circle

from ..errors import invalid
from ..options import Flags
from . import luci
from .arrays import Array

_RUNTIMES = {b"CIR0": "onert", b"TFL3": "litert"}
_TYPES = circle.TensorType.TensorType
_TYPE_NAMES = {code: name for name, code in vars(_TYPES).items() if name.isupper()}
_OPTIONS_METADATA = b"circlet.options"


@dataclass(frozen=True)
class Quantization:
    """How the integers of an input or output stand for reals."""

    dtype: str
    scale: float
    zero_point: int

    def quantize(self, reals: Array) -> Array:
        limits = np.iinfo(self.dtype)
        values = np.rint(reals.astype(np.float32) / np.float32(self.scale)) + self.zero_point
        return np.asarray(np.clip(values, limits.min, limits.max), self.dtype)

    def dequantize(self, values: Array) -> Array:
        return np.asarray((values.astype(np.float32) - self.zero_point) * np.float32(self.scale))


@dataclass(frozen=True)
class Port:
    """An input or output. A dynamic dim is -1."""

    name: str
    shape: tuple[int, ...]
    quantization: Quantization | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Constant:
    name: str
    data: memoryview
    dtype: str
    quantization: object


@dataclass(frozen=True)
class Operator:
    """`wiring` is its tensors; `settings` are its code, its options and its results' scales."""

    wiring: tuple[Port, ...]
    result: str
    settings: object
    constants: list[Constant]


class ConvertedFile:
    def __init__(self, path: Path) -> None:
        """`path` is a file, or an nnpackage directory."""
        try:
            self.path = _model_in(path).absolute()
            with self.path.open("rb") as file:
                self._bytes = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.runtime = _RUNTIMES[self._bytes[4:8]]
            self._model = circle.Model.ModelT.InitFromPackedBuf(self._bytes)
            main = self._model.subgraphs[0]
            self.inputs = [_port(tensor) for tensor in _tensors(main, main.inputs)]
            self.outputs = [_port(tensor) for tensor in _tensors(main, main.outputs)]
            #: The options that it was converted with; None if it does not record them.
            self.options = self._recorded_options()
        except (OSError, LookupError, TypeError, ValueError, struct.error) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not a whole model"
            hint = "Give a .circle or .tflite file, or an nnpackage directory."
            raise invalid("unreadable-file", f"cannot read '{path}': {reason}", hint) from None
        self.choose_runtime(self.options or {})

    def choose_runtime(self, flags: Flags) -> None:
        """A file for `one` goes to ONE's interpreter, which has no loops and no dynamic shapes."""
        if flags.get("target") != ["one"] or not luci.is_installed():
            return
        graphs = self._model.subgraphs
        is_dynamic = any(-1 in _port(t).shape for graph in graphs for t in graph.tensors)
        if not (is_dynamic or self.has_operator("WHILE")):
            self.runtime = "luci"

    def has_operator(self, builtin: str) -> bool:
        wanted = getattr(circle.BuiltinOperator.BuiltinOperator, builtin)
        return any(code.builtinCode == wanted for code in self._model.operatorCodes or [])

    def has_ggml_blocks(self) -> bool:
        types = {tensor.type for graph in self._model.subgraphs for tensor in graph.tensors or []}
        return any(_TYPE_NAMES.get(code, "").startswith("GGML") for code in types)

    def prefill_lengths(self) -> list[int]:
        """How many tokens each of a decoder's entry points for prompts takes."""
        names = [(graph.name or b"").partition(b"prefill_") for graph in self._model.subgraphs]
        return [int(length) for before, _, length in names if not before and length.isdigit()]

    def operators(self) -> Iterator[Operator]:
        for graph in self._model.subgraphs:
            for operator in graph.operators or []:
                operands = _tensors(graph, operator.inputs)
                results = _tensors(graph, operator.outputs)
                code = self._model.operatorCodes[operator.opcodeIndex]
                scales = [tensor.quantization for tensor in results]
                yield Operator(
                    wiring=tuple(_port(tensor) for tensor in operands + results),
                    result=_port(results[0]).name,
                    settings=_plain([code, operator.builtinOptions, scales]),
                    constants=[self._constant(t) for t in operands if self._data(t)],
                )

    def _constant(self, tensor: Any) -> Constant:
        dtype = _TYPE_NAMES.get(tensor.type, "")
        return Constant(_port(tensor).name, self._data(tensor), dtype, _plain(tensor.quantization))

    def _recorded_options(self) -> Flags | None:
        for entry in self._model.metadata or []:
            if entry.name == _OPTIONS_METADATA:
                return _flags_in(json.loads(bytes(self._data(entry))))
        return None

    def _data(self, owner: Any) -> memoryview:
        buffer = self._model.buffers[owner.buffer]
        if buffer.data is not None:
            return memoryview(buffer.data)
        return memoryview(self._bytes)[buffer.offset : buffer.offset + buffer.size]


def _model_in(path: Path) -> Path:
    if not path.is_dir():
        return path
    return path / str(json.loads((path / "metadata/MANIFEST").read_bytes())["models"][0])


def _tensors(graph: Any, indices: Any) -> list[Any]:
    return [graph.tensors[index] for index in _plain(indices) or [] if index >= 0]


def _port(tensor: Any) -> Port:
    shape = _plain(tensor.shapeSignature) or _plain(tensor.shape) or []
    return Port((tensor.name or b"").decode(errors="replace"), tuple(shape), _quantization(tensor))


def _quantization(tensor: Any) -> Quantization | None:
    table, dtype = tensor.quantization, _TYPE_NAMES.get(tensor.type, "")
    if table is None or table.scale is None or len(table.scale) != 1 or "INT" not in dtype:
        return None
    [zero_point] = _plain(table.zeroPoint) or [0]
    return Quantization(dtype.lower(), float(table.scale[0]), zero_point)


def _flags_in(record: object) -> Flags:
    if isinstance(record, dict) and all(
        isinstance(values, list) and all(isinstance(value, str) for value in values)
        for values in record.values()
    ):
        return record
    raise ValueError("not a record of options")


def _plain(value: Any) -> Any:
    """The schema's objects as lists and dicts, which compare by value."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list):
        return [_plain(element) for element in value]
    if hasattr(value, "__dict__"):
        return {name: _plain(member) for name, member in vars(value).items()}
    return value
