"""Cuts arrays into samples, and reads those of .npy and .npz files one at a time."""

import contextlib
import math
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..verification.arrays import Array

Shape = tuple[int, ...]
_Opener = Callable[[], contextlib.AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class Stack:
    """An array that need not be in memory. `pieces` gives its elements in arrays of a shape."""

    shape: Shape
    dtype: np.dtype[Any]
    pieces: Callable[[Shape, int], Iterator[Array]]


def in_memory(array: Array) -> Stack:
    def pieces(shape: Shape, count: int) -> Iterator[Array]:
        flat, size = array.flat, math.prod(shape)  # Unlike a reshape, it never copies the whole.
        return (flat[index * size : (index + 1) * size].reshape(shape) for index in range(count))

    return Stack(array.shape, array.dtype, pieces)


def in_file(path: Path) -> dict[str, Stack]:
    """The one array of an .npy file has the name that `numpy.savez` would give it."""
    with path.open("rb") as file:
        if file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX:
            return {"arr_0": _stored(lambda: path.open("rb"))}
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return {name.removesuffix(".npy"): _stored(partial(_member, path, name)) for name in names}


@contextlib.contextmanager
def _member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(name) as file:
        yield file


def _header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype[Any]]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _stored(opened: _Opener) -> Stack:
    with opened() as file:
        whole, is_transposed, dtype = _header(file)

    def pieces(shape: Shape, count: int) -> Iterator[Array]:
        with opened() as file:
            if is_transposed:  # Each sample is spread over the whole file.
                yield from in_memory(np.lib.format.read_array(file)).pieces(shape, count)
                return
            _header(file)
            for _ in range(count):
                data = file.read(math.prod(shape) * dtype.itemsize)
                yield np.frombuffer(data, dtype).reshape(shape)

    return Stack(whole, dtype, pieces)
