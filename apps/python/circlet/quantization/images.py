"""Turns an image file into a sample."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import invalid, missing_package
from ..results import Tensor
from ..verification.arrays import Array, numpy_type

SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_MODES = {1: "L", 3: "RGB"}
_HINT = "Or prepare the images as the application does, and give them as arrays."
_LEAVE_OUT = "Leave that image out."


class ImageReader:
    """Stretches each image to the input's size, and gives `(pixels / 255 - mean) / std`."""

    def __init__(
        self, inputs: Sequence[Tensor], mean: Sequence[float] | None, std: Sequence[float] | None
    ) -> None:
        shape = inputs[0].shape[-3:] if len(inputs) == 1 and len(inputs[0].shape) in (3, 4) else ()
        if not shape or (shape[0] not in _MODES and shape[-1] not in _MODES):
            message = "images suit only a model whose one input is an image of 1 or 3 channels"
            raise invalid("bad-data", message, "Give the samples as arrays.")
        self._channels_first = shape[0] in _MODES
        channels, self._size = (
            (shape[0], shape[1:]) if self._channels_first else (shape[-1], shape[:-1])
        )
        self._mode = _MODES[int(channels)]
        self._scaling: tuple[Array, Array] | None = None
        if numpy_type(inputs[0].dtype).kind in "iu":
            if mean is not None or std is not None:
                message = f"'{inputs[0].name}' takes whole pixels, which have no --mean or --std"
                raise invalid("bad-usage", message, "Leave them out.")
        elif mean is None or std is None:
            message = "images need --mean and --std, as the model was trained with"
            hint = f"For pixels from 0 to 1, give --mean 0 --std 1. {_HINT}"
            raise invalid("bad-usage", message, hint)
        elif {len(mean), len(std)} - {1, channels} or not all(std):
            message = f"--mean and --std take one number or {channels}, and --std no 0"
            raise invalid("bad-usage", message, _HINT)
        elif max(map(abs, (*mean, *std))) > 1:
            message = "--mean and --std are for pixels from 0 to 1, so neither can be over 1"
            raise invalid("bad-usage", message, "If they are for 0 to 255, divide both by 255.")
        else:
            self._scaling = np.array(mean, np.float32), np.array(std, np.float32)

    def read(self, path: Path) -> Array:
        try:
            from PIL import Image, ImageOps
        except ModuleNotFoundError:
            raise missing_package("reading images", "pillow", "quantize") from None

        try:
            with Image.open(path) as stored:
                image = ImageOps.exif_transpose(stored)
        except (SyntaxError, Image.DecompressionBombError) as error:
            raise invalid("bad-data", f"cannot read '{path}': {error}", _LEAVE_OUT) from None
        if image.mode[0] in "IF":  # Converting would clip these, not scale them.
            wide = np.asarray(image)
            if image.mode == "F" or not np.array_equal(wide.astype(np.uint16), wide):
                message = f"the pixels of '{path}' are not integers of 8 or 16 bits"
                raise invalid("bad-data", message, f"{_LEAVE_OUT} {_HINT}")
            image = Image.fromarray((wide >> 8).astype(np.uint8))
        image.info.pop("transparency", None)  # Pillow warns as it drops that of a palette.
        height, width = (
            wanted if isinstance(wanted, int) else own
            for wanted, own in zip(self._size, reversed(image.size), strict=True)
        )
        image = image.convert(self._mode).resize((width, height), Image.Resampling.BILINEAR)
        pixels: Array = np.atleast_3d(np.asarray(image))
        if self._scaling:
            mean, std = self._scaling
            pixels = (pixels.astype(np.float32) / 255 - mean) / std
        return np.moveaxis(pixels, -1, 0) if self._channels_first else pixels
