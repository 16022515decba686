// Resizes an image with one record where one means just that. Otherwise it takes one axis at a
// time, and each output position gathers from the input.
#include "frontend/ops/image/resize_axes.h"

#include "frontend/graph/sizes.h"
#include "frontend/ops/precision.h"
#include "ir/ops/composite.h"
#include "ir/support/limits.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

Expr cropPositions(const Expr& outputs, const Dim& from, const ResizedAxis& resized) {
    const auto& [start, end] = *resized.crop;
    const Expr first = start * (from - 1);
    const Expr length = end - start;
    // A single output lies in the middle.
    const Expr steps = outputs + outputs.builder().size(DType::F32, isEqual(resized.size, 1)) * 0.5;
    return first + steps * length * (from - 1) / max(resized.size - 1, 1);
}

Expr sourcePositions(const Dim& from, const ResizedAxis& resized, Transform transform) {
    const Expr outputs = iota(resized.scale.builder(), DType::F32, resized.size);
    const Expr& scale = resized.scale;
    const auto halfPixel = [&] { return (outputs + 0.5) / scale - 0.5; };
    switch (transform) {
    case Transform::HalfPixel:
        return halfPixel();
    case Transform::HalfPixelSymmetric: {
        const Expr uncovered = 1 - resized.size / (scale * from);
        const Expr margin = uncovered * from * 0.5;
        return resized.scaleIsRatio ? halfPixel() : margin + halfPixel();
    }
    case Transform::PytorchHalfPixel:
        return halfPixel() * isLess(1, resized.size);
    case Transform::TensorflowHalfPixel: {
        const Expr shift = cast(notEqual(scale, 1), DType::F32) * 0.5;
        return (outputs + shift) / scale;
    }
    case Transform::AlignCorners:
        // The last corner is the output's last pixel, even where a scale gives a fractional length.
        return outputs * (from - 1) / max(resized.size - 1, 1);
    case Transform::Crop:
        return cropPositions(outputs, from, resized);
    default:
        return outputs / scale;
    }
}

Expr rounded(const Expr& positions, Rounding rounding, const Expr& scale) {
    // The scale is rounded, so a tie may miss the half by a little. onnxruntime allows this much.
    constexpr double kTieTolerance = 1e-6;
    const Expr below = floor(positions);
    switch (rounding) {
    case Rounding::HalfDown:
        return below + cast(less(0.5 + kTieTolerance, positions - below), DType::F32);
    case Rounding::HalfUp:
        return below + cast(lessEqual(0.5 - kTieTolerance, positions - below), DType::F32);
    case Rounding::Ceil:
        return -floor(-positions);
    case Rounding::CeilIfShrinking: {
        const Expr direction = 1 - cast(less(scale, 1), DType::F32) * 2;
        return floor(positions * direction) * direction;
    }
    default:
        return below;
    }
}

Expr pixelsAt(const Expr& x, const Expr& pixels, int axis) {
    return gather(x, cast(clampedToAxis(pixels, x.dim(axis)), DType::I32), axis);
}

Expr nearestIndices(const Expr& positions, const Dim& from, const ResizedAxis& resized,
                    const ResizeMethod& method) {
    return cast(clampedToAxis(rounded(positions, method.rounding, resized.scale), from),
                DType::I32);
}

/// `pixels` and `weights` are [taps, outputs].
Expr weightedSum(const Expr& x, int axis, const Expr& pixels, const Expr& weights) {
    constexpr std::int64_t kMaxSeparateTaps = 4;
    if (!pixels.dim(0).isStatic() || pixels.dim(0).value() > kMaxSeparateTaps) {
        // Each output is the product of its row of weights and the slices at its taps.
        const Expr moved = moveAxis(x, axis, 0);
        const Expr slices = reshape(moved, {x.dim(axis), product(moved.shape(), 1, x.rank())});
        const Expr taps = pixelsAt(slices, moveAxis(pixels, 1, 0), 0);
        const Expr sums = matmul(unsqueeze(moveAxis(weights, 1, 0), 1), taps);
        return moveAxis(reshape(sums, withElement(moved.shape(), 0, pixels.dim(1))), 0, axis);
    }
    Exprs terms;
    for (std::int64_t tap = 0; tap < pixels.dim(0).value(); ++tap) {
        const Expr weight = alongAxis(slice(weights, 0, tap, 1), axis, x.rank());
        terms.push_back(pixelsAt(x, squeeze(slice(pixels, 0, tap, 1), 0), axis) * weight);
    }
    return combined(BinaryKind::Add, terms);
}

Expr interpolate(const Expr& x, const Expr& positions, const ResizedAxis& resized,
                 const ResizeMethod& method) {
    Builder& b = x.builder();
    // Against aliasing, the filter is as many times wider as the axis shrinks.
    const Expr narrowness = method.antialias ? minimum(resized.scale, 1) : b.scalar(DType::F32, 1);
    const Expr radius = unary(UnaryKind::Ceil, method.filter.radius() / narrowness);
    const Dim reach = sizesOf(cast(radius, DType::I32), {1, limits::kDim / 2}).front();

    const Expr steps = unsqueeze(iota(b, DType::F32, reach * 2) - (reach - 1), 1);
    const Expr pixels = floor(positions) + steps;
    Expr weights = method.filter.weight((pixels - positions) * narrowness);
    if (method.excludeOutside) {
        weights = weights * cast(isOnAxis(pixels, x.dim(resized.axis)), DType::F32);
    }
    if (method.antialias || method.excludeOutside) {
        const Expr total = reduce(ReduceKind::Sum, weights, {0});
        weights = weights / where(equal(total, 0), 1, total);
    }
    return weightedSum(x, resized.axis, pixels, cast(weights, x.dtype()));
}

Expr resizeAxis(const Expr& x, const ResizedAxis& resized, const ResizeMethod& method) {
    const Dim& from = x.dim(resized.axis);
    const Expr positions = sourcePositions(from, resized, method.transform);
    const Expr y = method.filter.interpolation == Interpolation::Nearest
                       ? gather(x, nearestIndices(positions, from, resized, method), resized.axis)
                       : interpolate(x, positions, resized, method);
    if (!resized.crop) {
        return y;
    }
    return where(alongAxis(isOnAxis(positions, from), resized.axis, x.rank()), y,
                 method.extrapolation);
}

bool changesNothing(const Expr& x, const ResizedAxis& resized) {
    const bool whole = !resized.crop || (resized.crop->first.uniformValue() == 0 &&
                                         resized.crop->second.uniformValue() == 1);
    return whole && resized.scaleIsRatio && resized.size == x.dim(resized.axis);
}

/// The bilinear kernel's mode, if it computes just this. It knows only the ratio of the sizes.
std::optional<Coordinates> bilinearMode(const Expr& x, const ResizedAxis& resized,
                                        const ResizeMethod& method) {
    const bool smooths = method.antialias && !provablyLessEqual(x.dim(resized.axis), resized.size);
    if (method.filter.interpolation != Interpolation::Linear || smooths) {
        return std::nullopt;
    }
    if (method.transform == Transform::AlignCorners) {
        return Coordinates::AlignCorners;
    }
    if (!resized.scaleIsRatio) {
        return std::nullopt;
    }
    switch (method.transform) {
    case Transform::Asymmetric:
        return Coordinates::Asymmetric;
    case Transform::PytorchHalfPixel:
        return provablyLess(1, resized.size) ? std::optional(Coordinates::HalfPixel) : std::nullopt;
    case Transform::HalfPixel:
    case Transform::HalfPixelSymmetric:
        return Coordinates::HalfPixel;
    default:
        return std::nullopt;
    }
}

/// Whether the method only repeats each pixel, at any whole factor.
bool repeatsPixels(const ResizeMethod& method) {
    using enum Transform;
    const bool roundsDown =
        method.rounding == Rounding::Floor || method.rounding == Rounding::CeilIfShrinking;
    const bool roundsToNearest =
        method.rounding == Rounding::HalfDown || method.rounding == Rounding::HalfUp;
    const bool startsAtEdge =
        method.transform == Asymmetric || method.transform == TensorflowHalfPixel;
    const bool startsAtCentre = method.transform == HalfPixel ||
                                method.transform == HalfPixelSymmetric ||
                                method.transform == PytorchHalfPixel;
    return (startsAtEdge && roundsDown) || (startsAtCentre && roundsToNearest);
}

/// Whether nearest resizing in `coordinates` takes the pixels that ONNX's f32 positions lead to.
bool takesNearestPixels(const Expr& x, const ResizedAxis& resized, const ResizeMethod& method,
                        Coordinates coordinates) {
    const Dim& from = x.dim(resized.axis);
    if (resized.crop || from == 0) {
        return false;
    }
    if (resized.scaleIsRatio && wholeFactor(from, resized.size) && repeatsPixels(method)) {
        return coordinates != Coordinates::AlignCorners;
    }
    const Expr pixels =
        nearestIndices(sourcePositions(from, resized, method.transform), from, resized, method);
    return from.isStatic() && pixels.constant() &&
           pixels.constant()->integers() ==
               nearestPixels(from.value(), resized.size.value(), coordinates);
}

/// One record for both spatial axes of an image, whether its channels come first or last.
std::optional<Expr> resizeImage(const Expr& x, const std::vector<ResizedAxis>& axes,
                                const ResizeMethod& method) {
    if (x.rank() != 4) {
        return std::nullopt;
    }
    const int channels = std::ranges::count(axes, 1, &ResizedAxis::axis) > 0 ? 3 : 1;
    Shape shape = x.shape();
    for (const ResizedAxis& resized : axes) {
        if (resized.axis == 0 || resized.axis == channels) {
            return std::nullopt;
        }
        shape[resized.axis] = resized.size;
    }
    const Dims size = withoutElement(withoutElement(shape, channels), 0);
    const bool isNearest = method.filter.interpolation == Interpolation::Nearest;
    for (const Coordinates mode :
         {Coordinates::Asymmetric, Coordinates::HalfPixel, Coordinates::AlignCorners}) {
        const auto fits = [&](const ResizedAxis& resized) {
            return isNearest ? takesNearestPixels(x, resized, method, mode)
                             : bilinearMode(x, resized, method) == mode;
        };
        if (std::ranges::all_of(axes, fits)) {
            const Expr image = moveAxis(x, channels, -1);
            const Op op = isNearest ? Op(ResizeNearestOp{image, size, mode})
                                    : Op(ResizeOp{image, size, mode});
            return moveAxis(x.builder().add(op), -1, channels);
        }
    }
    return std::nullopt;
}

} // namespace

Expr resample(const Expr& x, std::vector<ResizedAxis> axes, const ResizeMethod& method) {
    std::erase_if(axes, [&](const ResizedAxis& resized) { return changesNothing(x, resized); });
    if (axes.empty()) {
        return x;
    }
    const bool viaFloats =
        method.filter.interpolation != Interpolation::Nearest && !isFloat(x.dtype());
    Expr y = viaFloats ? widened(x) : x;
    if (const auto resizedAtOnce = resizeImage(y, axes, method)) {
        y = *resizedAtOnce;
    } else {
        for (const ResizedAxis& resized : axes) {
            y = resizeAxis(y, resized, method);
        }
    }
    return viaFloats ? narrowed(y, x.dtype()) : y;
}

} // namespace circlet::frontend
