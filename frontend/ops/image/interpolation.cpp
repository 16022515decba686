#include "frontend/ops/image/interpolation.h"

#include <span>
#include <utility>

namespace circlet::frontend {
namespace {

Expr reflected(const Expr& pixels, const Dim& size, Border border) {
    const Dim repeatedPixels = border == Border::ReflectAtEdge ? 1 : 0;
    const Dim period = max((size - 1 + repeatedPixels) * 2, 1);
    const Expr phase = flooredRemainder(pixels, period);
    return minimum(phase, period - repeatedPixels - phase);
}

std::optional<Expr> jointWeight(const std::optional<Expr>& a, const std::optional<Expr>& b) {
    if (a && b) {
        return *a * *b;
    }
    return a ? a : b;
}

Tap tapAt(Expr pixels, const Dim& size, const std::optional<Expr>& weight, Border border) {
    if (border == Border::Zeros) {
        return tapAt(pixels + 1, size + 2, weight, Border::Repeat);
    }
    if (border != Border::Repeat) {
        pixels = reflected(pixels, size, border);
    }
    return {cast(clampedToAxis(pixels, size), DType::I32), weight};
}

/// The taps of two neighbouring axes as those of one merged axis.
Taps merged(const Taps& outer, const Taps& inner, const Dim& innerSize) {
    Taps taps;
    for (const Tap& first : outer) {
        const Expr start = first.index * innerSize;
        for (const Tap& second : inner) {
            taps.push_back({start + second.index, jointWeight(first.weight, second.weight)});
        }
    }
    return taps;
}

} // namespace

Expr Filter::weight(const Expr& offset) const {
    const Expr distance = abs(offset);
    if (interpolation != Interpolation::Cubic) {
        return relu(1 - distance);
    }
    // Keys' cubic convolution.
    const double a = cubicCoefficient;
    const Expr near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
    const Expr rest = relu(2 - distance);
    const Expr far = (distance - 1) * rest * rest * a;
    return where(less(distance, 1), near, far);
}

Expr clampedToAxis(const Expr& positions, const Dim& size) {
    const Expr raised = where(less(0, positions), positions, 0);
    return minimum(raised, size - 1);
}

Expr isOnAxis(const Expr& positions, const Dim& size) {
    const Expr notBefore = lessEqual(0, positions);
    return logicalAnd(notBefore, lessEqual(positions, size - 1));
}

Expr withBorder(const Expr& image, Border border) {
    // Weights of 0 would not do, since they turn an infinite pixel at the edge into NaN.
    const Dims frame = concatenated(concatenated({0}, Dims(image.rank() - 2, 1)), {0});
    return border == Border::Zeros ? pad(image, frame, frame, 0) : image;
}

Taps tapsAround(const Expr& positions, const Dim& size, Interpolation interpolation,
                Border border) {
    if (interpolation == Interpolation::Nearest) {
        return {tapAt(round(positions), size, std::nullopt, border)};
    }
    const Filter filter{interpolation};
    const Expr below = floor(positions);
    const Expr fraction = positions - below;
    Taps taps;
    for (int step = 1 - filter.radius(); step <= filter.radius(); ++step) {
        const Expr weight = filter.weight(fraction - step);
        taps.push_back(tapAt(below + step, size, weight, border));
    }
    return taps;
}

Exprs weightedPixels(const Expr& image, const std::vector<Taps>& taps) {
    Taps rowTaps = taps.front();
    for (int axis = 1; axis < std::ssize(taps); ++axis) {
        rowTaps = merged(rowTaps, taps[axis], image.dim(axis));
    }
    const Expr rows = reshape(image, {product(image.shape(), 0, image.rank() - 1), image.dim(-1)});
    Exprs terms;
    for (const auto& [index, weight] : rowTaps) {
        const Expr pixels = gather(rows, index, 0);
        terms.push_back(weight ? pixels * unsqueeze(cast(*weight, image.dtype()), -1) : pixels);
    }
    return terms;
}

Expr combined(BinaryKind kind, const Exprs& terms) {
    Expr result = terms.front();
    for (const Expr& term : std::span(terms).subspan(1)) {
        result = binary(kind, result, term);
    }
    return result;
}

} // namespace circlet::frontend
