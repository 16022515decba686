"""A bar on standard error, if that is a terminal."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Progress:
    is_shown: bool

    def __call__(self, items: Iterable[_Item], title: str) -> Iterable[_Item]:
        bar: Iterable[_Item] = tqdm(
            items, f"{title:8}", leave=False, unit="", disable=None if self.is_shown else True
        )
        return bar
