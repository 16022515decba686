// Ops that pick elements by index.
#include "frontend/catalog/importers.h"
#include "frontend/graph/sizes.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "ir/algorithms/scan.h"
#include "ir/ops/sizes.h"
#include "ir/symbolic/emptiness.h"

namespace circlet::frontend {
namespace {

Results importGather(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), 0);
    return gather(x, wrapIndices(node.input(1), x.dim(axis)), axis);
}

Results importGatherElements(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr positions =
        elementPositions(x.shape(), node.input(1), node.axis("axis", x.rank(), 0));
    return gather(flatten(x), positions, 0);
}

Results importGatherND(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr indices = node.input(1);
    const std::int64_t batchRank = node.integer("batch_dims", 0);
    const Expr rows = mergeLeading(x, indexedRank(x, indices, batchRank));
    return gather(rows, tuplePositions(x, indices, static_cast<int>(batchRank)), 0);
}

Results importTrilu(OnnxNode& node) {
    const Expr x = node.input(0);
    require(x.rank() >= 2, "expected matrices, not {}", x.type());
    Builder& b = node.builder();
    const Shape matrix{x.dim(-2), x.dim(-1)};
    const Expr given = node.hasInput(1) ? reshape(node.input(1), {}) : b.scalar(DType::I64, 0);
    // Any greater shift does the same, but might overflow.
    const Expr shift = given.producer<ShapeExprOp>() ? given : minimum(given, limits::kDim);
    const Expr rows = cast(positionsAlong(b, matrix, 0), DType::I64) + shift;
    const Expr columns = cast(positionsAlong(b, matrix, 1), DType::I64);
    return where(node.flag("upper", true) ? lessEqual(rows, columns) : lessEqual(columns, rows), x,
                 0);
}

Results importReverseSequence(OnnxNode& node) {
    const Expr x = node.input(0);
    const std::int64_t batchAxis = node.integer("batch_axis", 1);
    const std::int64_t timeAxis = node.integer("time_axis", 0);
    require(x.rank() >= 2 && (timeAxis == 0 || timeAxis == 1) && batchAxis == 1 - timeAxis,
            "the batch and time axes must be the first two of {}", x.type());
    const int time = static_cast<int>(timeAxis);
    const Expr plane =
        reshape(iota(node.builder(), DType::I32, x.dim(0) * x.dim(1)), subrange(x.shape(), 0, 2));
    const Expr steps = positionsAlong(node.builder(), plane.shape(), time);
    const Expr lengths = alongAxis(cast(node.input(1), DType::I32), 1 - time, 2);
    const Expr isReversed = less(steps, lengths);
    const Expr sources = where(isReversed, lengths - 1 - steps, steps);
    const Expr positions = elementPositions(plane.shape(), sources, time);
    return gather(mergeLeading(x, 2), positions, 0);
}

/// Whether each position along a new `axis` of `size` is the one that `indices` names.
Expr isIndexed(const Expr& indices, int axis, const Dim& size) {
    const Expr column = unsqueeze(indices, axis);
    const Expr positions = iota(indices.builder(), indices.dtype(), size);
    return equal(column, alongAxis(positions, axis, column.rank()));
}

Results importOneHot(OnnxNode& node) {
    const Expr given = node.input(0);
    const Expr indices = given.dtype() == DType::I32 ? given : cast(given, DType::I64);
    const Dim depth =
        sizesOf(reshape(cast(node.input(1), DType::I64), {1}), {1, limits::kDim}).front();
    require(!provablyLess(depth, 1), "the depth must be positive");
    const Expr values = reshape(node.input(2), {2});
    const Expr off = reshape(slice(values, 0, 0, 1), {});
    const Expr on = reshape(slice(values, 0, 1, 1), {});
    // Before opset 11, a negative index is out of range like any other.
    const Expr wrapped = node.opset() < 11 ? indices : wrapIndices(indices, depth);
    return where(isIndexed(wrapped, node.axis("axis", indices.rank() + 1, -1), depth), on, off);
}

Expr hardmax(const Expr& x, int axis) {
    // An empty axis has no greatest element.
    const Expr searched = mayTurnEmpty(x.dim(axis)) ? nonEmpty(x, axis, -kInfinity) : x;
    const Expr first =
        x.builder().add(ArgReduceOp{.input = searched, .axis = axis, .dtype = DType::I32});
    return cast(isIndexed(first, axis, x.dim(axis)), x.dtype());
}

Results importHardmax(OnnxNode& node) {
    const Expr x = node.input(0);
    return hardmax(x, node.axis("axis", x.rank(), -1));
}

/// Before opset 13, all axes from `axis` on count as one.
Results importFlatteningHardmax(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), 1);
    const Expr rows = reshape(x, {product(x.shape(), 0, axis), product(x.shape(), axis, x.rank())});
    return reshape(hardmax(rows, 1), x.shape());
}

} // namespace

Importers gatherImporters() {
    return {
        layer({"Gather", 1, importGather}),
        {"GatherElements", 11, importGatherElements},
        {"GatherND", 11, importGatherND},
        {"Hardmax", 1, importFlatteningHardmax},
        {"Hardmax", 13, importHardmax},
        {"OneHot", 9, importOneHot},
        {"ReverseSequence", 10, importReverseSequence},
        {"Trilu", 14, importTrilu},
    };
}

} // namespace circlet::frontend
