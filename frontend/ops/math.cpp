// Elementwise arithmetic, comparison, logic and casts.
#include "frontend/catalog/importers.h"
#include "frontend/interface/onnx_types.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace circlet::frontend {
namespace {

/// Before opset 7, the second operand broadcasts from a stated axis.
std::pair<Expr, Expr> operandPair(OnnxNode& node) {
    const Expr a = node.input(0);
    const Expr b = node.input(1);
    if (node.opset() >= 7) {
        return {a, b};
    }
    node.ignore("broadcast");
    const std::int64_t trailing =
        node.has("axis") ? a.rank() - node.axis("axis", a.rank()) - b.rank() : 0;
    require(trailing >= 0, "{} does not broadcast to {} from that axis", b.type(), a.type());
    return {a, reshape(b, concatenated(b.shape(), Shape(trailing, 1)))};
}

template <UnaryKind Kind>
Results importUnary(OnnxNode& node) {
    return unary(Kind, node.input(0));
}

template <BinaryKind Kind>
Results importBinary(OnnxNode& node) {
    const auto [a, b] = operandPair(node);
    return binary(Kind, a, b);
}

template <CompareKind Kind, bool Swapped = false>
Results importCompare(OnnxNode& node) {
    const auto [a, b] = operandPair(node);
    return Swapped ? compare(Kind, b, a) : compare(Kind, a, b);
}

Expr combineInputs(BinaryKind kind, OnnxNode& node) {
    Expr result = node.input(0);
    for (const Expr& next : node.inputsFrom(1)) {
        result = binary(kind, result, next);
    }
    return result;
}

template <BinaryKind Kind>
Results importVariadic(OnnxNode& node) {
    return combineInputs(Kind, node);
}

Results importMean(OnnxNode& node) {
    return combineInputs(BinaryKind::Add, node) / node.inputCount();
}

bool isWholeConstant(const Expr& x) {
    const auto isWhole = [](double value) {
        return std::abs(value) <= INT32_MAX && value == std::trunc(value);
    };
    return x.constant() && std::ranges::all_of(x.constant()->reals(), isWhole);
}

/// A type that holds both operands of a power.
DType powerType(const Expr& base, const Expr& exponent) {
    if (isFloat(base.dtype()) || holdsAllOf(base.dtype(), exponent.dtype()) ||
        isWholeConstant(exponent)) {
        return base.dtype();
    }
    return isFloat(exponent.dtype()) ? DType::F64 : DType::I64;
}

Results importPow(OnnxNode& node) {
    const auto [base, exponent] = operandPair(node);
    const DType common = powerType(base, exponent);
    return cast(binary(BinaryKind::Pow, cast(base, common), cast(exponent, common)), base.dtype());
}

Results importMod(OnnxNode& node) {
    const Expr a = node.input(0);
    const Expr b = node.input(1);
    const bool isUnsigned = isInteger(a.dtype()) && exactIntegers(a.dtype()).lo == 0;
    if (!node.flag("fmod") || isUnsigned) {
        return flooredRemainder(a, b);
    }
    // With fmod, the result has the sign of the dividend. The least integer has no magnitude.
    return isFloat(a.dtype()) ? sign(a) * flooredRemainder(abs(a), abs(b)) : a - a / b * b;
}

Results importReciprocal(OnnxNode& node) {
    return 1 / node.input(0);
}

Results importIsNaN(OnnxNode& node) {
    return notEqual(node.input(0), node.input(0));
}

Results importIsInf(OnnxNode& node) {
    const Expr x = node.input(0);
    const auto detect = [&](std::string_view attribute, double value) {
        return node.flag(attribute, true) ? equal(x, value)
                                          : filled(node.builder(), DType::Bool, x.shape(), 0);
    };
    const Expr negative = detect("detect_negative", -kInfinity);
    return logicalOr(negative, detect("detect_positive", kInfinity));
}

Results importWhere(OnnxNode& node) {
    return where(node.input(0), node.input(1), node.input(2));
}

Results importClip(OnnxNode& node) {
    Expr x = node.input(0);
    if (node.opset() < 11) {
        const double hi = node.real("max", kInfinity);
        return clamp(x, std::min(node.real("min", -kInfinity), hi), hi);
    }
    const auto limit = [&](int position, BinaryKind kind) {
        const auto bound = node.optionalInput(position);
        const auto known = bound && isFloat(x.dtype()) ? bound->uniformValue() : std::nullopt;
        if (known && kind == BinaryKind::Max && *known < kInfinity) {
            x = clamp(x, *known, kInfinity);
        } else if (known && kind == BinaryKind::Min && *known > -kInfinity) {
            x = clamp(x, -kInfinity, *known);
        } else if (bound) {
            x = binary(kind, x, reshape(*bound, {}));
        }
    };
    limit(1, BinaryKind::Max);
    limit(2, BinaryKind::Min);
    return x;
}

Expr castTo(OnnxNode& node, DType dtype) {
    // These concern 8-bit floats alone, which toDType refuses.
    node.ignore("saturate");
    node.ignore("round_mode");
    return cast(node.input(0), dtype);
}

Results importCast(OnnxNode& node) {
    return castTo(node, toDType(node.integer("to")));
}

Results importCastLike(OnnxNode& node) {
    return castTo(node, node.input(1).dtype());
}

/// Below this magnitude, Expm1 and Log1p use a series, since adding 1 would cost more than one
/// digit. NaN takes the series too, since some kernels for Exp and Log would lose it.
constexpr double kNearZero = 0.1;

Results importExpm1(OnnxNode& node) {
    const Expr x = node.input(0);
    const Expr series = x * (x * (x * (x * (x * (1.0 / 120) + 1.0 / 24) + 1.0 / 6) + 0.5) + 1);
    const Expr direct = exp(x) - 1;
    return where(less(kNearZero, abs(x)), direct, series);
}

Results importLog1p(OnnxNode& node) {
    const Expr x = node.input(0);
    // log(1 + x) = 2 atanh(z), whose series has odd powers only.
    const Expr z = x / (x + 2);
    const Expr square = z * z;
    const Expr series = z * (square * (square * (2.0 / 5) + 2.0 / 3) + 2);
    const Expr direct = log(x + 1);
    return where(less(kNearZero, abs(x)), direct, series);
}

} // namespace

Importers mathImporters() {
    return {
        {"Abs", 1, importUnary<UnaryKind::Abs>},
        {"Add", 1, importBinary<BinaryKind::Add>},
        {"And", 1, importBinary<BinaryKind::And>},
        limited({"Cast", 6, importCast}, "Numeric types only."),
        {"CastLike", 15, importCastLike},
        {"Ceil", 1, importUnary<UnaryKind::Ceil>},
        {"Clip", 1, importClip},
        {"Cos", 7, importUnary<UnaryKind::Cos>},
        {"Div", 1, importBinary<BinaryKind::Div>},
        {"Equal", 1, importCompare<CompareKind::Equal>},
        {"Erf", 9, importUnary<UnaryKind::Erf>},
        {"Exp", 1, importUnary<UnaryKind::Exp>},
        {"Expm1", 29, importExpm1},
        {"Floor", 1, importUnary<UnaryKind::Floor>},
        {"Greater", 1, importCompare<CompareKind::Less, true>},
        {"GreaterOrEqual", 12, importCompare<CompareKind::LessEqual, true>},
        {"IsInf", 10, importIsInf},
        {"IsNaN", 9, importIsNaN},
        {"Less", 1, importCompare<CompareKind::Less>},
        {"LessOrEqual", 12, importCompare<CompareKind::LessEqual>},
        {"Log", 1, importUnary<UnaryKind::Log>},
        {"Log1p", 29, importLog1p},
        {"Max", 1, importVariadic<BinaryKind::Max>},
        {"Mean", 1, importMean},
        {"Min", 1, importVariadic<BinaryKind::Min>},
        {"Mod", 10, importMod},
        {"Mod", 28, importMod},
        {"Mul", 1, importBinary<BinaryKind::Mul>},
        {"Neg", 1, importUnary<UnaryKind::Neg>},
        {"Not", 1, importUnary<UnaryKind::Not>},
        {"Or", 1, importBinary<BinaryKind::Or>},
        {"Pow", 1, importPow},
        {"Reciprocal", 1, importReciprocal},
        {"Round", 11, importUnary<UnaryKind::Round>},
        {"Sigmoid", 1, importUnary<UnaryKind::Sigmoid>},
        {"Sign", 9, importUnary<UnaryKind::Sign>},
        {"Sin", 7, importUnary<UnaryKind::Sin>},
        {"Sqrt", 1, importUnary<UnaryKind::Sqrt>},
        {"Sub", 1, importBinary<BinaryKind::Sub>},
        {"Sum", 1, importVariadic<BinaryKind::Add>},
        {"Tanh", 1, importUnary<UnaryKind::Tanh>},
        {"Where", 9, importWhere},
        {"Xor", 1, importCompare<CompareKind::NotEqual>},
    };
}

} // namespace circlet::frontend
