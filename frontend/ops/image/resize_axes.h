#pragma once

#include "frontend/ops/image/interpolation.h"

#include <utility>

// What Resize computes, apart from how its node states it.
namespace circlet::frontend {

/// Where an output position falls in the input.
enum class Transform : std::uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    TensorflowHalfPixel,
    AlignCorners,
    Asymmetric,
    Crop
};

enum class Rounding : std::uint8_t { HalfDown, HalfUp, Floor, Ceil, CeilIfShrinking };

struct ResizeMethod {
    Filter filter;
    Transform transform = Transform::Asymmetric;
    Rounding rounding = Rounding::CeilIfShrinking;
    bool antialias = false;
    bool excludeOutside = false;
    double extrapolation = 0; ///< What a crop holds outside the input.
};

/// One axis that is resized. Its scalars are f32.
struct ResizedAxis {
    int axis;
    Dim size;
    Expr scale;
    bool scaleIsRatio; ///< Of the two sizes, with no rounding.
    /// The ends of the part to resize, from 0 to 1.
    std::optional<std::pair<Expr, Expr>> crop;
};

Expr resample(const Expr& x, std::vector<ResizedAxis> axes, const ResizeMethod& method);

} // namespace circlet::frontend
