// Resize and Upsample: their attributes, and the new size of each axis.
#include "frontend/catalog/importers.h"
#include "frontend/graph/sizes.h"
#include "frontend/ops/image/resize_axes.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace circlet::frontend {
namespace {

using ResizedAxes = std::vector<ResizedAxis>;

enum class AspectPolicy : std::uint8_t { Stretch, NotLarger, NotSmaller };

/// The items of a list of floats, as f32 scalars.
Exprs itemsOf(const Expr& list, std::size_t count, std::string_view name) {
    require(list.rank() == 1 && !provablyDifferent(list.dim(0), static_cast<std::int64_t>(count)),
            "expected {} {}, not {}", count, name, list.type());
    Exprs items;
    while (items.size() < count) {
        items.push_back(cast(reshape(slice(list, 0, std::ssize(items), 1), {}), DType::F32));
    }
    return items;
}

ResizedAxis scaledAxis(const Expr& x, int axis, const Expr& scale) {
    const Dim& from = x.dim(axis);
    if (const auto known = scale.uniformValue()) {
        require(*known > 0 && *known < limits::kDim, "the scale {} is out of range", *known);
        // A scale that is a multiple of one over this is exact in any arithmetic, so the size stays
        // an expression.
        constexpr std::int64_t kDenominator = 256;
        if (const double numerator = *known * kDenominator; numerator == std::floor(numerator)) {
            const Dim scaled = from * static_cast<std::int64_t>(numerator);
            const Dim size = floorDiv(scaled, kDenominator);
            return {axis, size, scale, size * kDenominator == scaled};
        }
    }
    return {axis, sizesOf(cast(scale * from, DType::I32), {0, limits::kDim}).front(), scale, false};
}

ResizedAxes byScales(const Expr& x, const Ints& axes, const Expr& scales) {
    ResizedAxes result;
    for (const Expr& scale : itemsOf(scales, axes.size(), "scales")) {
        result.push_back(scaledAxis(x, static_cast<int>(axes[result.size()]), scale));
    }
    return result;
}

ResizedAxes bySizes(const Expr& x, const Ints& axes, const Dims& sizes) {
    require(sizes.size() == axes.size(), "expected {} sizes, not {}", axes.size(), sizes.size());
    ResizedAxes result;
    for (const Dim& size : sizes) {
        require(!provablyLess(size, 0), "the size {} is negative", size);
        const int axis = static_cast<int>(axes[result.size()]);
        result.push_back({axis, size, x.builder().size(DType::F32, size) / x.dim(axis), true});
    }
    return result;
}

/// Gives all the axes the least or the greatest of their scales.
ResizedAxes withOneScale(const Expr& x, const ResizedAxes& asked, AspectPolicy policy) {
    if (policy == AspectPolicy::Stretch || asked.empty()) {
        return asked;
    }
    Exprs scales;
    for (const ResizedAxis& resized : asked) {
        scales.push_back(resized.scale);
    }
    const Expr scale =
        combined(policy == AspectPolicy::NotLarger ? BinaryKind::Min : BinaryKind::Max, scales);
    ResizedAxes result;
    for (const ResizedAxis& resized : asked) {
        const Expr nearest = cast(scale * x.dim(resized.axis) + 0.5, DType::I32);
        result.push_back({resized.axis, sizesOf(nearest, {0, limits::kDim}).front(), scale, false});
    }
    return result;
}

/// Scales that leave all sizes as they are count as 1, as in PyTorch and onnxruntime. Against
/// aliasing, both work axis by axis, and skip each that keeps its size.
ResizedAxes unscaledIfSizesStay(const Expr& x, ResizedAxes axes, const ResizeMethod& method) {
    const auto keepsSize = [&](const ResizedAxis& resized) {
        return isEqual(resized.size, x.dim(resized.axis));
    };
    Dim allStay = 1;
    for (const ResizedAxis& resized : axes) {
        allStay = min(allStay, keepsSize(resized));
    }
    for (ResizedAxis& resized : axes) {
        const Dim isCopied = method.antialias ? keepsSize(resized) : allStay;
        // A scale this far from 1 keeps only an axis of one pixel, which any scale copies.
        const auto known = resized.scale.uniformValue();
        const bool isFar = known && std::abs(*known - 1) >= 0.5;
        if (isCopied == 1 || (!resized.scaleIsRatio && !isFar)) {
            resized.scale = where(x.builder().size(DType::Bool, isCopied), 1, resized.scale);
            resized.scaleIsRatio = isCopied == 1;
        }
    }
    return axes;
}

void addCrops(ResizedAxes& axes, const Expr& region) {
    const Exprs ends = itemsOf(region, 2 * axes.size(), "ends of the region");
    for (std::size_t index = 0; index < axes.size(); ++index) {
        axes[index].crop = {ends[index], ends[axes.size() + index]};
    }
}

Ints axesOf(OnnxNode& node, int rank) {
    Ints axes;
    for (const std::int64_t given : node.integers("axes", range(0, rank))) {
        const int axis = normalizeAxis(given, rank);
        require(std::ranges::count(axes, axis) == 0, "axis {} is listed twice", axis);
        axes.push_back(axis);
    }
    return axes;
}

Interpolation interpolationOf(OnnxNode& node) {
    return node.choice<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                               {"linear", Interpolation::Linear},
                                               {"bilinear", Interpolation::Linear},
                                               {"cubic", Interpolation::Cubic}});
}

ResizeMethod methodOf(OnnxNode& node) {
    return {
        .filter = {interpolationOf(node), node.real("cubic_coeff_a", -0.75)},
        .transform =
            node.choice<Transform>("coordinate_transformation_mode",
                                   {{"half_pixel", Transform::HalfPixel},
                                    {"half_pixel_symmetric", Transform::HalfPixelSymmetric},
                                    {"pytorch_half_pixel", Transform::PytorchHalfPixel},
                                    {"tf_half_pixel_for_nn", Transform::TensorflowHalfPixel},
                                    {"align_corners", Transform::AlignCorners},
                                    {"asymmetric", Transform::Asymmetric},
                                    {"tf_crop_and_resize", Transform::Crop}}),
        .rounding =
            node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::HalfDown},
                                                   {"round_prefer_ceil", Rounding::HalfUp},
                                                   {"floor", Rounding::Floor},
                                                   {"ceil", Rounding::Ceil}}),
        .antialias = node.flag("antialias"),
        .excludeOutside = node.flag("exclude_outside"),
        .extrapolation = node.real("extrapolation_value", 0),
    };
}

Results importUpsample(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr scales =
        node.opset() < 9 ? node.builder().reals(DType::F32, node.reals("scales")) : node.input(1);
    const ResizeMethod method{.filter = {interpolationOf(node)}};
    const ResizedAxes resized = byScales(x, range(0, x.rank()), scales);
    return resample(x, unscaledIfSizesStay(x, resized, method), method);
}

Results importResize(OnnxNode& node) {
    const Expr x = node.input(0);
    const ResizeMethod method = methodOf(node);
    const Ints axes = axesOf(node, x.rank());
    const auto policy = node.choice<AspectPolicy>("keep_aspect_ratio_policy",
                                                  {{"stretch", AspectPolicy::Stretch},
                                                   {"not_larger", AspectPolicy::NotLarger},
                                                   {"not_smaller", AspectPolicy::NotSmaller}});
    // An empty list stands for an absent one.
    const auto list = [&](int position) {
        const auto given = node.optionalInput(position);
        return given && !given->type().isEmpty() ? given : std::nullopt;
    };
    const auto region = list(1);
    const auto scales = list(2);
    require(scales.has_value() != list(3).has_value(), "expected either scales or sizes");
    ResizedAxes resized = scales ? byScales(x, axes, *scales)
                                 : withOneScale(x, bySizes(x, axes, node.sizesInput(3)), policy);
    resized = unscaledIfSizesStay(x, std::move(resized), method);
    if (method.transform == Transform::Crop) {
        require(region.has_value(), "cropping needs a region");
        addCrops(resized, *region);
    }
    return resample(x, resized, method);
}

} // namespace

Importers resizeImporters() {
    return {
        {"Resize", 10, importUpsample},
        {"Resize", 11, importResize},
        {"Upsample", 7, importUpsample},
    };
}

} // namespace circlet::frontend
