"""Ties the inputs and outputs of a converted file to the ONNX model's."""

import zlib
from collections.abc import Collection, Sequence
from typing import TypeVar

import numpy as np

from ..errors import InvalidError, invalid
from ..results import Tensor
from . import dims
from .arrays import Array, Feed, is_integral
from .converted import ConvertedFile, Port

_Size = TypeVar("_Size")


class Binding:
    """Goes by name, or by position for a file that has other names.

    The file's options say which images are channels-last. If it records none, the shapes show it,
    and where they fit either way, `nhwc` decides. Floats are converted at a quantised port.
    """

    def __init__(
        self,
        file: ConvertedFile,
        inputs: Sequence[Tensor],
        outputs: Sequence[str],
        nhwc: Collection[str] = (),
        narrowed: bool = False,
    ) -> None:
        """If `narrowed`, `inputs` may fix sizes that the file leaves open."""
        self.file = file
        options = file.options
        self._nhwc = nhwc if options is None else options.get("nhwc", ())
        seeds = [] if options is None else options.get("seed-input", [])
        self._is_seeded = any(port.name in seeds for port in file.inputs[-1:])
        self._ports = file.inputs[:-1] if self._is_seeded else file.inputs
        self.outputs = outputs
        by_name = {tensor.name: tensor for tensor in inputs}
        # A file leaves out an input that is always empty.
        wanted = [t.name for t in inputs if 0 not in t.shape or len(self._ports) == len(inputs)]
        self._inputs = [by_name[name] for name in _match("inputs", self._ports, wanted)]
        self._output_order = _match("outputs", file.outputs, outputs)

        self.channels_last: set[str] = set()
        for tensor, port in zip(self._inputs, self._ports, strict=True):
            stored = [None if size < 0 and narrowed else size for size in port.shape]
            plain = _fits(tensor.shape, stored)
            last = _fits(_channels_last(tensor.shape), stored)
            self._note_layout(tensor.name, plain, last)
            if not (last if tensor.name in self.channels_last else plain):
                declared = ", ".join(map(str, tensor.shape))
                raise _mismatch(
                    f"'{port.name}' is {list(port.shape)} in the file, not [{declared}]"
                )

    def fixed_sizes(self) -> dict[str, int]:
        """The symbols that have one size in the file."""
        sizes = {}
        for tensor, port in zip(self._inputs, self._ports, strict=True):
            shape = (
                _channels_last(tensor.shape) if tensor.name in self.channels_last else tensor.shape
            )
            for dim, size in zip(shape, port.shape, strict=True):
                if size >= 0 and (symbol := dims.as_symbol(dim)):
                    sizes[symbol] = size
        return sizes

    def to_file(self, feed: Feed) -> list[Array]:
        arrays = [
            np.moveaxis(feed[t.name], 1, -1) if t.name in self.channels_last else feed[t.name]
            for t in self._inputs
        ]
        arrays = [
            port.quantization.quantize(array)
            if port.quantization and not is_integral(array.dtype)
            else array
            for port, array in zip(self._ports, arrays, strict=True)
        ]
        if self._is_seeded:  # Other inputs get other draws.
            arrays.append(np.array([_checksum(arrays) % 2**31], np.int32))
        return arrays

    def from_file(self, results: Sequence[Array], expected: Sequence[Array]) -> list[Array]:
        """In the order and the layout of `expected`. Only a run shows an output's shape."""
        by_name = dict(zip(self._output_order, results, strict=True))
        ports = dict(zip(self._output_order, self.file.outputs, strict=True))
        arrays = []
        for name, like in zip(self.outputs, expected, strict=True):
            array, quantization = by_name[name], ports[name].quantization
            if quantization and not is_integral(like.dtype):
                array = quantization.dequantize(array)
            plain, last = array.shape == like.shape, array.shape == _channels_last(like.shape)
            self._note_layout(name, plain, last)
            arrays.append(
                np.moveaxis(array, -1, 1) if last and name in self.channels_last else array
            )
        return arrays

    def _note_layout(self, name: str, fits_plain: bool, fits_last: bool) -> None:
        shows_it = self.file.options is None and not fits_plain
        if fits_last and (name in self._nhwc or shows_it):
            self.channels_last.add(name)


def _match(side: str, ports: Sequence[Port], names: Sequence[str]) -> list[str]:
    """The ONNX name of each port."""
    found = [port.name for port in ports]
    if sorted(found) == sorted(names):
        return found
    if len(found) == len(names):
        return list(names)
    raise _mismatch(f"the file has the {side} {', '.join(found)}, and the model {', '.join(names)}")


def _checksum(arrays: Sequence[Array]) -> int:
    return zlib.crc32(b"".join(array.tobytes() for array in arrays))


def _channels_last(shape: tuple[_Size, ...]) -> tuple[_Size, ...]:
    return (shape[0], *shape[2:], shape[1]) if len(shape) > 2 else shape


def _fits(declared: Sequence[int | str], stored: Sequence[int | None]) -> bool:
    return len(declared) == len(stored) and all(
        isinstance(dim, str) or size in (dim, None)
        for dim, size in zip(declared, stored, strict=True)
    )


def _mismatch(message: str) -> InvalidError:
    hint = "Give the file that this model converts to, and the options that it was converted with."
    return invalid("other-interface", message, hint)
