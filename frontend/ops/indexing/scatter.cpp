// Ops that write elements by index.
#include "ir/algorithms/scatter.h"

#include "frontend/catalog/importers.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "frontend/ops/indexing/scatter_grid.h"
#include "ir/build/control_flow.h"
#include "ir/ops/composite.h"
#include "ir/ops/movement.h"
#include "ir/ops/sizes.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

using Reduction = std::optional<BinaryKind>;

/// Up to this many updates along the axis, a pass over the data for each beats sorting them.
constexpr std::int64_t kMaxSelectedUpdates = 8;

/// Below this many updates, a test at run time for a shorter way is not worth its nodes.
constexpr std::int64_t kLeastTestedUpdates = 1 << 14;
/// From so many elements on, copies of the data take most of a scatter's time.
constexpr std::int64_t kLeastCostlyCopy = 1 << 22;

bool isWorthTesting(const OnnxNode& node, const Expr& indices) {
    return !node.unrolls() && !indices.constant() &&
           !provablyLess(indices.type().elementCount(), kLeastTestedUpdates);
}

Expr areAllEqual(const Expr& a, const Expr& b) {
    return reduce(ReduceKind::All, flatten(equal(a, b)), {0});
}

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

/// Indices that vary only along `axis`, as a vector of positions there.
Expr lineOf(const Expr& x, const Expr& indices, int axis) {
    return wrapIndices(flatten(cast(indices, DType::I32)), x.dim(axis));
}

/// Whether each index replaces all that `x` has at one position along the scattered axis.
bool replacesSlices(const Expr& x, const Ints& repeated, Reduction reduction) {
    return !reduction && std::ssize(repeated) == x.rank() - 1;
}

/// ScatterElements whose indices have size 1 on the `repeated` axes, and stand for all positions
/// there. Each index then writes a whole row.
Expr scatterSlices(const Expr& x, const Expr& indices, const Expr& updates, int axis,
                   const Ints& repeated, Reduction reduction) {
    if (replacesSlices(x, repeated, reduction)) {
        return replaceSlices(x, lineOf(x, indices, axis), updates, axis);
    }
    Permutation order{range(0, x.rank())};
    std::ranges::stable_partition(
        order.axes, [&](std::int64_t each) { return std::ranges::count(repeated, each) == 0; });
    const int leading = x.rank() - static_cast<int>(repeated.size());
    const Expr data = transpose(x, order);
    const Expr rows = mergeLeading(data, leading);

    Shape indexed = x.shape();
    for (const std::int64_t each : repeated) {
        indexed[each] = 1;
    }
    const Expr positions = flatten(elementPositions(indexed, indices, axis));
    const Expr written =
        reshape(transpose(updates, order), withElement(rows.shape(), 0, positions.dim(0)));
    return transpose(reshape(scatterRows(rows, positions, written, reduction), data.shape()),
                     order.inverse());
}

/// ScatterElements whose indices are `first` over and over, if it `repeats`. A runtime copies what
/// passes through a branch, so the branches only say which slices go where.
Expr replaceInLargeData(const Expr& x, const Expr& indices, const Expr& updates, int axis,
                        const Expr& repeats, const Expr& first) {
    Builder& b = x.builder();
    const Dim& rows = x.dim(axis);
    const auto bySlices = [&] {
        return Exprs{updates, replacementSources(lineOf(x, first, axis), rows)};
    };
    const auto byElements = [&] {
        // Static tensors would take memory even if the branch never runs.
        const auto lazily = [&](const Expr& y) {
            return b.add(MakeDynamicOp{y, b.add(ShapeOfOp{y})});
        };
        return Exprs{scatterSlices(lazily(x), lazily(indices), updates, axis, {}, {}),
                     iota(b, DType::I32, rows) + rows};
    };
    const Exprs plan = buildIf(repeats, bySlices, byElements);
    return gather(concat({x, plan[0]}, axis), plan[1], axis);
}

/// The axes along which the indices span the data, and so may be one slice that is repeated.
Ints spannedAxes(const Expr& x, const Expr& indices, Ints axes) {
    std::erase_if(axes, [&](std::int64_t axis) {
        return indices.dim(axis) != x.dim(axis) || x.dim(axis) == 1;
    });
    return axes;
}

/// The indices before a cast or a broadcast, as far as that shows what they repeat.
Expr beforeBroadcast(const Expr& indices) {
    const auto* converted = indices.producer<CastOp>();
    const Expr source = converted ? indices.operand(converted->input) : indices;
    const auto* repeated = source.producer<BroadcastOp>();
    return repeated ? cast(source.operand(repeated->input), indices.dtype()) : indices;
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
    const auto scatter = [&](const Expr& given, const Ints& repeated) {
        return Exprs{scatterSlices(x, given, updates, axis, repeated, reduction)};
    };

    const Expr compact = beforeBroadcast(indices);
    Ints repeated = spannedAxes(x, indices, withoutElement(range(0, x.rank()), axis));
    std::erase_if(repeated, [&](std::int64_t each) { return compact.dim(each) != 1; });
    const bool isKnownToRepeat = !repeated.empty();
    if (!isKnownToRepeat) {
        // Indices that were repeated outside the model are so along the features, as a rule.
        repeated = spannedAxes(x, indices,
                               axis < x.rank() - 1 ? range(axis + 1, x.rank()) : range(0, axis));
    }
    Shape shape = indices.shape();
    for (const std::int64_t each : repeated) {
        shape[each] = 1;
    }
    if (isKnownToRepeat) {
        return scatter(broadcastTo(compact, shape), repeated);
    }
    if (repeated.empty() || !isWorthTesting(node, indices) ||
        !isStatic(Permutation{repeated}.apply(x.shape()))) {
        return scatter(indices, {});
    }
    const Expr narrow = cast(indices, DType::I32);
    const Expr first =
        node.builder().add(SliceOp{narrow, Dims(x.rank(), 0), shape, Ints(x.rank(), 1)});
    const Expr repeats = areAllEqual(narrow, first);
    if (replacesSlices(x, repeated, reduction) &&
        provablyLessEqual(kLeastCostlyCopy, x.type().elementCount())) {
        return replaceInLargeData(x, narrow, updates, axis, repeats, first);
    }
    return buildIf(
        repeats, [&] { return scatter(first, repeated); }, [&] { return scatter(narrow, {}); });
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

/// Each pixel of `x`, repeated over the stretch of `shape` at which its window starts.
Expr spreadOverWindows(OnnxNode& node, Expr x, const Shape& shape) {
    const Ints strides = node.integers("strides");
    const Ints pads = node.integers("pads", Ints(2 * strides.size(), 0));
    for (int axis = x.rank() - 1; axis >= 2; --axis) {
        const Expr padded = iota(x.builder(), DType::I32, shape[axis]) + pads[axis - 2];
        const Expr windows = flooredQuotient(padded, strides[axis - 2]);
        x = gather(x, minimum(windows, x.dim(axis) - 1), axis);
    }
    return reshape(x, {product(shape)});
}

bool hasSeparateWindows(OnnxNode& node) {
    const auto isNotNegative = [](std::int64_t amount) { return amount >= 0; };
    const auto fits = [](std::int64_t size, std::int64_t stride) {
        return size > 0 && size <= stride;
    };
    return node.has("strides") &&
           std::ranges::equal(node.integers("kernel_shape"), node.integers("strides"), fits) &&
           std::ranges::all_of(node.integers("pads", Ints()), isNotNegative);
}

Results importMaxUnpool(OnnxNode& node) {
    Builder& b = node.builder();
    const Expr x = node.input(0);
    const Shape implied = unpooledShape(node, x);
    // The indices count in the result, as in PyTorch and onnxruntime.
    const Shape shape = node.hasInput(2) ? node.sizesInput(2) : implied;
    require(shape.size() == implied.size(), "output_shape does not fit {}", x.type());
    const Expr indices = reshape(cast(node.input(1), DType::I32), x.shape());
    const auto scatter = [&] {
        const Expr zeros = filled(b, x.dtype(), {product(shape)}, 0);
        return Exprs{scatterRows(zeros, flatten(indices), flatten(x))};
    };
    if (!isWorthTesting(node, indices) || !hasSeparateWindows(node) ||
        subrange(shape, 0, 2) != subrange(implied, 0, 2)) {
        return reshape(scatter().front(), shape);
    }
    // An index that MaxPool gave lies in its own window, so each pixel need only ask that window.
    // The result is right if every element has arrived.
    const Expr isNamed =
        equal(spreadOverWindows(node, indices, shape), iota(b, DType::I32, product(shape)));
    const Expr direct = where(isNamed, spreadOverWindows(node, x, shape), 0);
    const Expr hasArrived = areAllEqual(gather(direct, indices, 0), x);
    return reshape(buildIf(hasArrived, [&] { return Exprs{direct}; }, scatter).front(), shape);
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
