#include "frontend/ops/indexing/flat_indices.h"

#include "ir/support/error.h"

namespace circlet::frontend {

Expr positionsAlong(Builder& b, const Shape& shape, int axis) {
    return alongAxis(iota(b, DType::I32, shape[axis]), axis, static_cast<int>(shape.size()));
}

Expr mergeLeading(const Expr& x, int count) {
    return reshape(
        x, concatenated({product(x.shape(), 0, count)}, subrange(x.shape(), count, x.rank())));
}

Expr elementPositions(const Shape& data, const Expr& indices, int axis) {
    const int rank = indices.rank();
    require(std::ssize(data) == rank, "the indices {} do not fit the data {}", indices.type(),
            toString(data));
    const auto stride = [&](int along) { return product(data, along + 1, rank); };
    Expr flat = wrapIndices(cast(indices, DType::I32), data[axis]) * stride(axis);
    for (int other = 0; other < rank; ++other) {
        if (other != axis) {
            flat = flat + positionsAlong(indices.builder(), indices.shape(), other) * stride(other);
        }
    }
    return flat;
}

int indexedRank(const Expr& data, const Expr& indices, std::int64_t batchRank) {
    require(batchRank >= 0 && batchRank < indices.rank() &&
                batchRank + indices.dim(-1).value() <= data.rank(),
            "the indices {} do not fit the data {}", indices.type(), data.type());
    return static_cast<int>(batchRank + indices.dim(-1).value());
}

Expr tuplePositions(const Expr& data, const Expr& indices, int batchRank) {
    Builder& b = data.builder();
    const Expr tuples = cast(indices, DType::I32);
    const Shape lookups = subrange(indices.shape(), 0, indices.rank() - 1);
    Expr flat = b.scalar(DType::I32, 0);
    for (int axis = 0; axis < indexedRank(data, indices, batchRank); ++axis) {
        const Expr coordinate =
            axis < batchRank
                ? positionsAlong(b, lookups, axis)
                : wrapIndices(squeeze(slice(tuples, -1, axis - batchRank, 1), -1), data.dim(axis));
        flat = axis == 0 ? coordinate : flat * data.dim(axis) + coordinate;
    }
    return broadcastTo(flat, lookups);
}

} // namespace circlet::frontend
