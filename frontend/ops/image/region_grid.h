#pragma once

#include "frontend/ops/image/interpolation.h"

#include <functional>

// How regions of interest are pooled. Each region is a grid of bins, and each bin reads a grid of
// points. The points are taken one after another, and the regions in blocks, so that the memory
// needed is a few times the result's.
namespace circlet::frontend {

/// How many rows and columns of points the bins read, in i32. Each is a scalar, or broadcasts over
/// [regions, bin rows, bin columns].
struct PointGrid {
    Expr rows;
    Expr columns;
};

/// What a block of regions reads.
struct BlockReads {
    PointGrid grid;
    /// The taps of the batch, row and column axes for one point. Regions with smaller grids are
    /// asked for rows past their last, which must not change the result.
    std::function<std::vector<Taps>(const Expr& row, const Expr& column)> tapsAt;
};

/// Takes a block's rows from a tensor that has one for every region.
using BlockRows = std::function<Expr(const Expr&)>;

struct RegionPooling {
    BinaryKind kind; ///< Combines all taps of all points.
    Dim regions;     ///< At least 1.
    Shape bins;
    std::function<BlockReads(const BlockRows&)> readsOf;
    bool takesBlocks = true;
};

/// The greatest of some counts, and at least 1.
Dim greatestCount(const Expr& counts);

/// Gives [regions, channels, bin rows, bin columns] for a channels-last image.
Expr poolRegions(const Expr& image, const RegionPooling& pooling);

} // namespace circlet::frontend
