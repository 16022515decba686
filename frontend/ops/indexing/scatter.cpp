// Ops that write elements by index.
#include "ir/algorithms/scatter.h"

#include "frontend/catalog/importers.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "frontend/ops/indexing/scatter_grid.h"
#include "ir/ops/composite.h"

namespace circlet::frontend {
namespace {

using Reduction = std::optional<BinaryKind>;

/// Up to this many updates along the axis, a pass over the data for each beats sorting them.
constexpr std::int64_t kMaxSelectedUpdates = 8;

Reduction reductionOf(OnnxNode& node, DType dtype) {
    using enum BinaryKind;
    const auto kind = node.choice<Reduction>(
        "reduction", {{"none", {}}, {"add", Add}, {"mul", Mul}, {"min", Min}, {"max", Max}});
    if (kind && dtype == DType::Bool) {
        return kind == Add || kind == Max ? Or : And;
    }
    return kind;
}

Expr scatterBySelecting(Expr x, const Expr& indices, const Expr& updates, int axis,
                        Reduction reduction) {
    const Expr targets = wrapIndices(cast(indices, DType::I32), x.dim(axis));
    const Expr positions = positionsAlong(x.builder(), x.shape(), axis);
    for (std::int64_t turn = 0; turn < indices.dim(axis).value(); ++turn) {
        const Expr isTarget = equal(positions, slice(targets, axis, turn, 1));
        const Expr update = slice(updates, axis, turn, 1);
        x = where(isTarget, reduction ? binary(*reduction, x, update) : update, x);
    }
    return x;
}

Results importScatterElements(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr indices = node.input(1);
    require(indices.rank() == x.rank(), "the indices {} do not fit the data {}", indices.type(),
            x.type());
    const Expr updates = reshape(node.input(2), indices.shape());
    const int axis = node.axis("axis", x.rank(), 0);
    const Reduction reduction = reductionOf(node, x.dtype());

    const Dim& count = indices.dim(axis);
    if (!indices.constant() && count.isStatic() && count.value() <= kMaxSelectedUpdates &&
        indices.shape() == withElement(x.shape(), axis, count)) {
        return scatterBySelecting(x, indices, updates, axis, reduction);
    }
    const Expr elements = flatten(x);
    const Expr positions = flatten(elementPositions(x, indices, axis));
    return reshape(scatterRows(elements, positions, flatten(updates), reduction), x.shape());
}

Results importScatterND(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr indices = node.input(1);
    const int depth = indexedRank(x, indices, 0);
    const Reduction reduction = reductionOf(node, x.dtype());
    if (const auto lines = reduction ? std::nullopt : gridLines(indices)) {
        return scatterOnGrid(x, *lines, node.input(2));
    }
    const Expr rows = mergeLeading(x, depth);
    const Expr positions = flatten(tuplePositions(x, indices, 0));
    const Expr updates = reshape(node.input(2), withElement(rows.shape(), 0, positions.dim(0)));
    return reshape(scatterRows(rows, positions, updates, reduction), x.shape());
}

Results importTensorScatter(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr cache = node.input(0);
    const Expr update = node.input(1);
    const int axis = node.axis("axis", cache.rank(), -2);
    const auto mode = node.choice<CacheMode>(
        "mode", {{"linear", CacheMode::Linear}, {"circular", CacheMode::Circular}});
    const Expr starts = node.hasInput(2) ? flatten(node.input(2)) : b.integers(DType::I64, {0});
    return b.add(UpdateCacheOp{cache, update, starts, axis, cache.dim(axis), mode});
}

/// The shape of the tensor that pooling would have turned into `x`.
Shape unpooledShape(OnnxNode& node, const Expr& x) {
    const Ints kernel = node.integers("kernel_shape");
    const std::size_t rank = kernel.size();
    const Ints strides = node.integers("strides", Ints(rank, 1));
    const Ints pads = node.integers("pads", Ints(2 * rank, 0));
    require(x.shape().size() == rank + 2 && strides.size() == rank && pads.size() == 2 * rank,
            "the window does not fit {}", x.type());
    Shape shape = x.shape();
    for (std::size_t axis = 0; axis < rank; ++axis) {
        Dim& size = shape[axis + 2];
        size = (size - 1) * strides[axis] + kernel[axis] - pads[axis] - pads[rank + axis];
        require(!provablyLess(size, 1), "the window leaves nothing of {}", x.type());
    }
    return shape;
}

Results importMaxUnpool(OnnxNode& node) {
    const Expr x = node.input(0);
    const Shape implied = unpooledShape(node, x);
    // The indices count in the result, as in PyTorch and onnxruntime.
    const Shape shape = node.hasInput(2) ? node.sizesInput(2) : implied;
    require(shape.size() == implied.size(), "output_shape does not fit {}", x.type());
    const Expr zeros = filled(node.builder(), x.dtype(), {product(shape)}, 0);
    const Expr positions = flatten(cast(node.input(1), DType::I32));
    return reshape(scatterRows(zeros, positions, flatten(x)), shape);
}

constexpr std::string_view kNoMean = "No reduction 'mean'.";

} // namespace

Importers scatterImporters() {
    return {
        {"MaxUnpool", 9, importMaxUnpool},
        {"Scatter", 9, importScatterElements},
        limited({"ScatterElements", 11, importScatterElements}, kNoMean),
        limited({"ScatterND", 11, importScatterND}, kNoMean),
        {"TensorScatter", 24, importTensorScatter},
    };
}

} // namespace circlet::frontend
