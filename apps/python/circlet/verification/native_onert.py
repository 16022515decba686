"""onert's C API, for what its Python binding cannot do."""

import ctypes
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .arrays import Array


def _folder() -> Path:
    import onert

    return Path(onert.__file__).parent / "native"


def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(_folder() / name))


def backends() -> str:
    """Later releases have moved the kernels for Q8_0 and Q4_0 to a backend of their own."""
    return "cpu;ggml" if (_folder() / "nnfw/backend/libbackend_ggml.so").exists() else "cpu"


class _TensorInfo(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_int), ("rank", ctypes.c_int32), ("dims", ctypes.c_int32 * 6))

    def shape(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.rank])


class NativeOnert:
    """A session of onert's C API."""

    def __init__(self, path: str) -> None:
        self._library = library("libonert.so")
        self._session = ctypes.c_void_p()
        self._library.nnfw_create_session(ctypes.byref(self._session))
        self._call("load_model_from_file", bytes(Path(path)))
        self._call("set_available_backends", backends().encode())
        self._prepared = False

    def infer(self, inputs: Sequence[Array], room: Sequence[Array]) -> list[Array]:
        """Each output is a view of its array in `room`."""
        for index, value in enumerate(inputs):
            declared = self._describe("input", index)
            if declared.shape() != value.shape:
                resized = _TensorInfo(declared.dtype, value.ndim, value.shape)
                self._call("set_input_tensorinfo", index, ctypes.byref(resized))
        if not self._prepared:
            self._call("prepare")
            self._prepared = True
        self._bind("input", inputs)
        self._bind("output", room)
        self._call("run")
        shapes = [self._describe("output", index).shape() for index in range(len(room))]
        return [
            array.reshape(-1)[: math.prod(shape)].reshape(shape)
            for array, shape in zip(room, shapes, strict=True)
        ]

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
