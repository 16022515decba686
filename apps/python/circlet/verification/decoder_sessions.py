"""Sessions for files made with --cache. Each keeps its cache, and updates it in place.

A step takes the tokens, their positions and any further inputs, and gives the logits if it has any.
"""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array
from .converted import ConvertedFile
from .native_onert import NativeOnert

CACHE_PREFIX = "kv_cache_"


class LiteRtDecoder:
    """The number of tokens chooses the entry point."""

    def __init__(self, path: str) -> None:
        from ai_edge_litert.compiled_model import (
            CompiledModel,
            CpuOptions,
            HardwareAccelerator,
            Options,
        )

        options = Options(HardwareAccelerator.CPU, cpu_options=CpuOptions(num_threads=1))
        self._model = CompiledModel.from_file(path, options=options)
        self._signatures = self._model.get_signature_list()
        self._buffers: dict[tuple[str, str], Any] = {}
        self._caches = {}
        for name, slot in self._model.get_input_tensor_details("decode").items():
            if name.startswith(CACHE_PREFIX):
                self._caches[name] = self._model.create_input_buffer_by_name("decode", name)
                self._caches[name].write(np.zeros(slot["shape"], np.float32))
        self._logits_shape = self._model.get_output_tensor_details("decode")["logits"]["shape"]

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        count = inputs[0].size
        entry = "decode" if count == 1 else f"prefill_{count}"
        taken = self._bind(entry, "inputs", self._model.create_input_buffer_by_name)
        given = self._bind(entry, "outputs", self._model.create_output_buffer_by_name)
        fed = [buffer for name, buffer in taken.items() if name not in self._caches]
        for buffer, value in zip(fed, inputs, strict=True):
            buffer.write(np.ascontiguousarray(value))
        self._model.run_by_name(entry, taken, given)
        if "logits" not in given:
            return []
        logits = given["logits"].read(math.prod(self._logits_shape), np.float32)
        return [np.reshape(logits, self._logits_shape)]

    def _bind(self, entry: str, side: str, create: Callable[[str, str], Any]) -> dict[str, Any]:
        names = self._signatures[entry][side]
        for name in names:
            if (entry, name) not in self._buffers:
                self._buffers[entry, name] = self._caches.get(name) or create(entry, name)
        return {name: self._buffers[entry, name] for name in names}


class OnertDecoder:
    def __init__(self, path: str) -> None:
        file = ConvertedFile(Path(path))
        self._session = NativeOnert(path)
        self._caches = [
            np.zeros(port.shape, np.float32)
            for port in file.inputs
            if port.name.startswith(CACHE_PREFIX)
        ]
        # Any further output has at most a row for each position.
        positions = int((file.options or {})["cache"][0])
        logits, *others = (port for port in file.outputs if not port.name.startswith(CACHE_PREFIX))
        self._room: list[Array] = [
            np.empty(logits.shape, np.float32),
            *self._caches,
            *(np.empty(positions * abs(math.prod(port.shape))) for port in others),
        ]

    def __call__(self, inputs: Sequence[Array]) -> list[Array]:
        tokens, positions, *others = (np.asarray(value, order="C") for value in inputs)
        logits, *_ = self._session.infer([tokens, positions, *self._caches, *others], self._room)
        return [logits.copy()]


BY_RUNTIME: dict[str, Callable[[str], Callable[[Sequence[Array]], list[Array]]]] = {
    "litert": LiteRtDecoder,
    "onert": OnertDecoder,
}
