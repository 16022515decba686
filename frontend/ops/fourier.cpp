#include "frontend/ops/fourier.h"

#include "ir/build/control_flow.h"
#include "ir/constant/map_elements.h"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <numbers>

namespace circlet::frontend {
namespace {

/// A longer transform is split, if its length has a divisor.
constexpr std::int64_t kMaxMatrixSide = 512;
/// Likewise for the parts of one that is split, whose elements are being moved anyway.
constexpr std::int64_t kMaxPartSide = 160;
/// Up to here, one matrix still beats a convolution if it is stored, or serves many signals.
constexpr std::int64_t kMaxStoredSide = 1024;
constexpr std::int64_t kMaxSharedSide = 4096;
/// So many products take as long as computing one entry of a matrix.
constexpr std::int64_t kProductsPerEntry = 32;
/// Its fourth power exceeds every size.
constexpr std::int64_t kMaxFourthRoot = 216;

using Product = std::function<Expr(const Expr&, const Expr&)>;

/// `b` must have both parts.
Complex multiplied(const Complex& a, const Complex& b, const Product& times = std::multiplies()) {
    const Complex ofReal = b.map([&](const Expr& part) { return times(a.real, part); });
    if (!a.imaginary) {
        return ofReal;
    }
    const Complex ofImaginary = b.map([&](const Expr& part) { return times(*a.imaginary, part); });
    return {ofReal.real - *ofImaginary.imaginary, *ofReal.imaginary + ofImaginary.real};
}

Complex leading(const Complex& x, const Dim& count) {
    return x.map([&](const Expr& part) { return slice(part, -1, 0, count); });
}

Complex paddedTo(const Complex& x, const Dim& length) {
    return x.map([&](const Expr& part) {
        const Dims none(part.rank(), 0);
        return pad(part, none, withElement(none, part.rank() - 1, length - part.dim(-1)), 0);
    });
}

/// The principal root of unity of `order`, to the power `a * b`, which are i64. Whole turns are
/// taken off before rounding.
Complex rootsOfUnity(DType dtype, const Dim& order, bool inverse, const Expr& a, const Expr& b) {
    const double turn = (inverse ? 2 : -2) * std::numbers::pi;
    const auto angles = [&] {
        if (!order.isStatic() || !a.constant() || !b.constant()) {
            return cast(flooredRemainder(a * b, order), dtype) * turn / order;
        }
        // The builder would leave so large a table to be computed in every run.
        const auto length = static_cast<double>(order.value());
        const auto angle = [=](double j, double k) {
            return std::fmod(j * k, length) * turn / length;
        };
        return a.builder().constant(mapElements<double>(fmt::format("angle {} {}", turn, length),
                                                        DType::F64, angle, *a.constant(),
                                                        *b.constant()));
    }();
    return {cast(unary(UnaryKind::Cos, angles), dtype), cast(unary(UnaryKind::Sin, angles), dtype)};
}

/// The root to the power `row * column`.
Complex matrixOfRoots(const Expr& like, const Dim& order, bool inverse, const Dim& rows,
                      const Dim& columns) {
    const Expr row = unsqueeze(iota(like.builder(), DType::I64, rows), 1);
    const Expr column = unsqueeze(iota(like.builder(), DType::I64, columns), 0);
    return rootsOfUnity(like.dtype(), order, inverse, row, column);
}

Complex byOneMatrix(const Complex& x, const Fourier& f) {
    return multiplied(x, matrixOfRoots(x.real, f.length, f.inverse, x.real.dim(-1), f.bins),
                      matmul);
}

/// Cooley and Tukey: with the signal as a matrix, transforms the columns and then the rows.
/// `transform` takes the whole last axis of its operand.
Complex inTwoSteps(const Complex& x, const Dim& rows, const Dim& columns, bool inverse,
                   const std::function<Complex(const Complex&)>& transform) {
    const Shape batch = subrange(x.real.shape(), 0, x.real.rank() - 1);
    const Dim count = product(batch);
    const auto asMatrices = [&](const Dim& height, const Dim& width) {
        return [=](const Expr& part) { return reshape(part, {count, height, width}); };
    };
    const auto flipped = [](const Expr& part) { return moveAxis(part, -1, -2); };
    Complex y = transform(paddedTo(x, rows * columns).map(asMatrices(rows, columns)).map(flipped));
    y = multiplied(y, matrixOfRoots(x.real, rows * columns, inverse, columns, rows));
    return transform(y.map(flipped)).map([&](const Expr& part) {
        return reshape(flipped(part), concatenated(batch, {rows * columns}));
    });
}

/// A transform of length `side^2` or, at a `depth` of 2, `side^4`.
Complex ofPowerLength(const Complex& x, const Dim& side, int depth, bool inverse) {
    if (depth == 0) {
        const Shape& shape = x.real.shape();
        const Shape rows{product(shape, 0, x.real.rank() - 1), side};
        return byOneMatrix(x.map([&](const Expr& part) { return reshape(part, rows); }),
                           {side, side, inverse})
            .map([&](const Expr& part) { return reshape(part, shape); });
    }
    const Dim root = depth == 1 ? side : side * side;
    return inTwoSteps(x, root, root, inverse, [&](const Complex& part) {
        return ofPowerLength(part, side, depth - 1, inverse);
    });
}

/// A size whose fourth power is at least `size`, and little more.
Dim fourthRootAbove(Builder& b, const Dim& size) {
    constexpr double kMargin = 1.01; // For the runtime's rounding.
    if (size.isStatic()) {
        return static_cast<std::int64_t>(std::ceil(std::sqrt(std::sqrt(size.value()))));
    }
    return bindSize(sqrt(sqrt(cast(b.size(DType::I32, size), DType::F32))) + kMargin,
                    {1, kMaxFourthRoot});
}

/// Bluestein: as `2jk = j^2 + k^2 - (k - j)^2`, a transform is a convolution with a chirp. That
/// takes transforms of any length that is great enough, so it gets one that splits well.
Complex byConvolution(const Complex& x, const Fourier& f) {
    Builder& b = x.real.builder();
    const Dim& used = x.real.dim(-1);
    const Dim side = fourthRootAbove(b, used + f.bins);
    const Dim length = side * side * side * side;
    const auto chirp = [&](const Expr& positions, bool inverse) {
        return rootsOfUnity(x.real.dtype(), f.length * 2, inverse, positions, positions);
    };
    // The filter's end wraps around to the negative distances.
    const Expr places = iota(b, DType::I64, length);
    const Expr distances = places - cast(lessEqual(f.bins, places), DType::I64) * length;
    const Complex filter = ofPowerLength(chirp(distances, !f.inverse), side, 2, false);

    const Complex signal = multiplied(x, chirp(iota(b, DType::I64, used), f.inverse));
    const Complex spectrum = multiplied(ofPowerLength(signal, side, 2, false), filter);
    const Complex scale = chirp(iota(b, DType::I64, f.bins), f.inverse).map([&](const Expr& part) {
        return part / length;
    });
    return multiplied(leading(ofPowerLength(spectrum, side, 2, true), f.bins), scale);
}

/// The divisor nearest the square root, which is 1 for a prime.
std::int64_t middleDivisor(std::int64_t number) {
    auto divisor = static_cast<std::int64_t>(std::sqrt(number));
    while (number % divisor != 0) {
        --divisor;
    }
    return divisor;
}

Complex ofStaticLength(const Complex& x, const Fourier& f, std::int64_t longest = kMaxMatrixSide) {
    const std::int64_t length = f.length.value();
    const std::int64_t rows = length > longest ? middleDivisor(length) : 1;
    if (rows == 1) {
        return length <= kMaxStoredSide ? byOneMatrix(x, f) : byConvolution(x, f);
    }
    const auto whole = [&](const Complex& part) {
        return ofStaticLength(part, {part.real.dim(-1), part.real.dim(-1), f.inverse},
                              kMaxPartSide);
    };
    return leading(inTwoSteps(x, rows, length / rows, f.inverse, whole), f.bins);
}

Complex ofDynamicLength(const Complex& x, const Fourier& f) {
    if (!f.branches || provablyLessEqual(f.length, kMaxMatrixSide)) {
        return byOneMatrix(x, f);
    }
    const Dim signals = product(x.real.shape(), 0, x.real.rank() - 1);
    const Dim longest =
        clamp(min(signals, kMaxSharedSide) * kProductsPerEntry, kMaxMatrixSide, kMaxSharedSide);
    const auto partsOf = [](const Complex& y) { return Exprs{y.real, *y.imaginary}; };
    const Exprs parts = buildIf(
        lessEqual(x.real.builder().size(DType::I32, f.length), longest),
        [&] { return partsOf(byOneMatrix(x, f)); }, [&] { return partsOf(byConvolution(x, f)); });
    return {parts[0], parts[1]};
}

} // namespace

Complex fourierTransform(const Complex& x, const Fourier& transform) {
    const Complex used = leading(x, min(x.real.dim(-1), transform.length));
    return transform.length.isStatic() ? ofStaticLength(used, transform)
                                       : ofDynamicLength(used, transform);
}

} // namespace circlet::frontend
