#pragma once

#include "ir/build/expr.h"

// Reading an image between its pixels. Positions are f32, in pixels, with centres at whole numbers.
namespace circlet::frontend {

enum class Interpolation : std::uint8_t { Nearest, Linear, Cubic };

/// How much a pixel counts, by its distance from the position that is read.
struct Filter {
    Interpolation interpolation = Interpolation::Linear;
    double cubicCoefficient = -0.75;

    /// The distance from which the weight is 0.
    int radius() const { return interpolation == Interpolation::Cubic ? 2 : 1; }
    Expr weight(const Expr& offset) const;
};

/// The nearest position on an axis of `size` pixels. NaN gives 0, so the result is safe to read.
Expr clampedToAxis(const Expr& positions, const Dim& size);
Expr isOnAxis(const Expr& positions, const Dim& size);

/// Along one axis, a pixel for each sample, and its share in the sample if that is not 1.
struct Tap {
    Expr index;
    std::optional<Expr> weight;
};
using Taps = std::vector<Tap>;

/// What lies beyond the image. A reflection is about the edge or the centre of the last pixel.
enum class Border : std::uint8_t { Zeros, Repeat, ReflectAtEdge, ReflectAtCentre };

/// A channels-last image, in a frame of zeros if that is its border.
Expr withBorder(const Expr& image, Border border);

/// `size` is that of the image's own axis, but the taps count in what withBorder gives.
Taps tapsAround(const Expr& positions, const Dim& size, Interpolation interpolation, Border border);

/// Takes taps for each axis of `image` but the last, which all broadcast against each other. Gives
/// one weighted term for each choice of a tap on every axis, with the channels last.
Exprs weightedPixels(const Expr& image, const std::vector<Taps>& taps);

/// Folds one or more terms from the left.
Expr combined(BinaryKind kind, const Exprs& terms);

} // namespace circlet::frontend
