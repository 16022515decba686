"""Pad where onnxruntime gives an error, and PyTorch a result."""

import numpy as np
import pytest
from harness import TARGETS, check_files, convert, dynamic, single_op


@pytest.mark.parametrize(
    ("pads", "expected"),
    [((-4, 4), [4, 3, 2, 1, 0]), ((3, -3), [3, 2, 1, 0, 1]), ((-2, 3), [2, 3, 4, 3, 2, 1])],
)
@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("target", TARGETS)
def test_reflection_shows_what_the_other_end_crops(tmp_path, target, fed, pads, expected):
    amounts = dynamic(np.int64(pads)) if fed else np.int64(pads)
    model, feed = single_op("Pad", dynamic(np.float32(range(5))), amounts, mode="reflect")
    check_files(convert(model, tmp_path, target), [feed], [[np.float32(expected)]])
