// RoiAlign and MaxRoiPool: which points each bin of a region reads.
#include "frontend/ops/image/roi_pooling.h"

#include "frontend/ops/image/region_grid.h"
#include "frontend/ops/image/window.h"
#include "frontend/ops/precision.h"
#include "ir/algorithms/scan.h"

namespace circlet::frontend {
namespace {

/// A column of the table of regions, shaped to broadcast over [regions, bin rows, bin columns].
Expr columnOf(const Expr& table, int column) {
    return alongAxis(slice(table, 1, column, 1), 0, 3);
}

/// 0, 1, ... along the rows of bins for axis 0, and along their columns for axis 1.
Expr binNumbers(Builder& b, int axis, std::int64_t count) {
    require(count > 0, "the number of bins must be positive");
    return alongAxis(iota(b, DType::F32, count), axis + 1, 3);
}

Expr imageOf(OnnxNode& node) {
    require(node.input(0).rank() == 4, "expected a 2-D image, not {}", node.input(0).type());
    return channelsLast(node.input(0));
}

Expr tableOf(OnnxNode& node, int columns) {
    const Expr table = node.input(1);
    require(table.rank() == 2 && !provablyDifferent(table.dim(1), columns),
            "expected {} numbers for each region, not {}", columns, table.type());
    return nonEmpty(cast(table, DType::F32), 0, 0);
}

/// The node's result, without the region that stands in where there are none.
Expr pooled(OnnxNode& node, const Expr& image, RegionPooling pooling) {
    pooling.takesBlocks = !node.unrolls();
    return slice(poolRegions(image, pooling), 0, 0, node.input(1).dim(0));
}

/// Consecutive pixels along one axis, for each bin, in i32.
struct PixelRun {
    Expr first;
    Expr length;

    PixelRun in(const BlockRows& block) const { return {block(first), block(length)}; }
};

/// Where RoiAlign samples along one axis. The samples of a bin lie along a fourth axis, where a
/// region with fewer than the most repeats its last.
struct Samples {
    Expr positions; ///< The nearest on the image.
    Expr weights;
    Expr count; ///< In i32, and a scalar if all regions have as many.

    Samples in(const BlockRows& block) const {
        return {block(positions), block(weights), count.rank() == 0 ? count : block(count)};
    }

    /// The two pixels around one sample of each bin. `sample` is a scalar, or one for each region.
    Taps tapsOf(const Expr& sample, const Dim& size) const {
        const auto pick = [&](const Expr& x) {
            const Expr known = minimum(sample, x.dim(3) - 1);
            if (known.rank() == 0) {
                return gather(x, known, 3);
            }
            const Expr isPicked =
                equal(iota(x.builder(), DType::I32, x.dim(3)), unsqueeze(known, 3));
            return squeeze(reduce(ReduceKind::Sum, x * cast(isPicked, DType::F32), {3}), 3);
        };
        Taps taps = tapsAround(pick(positions), size, Interpolation::Linear, Border::Repeat);
        for (Tap& tap : taps) {
            tap.weight = *tap.weight * pick(weights);
        }
        return taps;
    }

    /// From the first pixel that each bin reads to its last.
    PixelRun pixelRun(const Dim& size) const {
        const auto below = [&](const Dim& sample) {
            return cast(floor(squeeze(slice(positions, 3, sample, 1), 3)), DType::I32);
        };
        const Expr first = below(0);
        return {first, minimum(below(positions.dim(3) - 1) + 2, size) - first};
    }

    /// What all the samples of each bin make of one of its pixels.
    Expr weightOf(const Expr& pixel) const {
        const Expr offsets = positions - unsqueeze(cast(pixel, DType::F32), 3);
        return squeeze(reduce(ReduceKind::Sum, Filter().weight(offsets) * weights, {3}), 3);
    }
};

Samples samplesOf(OnnxNode& node, const Expr& table, int axis, BinaryKind kind) {
    Builder& b = node.builder();
    const bool halfPixel = node.opset() >= 16 &&
                           node.choice<bool>("coordinate_transformation_mode",
                                             {{"half_pixel", true}, {"output_half_pixel", false}});
    const auto edge = [&](int column) {
        return unsqueeze(columnOf(table, column), 3) * node.real("spatial_scale", 1) -
               (halfPixel ? 0.5 : 0);
    };
    const Expr start = edge(1 - axis);
    const Expr extent = edge(3 - axis) - start;
    const std::int64_t bins = node.integer(axis == 0 ? "output_height" : "output_width", 1);
    const Expr binSize = (halfPixel ? extent : maximum(extent, 1)) / bins;
    const Expr binStarts = start + unsqueeze(binNumbers(b, axis, bins), 3) * binSize;
    const std::int64_t ratio = node.integer("sampling_ratio", 0);
    const Expr count =
        ratio > 0 ? b.size(DType::F32, ratio) : relu(unary(UnaryKind::Ceil, binSize));

    const Expr each = iota(b, DType::F32, greatestCount(count));
    const Expr positions = binStarts + (minimum(each, count - 1) + 0.5) * binSize / count;
    // A sample more than a pixel off the image counts as zero.
    const Dim size = node.input(0).dim(axis + 2);
    const Expr notBefore = lessEqual(-1, positions);
    Expr weights = cast(logicalAnd(notBefore, lessEqual(positions, size)), DType::F32);
    if (kind == BinaryKind::Add) {
        const Expr exists = cast(less(each, count), DType::F32);
        weights = weights * (exists / maximum(count, 1));
    }
    const Expr whole = cast(clampedToAxis(count, each.dim(0) + 1), DType::I32);
    return {clampedToAxis(positions, size), weights, ratio > 0 ? whole : squeeze(whole, 3)};
}

/// Reads the four corners of each sample. ONNX's maximum is over those, not over their sums.
BlockReads cornerReads(const Expr& batches, const Samples& rows, const Samples& columns,
                       const Shape& size) {
    return {{rows.count, columns.count}, [=](const Expr& row, const Expr& column) {
                return std::vector<Taps>{
                    {{batches}}, rows.tapsOf(row, size[0]), columns.tapsOf(column, size[1])};
            }};
}

/// Samples that are at most a pixel apart share most of their corners. So their average reads each
/// pixel of a bin once, from an image in a frame of zeros.
BlockReads pixelReads(const Expr& batches, const Samples& rows, const Samples& columns,
                      const Shape& size) {
    const auto tapsOf = [](const Samples& samples, const PixelRun& run, const Expr& number) {
        // Past its last pixel a bin reads the frame, since a weight of 0 would spoil infinity.
        const Expr pixel = run.first + number;
        const Expr isInRun = cast(less(number, run.length), DType::I32);
        return Taps{{(pixel + 1) * isInRun, samples.weightOf(pixel)}};
    };
    const PixelRun down = rows.pixelRun(size[0]);
    const PixelRun across = columns.pixelRun(size[1]);
    return {{down.length, across.length}, [=](const Expr& row, const Expr& column) {
                return std::vector<Taps>{
                    {{batches}}, tapsOf(rows, down, row), tapsOf(columns, across, column)};
            }};
}

Results importRoiAlign(OnnxNode& node) {
    const Expr image = widened(imageOf(node));
    const Expr table = tableOf(node, 4);
    const Expr indices = reshape(cast(node.input(2), DType::I32), {node.input(1).dim(0)});
    const Expr batches = alongAxis(nonEmpty(indices, 0, 0), 0, 3);
    const auto kind =
        node.choice<BinaryKind>("mode", {{"avg", BinaryKind::Add}, {"max", BinaryKind::Max}});
    const Samples rows = samplesOf(node, table, 0, kind);
    const Samples columns = samplesOf(node, table, 1, kind);

    const bool byPixels = kind == BinaryKind::Add && rows.count.rank() > 0;
    const auto readsOf = [&](const BlockRows& block) {
        const Expr ownBatches = block(batches);
        const Samples ownRows = rows.in(block);
        return (byPixels ? pixelReads : cornerReads)(ownBatches, ownRows, columns.in(block),
                                                     subrange(image.shape(), 1, 3));
    };
    const Shape bins{rows.positions.dim(1), columns.positions.dim(2)};
    return cast(pooled(node, byPixels ? withBorder(image, Border::Zeros) : image,
                       {kind, table.dim(0), bins, readsOf}),
                node.input(0).dtype());
}

/// The pixels of MaxRoiPool's bins along one axis. They may be none, and lie off the image.
PixelRun binnedAxis(OnnxNode& node, const Expr& table, int axis, std::int64_t bins) {
    const auto edge = [&](int column) {
        const Expr scaled = columnOf(table, column) * node.real("spatial_scale", 1);
        const Expr magnitude = floor(abs(scaled) + 0.5);
        return sign(scaled) * magnitude;
    };
    const Expr start = edge(2 - axis);
    const Expr numbers = binNumbers(node.builder(), axis, bins);
    const Expr binSize = maximum(edge(4 - axis) - start + 1, 1) / bins;
    const auto border = [&](const Expr& offset) {
        return cast(clampedToAxis(start + offset, node.input(0).dim(axis + 2) + 1), DType::I32);
    };
    const Expr first = border(floor(numbers * binSize));
    return {first, border(unary(UnaryKind::Ceil, (numbers + 1) * binSize)) - first};
}

Results importMaxRoiPool(OnnxNode& node) {
    const Expr image = imageOf(node);
    const Ints bins = node.integers("pooled_shape");
    require(bins.size() == 2, "expected 2 numbers of bins, not {}", bins.size());
    const Expr table = tableOf(node, 5);
    const Expr batches = cast(clampedToAxis(columnOf(table, 0), image.dim(0)), DType::I32);
    const PixelRun rows = binnedAxis(node, table, 0, bins[0]);
    const PixelRun columns = binnedAxis(node, table, 1, bins[1]);

    // An empty bin reads the frame of zeros. Any other repeats its last pixel.
    const auto tapsOf = [](const PixelRun& run, const Expr& number) {
        const Expr isFilled = cast(less(0, run.length), DType::I32);
        return Taps{{(run.first + minimum(number, run.length - 1) + 1) * isFilled}};
    };
    const auto readsOf = [&](const BlockRows& block) {
        const Expr ownBatches = block(batches);
        const PixelRun down = rows.in(block);
        const PixelRun across = columns.in(block);
        return BlockReads{{down.length, across.length}, [=](const Expr& row, const Expr& column) {
                              return std::vector<Taps>{
                                  {{ownBatches}}, tapsOf(down, row), tapsOf(across, column)};
                          }};
    };
    return pooled(node, withBorder(image, Border::Zeros),
                  {BinaryKind::Max, table.dim(0), toDims(bins), readsOf});
}

} // namespace

Importers roiPoolingImporters() {
    return {
        {"MaxRoiPool", 1, importMaxRoiPool},
        {"RoiAlign", 10, importRoiAlign},
    };
}

} // namespace circlet::frontend
