"""Keeps a stream of values on disk, so that memory does not grow with their number."""

import pickle
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Spool(Generic[_Item]):
    def __init__(self, folder: Path) -> None:
        """Its file goes when `folder` does."""
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            self._path = Path(file.name)
        self._count = 0

    def append(self, item: _Item) -> None:
        with self._path.open("ab") as file:
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[_Item]:
        with self._path.open("rb") as file:
            for _ in range(self._count):
                yield pickle.load(file)
