// Runtime: onert 0.2.0.dev250922 and LiteRT 2.4.1, each in other kernels.
// Symptom: A kernel crashes, fails, or gives one element for none, if a tensor has no elements.
// Graph:   y = Mul(x[1:], row) on onert, where x has one row. MaxPool of no channels on LiteRT.
// Cure:    The kernel gets one more slice along each axis that may be empty, and its result is cut
//          back. An elementwise kernel gets its operands already broadcast.
#include "ir/algorithms/scan.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/sizes.h"
#include "ir/symbolic/emptiness.h"
#include "passes/workarounds/workarounds.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// `x` with one more slice of `fill` along each axis that may turn out empty.
Expr withSpareSlices(Expr x, const Operand& fill) {
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (mayTurnEmpty(x.dim(axis))) {
            x = nonEmpty(x, axis, fill);
        }
    }
    return x;
}

/// The root's result, from that of the same op on operands with spare slices.
Expr withoutSpareSlices(Expr result, const Rewriter& r) {
    const Shape& shape = r.type().shape;
    for (int axis = 0; axis < result.rank(); ++axis) {
        if (result.dim(axis) != shape[axis]) {
            result = slice(result, axis, 0, beforeSpareSlice(shape[axis]));
        }
    }
    return reshape(result, shape);
}

/// Of two names for one size, the one that is known to be positive, if either is. Operands get
/// their spare slices alike only if they call the size alike.
Dim commonSize(const Dim& a, const Dim& b) {
    return mayTurnEmpty(a) ? b : a;
}

Expr withSize(const Expr& x, int axis, const Dim& size) {
    return reshape(x, withElement(x.shape(), axis, size));
}

/// Repeats `x` along those of its first `axes` axes where it or the root's result may turn out
/// empty.
Expr spanningEmptyAxes(const Expr& x, int axes, const Rewriter& r) {
    Shape shape = withRank(x, r.type().rank()).shape();
    for (int axis = 0; axis < axes; ++axis) {
        if (mayTurnEmpty(r.type().shape[axis]) || mayTurnEmpty(shape[axis])) {
            shape[axis] = r.type().shape[axis];
        }
    }
    return broadcastTo(x, shape);
}

Outcome broadcastOperandsFirst(const Op& op, Rewriter& r) {
    if (op.traits().layout != Layout::Elementwise) {
        return std::nullopt;
    }
    return r.add(op.withOperands(
        [&](Value operand) -> Value { return broadcastTo(r[operand], r.type().shape); }));
}

Outcome countOneFurther(const IotaOp& op, Rewriter& r) {
    return withoutSpareSlices(r.add(IotaOp{beforeSpareSlice(op.count) + 1}), r);
}

Outcome reduceWithSpareSlices(const ReduceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const auto withIdentityOf = [&](BinaryKind combiner, ReduceKind kind) {
        const Expr padded = withSpareSlices(x, identityOf(r, combiner, x.dtype()));
        return withoutSpareSlices(reduce(kind, padded, op.axes), r);
    };
    switch (op.kind) {
    case ReduceKind::Sum:
        return withIdentityOf(BinaryKind::Add, op.kind);
    case ReduceKind::Mean:
        return withIdentityOf(BinaryKind::Add, ReduceKind::Sum) /
               product(Permutation{op.axes}.apply(x.shape()));
    case ReduceKind::Prod:
        return withIdentityOf(BinaryKind::Mul, op.kind);
    case ReduceKind::Min:
        return withIdentityOf(BinaryKind::Min, op.kind);
    case ReduceKind::Max:
        return withIdentityOf(BinaryKind::Max, op.kind);
    case ReduceKind::Any:
        return withIdentityOf(BinaryKind::Or, op.kind);
    case ReduceKind::All:
        return withIdentityOf(BinaryKind::And, op.kind);
    }
    return std::nullopt;
}

Outcome sliceWithSpareSlices(const SliceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (std::ranges::none_of(x.shape(), mayTurnEmpty)) {
        return std::nullopt;
    }
    SliceOp padded{withSpareSlices(x, 0), op.begin, op.size, op.step};
    for (int axis = 0; axis < x.rank(); ++axis) {
        if (mayTurnEmpty(x.dim(axis)) && op.keeps(axis, x.shape())) {
            padded.size[axis] = beforeSpareSlice(x.dim(axis));
        }
    }
    return reshape(r.add(std::move(padded)), r.type().shape);
}

/// A last axis of one element can have any step, and with another than 1 it is not copied as a row.
Outcome sliceWithSpareAxis(const SliceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const SliceOp stepped{unsqueeze(x, x.rank()), concatenated(op.begin, {0}),
                          concatenated(op.size, {1}), concatenated(op.step, {2})};
    return reshape(r.add(stepped), r.type().shape);
}

Outcome transposeWithSpareSlices(const TransposeOp& op, Rewriter& r) {
    const Type& type = r.type();
    const Expr x = type.quantization ? cast(r[op.input], DType::F32) : r[op.input];
    const Expr moved = withoutSpareSlices(transpose(withSpareSlices(x, 0), op.permutation), r);
    return r.add(CastOp{.input = moved, .dtype = type.dtype, .quantization = type.quantization});
}

Outcome softmaxWithSpareSlices(const SoftmaxOp& op, Rewriter& r) {
    const Expr padded = withSpareSlices(r[op.input], -kInfinity);
    return withoutSpareSlices(r.add(SoftmaxOp{padded, op.axis, op.log}), r);
}

Outcome multiplyWithSpareSlices(const MatMulOp& op, Rewriter& r) {
    const int batchAxes = r.type().rank() - 2;
    const int lhsInner = batchAxes + (op.transposeLhs ? 0 : 1);
    const int rhsInner = batchAxes + (op.transposeRhs ? 1 : 0);
    const Dim depth = commonSize(r[op.lhs].dim(lhsInner), r[op.rhs].dim(rhsInner));
    const auto padded = [&](Value operand, int inner) {
        const Expr x = spanningEmptyAxes(r[operand], batchAxes, r);
        return withSpareSlices(withSize(x, inner, depth), 0);
    };
    MatMulOp product = op;
    product.lhs = padded(op.lhs, lhsInner);
    product.rhs = padded(op.rhs, rhsInner);
    return withoutSpareSlices(r.add(product), r);
}

Outcome addBiasApart(const DenseOp& op, Rewriter& r) {
    if (!op.bias || r.type().quantization || provablyLess(0, r[op.weight].dim(1))) {
        return std::nullopt;
    }
    const Expr product = r.add(DenseOp{.input = op.input, .weight = op.weight});
    return r.add(
        BinaryOp{BinaryKind::Add, product, withRank(r[op.bias], product.rank()), op.activation});
}

Outcome denseWithSpareSlices(const DenseOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const Expr weight = r[op.weight];
    const Dim depth = commonSize(x.dim(-1), weight.dim(1));
    DenseOp layer = op;
    layer.input = withSpareSlices(withSize(x, x.rank() - 1, depth), 0);
    layer.weight = withSpareSlices(withSize(weight, 1, depth), 0);
    if (op.bias) {
        layer.bias = withSpareSlices(withSize(r[op.bias], 0, weight.dim(0)), 0);
    }
    return withoutSpareSlices(r.add(std::move(layer)), r);
}

/// For an axis along which the layer treats each slice apart: the batch, or the channels.
template <OpRecord Layer, int kAxis>
Outcome addSpareImage(const Layer& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (r.type().quantization || !mayTurnEmpty(x.dim(kAxis))) {
        return std::nullopt;
    }
    Layer layer = op;
    layer.input = nonEmpty(x, kAxis, 0);
    return withoutSpareSlices(r.add(std::move(layer)), r);
}

/// The image with zeros after it, where it is smaller than `least` along a spatial axis.
Expr atLeast(const Expr& image, const Dims& least) {
    Shape shape = image.shape();
    Dims missing(image.rank(), 0);
    for (int axis = 1; axis < image.rank() - 1; ++axis) {
        shape[axis] = max(image.dim(axis), least[axis - 1]);
        missing[axis] = shape[axis] - image.dim(axis);
    }
    return pad(image, Dims(image.rank(), 0), missing, 0);
}

Outcome convolveOneWindowAtLeast(const ConvOp& op, Rewriter& r) {
    if (r.type().quantization) {
        return std::nullopt;
    }
    const auto allAxes = [](const Dims& pads) {
        return concatenated(concatenated({0}, pads), {0});
    };
    Dims extents;
    for (int axis = 0; axis < std::ssize(op.strides); ++axis) {
        extents.push_back(op.window(axis, r[op.weight].shape()).extent());
    }
    ConvOp layer = op;
    layer.input =
        atLeast(pad(r[op.input], allAxes(op.padBefore), allAxes(op.padAfter), 0), extents);
    layer.padBefore = layer.padAfter = Dims(extents.size(), 0);
    return layer.input != op.input ? Outcome(withoutSpareSlices(r.add(std::move(layer)), r))
                                   : std::nullopt;
}

/// A padded pool has a window for a single pixel.
Outcome poolOneWindowAtLeast(const PoolOp& op, Rewriter& r) {
    if (r.type().quantization) {
        return std::nullopt;
    }
    Dims least;
    for (int axis = 0; axis < std::ssize(op.size); ++axis) {
        least.push_back(op.padAfter[axis] == 0 ? op.window(axis).extent() : Dim(1));
    }
    PoolOp layer = op;
    layer.input = atLeast(r[op.input], least);
    return layer.input != op.input ? Outcome(withoutSpareSlices(r.add(std::move(layer)), r))
                                   : std::nullopt;
}

Outcome spreadOnePixelAtLeast(const ConvTransposeOp& op, Rewriter& r) {
    ConvTransposeOp layer = op;
    layer.input = atLeast(r[op.input], Dims(op.strides.size(), 1));
    return layer.input != op.input ? Outcome(withoutSpareSlices(r.add(std::move(layer)), r))
                                   : std::nullopt;
}

Outcome resizeOnePixelAtLeast(const ResizeOp& op, Rewriter& r) {
    const ResizeOp layer{
        atLeast(r[op.input], {1, 1}), {max(op.size[0], 1), max(op.size[1], 1)}, op.coordinates};
    return layer.input != op.input || layer.size != op.size
               ? Outcome(withoutSpareSlices(r.add(layer), r))
               : std::nullopt;
}

} // namespace

Rules emptyOperandRemedies() {
    return {
        {"broadcast-operands-first",
         Exact,
         broadcastOperandsFirst,
         {Obstacle::EmptyTensor, Obstacle::Broadcast}},
        {"count-one-further", Exact, countOneFurther, {Obstacle::EmptyTensor}},
        {"reduce-with-spare-slices", Rounds, reduceWithSpareSlices, {Obstacle::EmptyTensor}},
        {"slice-with-spare-slices", Exact, sliceWithSpareSlices, {Obstacle::EmptyTensor}},
        {"slice-with-spare-axis", Exact, sliceWithSpareAxis, {Obstacle::EmptyTensor}},
        {"transpose-with-spare-slices", Exact, transposeWithSpareSlices, {Obstacle::EmptyTensor}},
        {"softmax-with-spare-slices", Exact, softmaxWithSpareSlices, {Obstacle::EmptyTensor}},
        {"multiply-with-spare-slices", Exact, multiplyWithSpareSlices, {Obstacle::EmptyTensor}},
        {"add-bias-apart", Exact, addBiasApart, {Obstacle::EmptyTensor}},
        {"dense-with-spare-slices", Exact, denseWithSpareSlices, {Obstacle::EmptyTensor}},
        {"add-spare-image",
         Exact,
         {addSpareImage<ConvOp, 0>, addSpareImage<PoolOp, 0>, addSpareImage<ResizeOp, 0>},
         {Obstacle::EmptyTensor}},
        {"add-spare-channel",
         Exact,
         {addSpareImage<PoolOp, 3>, addSpareImage<ResizeOp, 3>},
         {Obstacle::EmptyTensor}},
        {"convolve-one-window-at-least", Exact, convolveOneWindowAtLeast, {Obstacle::EmptyTensor}},
        {"pool-one-window-at-least", Exact, poolOneWindowAtLeast, {Obstacle::EmptyTensor}},
        {"spread-one-pixel-at-least", Exact, spreadOnePixelAtLeast, {Obstacle::EmptyTensor}},
        {"resize-one-pixel-at-least", Exact, resizeOnePixelAtLeast, {Obstacle::EmptyTensor}},
    };
}

} // namespace circlet::passes
