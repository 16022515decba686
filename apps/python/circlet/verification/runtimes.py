"""The runtimes, each as a function that opens a file and returns a way to run it."""

import ctypes
import functools
import importlib
import math
import mmap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Array

Session = Callable[[Sequence[Array]], list[Array]]

PACKAGES = {"onert": "onert", "litert": "ai_edge_litert", "luci": "circle_schema"}


def load(runtime: str) -> Callable[[str], Session]:
    """Loads the runtime's libraries, so that no process forked from this one has to."""
    if runtime == "litert":
        importlib.import_module("ai_edge_litert.interpreter")
        return _open_litert
    if runtime == "luci":
        from .luci import interpret

        return lambda path: functools.partial(interpret, Path(path))
    _onert_library("nnfw/backend/libbackend_cpu.so")
    return _open_onert


def _open_litert(path: str) -> Session:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(path, num_threads=1)
    slots = interpreter.get_input_details()
    results = [slot["index"] for slot in interpreter.get_output_details()]

    def run(inputs: Sequence[Array]) -> list[Array]:
        for slot, value in zip(slots, inputs, strict=True):
            interpreter.resize_tensor_input(slot["index"], value.shape, strict=True)
        interpreter.allocate_tensors()
        for slot, value in zip(slots, inputs, strict=True):
            interpreter.set_tensor(slot["index"], value.astype(slot["dtype"]))
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in results]

    return run


def _open_onert(path: str) -> Session:
    from onert import infer

    session = infer.session(path, "cpu")
    input_types = [slot.dtype for slot in session.get_inputs_tensorinfo()]
    output_types = [slot.dtype for slot in session.get_outputs_tensorinfo()]
    # The Python binding cannot set the size of a uint8 input.
    infer_on = _NativeOnert(path, output_types).infer if "uint8" in input_types else session.infer

    def run(inputs: Sequence[Array]) -> list[Array]:
        pairs = zip(inputs, input_types, strict=True)
        arrays = [np.asarray(value, dtype, order="C") for value, dtype in pairs]
        return [np.array(output) for output in infer_on(arrays)]

    return run


def _onert_library(name: str) -> ctypes.CDLL:
    import onert

    return ctypes.CDLL(str(Path(onert.__file__).parent / "native" / name))


class _TensorInfo(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int32), ("dims", ctypes.c_int32 * 6))

    def shape(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.rank])


class _NativeOnert:
    """A session of onert's C API."""

    # The API wants buffers before it knows the outputs' sizes. Untouched pages cost nothing,
    # and those of a shared mapping do not count towards a limit on the process's data.
    OUTPUT_ELEMENTS = 2**27

    def __init__(self, path: str, output_types: Sequence[str]) -> None:
        self._library = _onert_library("libonert.so")
        self._session = ctypes.c_void_p()
        self._library.nnfw_create_session(ctypes.byref(self._session))
        self._call("load_model_from_file", bytes(Path(path)))
        self._call("set_available_backends", b"cpu")
        self._outputs = [
            np.frombuffer(mmap.mmap(-1, self.OUTPUT_ELEMENTS * np.dtype(dtype).itemsize), dtype)
            for dtype in output_types
        ]
        self._prepared = False

    def infer(self, inputs: Sequence[Array]) -> list[Array]:
        for index, value in enumerate(inputs):
            declared = self._describe("input", index)
            if declared.shape() != value.shape:
                resized = _TensorInfo(declared.dtype, value.ndim, value.shape)
                self._call("set_input_tensorinfo", index, ctypes.byref(resized))
        if not self._prepared:
            self._call("prepare")
            self._prepared = True
        self._bind("input", inputs)
        self._bind("output", self._outputs)
        self._call("run")
        return [self._result(index) for index in range(len(self._outputs))]

    def _result(self, index: int) -> Array:
        shape = self._describe("output", index).shape()
        return self._outputs[index][: math.prod(shape)].reshape(shape)

    def _bind(self, side: str, arrays: Sequence[Array]) -> None:
        for index, array in enumerate(arrays):
            start, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes)
            self._call(f"set_{side}", index, self._describe(side, index).dtype, start, size)

    def _describe(self, side: str, index: int) -> _TensorInfo:
        info = _TensorInfo()
        self._call(f"{side}_tensorinfo", index, ctypes.byref(info))
        return info

    def _call(self, function: str, *arguments: Any) -> None:
        if self._library[f"nnfw_{function}"](self._session, *arguments) != 0:
            raise RuntimeError(f"nnfw_{function} failed")
