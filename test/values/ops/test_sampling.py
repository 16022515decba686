import numpy as np
import pytest
from harness import (
    TARGETS,
    check,
    check_files,
    convert,
    dynamic,
    random_array,
    single_op,
    text_model,
)
from images import image, maybe_fed, pick


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_grid_sample(rng, mode, padding_mode, align_corners):
    spatial = 2 if mode == "cubic" else pick(rng, 1, 2, 3)
    varying = pick(rng, (), range(2, 2 + spatial))
    x, other = image(rng, [2, 3, *rng.integers(2, 6, spatial)], varying)
    grid = 1.5 * random_array(rng, [2, *rng.integers(2, 5, spatial), spatial])
    attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    model, feed = single_op("GridSample", x, maybe_fed(rng, grid), **attributes)
    check(model, feed, {**feed, "x0": other})


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("spatial", [2, 3])
def test_affine_grid(rng, spatial, align_corners):
    theta = dynamic(random_array(rng, [2, spatial, spatial + 1]))
    size = np.int64([2, 3, *rng.integers(2, 9, spatial)])
    size = dynamic(size) if align_corners else size
    check(*single_op("AffineGrid", theta, size, align_corners=align_corners))


def boxes(rng, count):
    corner = rng.uniform(0, 14, [count, 2])
    return np.float32(np.hstack([corner, corner + rng.uniform(0.5, 16, [count, 2])]))


@pytest.mark.parametrize("sampling_ratio", [0, 2, 5])
@pytest.mark.parametrize("transform", [None, "half_pixel", "output_half_pixel"])
@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align(rng, mode, transform, sampling_ratio):
    x, other = image(rng, [2, 3, 9, 11], pick(rng, (), (2, 3)))
    attributes = {"coordinate_transformation_mode": transform} if transform else {"opset": 10}
    count = pick(rng, 4, "regions")
    model, feed = single_op(
        "RoiAlign",
        x,
        dynamic(boxes(rng, 4), count, 4),
        dynamic(rng.integers(0, 2, 4), count),
        mode=mode,
        output_height=2,
        output_width=3,
        sampling_ratio=sampling_ratio,
        spatial_scale=0.5,
        **attributes,
    )
    count = 4 if count == 4 else 2
    small = {"x0": other, "x1": boxes(rng, count) / 10, "x2": rng.integers(0, 2, count)}
    check(model, feed, small, feed)


@pytest.mark.parametrize("sampling_ratio", [0, 2])
def test_roi_align_when_no_region_is_left(rng, sampling_ratio):
    model = text_model(f"""
        g (float[1, 2, 9, 11] x, float[4, 4] boxes, int64[1] count) => (float[?, 2, 2, 2] y)
        <int64[1] zero = {{0}}, int64[4] batches = {{0, 0, 0, 0}}> {{
            kept = Slice(boxes, zero, count)
            indices = Slice(batches, zero, count)
            y = RoiAlign<output_height=2, output_width=2, sampling_ratio={sampling_ratio}>(
                x, kept, indices)
        }}""")
    feed = {"x": random_array(rng, [1, 2, 9, 11]), "boxes": boxes(rng, 4)}
    check(model, *({**feed, "count": np.int64([count])} for count in (2, 0, 4)))


@pytest.mark.parametrize("seed", range(4))
def test_max_roi_pool(rng, seed):
    x, other = image(rng, [2, 3, 9, 11], pick(rng, (), (2, 3)))
    regions = np.float32(np.hstack([rng.integers(0, 2, [5, 1]), boxes(rng, 5) - 2]))
    regions = dynamic(regions) if seed else regions
    attributes = {"pooled_shape": rng.integers(1, 5, 2), "spatial_scale": pick(rng, 0.5, 1.0)}
    model, feed = single_op("MaxRoiPool", x, regions, **attributes)
    check(model, feed, {**feed, "x0": other})


def sliding(rng, spatial):
    """Attributes, a window, an image, and the number of places for the one in the other."""
    kernel, strides, dilations = rng.integers(1, 4, [3, spatial])
    pads = rng.integers(0, 3, 2 * spatial)
    extent = (kernel - 1) * dilations + 1
    sizes = extent + rng.integers(1, 4, spatial)
    places = (sizes + pads[:spatial] + pads[spatial:] - extent) // strides + 1
    return {"strides": strides, "dilations": dilations, "pads": pads}, kernel, sizes, places


@pytest.mark.parametrize("seed", range(6))
def test_deform_conv(rng, seed):
    attributes, kernel, sizes, places = sliding(rng, 2)
    attributes |= {"group": pick(rng, 1, 2), "offset_group": pick(rng, 1, 2, 4)}
    taps = attributes["offset_group"] * kernel.prod()
    batch = pick(rng, 2, "batch")

    def fed(*shape):
        return dynamic(random_array(rng, [2, *shape]), batch, *map(int, shape))

    weight = maybe_fed(rng, random_array(rng, [6, 4 // attributes["group"], *kernel]))
    optional = [random_array(rng, [6]), fed(taps, *places)][: seed % 3]
    operands = [fed(4, *sizes), weight, fed(2 * taps, *places), *optional]
    check(*single_op("DeformConv", *operands, **attributes))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spatial", [1, 2, 3])
def test_col2im(rng, spatial, seed):
    attributes, kernel, sizes, places = sliding(rng, spatial)
    x, other = image(rng, [2, 3 * kernel.prod(), places.prod()], pick(rng, (), (0,)))
    operands = [maybe_fed(rng, sizes), maybe_fed(rng, kernel)]
    model, feed = single_op("Col2Im", x, *operands, **attributes)
    # onnxruntime is wrong for some windows of three axes.
    check(model, feed, {**feed, "x0": other}, evaluator=spatial == 3)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_zeros_beyond_an_edge_that_is_not_finite(tmp_path, mode):
    x = np.float32([[[[np.inf, 1], [2, np.nan]]]])
    grid = np.float32([[[[-9, -9], [9, 9], [0, 9], [np.inf, 0], [0, -3e38]]]])
    model, feed = single_op("GridSample", dynamic(x), dynamic(grid), mode=mode)
    for target in TARGETS:
        check_files(convert(model, tmp_path, target), [feed], [[np.zeros((1, 1, 1, 5), "f")]])


def test_affine_grid_of_one_row_lies_in_the_middle(tmp_path):
    """As in PyTorch. onnxruntime puts it at the end."""
    theta = dynamic(np.float32([[[1, 0, 0], [0, 1, 0]]]))
    model, feed = single_op("AffineGrid", theta, np.int64([1, 1, 1, 2]), align_corners=1)
    for target in TARGETS:
        check_files(convert(model, tmp_path, target), [feed], [[np.float32([[[[-1, 0], [1, 0]]]])]])
