// Ops that read shapes, or rearrange and repeat all of a tensor.
#include "frontend/catalog/importers.h"
#include "frontend/graph/graph_importer.h"
#include "frontend/graph/sizes.h"
#include "ir/build/control_flow.h"
#include "ir/ops/composite.h"
#include "ir/symbolic/emptiness.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::frontend {
namespace {

Results importIdentity(OnnxNode& node) {
    return node.input(0);
}

Results importShape(OnnxNode& node) {
    const Expr x = node.input(0);
    const auto position = [&](std::int64_t given) {
        return std::clamp<std::int64_t>(given < 0 ? given + x.rank() : given, 0, x.rank());
    };
    const std::int64_t start = position(node.integer("start", 0));
    const std::int64_t end = std::max(start, position(node.integer("end", x.rank())));
    return node.builder().sizes(DType::I64, subrange(x.shape(), start, end));
}

Results importSize(OnnxNode& node) {
    return node.builder().size(DType::I64, node.input(0).type().elementCount());
}

/// Reshape's 0 and -1, resolved on the tensor itself because only a run will show where they are.
Expr resolveAtRunTime(const Expr& x, const Expr& requested, bool zeroCopies) {
    Builder& b = x.builder();
    Expr sizes = cast(requested, DType::I32);
    if (zeroCopies) {
        Shape copied = x.shape();
        copied.resize(requested.dim(0).value(), 0);
        sizes = where(equal(sizes, 0), b.sizes(DType::I32, copied), sizes);
    }
    const Expr others = maximum(-reduce(ReduceKind::Prod, sizes, {0}), 1);
    return where(less(sizes, 0), flooredQuotient(x.type().elementCount(), others), sizes);
}

/// A size that comes out as 0 stands for the input's own, just as a stored 0 does.
Dim copiedIfZero(const Dim& size, const Dim& own) {
    const auto ratio = divideExactly(size, own);
    const bool areZeroTogether = divideExactly(own, size) || (ratio && !mayTurnEmpty(*ratio));
    return mayTurnEmpty(size) && !areZeroTogether ? size + isLess(size, 1) * own : size;
}

Results importReshape(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr requested = node.opset() < 5
                               ? node.builder().integers(DType::I64, node.integers("shape"))
                               : node.input(1);
    const bool zeroCopies = !node.flag("allowzero");
    require(requested.rank() == 1, "the shape must be a vector");

    Shape shape;
    std::optional<int> inferred;
    std::vector<int> computed; // The axes that the input has too, with sizes from other sizes.
    for (const auto& known : knownElements(requested)) {
        const int axis = static_cast<int>(shape.size());
        if (!known) {
            shape.push_back(bindSize(slice(resolveAtRunTime(x, requested, zeroCopies), 0, axis, 1),
                                     {0, limits::kDim}));
        } else if (*known == -1) {
            require(!inferred, "the shape has more than one -1");
            inferred = axis;
            shape.emplace_back(1);
        } else if (*known == 0 && zeroCopies) {
            shape.push_back(x.dim(normalizeAxis(axis, x.rank())));
        } else {
            shape.push_back(*known);
            if (!known->isStatic() && axis < x.rank()) {
                computed.push_back(axis);
            }
        }
    }
    // Where one size that may be 0 accounts for all elements, copying another could only fail.
    if (zeroCopies && (inferred || product(shape) != x.type().elementCount() ||
                       std::ranges::count_if(shape, mayTurnEmpty) > 1)) {
        for (const int axis : computed) {
            shape[axis] = copiedIfZero(shape[axis], x.dim(axis));
        }
    }
    if (inferred) {
        shape[*inferred] = floorDiv(x.type().elementCount(), product(shape));
    }
    return reshape(x, std::move(shape));
}

Results importFlatten(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis =
        node.integer("axis", 1) == x.rank() ? x.rank() : node.axis("axis", x.rank(), 1);
    return reshape(x, {product(x.shape(), 0, axis), product(x.shape(), axis, x.rank())});
}

Axes normalizedAxes(Ints axes, int rank) {
    for (std::int64_t& axis : axes) {
        axis = normalizeAxis(axis, rank);
    }
    return axes;
}

bool isOneInThisCase(OnnxNode& node, const Dim& size) {
    if (size == 1 || provablyDifferent(size, 1)) {
        return size == 1;
    }
    const std::string message =
        fmt::format("no axes are named, so the result's rank depends on whether {} is 1", size);
    return node.importer().caseOf(isEqual(size, 1), Error(Reason::DynamicShape, message));
}

Results importSqueeze(OnnxNode& node) {
    const Expr x = node.input(0);
    const Axes named = normalizedAxes(node.listOperand("axes", 1, 13).value_or(Ints{}), x.rank());
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
        const Dim& size = x.dim(axis);
        if (named.empty() ? !isOneInThisCase(node, size) : !named.contains(axis)) {
            shape.push_back(size);
        }
    }
    return reshape(x, std::move(shape));
}

Results importUnsqueeze(OnnxNode& node) {
    const Expr x = node.input(0);
    const Ints given = node.listOperand("axes", 1, 13).value_or(Ints{});
    const Axes axes = normalizedAxes(given, x.rank() + static_cast<int>(given.size()));
    require(axes.size() == given.size(), "an axis is named twice");
    Shape shape = x.shape();
    for (const std::int64_t axis : axes) {
        shape.insert(shape.begin() + axis, 1);
    }
    return reshape(x, std::move(shape));
}

Results importTranspose(OnnxNode& node) {
    const Expr x = node.input(0);
    Ints reversed = range(0, x.rank());
    std::ranges::reverse(reversed);
    return transpose(x, {node.integers("perm", reversed)});
}

Results importExpand(OnnxNode& node) {
    const Expr x = node.input(0);
    return broadcastTo(x, broadcastShapes(x.shape(), node.sizesInput(1)));
}

Results importTile(OnnxNode& node) {
    const Expr x = node.input(0);
    const Dims repeats = node.sizesInput(1);
    require(std::ssize(repeats) == x.rank(), "expected a count for each axis of {}", x.type());
    // Each repeated axis gets a neighbour of size 1 to broadcast along.
    Shape spaced;
    Shape repeated;
    Shape result;
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (repeats[axis] != 1) {
            spaced.emplace_back(1);
            repeated.push_back(repeats[axis]);
        }
        spaced.push_back(x.dim(axis));
        repeated.push_back(x.dim(axis));
        result.push_back(repeats[axis] * x.dim(axis));
    }
    return reshape(broadcastTo(reshape(x, spaced), repeated), result);
}

/// DepthToSpace and SpaceToDepth.
template <OpRecord Blocks>
Results importBlockMove(OnnxNode& node) {
    const Expr x = node.input(0);
    const std::int64_t block = node.integer("blocksize");
    require(x.rank() == 4 && block > 0, "expected a 2-D image and a positive block size");
    const auto order =
        node.choice<BlockOrder>("mode", {{"DCR", BlockOrder::DCR}, {"CRD", BlockOrder::CRD}});
    return moveAxis(node.builder().add(Blocks{moveAxis(x, 1, -1), block, order}), -1, 1);
}

constexpr std::string_view kConstantAxes = "The axes must be constants.";

} // namespace

Importers shapeImporters() {
    return {
        {"DepthToSpace", 1, importBlockMove<DepthToSpaceOp>},
        {"Expand", 8, importExpand},
        {"Flatten", 1, importFlatten},
        {"Identity", 1, importIdentity},
        {"Reshape", 1, importReshape},
        {"Shape", 1, importShape},
        {"Size", 1, importSize},
        {"SpaceToDepth", 1, importBlockMove<SpaceToDepthOp>},
        limited({"Squeeze", 1, importSqueeze}, kConstantAxes),
        {"Tile", 6, importTile},
        {"Transpose", 1, importTranspose},
        limited({"Unsqueeze", 1, importUnsqueeze}, kConstantAxes),
    };
}

} // namespace circlet::frontend
