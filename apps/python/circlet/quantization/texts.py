"""Samples for a decoder that gets a fixed cache. Each is a text, which the model reads at once."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import commands
from ..errors import invalid
from ..options import Flags
from ..results import Tensor
from ..verification.arrays import Feed, numpy_type
from ..verification.decoder import Decoder, decoder_in

_OF_THE_FILE = ("cache", "prefill")


class Texts:
    def __init__(self, path: Path, flags: Flags) -> None:
        own = {name: values for name, values in flags.items() if name not in _OF_THE_FILE}
        shapes = commands.shapes(path, own)
        decoder = decoder_in(shapes)
        if decoder is None:
            message = "with --cache the samples are texts, but the model is no decoder for those"
            hint = "Quantise without --cache, then convert with it and with --calibration."
            raise invalid("bad-usage", message, hint)
        self._decoder: Decoder = decoder

        inputs = {tensor.name: tensor for tensor in shapes.inputs}
        implied = [*decoder.positions, *filter(None, [decoder.mask])]
        sizes = {name: _least(inputs[name].shape) for name in implied}
        empty = []
        for cache in decoder.caches:
            # An exporter may leave even the size of a head open, and give it only for the output.
            shape = sizes[cache.input] = _least(
                [
                    old if isinstance(old, int) else new
                    for old, new in zip(
                        inputs[cache.input].shape, shapes.outputs[cache.output].shape, strict=True
                    )
                ]
            )
            shape[cache.axis] = 0
            empty.append(f"{cache.input}={'x'.join(map(str, shape))}")
        self._implied: Feed = {
            name: np.zeros(shape, numpy_type(inputs[name].dtype)) for name, shape in sizes.items()
        }
        #: Those of the model that is measured: a first step, which has logits for every token.
        self.flags: Flags = own | {
            "shape": [*own.get("shape", []), *empty],
            "outputs": [shapes.outputs[decoder.logits].name],
        }

    def needed(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Those that the tokens do not imply."""
        return [tensor for tensor in inputs if tensor.name not in self._implied]

    def completed(self, feed: Feed) -> Feed:
        return self._decoder.first_step(feed | self._implied, feed[self._decoder.tokens])


def _least(shape: Sequence[int | str]) -> list[int]:
    return [size if isinstance(size, int) else 1 for size in shape]
