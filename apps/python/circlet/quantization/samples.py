"""Reads the user's samples, as often as they are needed and never all at once."""

import contextlib
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from google.protobuf.message import DecodeError

from ..errors import InvalidError, invalid
from ..results import Tensor
from ..verification import data as data_sets
from ..verification.arrays import Array, Feed, is_integral, numpy_type
from . import arrays, images
from .arrays import Shape, Stack
from .spool import Spool
from .texts import Texts

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Any]

_ARRAY_SUFFIXES = {".npy", ".npz"}
_READ_ERRORS = (
    OSError,
    EOFError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    DecodeError,
)
_HINT = (
    "Give arrays in the ONNX model's layout and types, whose first axis counts the samples: "
    "an .npy file, or an .npz file with an array for each input."
)
_TYPE_HINTS = {
    "O": "Save plain arrays. Samples of different sizes go in a folder, one to a file.",
    "u": "Scale and normalise the values as the application does, and save them as floats.",
}


@dataclass(frozen=True)
class Sample:
    label: str
    feed: Feed


@dataclass(frozen=True)
class _Part:
    count: int
    read: Callable[[], Iterable[Sample]]


class Samples:
    """`inputs` are in the ONNX model's layout, and so are the samples."""

    def __init__(
        self,
        data: Data,
        inputs: Sequence[Tensor],
        scratch: Path,
        mean: Sequence[float] | None = None,
        std: Sequence[float] | None = None,
        texts: Texts | None = None,
    ) -> None:
        self._inputs = texts.needed(inputs) if texts else inputs
        self._mean, self._std, self._texts = mean, std, texts
        self._parts: list[_Part] = []
        self._has_images = False
        paths = []
        if isinstance(data, Mapping) or hasattr(data, "__array__"):
            self._parts.append(self._split("data", self._stacks_of("data", data), stacked=True))
        elif not isinstance(data, str | os.PathLike | Iterable) and not hasattr(
            data, "__getitem__"
        ):
            hint = "Give a path, an array or an iterable of samples; call a generator function."
            raise invalid("bad-usage", f"a {type(data).__name__} holds no samples", hint)
        else:
            # An iterable may give its items only once.
            spool: Spool[Sample] = Spool(scratch)
            for index, item in enumerate([data] if isinstance(data, str | os.PathLike) else data):
                if isinstance(item, str | os.PathLike):
                    paths.append(f"'{item}'")
                    self._parts += self._parts_at(Path(item))
                    continue
                label = f"data[{index}]"
                for sample in self._split(label, self._stacks_of(label, item)).read():
                    spool.append(sample)
            self._parts.append(_Part(len(spool), lambda: spool))
        if not len(self):
            message = f"there is no sample in {', '.join(paths) or 'the data'}"
            suffixes = ", ".join(sorted(_ARRAY_SUFFIXES) + sorted(images.SUFFIXES))
            raise _bad_data(message, f"A folder's samples are in input_N.pb, or in {suffixes}.")
        if (mean is not None or std is not None) and not self._has_images:
            hint = "Leave them out; arrays go into the model as they are."
            raise invalid("bad-usage", "--mean and --std are for images only", hint)

    def __len__(self) -> int:
        return sum(part.count for part in self._parts)

    def __iter__(self) -> Iterator[Sample]:
        for part in self._parts:
            for sample in part.read():
                yield (
                    Sample(sample.label, self._texts.completed(sample.feed))
                    if self._texts
                    else sample
                )

    @cached_property
    def _images(self) -> images.ImageReader:
        return images.ImageReader(self._inputs, self._mean, self._std)

    def _parts_at(self, path: Path, is_named: bool = True) -> list[_Part]:
        """Within a folder, files of other kinds are passed over."""
        label, suffix = str(path), path.suffix.lower()
        with _reading(label):
            if (path / "input_0.pb").is_file():
                return [self._loaded(label, partial(data_sets.read_folder, path, self._inputs))]
            if path.is_dir():
                entries = [entry for entry in path.iterdir() if not entry.name.startswith(".")]
                return [part for entry in sorted(entries) for part in self._parts_at(entry, False)]
            if suffix in images.SUFFIXES:
                self._has_images = True
                return [self._loaded(label, partial(self._images.read, path), count=1)]
            if is_named or suffix in _ARRAY_SUFFIXES:
                return [self._split(label, arrays.in_file(path), stacked=True)]
        return []

    def _loaded(self, label: str, load: Callable[[], object], count: int | None = None) -> _Part:
        def part() -> _Part:
            with _reading(label):
                return self._split(label, self._stacks_of(label, load()))

        return _Part(part().count if count is None else count, lambda: part().read())

    def _stacks_of(self, label: str, item: Any) -> dict[str, Stack]:
        if not isinstance(item, Mapping):
            is_positional = isinstance(item, tuple | list) and (
                len(self._inputs) > 1 or all(hasattr(each, "shape") for each in item)
            )
            item = {f"arr_{i}": each for i, each in enumerate(item if is_positional else [item])}
        try:
            return {name: arrays.in_memory(np.asarray(each)) for name, each in item.items()}
        except (RuntimeError, TypeError, ValueError) as error:  # PyTorch's say what to do.
            raise _bad_data(f"'{label}' is not an array: {error}") from None

    def _in_order(self, label: str, stacks: Mapping[str, Stack]) -> list[tuple[Tensor, Stack]]:
        wanted = len(self._inputs)
        if len(stacks) != wanted and stacks.keys() == {f"arr_{i}" for i in range(len(stacks))}:
            names = ", ".join(tensor.name for tensor in self._inputs)
            amount = "more" if len(stacks) > wanted else "fewer"
            message = f"'{label}' has {amount} arrays than the model has inputs ({names})"
            raise _bad_data(message, "Give one for each input, and no labels.")
        keys = data_sets.keys_for(label, stacks, self._inputs)
        return [(tensor, stacks[key]) for tensor, key in zip(self._inputs, keys, strict=True)]

    def _split(self, label: str, stacks: Mapping[str, Stack], stacked: bool = False) -> _Part:
        """If `stacked`, a batch of any size stands for so many samples."""
        given = self._in_order(label, stacks)
        plans = [_plan(label, stack, tensor, stacked) for tensor, stack in given]
        counts = {tensor.name: count for (tensor, _), (_, count) in zip(given, plans, strict=True)}
        if len(set(counts.values())) > 1:
            # First axes that the model does not tie together are no batch, but steps or the like.
            if stacked and len({tensor.shape[:1] for tensor in self._inputs}) > 1:
                with contextlib.suppress(InvalidError):
                    return self._split(label, stacks)
            listed = ", ".join(f"{count} of '{name}'" for name, count in counts.items())
            raise _bad_data(f"'{label}' has unequal numbers of samples: {listed}")
        count = min(counts.values(), default=0)

        def read() -> Iterator[Sample]:
            streams = [
                stack.pieces(shape, count)
                for (_, stack), (shape, _) in zip(given, plans, strict=True)
            ]
            for index in range(count):
                with _reading(label):
                    pieces = [next(stream) for stream in streams]
                name = f"{label}[{index}]" if count > 1 else label
                pairs = zip(self._inputs, pieces, strict=True)
                yield Sample(name, {each.name: _typed(name, piece, each) for each, piece in pairs})

        return _Part(count, read)


def _plan(label: str, stack: Stack, tensor: Tensor, stacked: bool) -> tuple[Shape, int]:
    """The shape of the samples that an array holds, and their number."""
    subject, given, declared = f"in '{label}', '{tensor.name}'", stack.shape, tensor.shape
    if stack.dtype.kind not in ("biu" if is_integral(numpy_type(tensor.dtype)) else "f"):
        hint = _TYPE_HINTS.get(stack.dtype.kind, _HINT)
        raise _bad_data(f"{subject} has the type {stack.dtype}, not {tensor.dtype}", hint)
    shape, count = given, 1
    if len(given) == len(declared) + 1:
        shape, count = given[1:], given[0]
    elif len(given) == len(declared) - 1:
        shape = (1, *given)
    elif given and len(given) == len(declared):
        batch = declared[0] if isinstance(declared[0], int) else 1 if stacked else given[0]
        if 0 < batch <= given[0] or given[0] == 0 < batch:
            shape, count = (batch, *given[1:]), given[0] // batch
    if not _fits(shape, tensor):
        wanted = ", ".join(map(str, declared))
        message = f"{subject} has the shape {list(given)}, and the model takes [{wanted}]"
        if len(shape) > 2 and _fits((shape[0], shape[-1], *shape[1:-1]), tensor):
            hint = "Transpose them: samples have the ONNX model's layout, even with --nhwc."
            raise _bad_data(f"{message}, with the channels first", hint)
        raise _bad_data(message)
    return shape, count


def _fits(shape: Shape, tensor: Tensor) -> bool:
    return len(shape) == len(tensor.shape) and all(
        not isinstance(dim, int) or dim == size
        for dim, size in zip(tensor.shape, shape, strict=True)
    )


def _typed(label: str, array: Array, tensor: Tensor) -> Array:
    subject, dtype = f"in '{label}', '{tensor.name}'", numpy_type(tensor.dtype)
    with np.errstate(over="ignore"):
        typed = array.astype(dtype, order="C")
    if is_integral(dtype):
        if not np.array_equal(typed, array):
            raise _bad_data(f"{subject} has values that are not of the type {tensor.dtype}")
    elif not (typed < np.inf).all():  # A mask may hold -inf.
        raise _bad_data(f"{subject} holds {'NaN' if np.isnan(typed).any() else 'infinity'}")
    return typed


@contextlib.contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or "it is not a whole array or image"
        raise _bad_data(f"cannot read '{label}': {reason}") from None


def _bad_data(message: str, hint: str = _HINT) -> InvalidError:
    return invalid("bad-data", message, hint)
