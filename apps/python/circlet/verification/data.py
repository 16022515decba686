"""Reads the user's inputs: .npz and .npy files, ONNX's test_data_set folders, and mappings."""

import os
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import ArrayLike

from ..errors import InvalidError, invalid
from ..results import Tensor
from . import dims
from .arrays import Array, Feed, is_integral, numpy_type

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, ArrayLike]
Arrays = Mapping[str, ArrayLike]


def read(sources: Sequence[Source], inputs: Sequence[Tensor]) -> Iterator[tuple[str, Feed]]:
    """Each feed in the model's own types, and what to call it."""
    for index, source in enumerate(sources):
        if isinstance(source, Mapping):
            yield f"data[{index}]", _feed(f"data[{index}]", source, inputs)
            continue
        for path in _data_sets(Path(source)):
            try:
                arrays = read_folder(path, inputs) if path.is_dir() else _read_file(path)
            except (
                OSError,
                EOFError,
                TypeError,
                ValueError,
                zipfile.BadZipFile,
                DecodeError,
            ) as error:
                reason = (
                    error.strerror if isinstance(error, OSError) else "it holds no plain arrays"
                )
                raise _bad_data(f"cannot read '{path}': {reason}") from None
            yield str(path), _feed(str(path), arrays, inputs)


def sizes_of(feed: Feed, inputs: Sequence[Tensor]) -> dict[str, int]:
    """The size of each symbol, where it first appears."""
    sizes: dict[str, int] = {}
    for tensor in inputs:
        for dim, size in zip(tensor.shape, feed[tensor.name].shape, strict=True):
            if symbol := dims.as_symbol(dim):
                sizes.setdefault(symbol, size)
    return sizes


def _data_sets(path: Path) -> list[Path]:
    folders = [entry for entry in path.glob("test_data_set_*") if entry.is_dir()]
    return sorted(folders, key=lambda folder: (len(folder.name), folder.name)) or [path]


def _read_file(path: Path) -> Arrays:
    stored = np.load(path, allow_pickle=False)
    if isinstance(stored, np.ndarray):
        return {"arr_0": stored}
    with stored:
        return dict(stored)


def read_folder(folder: Path, inputs: Sequence[Tensor]) -> Arrays:
    count = len(list(folder.glob("input_*.pb")))
    tensors = [onnx.load_tensor(folder / f"input_{index}.pb") for index in range(count)]
    named = {tensor.name for tensor in tensors} >= {tensor.name for tensor in inputs}
    return {
        tensor.name if named else f"arr_{index}": onnx.numpy_helper.to_array(tensor, str(folder))
        for index, tensor in enumerate(tensors)
    }


def keys_for(label: str, arrays: Collection[str], inputs: Sequence[Tensor]) -> list[str]:
    """What each input is called among `arrays`: by its name, or by its position as NumPy does."""
    names = [tensor.name for tensor in inputs]
    positional = [f"arr_{index}" for index in range(len(names))]
    keys = positional if set(arrays) == set(positional) else names
    if missing := [key for key in keys if key not in arrays]:
        held = ", ".join(arrays) or "nothing"
        raise _bad_data(f"'{label}' lacks the inputs {', '.join(missing)}; it holds {held}")
    return keys


def _feed(label: str, arrays: Arrays, inputs: Sequence[Tensor]) -> Feed:
    keys = keys_for(label, arrays, inputs)
    return {
        tensor.name: _as_input(label, np.asarray(arrays[key]), tensor)
        for key, tensor in zip(keys, inputs, strict=True)
    }


def _as_input(label: str, array: Array, tensor: Tensor) -> Array:
    subject = f"in '{label}', '{tensor.name}'"
    if array.ndim != len(tensor.shape) or any(
        isinstance(dim, int) and dim != size
        for dim, size in zip(tensor.shape, array.shape, strict=True)
    ):
        declared = ", ".join(map(str, tensor.shape))
        raise _bad_data(f"{subject} has the shape {list(array.shape)}, not [{declared}]")
    dtype = numpy_type(tensor.dtype)
    if array.dtype == dtype or array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            typed = array.astype(dtype, order="C")
        if not is_integral(dtype) or np.array_equal(typed, array):
            return typed
    raise _bad_data(f"{subject} has {array.dtype} values that are not of the type {tensor.dtype}")


def _bad_data(message: str) -> InvalidError:
    hint = (
        "Give an .npz file with an array for each input, named and shaped as in the ONNX model, "
        "or a folder of input_N.pb files."
    )
    return invalid("bad-data", message, hint)
