"""The calibration file, which `circlet convert --calibration` reads. Its format is safetensors."""

import json
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..verification.arrays import Array

Range = tuple[float, float]
FLOAT = "f32"


@dataclass(frozen=True)
class Weights:
    values: Array
    scales: Array
    zero_points: Array
    bias_correction: Array | None = None


@dataclass(frozen=True)
class Calibration:
    """All but the header goes by the keys that a probe gives tensors."""

    header: Mapping[str, str]
    factors: Mapping[str, Array] = field(default_factory=dict)
    ranges: Mapping[str, Range] = field(default_factory=dict)
    weights: Mapping[str, Weights] = field(default_factory=dict)
    precisions: Mapping[str, str] = field(default_factory=dict)

    def write(self, path: Path) -> Path:
        metadata = {f"precision/{key}": dtype for key, dtype in sorted(self.precisions.items())}
        entries: dict[str, object] = {"__metadata__": {**self.header, **metadata}}
        # With the widest elements first, each array is aligned.
        arrays = sorted(self._arrays(), key=lambda entry: -entry[1].itemsize)
        offset = 0
        for name, array in arrays:
            entries[name] = {
                "dtype": f"{array.dtype.kind.upper()}{array.itemsize * 8}",
                "shape": array.shape,
                "data_offsets": [offset, offset + array.nbytes],
            }
            offset += array.nbytes
        text = json.dumps(entries, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 8)
        with path.open("wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            file.writelines(array.tobytes() for _, array in arrays)
        return path

    def _arrays(self) -> Iterator[tuple[str, Array]]:
        for key, factors in self.factors.items():
            yield f"factors/{key}", factors.astype(np.float32)
        for key, ends in self.ranges.items():
            yield f"range/{key}", np.array(ends, np.float32)
        for key, weights in self.weights.items():
            for kind, array in vars(weights).items():
                if array is not None:
                    yield f"{kind}/{key}", array
