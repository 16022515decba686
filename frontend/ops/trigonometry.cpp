// Trigonometric and hyperbolic functions. Near 0, where the closed forms cancel, a series takes
// over. NaN fails every comparison, so it takes the series as well, which keeps it.
#include "frontend/catalog/importers.h"
#include "frontend/ops/precision.h"

#include <array>
#include <numbers>
#include <span>

namespace circlet::frontend {
namespace {

using std::numbers::pi;

/// Up to here, each series below is exact in f32.
constexpr double kSeriesRange = 0.25;

/// `x + c0*x^3 + c1*x^5 + ...`
Expr oddSeries(const Expr& x, std::span<const double> coefficients) {
    const Expr square = x * x;
    Expr sum = square * coefficients.back();
    for (auto next = coefficients.rbegin() + 1; next != coefficients.rend(); ++next) {
        sum = (sum + *next) * square;
    }
    return (sum + 1) * x;
}

Expr withSeriesNearZero(const Expr& x, const Expr& closedForm,
                        std::span<const double> coefficients) {
    const Expr series = oddSeries(x, coefficients);
    return where(less(kSeriesRange, abs(x)), closedForm, series);
}

Expr withSignOf(const Expr& x, const Expr& magnitude) {
    const Expr negated = -magnitude;
    return where(less(x, 0), negated, magnitude);
}

/// The angle of a right triangle with these sides, neither of which is negative.
Expr angleOf(const Expr& opposite, const Expr& adjacent) {
    // Abramowitz and Stegun, 4.4.49: the arc tangent from 0 to 1, within 2e-8.
    constexpr std::array kCoefficients{-0.3333314528, 0.1999355085, -0.1420889944, 0.1065626393,
                                       -0.0752896400, 0.0429096138, -0.0161657367, 0.0028662257};
    const Expr steep = less(adjacent, opposite);
    const Expr shorter = where(steep, adjacent, opposite);
    // The clamp changes no value. It shows later passes that the series meets no infinity.
    const Expr slope = clamp(shorter / where(steep, opposite, adjacent), -1, 1);
    const Expr angle = oddSeries(slope, kCoefficients);
    return where(steep, (pi / 2) - angle, angle);
}

/// `sqrt(1 - x*x)`, without cancelling near 1.
Expr otherSide(const Expr& x) {
    const Expr below = 1 - x;
    return sqrt(below * (1 + x));
}

Expr tangent(const Expr& x) {
    const Expr sine = unary(UnaryKind::Sin, x);
    return sine / unary(UnaryKind::Cos, x);
}

Expr arcTangent(const Expr& x) {
    const Expr one = x.builder().scalar(x.dtype(), 1);
    return withSignOf(x, angleOf(abs(x), one));
}

Expr arcSine(const Expr& x) {
    const Expr adjacent = otherSide(x);
    return withSignOf(x, angleOf(abs(x), adjacent));
}

Expr arcCosine(const Expr& x) {
    const Expr opposite = otherSide(x);
    const Expr acute = angleOf(opposite, abs(x));
    const Expr obtuse = pi - acute;
    return where(less(x, 0), obtuse, acute);
}

/// `exp(x) / 2`, which stays finite a little longer than `exp(x)`.
Expr halfExp(const Expr& x) {
    const Expr root = exp(x * 0.5);
    return root * 0.5 * root;
}

Expr hyperbolicSine(const Expr& x) {
    const Expr rising = halfExp(x);
    return withSeriesNearZero(x, rising - halfExp(-x), std::array{1.0 / 6, 1.0 / 120, 1.0 / 5040});
}

Expr hyperbolicCosine(const Expr& x) {
    const Expr half = hyperbolicSine(x * 0.5);
    return half * half * 2 + 1;
}

Expr areaSine(const Expr& x) {
    // From here on, 1 is nothing beside the square, which would soon overflow.
    constexpr double kLarge = 1e4;
    const Expr magnitude = abs(x);
    const Expr moderate = log(magnitude + sqrt(x * x + 1));
    // Some kernels take the largest floats for infinity.
    const Expr large = log(magnitude * 0.25) + (3 * std::numbers::ln2);
    const Expr area = withSignOf(x, where(less(kLarge, magnitude), large, moderate));
    return withSeriesNearZero(x, area, std::array{-1.0 / 6, 3.0 / 40, -5.0 / 112, 35.0 / 1152});
}

Expr areaCosine(const Expr& x) {
    return areaSine(sqrt((x - 1) * 0.5)) * 2;
}

Expr areaTangent(const Expr& x) {
    const Expr rising = log(1 + x);
    return withSeriesNearZero(x, (rising - log(1 - x)) * 0.5,
                              std::array{1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11});
}

template <Expr (*Function)(const Expr&)>
Results importFunction(OnnxNode& node) {
    const Expr x = node.input(0);
    require(isFloat(x.dtype()), "the operator does not take {}", x.dtype());
    return cast(Function(widened(x)), x.dtype());
}

} // namespace

Importers trigonometryImporters() {
    return {
        {"Acos", 7, importFunction<arcCosine>},        {"Acosh", 9, importFunction<areaCosine>},
        {"Asin", 7, importFunction<arcSine>},          {"Asinh", 9, importFunction<areaSine>},
        {"Atan", 7, importFunction<arcTangent>},       {"Atanh", 9, importFunction<areaTangent>},
        {"Cosh", 9, importFunction<hyperbolicCosine>}, {"Sinh", 9, importFunction<hyperbolicSine>},
        {"Tan", 7, importFunction<tangent>},
    };
}

} // namespace circlet::frontend
