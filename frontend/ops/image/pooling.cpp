#include "frontend/ops/image/pooling.h"

#include "frontend/catalog/importers.h"
#include "frontend/ops/image/window.h"
#include "frontend/ops/precision.h"

#include <algorithm>
#include <utility>

namespace circlet::frontend {
namespace {

/// The padding that ceil mode adds, so that the last window, if it starts in the input, fits.
Dim ceilModePadding(const Window& window, const Dim& before, const Dim& input, const Dim& after) {
    const Dim padded = before + input + after;
    const Dim outputs = min(ceilDiv(padded - window.extent(), window.stride) + 1,
                            ceilDiv(before + input, window.stride));
    return max((outputs - 1) * window.stride + window.extent() - padded, 0);
}

/// A channels-last image, and how a node's window slides over it.
class Pooling {
public:
    Pooling(OnnxNode& node, const Expr& x)
        : image_(channelsLast(x)), window_(node, toDims(node.integers("kernel_shape"))),
          overhang_(window_.rank(), 0) {
        window_.resolvePads(image_);
        if (node.flag("ceil_mode")) {
            for (int axis = 0; axis < window_.rank(); ++axis) {
                overhang_[axis] = ceilModePadding(window_.window(axis), window_.padBefore[axis],
                                                  image_.dim(axis + 1), window_.padAfter[axis]);
            }
        }
    }

    const WindowAttributes& window() const { return window_; }

    /// Makes the padding part of the image, as zeros that count.
    void includePadding() {
        const auto onAllAxes = [](const Dims& spatial) {
            return concatenated(concatenated({0}, spatial), {0});
        };
        image_ = pad(image_, onAllAxes(window_.padBefore), onAllAxes(window_.padAfter), 0);
        window_.padBefore = window_.padAfter = Dims(window_.rank(), 0);
    }

    /// Makes what ceil mode adds part of the padding.
    void padOverhang() {
        for (int axis = 0; axis < window_.rank(); ++axis) {
            window_.padAfter[axis] = window_.padAfter[axis] + std::exchange(overhang_[axis], 0);
        }
    }

    Expr pool(PoolKind kind) {
        padOverhang();
        return channelsFirst(
            image_.builder().add(PoolOp{kind, image_, toInts(window_.size), window_.strides,
                                        window_.dilations, window_.padBefore, window_.padAfter}));
    }

private:
    Expr image_;
    WindowAttributes window_;
    Dims overhang_;
};

/// The position of each element in the flattened tensor. Column-major order concerns the spatial
/// axes alone.
Expr flatPositions(const Expr& x, bool columnMajor) {
    Permutation storage{range(0, x.rank())};
    if (columnMajor) {
        std::reverse(storage.axes.begin() + 2, storage.axes.end());
    }
    const Expr positions = iota(x.builder(), DType::I32, x.type().elementCount());
    return transpose(reshape(positions, storage.apply(x.shape())), storage);
}

/// Where each window's first maximum lies. Going from the last axis to the first keeps that order.
Expr positionsOfMaxima(Expr x, const WindowAttributes& window, const Shape& result,
                       bool columnMajor) {
    Expr positions = flatPositions(x, columnMajor);
    for (int axis = x.rank() - 1; axis >= 2; --axis) {
        const Window slide = window.window(axis - 2);
        const Dim last = x.dim(axis) - 1;
        const Expr starts =
            iota(x.builder(), DType::I32, result[axis]) * slide.stride - window.padBefore[axis - 2];
        // A tap in the padding reads the window's nearest element instead.
        const Expr lowest = minimum(flooredRemainder(starts, slide.dilation), last);
        const Expr highest = last - flooredRemainder(last - starts, slide.dilation);
        const auto tapAt = [&](std::int64_t tap) {
            return maximum(minimum(starts + slide.dilation * Dim(tap), highest), lowest);
        };
        Expr best = gather(x, tapAt(0), axis);
        Expr bestPositions = gather(positions, tapAt(0), axis);
        for (std::int64_t tap = 1; tap < slide.size.value(); ++tap) {
            const Expr candidate = gather(x, tapAt(tap), axis);
            const Expr isBetter = less(best, candidate);
            best = where(isBetter, candidate, best);
            bestPositions = where(isBetter, gather(positions, tapAt(tap), axis), bestPositions);
        }
        x = best;
        positions = bestPositions;
    }
    return cast(positions, DType::I64);
}

Results importMaxPool(OnnxNode& node) {
    const Expr x = node.input(0);
    const bool columnMajor = node.flag("storage_order");
    Pooling pooling(node, x);
    const Expr y = pooling.pool(PoolKind::Max);
    if (!node.wantsOutput(1)) {
        return y;
    }
    return Exprs{y, positionsOfMaxima(x, pooling.window(), y.shape(), columnMajor)};
}

Results importAveragePool(OnnxNode& node) {
    return averagePool(node, node.input(0));
}

double normOrder(OnnxNode& node) {
    const double order =
        node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
    require(order > 0, "p must be positive");
    return order;
}

Expr powersOf(const Expr& x, double order) {
    return order == 2 ? x * x : binary(BinaryKind::Pow, abs(x), order);
}

Expr rootOf(const Expr& x, double order) {
    return order == 2 ? sqrt(x) : binary(BinaryKind::Pow, x, 1 / order);
}

Results importLpPool(OnnxNode& node) {
    const Expr x = node.input(0);
    const double order = normOrder(node);
    Pooling pooling(node, powersOf(widened(x), order));
    pooling.padOverhang();
    pooling.includePadding();
    const Expr sums = pooling.pool(PoolKind::Average) * product(pooling.window().size);
    return cast(rootOf(sums, order), x.dtype());
}

Expr reduceImage(ReduceKind kind, const Expr& x) {
    require(x.rank() >= 2, "expected an image, not {}", x.type());
    return reduce(kind, x, range(2, x.rank()));
}

template <ReduceKind Kind>
Results importGlobalPool(OnnxNode& node) {
    return reduceImage(Kind, node.input(0));
}

Results importGlobalLpPool(OnnxNode& node) {
    const Expr x = node.input(0);
    const double order = normOrder(node);
    return cast(rootOf(reduceImage(ReduceKind::Sum, powersOf(widened(x), order)), order),
                x.dtype());
}

} // namespace

Expr averagePool(OnnxNode& node, const Expr& x) {
    require(isFloat(x.dtype()), "the operator does not take {}", x.dtype());
    Pooling pooling(node, x);
    if (node.flag("count_include_pad")) {
        pooling.includePadding();
    }
    return pooling.pool(PoolKind::Average);
}

Importers poolingImporters() {
    return {
        {"AveragePool", 1, importAveragePool},
        {"GlobalAveragePool", 1, importGlobalPool<ReduceKind::Mean>},
        {"GlobalLpPool", 1, importGlobalLpPool},
        {"GlobalMaxPool", 1, importGlobalPool<ReduceKind::Max>},
        {"LpPool", 1, importLpPool},
        {"MaxPool", 1, importMaxPool},
    };
}

} // namespace circlet::frontend
