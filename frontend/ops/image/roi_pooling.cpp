// Pooling over regions of interest. Each region is a grid of bins. The bins' samples are taken one
// after another, and many regions in blocks, so that the memory needed is a few times the result's.
#include "frontend/ops/image/roi_pooling.h"

#include "frontend/graph/sizes.h"
#include "frontend/ops/image/interpolation.h"
#include "frontend/ops/image/window.h"
#include "frontend/ops/precision.h"
#include "ir/algorithms/row_loop.h"
#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/build/control_flow.h"

#include <functional>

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

/// The greatest of some counts, and at least 1.
Dim greatestCount(const Expr& counts) {
    const Expr greatest = reduce(ReduceKind::Max, counts, range(0, counts.rank()));
    return sizesOf(cast(maximum(greatest, 1), DType::I32), {1, limits::kDim}).front();
}

/// Combines `sample(row, column)` over a grid. Its arguments are f32 scalars.
Expr combineOverGrid(Builder& b, BinaryKind kind, const Dim& rows, const Dim& columns,
                     const std::function<Expr(const Expr&, const Expr&)>& sample) {
    constexpr std::int64_t kMaxUnrolled = 16;
    const auto sampleAt = [&](const Expr& index) {
        const Expr row = flooredQuotient(index, columns);
        const Expr column = cast(index - row * columns, DType::F32);
        return sample(cast(row, DType::F32), column);
    };
    const Dim count = rows * columns;
    Expr result = sampleAt(b.scalar(DType::I32, 0));
    if (count.isStatic() && count.value() <= kMaxUnrolled) {
        for (std::int64_t index = 1; index < count.value(); ++index) {
            result = binary(kind, result, sampleAt(b.size(DType::I32, index)));
        }
        return result;
    }
    const auto takeNext = [&](const Expr& index, const Exprs& carried) {
        return Exprs{binary(kind, carried.front(), sampleAt(index + 1))};
    };
    return buildFor(count - 1, {result}, takeNext).front();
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

/// Regions whose bins have as many rows and columns of samples get neighbouring keys.
Expr gridKeys(const Expr& rows, const Expr& columns) {
    constexpr std::int64_t kMostColumns = 1 << 10;
    const auto most = [](const Expr& counts) {
        const Expr known = clampedToAxis(counts, kMostColumns);
        return reshape(reduce(ReduceKind::Max, known, {1, 2}), {counts.dim(0)});
    };
    return most(rows) * kMostColumns + most(columns);
}

/// The node's result, from `pool`, which gives [regions, bin rows, bin columns, channels] for some
/// rows of the tables. A block samples all its regions as often as its largest, so where they
/// differ, they are sorted by their `keys`.
Expr poolRegions(OnnxNode& node, const Expr& image, Exprs tables, const Shape& bins,
                 const std::optional<Expr>& keys, const std::function<Expr(const Exprs&)>& pool) {
    // Each block costs a copy of the whole result.
    constexpr std::int64_t kMaxBlocks = 8;
    constexpr std::int64_t kFewElements = 1 << 20;
    constexpr std::int64_t kFewRegions = 64;
    const auto poolBlock = [&](const Exprs& rows) { return channelsFirst(pool(rows)); };
    const Dim count = tables.front().dim(0);
    const Type region{image.dtype(), concatenated({image.dim(-1)}, bins)};
    if (node.unrolls() || provablyLessEqual(count, kFewRegions) ||
        provablyLessEqual(count * region.elementCount(), kFewElements)) {
        return slice(poolBlock(tables), 0, 0, node.input(1).dim(0));
    }
    const Dim blocks = clamp(ceilDiv(count, kFewRegions), 1, kMaxBlocks);
    const Dim size = max(ceilDiv(count, blocks), 1);
    if (!keys) {
        return slice(mapBlocks(tables, blocks, size, region, poolBlock), 0, 0,
                     node.input(1).dim(0));
    }
    const Expr order = sortOrder(*keys);
    for (Expr& table : tables) {
        table = gather(table, order, 0);
    }
    return gather(mapBlocks(tables, blocks, size, region, poolBlock),
                  slice(sortOrder(order), 0, 0, node.input(1).dim(0)), 0);
}

/// Where RoiAlign samples along one axis.
struct SampledAxis {
    Dim size;
    Expr binStarts;
    Expr binSize;
    Expr samples;             ///< In each bin of each region.
    std::optional<Dim> ratio; ///< That number, if all regions have the same.

    Dim mostSamples() const { return ratio ? *ratio : greatestCount(samples); }

    Taps taps(const Expr& sample) const {
        // A region with fewer samples than the most repeats its last.
        const Expr number = minimum(sample, samples - 1);
        const Expr positions = binStarts + (number + 0.5) * binSize / samples;
        const Expr notBefore = lessEqual(-1, positions);
        const Expr counts = cast(logicalAnd(notBefore, lessEqual(positions, size)), DType::F32);
        Taps result =
            tapsAround(clampedToAxis(positions, size), size, Interpolation::Linear, Border::Repeat);
        for (Tap& tap : result) {
            tap.weight = *tap.weight * counts;
        }
        return result;
    }

    /// What a sample counts towards the average.
    Expr share(const Expr& sample) const {
        const Expr exists = cast(less(sample, samples), DType::F32);
        return exists / maximum(samples, 1);
    }
};

SampledAxis sampledAxis(OnnxNode& node, const Expr& table, int axis) {
    const bool halfPixel = node.opset() >= 16 &&
                           node.choice<bool>("coordinate_transformation_mode",
                                             {{"half_pixel", true}, {"output_half_pixel", false}});
    const auto edge = [&](int column) {
        return columnOf(table, column) * node.real("spatial_scale", 1) - (halfPixel ? 0.5 : 0);
    };
    const Expr start = edge(1 - axis);
    const Expr extent = edge(3 - axis) - start;
    const std::int64_t bins = node.integer(axis == 0 ? "output_height" : "output_width", 1);
    const Expr numbers = binNumbers(node.builder(), axis, bins);
    const Expr binSize = (halfPixel ? extent : maximum(extent, 1)) / bins;
    const Expr binStarts = start + numbers * binSize;
    const Dim size = node.input(0).dim(axis + 2);
    if (const std::int64_t ratio = node.integer("sampling_ratio", 0); ratio > 0) {
        return {size, binStarts, binSize, node.builder().size(DType::F32, ratio), ratio};
    }
    return {size, binStarts, binSize, relu(unary(UnaryKind::Ceil, binSize))};
}

Expr alignedBins(OnnxNode& node, const Expr& image, const Expr& table, const Expr& batches) {
    const Taps batch{{reshape(batches, {table.dim(0), 1, 1})}};
    const SampledAxis rows = sampledAxis(node, table, 0);
    const SampledAxis columns = sampledAxis(node, table, 1);
    const auto kind =
        node.choice<BinaryKind>("mode", {{"avg", BinaryKind::Add}, {"max", BinaryKind::Max}});

    const auto sample = [&](const Expr& row, const Expr& column) {
        std::vector<Taps> taps{batch, rows.taps(row), columns.taps(column)};
        if (kind == BinaryKind::Add) {
            const Expr rowShare = rows.share(row);
            taps.front().front().weight = rowShare * columns.share(column);
        }
        // ONNX's maximum is over the weighted corners, not over their sums.
        return combined(kind, weightedPixels(image, taps));
    };
    const Dim mostRows = rows.mostSamples();
    return combineOverGrid(node.builder(), kind, mostRows, columns.mostSamples(), sample);
}

Results importRoiAlign(OnnxNode& node) {
    const Expr image = widened(imageOf(node));
    const Expr table = tableOf(node, 4);
    const Expr indices = reshape(cast(node.input(2), DType::I32), {node.input(1).dim(0)});
    const Shape bins{node.integer("output_height", 1), node.integer("output_width", 1)};
    const auto pool = [&](const Exprs& some) { return alignedBins(node, image, some[0], some[1]); };
    const SampledAxis rows = sampledAxis(node, table, 0);
    std::optional<Expr> keys;
    if (!rows.ratio) {
        keys = gridKeys(rows.samples, sampledAxis(node, table, 1).samples);
    }
    return cast(poolRegions(node, image, {table, nonEmpty(indices, 0, 0)}, bins, keys, pool),
                node.input(0).dtype());
}

/// The pixels of MaxRoiPool's bins along one axis.
struct BinnedAxis {
    Dim size;
    Expr begin;
    Expr length;

    /// A bin with fewer pixels repeats its last.
    Taps taps(const Expr& pixel) const {
        return {{cast(clampedToAxis(begin + minimum(pixel, length - 1), size), DType::I32)}};
    }
};

BinnedAxis binnedAxis(OnnxNode& node, const Expr& table, int axis, std::int64_t bins) {
    const auto edge = [&](int column) {
        const Expr scaled = columnOf(table, column) * node.real("spatial_scale", 1);
        const Expr magnitude = floor(abs(scaled) + 0.5);
        return sign(scaled) * magnitude;
    };
    const Expr start = edge(2 - axis);
    const Expr numbers = binNumbers(node.builder(), axis, bins);
    const Expr binSize = maximum(edge(4 - axis) - start + 1, 1) / bins;
    const Dim size = node.input(0).dim(axis + 2);
    const Expr begin = relu(start + floor(numbers * binSize));
    const Expr end = minimum(start + unary(UnaryKind::Ceil, (numbers + 1) * binSize), size);
    return {size, begin, end - begin};
}

Expr greatestInBins(OnnxNode& node, const Expr& image, const Expr& table, const Ints& bins) {
    const Taps batch{{cast(clampedToAxis(columnOf(table, 0), image.dim(0)), DType::I32)}};
    const BinnedAxis rows = binnedAxis(node, table, 0, bins[0]);
    const BinnedAxis columns = binnedAxis(node, table, 1, bins[1]);

    const auto pixel = [&](const Expr& row, const Expr& column) {
        return weightedPixels(image, {batch, rows.taps(row), columns.taps(column)}).front();
    };
    const Dim mostRows = greatestCount(rows.length);
    const Expr greatest = combineOverGrid(node.builder(), BinaryKind::Max, mostRows,
                                          greatestCount(columns.length), pixel);
    const Expr isFilled = less(0, minimum(rows.length, columns.length));
    return where(unsqueeze(isFilled, -1), greatest, 0);
}

Results importMaxRoiPool(OnnxNode& node) {
    const Expr image = imageOf(node);
    const Ints bins = node.integers("pooled_shape");
    require(bins.size() == 2, "expected 2 numbers of bins, not {}", bins.size());
    const auto pool = [&](const Exprs& rows) { return greatestInBins(node, image, rows[0], bins); };
    const Expr table = tableOf(node, 5);
    const Expr keys = gridKeys(binnedAxis(node, table, 0, bins[0]).length,
                               binnedAxis(node, table, 1, bins[1]).length);
    return poolRegions(node, image, {table}, toDims(bins), keys, pool);
}

} // namespace

Importers roiPoolingImporters() {
    return {
        {"MaxRoiPool", 1, importMaxRoiPool},
        {"RoiAlign", 10, importRoiAlign},
    };
}

} // namespace circlet::frontend
