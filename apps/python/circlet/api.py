"""The public functions. Their `options` are the flags of `circlet convert`, as keywords."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from . import commands
from .errors import invalid, missing_package
from .options import Option, flags_from
from .results import Conversion, Quantization, Shapes, Verdict, Verification

if TYPE_CHECKING:
    from onnx import ModelProto

    from .quantization.samples import Data
    from .verification.data import Source

PathLike: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = "PathLike | ModelProto"


def convert(model: Model, output: PathLike | None = None, **options: Option) -> Conversion:
    """Writes the converted model to `output`, by default beside the ONNX file.

    Raises RefusedError if the target cannot run it, and InvalidError for a bad file or option.
    """
    with _as_file(model) as path:
        return commands.convert(path, _output_path(model, output), flags_from(options))


def check(model: Model, **options: Option) -> Verdict:
    """Says whether `convert` would succeed. A refusal is a result here, not an exception."""
    with _as_file(model) as path:
        return commands.check(path, flags_from(options))


def shapes(model: Model, **options: Option) -> Shapes:
    """Gives the shape of every tensor, in terms of the inputs' symbols."""
    with _as_file(model) as path:
        return commands.shapes(path, flags_from(options))


def verify(
    model: Model,
    converted: PathLike | None = None,
    *,
    data: Source | Sequence[Source] = (),
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    **options: Option,
) -> Verification:
    """Compares `converted`, or else a fresh conversion, on its runtime with the ONNX model.

    `data` holds inputs to use in place of random ones: paths, or mappings from names to arrays.
    A mismatch is a result, not an exception.
    """
    with _needing_extra("verify", "verifying"):
        from .verification.verify import Settings, verify_file

    sources = [data] if isinstance(data, str | os.PathLike | Mapping) else list(data)
    settings = Settings(sources, rtol, atol, seed)
    with _as_file(model) as path:
        return verify_file(path, _optional_path(converted), flags_from(options), settings)


def quantize(
    model: Model,
    output: PathLike | None = None,
    *,
    data: Data,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    activations: str | None = None,
    keep_float: str | Sequence[str] = (),
    min_sqnr: float | None = None,
    report: PathLike | None = None,
    save_calibration: PathLike | None = None,
    progress: bool = False,
    **options: Option,
) -> Quantization:
    """Writes the model to `output` in integers, and measures that file on its runtime.

    `data` is a path, an array or a mapping of arrays whose first axis counts samples, or any
    iterable of samples or paths. It raises as `convert` does, and also if it misses `min_sqnr`.
    """
    with _needing_extra("quantize", "quantising"):
        from .quantization.quantize import Settings, quantize_file

    settings = Settings(
        data,
        _numbers(mean),
        _numbers(std),
        activations,
        [keep_float] if isinstance(keep_float, str) else list(keep_float),
        min_sqnr,
        _optional_path(report),
        _optional_path(save_calibration),
        progress,
    )
    with _as_file(model) as path:
        return quantize_file(path, _output_path(model, output), flags_from(options), settings)


@contextmanager
def _needing_extra(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise missing_package(purpose, error.name, extra) from None


def _numbers(given: float | Sequence[float] | None) -> list[float] | None:
    if given is None:
        return None
    return list(map(float, given)) if isinstance(given, Iterable) else [float(given)]


def _output_path(model: Model, output: PathLike | None) -> Path | None:
    if output is None and not isinstance(model, str | os.PathLike):
        raise invalid("bad-usage", "a ModelProto has no path to write beside", "Pass `output`.")
    return _optional_path(output)


def _optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


@contextmanager
def _as_file(model: Model) -> Iterator[Path]:
    if isinstance(model, str | os.PathLike):
        yield Path(model)
        return
    with tempfile.TemporaryDirectory(prefix="circlet-") as folder:
        path = Path(folder) / "model.onnx"
        path.write_bytes(model.SerializeToString())
        yield path
