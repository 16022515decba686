"""The inputs to verify on, each with the reference's results."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import invalid
from ..results import Shapes
from . import data
from .arrays import Array, Feed
from .decoder import decoder_in
from .reference import Reference
from .sizes import SCALES, SizeChooser
from .values import STYLES, FeedMaker

# The sizes grow and then shrink, as a session must follow them both ways.
_BATCHES = (1, 3, 2)


@dataclass(frozen=True)
class Case:
    name: str
    sizes: dict[str, int]
    feed: Feed
    expected: list[Array]

    def has_nan(self) -> bool:
        return any(np.any(output != output) for output in self.expected)


def given(sources: Sequence[data.Source], shapes: Shapes, reference: Reference) -> list[Case]:
    cases = []
    for name, feed in data.read(sources, shapes.inputs):
        try:
            expected = reference.run(feed)
        except Exception as error:  # Neither reference has a base class for its errors.
            message = f"the reference cannot run the model on '{name}': {error}"
            raise invalid("bad-data", message, "Give inputs that the ONNX model takes.") from None
        cases.append(Case(name, data.sizes_of(feed, shapes.inputs), feed, expected))
    return cases


class RandomCases:
    """Proposes inputs, and lets the reference judge which of them are valid."""

    def __init__(self, shapes: Shapes, maker: FeedMaker, reference: Reference) -> None:
        self._chooser = SizeChooser(shapes)
        self._decoder = decoder_in(shapes)
        self._maker = maker
        self._reference = reference
        self._cases: list[Case] = []
        self._rejections: list[str] = []

    def draw(self) -> list[Case]:
        tried = []
        for scale in SCALES:
            for sizes in self._chooser.near(scale, _BATCHES[len(self._cases)]):
                if sizes not in tried:
                    tried.append(sizes)
                    if self._add_case(sizes):
                        break
            if len(self._cases) == len(_BATCHES):
                return self._cases
        if not self._cases:
            reason = self._rejections[0] if self._rejections else "no sizes meet its conditions"
            message = f"the reference cannot run the model on random inputs: {reason}"
            raise invalid("bad-data", message, "Give inputs with --data, or sizes with --dim.")
        # There are no more sizes to try, but there are more values.
        for _ in _BATCHES[len(self._cases) :]:
            self._add_case(self._cases[0].sizes)
        return self._cases

    def _add_case(self, sizes: dict[str, int]) -> bool:
        """Prefers inputs whose results hold no NaN, which would agree whatever the file does."""
        valid = []
        for style in STYLES:
            feed = self._maker.draw(sizes, style, turn=len(self._cases))
            if self._decoder:
                # A model that only looks like a decoder keeps its random inputs.
                with contextlib.suppress(Exception):
                    feed = self._decoder.with_real_cache(feed, self._reference, self._maker.rng)
            try:
                expected = self._reference.run_strictly(feed)
            except Exception as error:  # Neither reference has a base class for its errors.
                self._rejections.append(str(error))
                continue
            valid.append(Case(f"random {len(self._cases) + 1}", sizes, feed, expected))
            if not valid[-1].has_nan():
                break
        if valid:
            self._cases.append(min(valid, key=Case.has_nan))
        return bool(valid)
