// Ops that sample an image at computed positions.
#include "frontend/catalog/importers.h"
#include "frontend/ops/image/interpolation.h"
#include "frontend/ops/image/roi_pooling.h"
#include "frontend/ops/image/window.h"
#include "frontend/ops/precision.h"
#include "ir/build/control_flow.h"

namespace circlet::frontend {
namespace {

/// Each axis multiplies the number of pixels in a sample, and with it the size of the graph.
void requireFewAxes(int spatialAxes) {
    constexpr int kMaxSpatialAxes = 4;
    if (spatialAxes > kMaxSpatialAxes) {
        fail(Reason::LimitExceeded, "sampling along more than {} axes is not supported",
             kMaxSpatialAxes);
    }
}

/// Reads each position of an axis in turn, along `axis` of samples of `rank`.
Taps everyPosition(Builder& b, const Dim& size, int axis, int rank) {
    return {{alongAxis(iota(b, DType::I32, size), axis, rank)}};
}

Results importGridSample(OnnxNode& node) {
    // An infinite position, as a projection may give, would make its weights NaN.
    constexpr double kFarthest = 0x1p40;
    const Expr image = channelsLast(node.input(0));
    const Expr grid = node.input(1);
    const int spatial = image.rank() - 2;
    require(grid.rank() == image.rank() && !provablyDifferent(grid.dim(-1), spatial) &&
                !provablyDifferent(grid.dim(0), image.dim(0)),
            "the grid {} does not fit the input", grid.type());
    requireFewAxes(spatial);
    const bool corners = node.flag("align_corners");
    const auto interpolation =
        node.choice<Interpolation>("mode", {{"linear", Interpolation::Linear},
                                            {"bilinear", Interpolation::Linear},
                                            {"nearest", Interpolation::Nearest},
                                            {"cubic", Interpolation::Cubic},
                                            {"bicubic", Interpolation::Cubic}});
    const auto border = node.choice<Border>(
        "padding_mode",
        {{"zeros", Border::Zeros},
         {"border", Border::Repeat},
         {"reflection", corners ? Border::ReflectAtCentre : Border::ReflectAtEdge}});

    const Shape outputs = subrange(grid.shape(), 0, spatial + 1);
    const Shape samples{grid.dim(0), product(outputs, 1, spatial + 1)};
    std::vector<Taps> taps{everyPosition(node.builder(), grid.dim(0), 0, 2)};
    for (int axis = 1; axis <= spatial; ++axis) {
        // The grid lists the coordinates from the last axis to the first, each from -1 to 1.
        const Expr coordinate = reshape(slice(grid, -1, spatial - axis, 1), samples);
        const Expr fromStart = cast(coordinate, DType::F32) + 1;
        const Dim& size = image.dim(axis);
        const Expr positions = corners ? fromStart / 2 * (size - 1) : (fromStart * size - 1) / 2;
        taps.push_back(
            tapsAround(clamp(positions, -kFarthest, kFarthest), size, interpolation, border));
    }
    const bool blends = interpolation != Interpolation::Nearest;
    const Expr pixels = withBorder(blends ? widened(image) : image, border);
    const Expr y = combined(BinaryKind::Add, weightedPixels(pixels, taps));
    return cast(channelsFirst(reshape(y, concatenated(outputs, {image.dim(-1)}))), image.dtype());
}

Results importAffineGrid(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr theta = widened(node.input(0));
    const Dims size = node.sizesInput(1, {1, limits::kDim});
    const int spatial = static_cast<int>(size.size()) - 2;
    require(spatial >= 2 && theta.rank() == 3 && !provablyDifferent(theta.dim(1), spatial) &&
                !provablyDifferent(theta.dim(2), spatial + 1),
            "the matrices {} do not fit the size", theta.type());
    const bool corners = node.flag("align_corners");
    const auto column = [&](int index) {
        return reshape(
            slice(theta, 2, index, 1),
            concatenated(withElement(Shape(spatial + 1, 1), 0, theta.dim(0)), {spatial}));
    };
    Expr grid = column(spatial);
    for (int axis = 1; axis <= spatial; ++axis) {
        const Dim& length = size[axis + 1];
        const Expr doubled = alongAxis(iota(b, theta.dtype(), length), axis, spatial + 2) * 2;
        // A single point lies in the middle, as in PyTorch.
        const Expr fromStart =
            corners ? (doubled + isEqual(length, 1)) / max(length - 1, 1) : (doubled + 1) / length;
        const Expr direction = column(spatial - axis);
        grid = grid + (fromStart - 1) * direction;
    }
    return cast(grid, node.input(0).dtype());
}

/// For each element of a tensor of `shape`, in order, its position along `axis`.
Expr coordinatesAlong(Builder& b, const Shape& shape, int axis) {
    const Expr positions =
        alongAxis(iota(b, DType::F32, shape[axis]), axis, static_cast<int>(shape.size()));
    return reshape(broadcastTo(positions, shape), {product(shape)});
}

/// From [batch, groups * window * parts, outputs...] to [parts, batch, outputs, window, groups].
Expr perSample(const Expr& x, const Dim& groups, const Dim& window, const Dim& parts) {
    require(x.rank() >= 3 && !provablyDifferent(x.dim(1), groups * window * parts),
            "{} does not fit the window", x.type());
    const Shape split{x.dim(0), groups, window, parts, product(x.shape(), 2, x.rank())};
    return transpose(reshape(cast(x, DType::F32), split), {{3, 0, 4, 2, 1}});
}

/// What each position of the window sees: [batch, outputs, window, channels].
Expr deformedPatches(OnnxNode& node, const WindowAttributes& window) {
    Builder& b = node.builder();
    const Expr image = channelsLast(node.input(0));
    const std::int64_t groups = node.integer("offset_group", 1);
    require(groups > 0 && image.rank() == window.rank() + 2 && node.input(2).rank() == image.rank(),
            "the offsets do not fit the input");
    const Shape outputs = subrange(node.input(2).shape(), 2, image.rank());
    const Expr offsets = perSample(node.input(2), groups, product(window.size), window.rank());

    std::vector<Taps> taps{everyPosition(b, image.dim(0), 0, 4)};
    for (int axis = 0; axis < window.rank(); ++axis) {
        const Expr starts =
            coordinatesAlong(b, outputs, axis) * window.strides[axis] - window.padBefore[axis];
        const Expr steps = coordinatesAlong(b, window.size, axis) * window.dilations[axis];
        const Expr regular = unsqueeze(unsqueeze(starts, 1) + steps, -1);
        const Expr positions = regular + squeeze(slice(offsets, 0, axis, 1), 0);
        taps.push_back(
            tapsAround(positions, image.dim(axis + 1), Interpolation::Linear, Border::Zeros));
    }
    taps.push_back(everyPosition(b, groups, 3, 4));
    if (const auto mask = node.optionalInput(4)) {
        taps.back().front().weight = squeeze(perSample(*mask, groups, product(window.size), 1), 0);
    }
    const Expr pixels = withBorder(image, Border::Zeros);
    const Expr grouped = reshape(pixels, concatenated(subrange(pixels.shape(), 0, image.rank() - 1),
                                                      {groups, floorDiv(image.dim(-1), groups)}));
    const Expr patches = combined(BinaryKind::Add, weightedPixels(grouped, taps));
    return reshape(patches, concatenated(subrange(patches.shape(), 0, 3), {image.dim(-1)}));
}

Results importDeformConv(OnnxNode& node) {
    const Expr weight = channelsLast(node.input(1));
    node.ignore("kernel_shape"); // It only repeats the weights' shape.
    const WindowAttributes window(node, subrange(weight.shape(), 1, weight.rank() - 1));
    requireFewAxes(window.rank());
    const Expr y = node.builder().add(ConvOp{
        .input = deformedPatches(node, window),
        .weight = reshape(weight, {weight.dim(0), 1, product(window.size), weight.dim(-1)}),
        .bias = node.hasInput(3) ? Value(node.input(3)) : Value{},
        .strides = {1, 1},
        .dilations = {1, 1},
        .padBefore = {0, 0},
        .padAfter = {0, 0},
        .groups = node.integer("group", 1),
    });
    return reshape(channelsFirst(y), withElement(node.input(2).shape(), 1, weight.dim(0)));
}

/// Adds up the overlapping blocks along `axis`, which runs over [window, blocks].
Expr overlapBlocks(const Expr& x, int axis, const Window& window, const Dim& blocks,
                   const Dim& padBefore, const Dim& size) {
    Builder& b = x.builder();
    // For each position, the blocks that may cover it: the last to start, and those before it.
    const Expr positions = iota(b, DType::I32, size) + padBefore;
    const Expr earlier = unsqueeze(iota(b, DType::I32, ceilDiv(window.extent(), window.stride)), 1);
    const Expr block = flooredQuotient(positions, window.stride) - earlier;
    const Expr offset = positions - block * window.stride;
    const Expr tap = flooredQuotient(offset, window.dilation);
    Expr covers = isOnAxis(block, blocks);
    covers = logicalAnd(covers, less(tap, window.size));
    covers = logicalAnd(covers, equal(tap * window.dilation, offset));

    // The other blocks read a zero that is put in front.
    const Expr source = (tap * blocks + block + 1) * cast(covers, DType::I32);
    const Dims none(x.rank(), 0);
    const Expr padded = pad(x, withElement(none, axis, 1), none, 0);
    constexpr std::int64_t kMaxSeparateBlocks = 8;
    if (!source.dim(0).isStatic() || source.dim(0).value() > kMaxSeparateBlocks) {
        return squeeze(reduce(ReduceKind::Sum, gather(padded, source, axis), {axis}), axis);
    }
    Exprs terms;
    for (std::int64_t row = 0; row < source.dim(0).value(); ++row) {
        terms.push_back(gather(padded, squeeze(slice(source, 0, row, 1), 0), axis));
    }
    return combined(x.dtype() == DType::Bool ? BinaryKind::Or : BinaryKind::Add, terms);
}

Results importCol2Im(OnnxNode& node) {
    const Expr columns = node.input(0);
    const Dims image = node.sizesInput(1, {1, limits::kDim});
    const WindowAttributes window(node, node.sizesInput(2, {1, limits::kDim}));
    const int spatial = window.rank();
    require(columns.rank() == 3 && std::ssize(image) == spatial,
            "the shapes of the columns, the image and the blocks do not fit");

    Dims blocks;
    Ints order{0};
    Shape paired;
    for (int axis = 0; axis < spatial; ++axis) {
        const Dim padded = window.padBefore[axis] + image[axis] + window.padAfter[axis];
        blocks.push_back(window.window(axis).outputSize(padded));
        require(!provablyLess(window.size[axis], 1) && !provablyLess(blocks.back(), 1),
                "the blocks do not fit the image");
        if (!window.size[axis].isStatic()) {
            // As one symbol, it keeps the products of sizes from growing to thousands of terms.
            blocks.back() =
                bindSize(node.builder().size(DType::I32, blocks.back()), {1, limits::kDim});
        }
        order = concatenated(order, {axis + 1, spatial + axis + 1});
        paired.push_back(window.size[axis] * blocks.back());
    }
    const Shape planes{columns.dim(0), floorDiv(columns.dim(1), product(window.size))};
    Expr y = reshape(columns, concatenated(concatenated({product(planes)}, window.size), blocks));
    y = reshape(transpose(y, {order}), concatenated({product(planes)}, paired));
    for (int axis = 0; axis < spatial; ++axis) {
        y = overlapBlocks(y, axis + 1, window.window(axis), blocks[axis], window.padBefore[axis],
                          image[axis]);
    }
    return reshape(y, concatenated(planes, image));
}

} // namespace

Importers gridSampleImporters() {
    const Importers own{
        {"AffineGrid", 20, importAffineGrid},
        {"Col2Im", 18, importCol2Im},
        {"DeformConv", 19, importDeformConv},
        limited({"GridSample", 16, importGridSample}, "4 spatial axes at most."),
    };
    return concatenated(own, roiPoolingImporters());
}

} // namespace circlet::frontend
