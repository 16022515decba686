#include "frontend/ops/image/region_grid.h"

#include "frontend/graph/sizes.h"
#include "frontend/ops/image/window.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "ir/algorithms/sort.h"
#include "ir/build/control_flow.h"
#include "ir/ops/sizes.h"
#include "ir/support/limits.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

/// A grid of more points than this is a loop.
constexpr std::int64_t kMaxUnrolled = 16;

/// The greatest count in each region, and at least 1.
Expr perRegion(const Expr& counts) {
    return maximum(counts.rank() == 0 ? counts : reduce(ReduceKind::Max, counts, {1, 2}), 1);
}

Expr pointsOf(const PointGrid& grid) {
    const Expr rows = perRegion(grid.rows);
    return rows * perRegion(grid.columns);
}

bool isUnrolled(const PointGrid& grid) {
    const auto points = pointsOf(grid).uniformValue();
    return points && *points <= kMaxUnrolled;
}

/// A channels-last image, in groups of channels.
class Image {
public:
    Image(const Expr& image, std::int64_t mostGroups) : pixels_(withoutElement(image.shape(), 3)) {
        constexpr std::int64_t kLeastChannels = 32;
        // A loop would otherwise reshape the image in each iteration.
        const Expr rows = mergeLeading(image, 3);
        const Dim& channels = image.dim(-1);
        const std::int64_t count =
            channels.isStatic()
                ? std::clamp<std::int64_t>(channels.value() / kLeastChannels, 1, mostGroups)
                : 1;
        for (std::int64_t group = 0; group < count; ++group) {
            const Dim begin = floorDiv(channels * group, count);
            groups_.push_back(
                slice(rows, 1, begin, floorDiv(channels * (group + 1), count) - begin));
        }
    }

    /// Combines each group's taps with its part of `totals`, if there are any yet.
    Exprs accumulate(BinaryKind kind, const Exprs& totals, const std::vector<Taps>& taps) const {
        Exprs results;
        for (const Expr& group : groups_) {
            Exprs terms =
                weightedPixels(reshape(group, concatenated(pixels_, {group.dim(1)})), taps);
            if (!totals.empty()) {
                terms.insert(terms.begin(), totals[results.size()]);
            }
            results.push_back(combined(kind, terms));
        }
        return results;
    }

private:
    Shape pixels_;
    Exprs groups_;
};

Expr poolBlock(BinaryKind kind, const Image& image, const BlockReads& reads) {
    // An iteration costs onert a copy of the image, so it reads about so many pixels.
    constexpr std::int64_t kPixelsPerStep = 4;
    const Expr columns = perRegion(reads.grid.columns);
    const auto tapsAt = [&](const Expr& point) {
        const Expr row = flooredQuotient(point, columns);
        return reads.tapsAt(row, point - row * columns);
    };
    const auto withPointsAfter = [&](Exprs totals, const Expr& point, std::int64_t count) {
        for (std::int64_t step = 1; step <= count; ++step) {
            totals = image.accumulate(kind, totals, tapsAt(point + step));
        }
        return totals;
    };

    const Expr zero = columns.builder().scalar(DType::I32, 0);
    const std::vector<Taps> first = tapsAt(zero);
    Exprs totals = image.accumulate(kind, {}, first);
    const Dim points = greatestCount(pointsOf(reads.grid));
    if (isUnrolled(reads.grid)) {
        totals = withPointsAfter(totals, zero, points.value() - 1);
    } else {
        const std::int64_t perStep =
            std::max<std::int64_t>(kPixelsPerStep / std::ssize(first[1]) / std::ssize(first[2]), 1);
        totals = buildFor(ceilDiv(points - 1, perStep), totals,
                          [&](const Expr& index, const Exprs& carried) {
                              return withPointsAfter(carried, index * perStep, perStep);
                          });
    }
    std::ranges::transform(totals, totals.begin(), channelsFirst);
    return concat(totals, 1);
}

} // namespace

Dim greatestCount(const Expr& counts) {
    const Expr greatest = reduce(ReduceKind::Max, counts, range(0, counts.rank()));
    return sizesOf(cast(maximum(greatest, 1), DType::I32), {1, limits::kDim}).front();
}

Expr poolRegions(const Expr& image, const RegionPooling& pooling) {
    constexpr std::int64_t kFewElements = 1 << 20;
    constexpr std::int64_t kFewRegions = 64;
    // onert allocates each dynamic tensor anew, and a large one comes from the system, page by
    // page. So the result is made in this many pieces, by regions and by channels.
    constexpr std::int64_t kPieces = 32;

    Builder& b = image.builder();
    const Dim& count = pooling.regions;
    const BlockReads all = pooling.readsOf(std::identity());
    if (!pooling.takesBlocks || provablyLessEqual(count, kFewRegions) ||
        provablyLessEqual(count * image.dim(-1) * product(pooling.bins), kFewElements)) {
        return poolBlock(pooling.kind, Image(image, 1), all);
    }

    // The blocks are straight code, since a loop would copy the whole result for each. Those with a
    // loop of their own hold copies of the image, and so are fewer.
    const std::int64_t blockCount = isUnrolled(all.grid) ? 8 : 4;
    const Image groups(image, kPieces / blockCount);
    // A block reads as many points as its largest region, so like ones go together.
    const Expr points = pointsOf(all.grid);
    const bool sorts = points.rank() > 0;
    const Expr order = sorts ? sortOrder(flatten(points)) : iota(b, DType::I32, count);

    Exprs blocks;
    Expr places = iota(b, DType::I32, max(ceilDiv(count, blockCount), 1));
    while (std::ssize(blocks) < blockCount) {
        // The last region fills what is left of the blocks.
        const Expr members = gather(order, minimum(places, count - 1), 0);
        const auto rowsOf = [&](const Expr& table) { return gather(table, members, 0); };
        blocks.push_back(poolBlock(pooling.kind, groups, pooling.readsOf(rowsOf)));
        // Measuring this block makes the next wait for it. LiteRT would otherwise run the gathers
        // of all blocks first.
        places = places + slice(b.add(ShapeOfOp{blocks.back()}), 0, 0, 1);
    }
    const Expr pooled = concat(blocks, 0);
    return sorts ? gather(pooled, sortOrder(order), 0) : slice(pooled, 0, 0, count);
}

} // namespace circlet::frontend
