// Ops that accumulate, sort and select.
#include "frontend/ops/indexing/selection.h"

#include "frontend/graph/graph_importer.h"
#include "frontend/ops/indexing/flat_indices.h"
#include "ir/algorithms/scan.h"
#include "ir/algorithms/sort.h"
#include "ir/build/control_flow.h"

#include <algorithm>
#include <utility>

namespace circlet::frontend {
namespace {

template <BinaryKind Kind>
Results importCumulative(OnnxNode& node) {
    const Expr x = node.input(0);
    const ScanOrder order{node.flag("exclusive"), node.flag("reverse")};
    const auto along = [&](int axis) {
        return Kind == BinaryKind::Add ? cumulativeSum(x, axis, order) : scan(Kind, x, axis, order);
    };
    require(x.rank() > 0, "a scalar has no axis");
    const Expr axis = reshape(node.input(1), {});
    if (const Constant* known = axis.constant()) {
        return along(normalizeAxis(known->integers().front(), x.rank()));
    }
    const Expr chosen = wrapIndices(axis, x.rank());
    Expr result = along(0);
    for (int candidate = 1; candidate < x.rank(); ++candidate) {
        const Expr totals = along(candidate);
        result = where(equal(chosen, candidate), totals, result);
    }
    return result;
}

Dim topKCount(OnnxNode& node, const Dim& size) {
    if (node.opset() < 10) {
        return node.integer("k");
    }
    const Dims counts = node.sizesInput(1, {0, std::min(size.bounds().hi, limits::kDim)});
    require(counts.size() == 1, "expected one count, not {}", counts.size());
    return counts.front();
}

Results importTopK(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), -1);
    const Dim count = topKCount(node, x.dim(axis));
    require(!provablyLess(count, 0), "k is negative");
    const bool largest = node.flag("largest", true);
    node.ignore("sorted"); // Any order will do where none is asked for.

    Builder& b = node.builder();
    if (const Shape shape = withElement(x.shape(), axis, count); product(shape) == 0) {
        return Exprs{filled(b, x.dtype(), shape, 0), filled(b, DType::I64, shape, 0)};
    }
    const auto oriented = [&](const Expr& keys) { return largest ? keys : mirrored(keys); };
    const Exprs top = b.addAll(TopKOp{oriented(moveAxis(x, axis, -1)), count});
    return Exprs{moveAxis(oriented(top[0]), -1, axis),
                 cast(moveAxis(top[1], -1, axis), DType::I64)};
}

Results importNonZero(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr found = node.importer().truePositionsOf(flatten(cast(x, DType::Bool)));
    // A scalar counts as a vector, as in onnxruntime. Paddle's suppression relies on that.
    Expr rest = unsqueeze(found, 0);
    Exprs coordinates;
    for (int axis = x.rank() - 1; axis > 0; --axis) {
        const Dim size = max(x.dim(axis), 1);
        const Expr quotient = flooredQuotient(rest, size);
        coordinates.insert(coordinates.begin(), rest - quotient * size);
        rest = quotient;
    }
    return cast(concat(concatenated({rest}, coordinates), 0), DType::I64);
}

/// The data and the axis of an op that flattens its data if it is given no axis.
std::pair<Expr, int> dataAndAxis(OnnxNode& node) {
    const Expr x = node.input(0);
    return node.has("axis") ? std::pair{x, node.axis("axis", x.rank())} : std::pair{flatten(x), 0};
}

Results importCompress(OnnxNode& node) {
    const auto [x, axis] = dataAndAxis(node);
    const Expr condition = node.input(1);
    require(condition.rank() == 1, "expected a vector of conditions, not {}", condition.type());
    const Expr mask = slice(condition, 0, 0, min(condition.dim(0), x.dim(axis)));
    return gather(x, node.importer().truePositionsOf(mask), axis);
}

/// The order that sorts the rows of a matrix as words are: by each column in turn, the last first.
Expr lexicographicOrder(const Expr& rows) {
    const Dim& width = rows.dim(1);
    if (width == 1) {
        return sortOrder(flatten(rows));
    }
    const auto sortByColumn = [&](const Expr& turn, const Exprs& state) {
        const Expr& order = state.front();
        const Expr column = gather(rows, (width - 1) - turn, 1);
        return Exprs{gather(order, sortOrder(gather(column, order, 0)), 0)};
    };
    return buildFor(width, {iota(rows.builder(), DType::I32, rows.dim(0))}, sortByColumn).front();
}

/// The groups of equal rows of a matrix.
struct Groups {
    Expr firstRows;
    Expr ofEachRow;
    Expr sizes;
};

Groups sortedGroups(const Expr& rows) {
    Builder& b = rows.builder();
    const Dim& count = rows.dim(0);
    const Expr order = lexicographicOrder(rows);
    const Expr sorted = gather(rows, order, 0);
    const Expr places = iota(b, DType::I32, count);
    const Expr previous = gather(sorted, maximum(places - 1, 0), 0);
    const Expr differs = flatten(reduce(ReduceKind::Any, notEqual(sorted, previous), {1}));
    const Expr opens = logicalOr(differs, equal(places, 0));

    const Expr starts = truePositions(opens, provablyLess(0, count) ? 1 : 0);
    const Expr ends = slice(concat({starts, b.sizes(DType::I32, {count})}, 0), 0, 1, starts.dim(0));
    const Expr groupAtPlace = cumulativeSum(cast(opens, DType::I32), 0) - 1;
    return {gather(order, starts, 0), gather(groupAtPlace, sortOrder(order), 0), ends - starts};
}

Groups inOrderOfAppearance(const Groups& groups) {
    const Expr order = sortOrder(groups.firstRows);
    return {gather(groups.firstRows, order, 0), gather(sortOrder(order), groups.ofEachRow, 0),
            gather(groups.sizes, order, 0)};
}

Results importUnique(OnnxNode& node) {
    const auto [x, axis] = dataAndAxis(node);
    const Expr keys = x.dtype() == DType::Bool ? cast(x, DType::I32) : x;
    const Expr rows =
        reshape(moveAxis(keys, axis, 0), {x.dim(axis), product(withoutElement(x.shape(), axis))});
    const Groups sorted = sortedGroups(rows);
    const Groups groups = node.flag("sorted", true) ? sorted : inOrderOfAppearance(sorted);
    return Exprs{gather(x, groups.firstRows, axis), cast(groups.firstRows, DType::I64),
                 cast(groups.ofEachRow, DType::I64), cast(groups.sizes, DType::I64)};
}

} // namespace

Importers selectionImporters() {
    return {
        {"Compress", 9, importCompress},
        {"CumProd", 26, importCumulative<BinaryKind::Mul>},
        {"CumSum", 11, importCumulative<BinaryKind::Add>},
        {"NonMaxSuppression", 10, importNonMaxSuppression},
        {"NonZero", 9, importNonZero},
        {"TfIdfVectorizer", 9, importTfIdfVectorizer},
        {"TopK", 1, importTopK},
        {"Unique", 11, importUnique},
    };
}

} // namespace circlet::frontend
