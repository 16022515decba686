import numpy as np
import pytest
from harness import check, dynamic, random_array, refusal, single_op
from images import image, maybe_fed, pick, some_axes

TRANSFORMS = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
SCALES = [0.4, 0.5, 0.75, 1, 1.3, 1.5, 2, 3]


def sample(rng, spatial, dtype=np.float32):
    return image(rng, [2, 3, *rng.integers(5, 10, spatial)], some_axes(rng, spatial), dtype)


def scales_or_sizes(rng, spatial):
    if rng.random() < 0.5:
        return [maybe_fed(rng, np.float32([1, 1, *rng.choice(SCALES, spatial)]))]
    return [None, maybe_fed(rng, np.int64([2, 3, *rng.integers(2, 14, spatial)]))]


def check_resize(x, other, *operands, evaluator=False, **attributes):
    model, feed = single_op("Resize", x, *operands, **attributes)
    other = other[: len(x.example)]  # The sizes state the batch.
    check(model, feed, {**feed, "x0": other}, evaluator=evaluator)


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("transform", [*TRANSFORMS, "tf_half_pixel_for_nn"])
def test_nearest(rng, transform, rounding):
    spatial = rng.integers(1, 4)
    x, other = sample(rng, spatial, pick(rng, np.float32, np.int32, np.uint8))
    operands = [np.float32([]), *scales_or_sizes(rng, spatial)]
    operands[1] = np.float32([]) if operands[1] is None else operands[1]
    attributes = {"coordinate_transformation_mode": transform, "nearest_mode": rounding}
    check_resize(x, other, *operands, opset=11, **attributes)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize(("mode", "spatial"), [("linear", 2), ("linear", 3), ("cubic", 2)])
def test_interpolation(rng, mode, spatial, transform, seed):
    x, other = sample(rng, spatial)
    attributes = {"mode": mode, "coordinate_transformation_mode": transform}
    if mode == "cubic":
        attributes |= {"cubic_coeff_a": pick(rng, -0.5, -0.75), "exclude_outside": seed}
    check_resize(x, other, None, *scales_or_sizes(rng, spatial), opset=13, **attributes)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("transform", ["half_pixel", "half_pixel_symmetric"])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_antialias_on_any_axes(rng, mode, transform, seed):
    axes = rng.permutation(4)[: rng.integers(1, 3)]
    x, other = image(rng, rng.integers(6, 10, 4), axes[:seed])
    if rng.random() < 0.5:
        # The evaluator would resample an axis that keeps its size.
        scales = rng.choice([0.35, 0.55, 0.85, 1.25, 1.45, 1.85], len(axes))
        operands, policy = [maybe_fed(rng, np.float32(scales))], "stretch"
    else:
        operands = [None, maybe_fed(rng, rng.integers(3, 12, len(axes)))]
        policy = pick(rng, "stretch", "not_larger", "not_smaller")
    model, feed = single_op(
        "Resize",
        x,
        None,
        *operands,
        axes=axes,
        mode=mode,
        coordinate_transformation_mode=transform,
        antialias=int(rng.random() < 0.7),
        exclude_outside=pick(rng, 0, 1),
        keep_aspect_ratio_policy=policy,
    )
    check(model, feed, {**feed, "x0": other}, evaluator=True)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_crop(rng, mode, seed):
    x, other = sample(rng, 2)
    region = np.float32([*rng.uniform(-0.3, 0.4, 2), *rng.uniform(0.5, 1.3, 2)])
    sizes = np.int64([pick(rng, 1, 4), 7])
    attributes = {
        "coordinate_transformation_mode": "tf_crop_and_resize",
        "extrapolation_value": 7.0,
    }
    operands = [maybe_fed(rng, region), None, sizes]
    # onnxruntime does not crop an axis that keeps its size.
    check_resize(x, other, *operands, evaluator=True, mode=mode, axes=[3, 2], **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(("op", "opset"), [("Upsample", 7), ("Upsample", 9), ("Resize", 10)])
def test_old_opsets(rng, op, opset, mode):
    x, other = sample(rng, 2)
    scales = np.float32([1, 1, 1.7, 0.6 if op == "Resize" else 2])
    if opset == 7:
        model, feed = single_op(op, x, scales=scales, mode=mode, opset=opset)
    else:
        model, feed = single_op(op, x, maybe_fed(rng, scales), mode=mode, opset=opset)
    check(model, feed, {**feed, "x0": other})


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_integers_are_rounded_and_saturated(rng, dtype, mode):
    x = dynamic(random_array(rng, [1, 2, 4, 5], dtype))
    model, feed = single_op("Resize", x, None, np.float32([1, 1, 2, 0.5]), mode=mode)
    check(model, feed, evaluator=True)


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_nearest_rounds_ties_alike_at_all_sizes(rounding):
    x = dynamic(np.float32([0]), "length")
    model, _ = single_op("Resize", x, None, None, dynamic(np.int64([1])), nearest_mode=rounding)
    sizes = [(length, size) for length in range(2, 30) for size in range(2, 30)]
    check(model, *({"x0": np.float32(range(n)), "x3": np.int64([size])} for n, size in sizes))


@pytest.mark.parametrize("opset", [13, 20])
@pytest.mark.parametrize(
    ("mode", "antialias"), [("nearest", 0), ("linear", 0), ("cubic", 0), ("linear", 1)]
)
def test_corners_align_with_the_whole_length(rng, mode, antialias, opset):
    x, other = sample(rng, 2)
    attributes = {"coordinate_transformation_mode": "align_corners", "mode": mode}
    attributes |= {"antialias": 1, "opset": max(opset, 18)} if antialias else {"opset": opset}
    check_resize(x, other, None, maybe_fed(rng, np.float32([1, 1, 0.55, 1.45])), **attributes)


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    "attributes",
    [
        {"nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"},
        {"mode": "linear"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic"},
    ],
)
def test_scales_that_keep_the_sizes(rng, attributes, known):
    """The sizes stay on both axes, on either, and on none."""
    images = [random_array(rng, (1, 2, *size)) for size in [(8, 9), (8, 12), (12, 9), (11, 12)]]
    x = dynamic(images[0]) if known else dynamic(images[0], 1, 2, "height", "width")
    model, _ = single_op("Resize", x, None, np.float32([1, 1, 1.1, 1.1]), **attributes)
    check(model, *({"x0": x} for x in images[: 1 if known else None]))


def test_aspect_ratio_that_keeps_the_sizes(rng):
    x = dynamic(random_array(rng, (1, 1, 3, 4)))
    attributes = {"mode": "linear", "axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"}
    model, feed = single_op("Resize", x, None, None, dynamic(np.int64([3, 5])), **attributes)
    check(model, feed, {**feed, "x3": np.int64([5, 5])})


def test_channels_last(rng):
    x = dynamic(random_array(rng, [1, 4, 5, 3]))
    check(*single_op("Resize", x, None, np.float32([1, 2, 3, 1]), mode="linear"))


@pytest.mark.parametrize("scales", [[1, 1, 2], [1, 1, 0, 2], [1, 1, np.nan, 2]])
def test_bad_scales(rng, scales):
    x = dynamic(random_array(rng, [1, 1, 4, 4]))
    model, _ = single_op("Resize", x, None, np.float32(scales))
    assert "scale" in refusal(model, exit_code=2).stderr
