// What the elementwise ops compute: on reals, on integers, and on symbolic sizes.
#include "ir/constant/map_elements.h"
#include "ir/ops/elementwise.h"

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace circlet {
namespace {

using Integer = std::int64_t;
using Unsigned = std::uint64_t;

/// Two's complement arithmetic, where signed overflow would be undefined.
template <class Operation>
Integer wrapping(Operation operation, Integer a, Integer b) {
    return static_cast<Integer>(operation(static_cast<Unsigned>(a), static_cast<Unsigned>(b)));
}

Integer integerPower(Integer base, Integer exponent) {
    if (exponent < 0 && base != 1 && base != -1) {
        return 0;
    }
    Integer result = 1;
    for (; exponent != 0; exponent /= 2) {
        if (exponent % 2 != 0) {
            result = wrapping(std::multiplies(), result, base);
        }
        base = wrapping(std::multiplies(), base, base);
    }
    return result;
}

double geluTanh(double x) {
    constexpr double kScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return 0.5 * x * (1 + std::tanh(kScale * (x + (0.044715 * x * x * x))));
}

double apply(UnaryKind kind, double x) {
    switch (kind) {
    case UnaryKind::Abs:
        return std::abs(x);
    case UnaryKind::Neg:
        return -x;
    case UnaryKind::Sign:
        return x == 0 || std::isnan(x) ? x : std::copysign(1, x);
    case UnaryKind::Floor:
        return std::floor(x);
    case UnaryKind::Ceil:
        return std::ceil(x);
    case UnaryKind::Round:
        return std::nearbyint(x);
    case UnaryKind::Exp:
        return std::exp(x);
    case UnaryKind::Log:
        return std::log(x);
    case UnaryKind::Sqrt:
        return std::sqrt(x);
    case UnaryKind::Rsqrt:
        return 1 / std::sqrt(x);
    case UnaryKind::Sin:
        return std::sin(x);
    case UnaryKind::Cos:
        return std::cos(x);
    case UnaryKind::Erf:
        return std::erf(x);
    case UnaryKind::Tanh:
        return std::tanh(x);
    case UnaryKind::Sigmoid:
        return 1 / (1 + std::exp(-x));
    case UnaryKind::Elu:
        return x > 0 ? x : std::expm1(x);
    case UnaryKind::Gelu:
        return 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2));
    case UnaryKind::GeluTanh:
        return geluTanh(x);
    case UnaryKind::HardSwish:
        return x * std::clamp((x / 6) + 0.5, 0.0, 1.0);
    case UnaryKind::Not:
        return x == 0 ? 1 : 0;
    }
    return x;
}

Integer apply(UnaryKind kind, Integer x) {
    if (kind == UnaryKind::Sign) {
        return std::clamp<Integer>(x, -1, 1);
    }
    return kind == UnaryKind::Neg || x < 0 ? wrapping(std::minus(), 0, x) : x;
}

Unsigned apply(UnaryKind kind, Unsigned x) {
    if (kind == UnaryKind::Sign) {
        return std::min<Unsigned>(x, 1);
    }
    return kind == UnaryKind::Neg ? 0 - x : x;
}

double apply(BinaryKind kind, double a, double b) {
    switch (kind) {
    case BinaryKind::Add:
        return a + b;
    case BinaryKind::Sub:
        return a - b;
    case BinaryKind::Mul:
        return a * b;
    case BinaryKind::Div:
        return a / b;
    case BinaryKind::FloorDiv:
        return std::floor(a / b);
    case BinaryKind::FloorMod: {
        const double remainder = std::fmod(a, b);
        return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
    }
    case BinaryKind::Pow:
        return std::pow(a, b);
    case BinaryKind::Min:
    case BinaryKind::And:
        return std::isnan(b) ? b : std::min(a, b);
    case BinaryKind::Max:
    case BinaryKind::Or:
        return std::isnan(b) ? b : std::max(a, b);
    case BinaryKind::PRelu:
        return a > 0 ? a : a * b;
    }
    return a;
}

/// Division by zero, which ONNX leaves undefined, gives zero.
Integer apply(BinaryKind kind, Integer a, Integer b) {
    switch (kind) {
    case BinaryKind::Add:
        return wrapping(std::plus(), a, b);
    case BinaryKind::Sub:
        return wrapping(std::minus(), a, b);
    case BinaryKind::Mul:
        return wrapping(std::multiplies(), a, b);
    case BinaryKind::Div:
        return b == 0 || b == -1 ? wrapping(std::multiplies(), a, b) : a / b;
    case BinaryKind::FloorDiv:
        return b == 0 ? 0 : floorDivide(a, b);
    case BinaryKind::FloorMod:
        return b == 0
                   ? 0
                   : wrapping(std::minus(), a, wrapping(std::multiplies(), floorDivide(a, b), b));
    case BinaryKind::Pow:
        return integerPower(a, b);
    case BinaryKind::Min:
    case BinaryKind::And:
        return std::min(a, b);
    case BinaryKind::Max:
    case BinaryKind::Or:
        return std::max(a, b);
    case BinaryKind::PRelu:
        return a > 0 ? a : wrapping(std::multiplies(), a, b);
    }
    return a;
}

Unsigned apply(BinaryKind kind, Unsigned a, Unsigned b) {
    switch (kind) {
    case BinaryKind::Div:
    case BinaryKind::FloorDiv:
        return b == 0 ? 0 : a / b;
    case BinaryKind::FloorMod:
        return b == 0 ? 0 : a % b;
    case BinaryKind::Min:
        return std::min(a, b);
    case BinaryKind::Max:
        return std::max(a, b);
    case BinaryKind::PRelu:
        return a;
    default:
        return static_cast<Unsigned>(apply(kind, static_cast<Integer>(a), static_cast<Integer>(b)));
    }
}

template <class Lane>
bool apply(CompareKind kind, Lane a, Lane b) {
    switch (kind) {
    case CompareKind::Equal:
        return a == b;
    case CompareKind::NotEqual:
        return a != b;
    case CompareKind::Less:
        return a < b;
    case CompareKind::LessEqual:
        return a <= b;
    }
    return false;
}

/// Maps the operands on integer lanes if `lanesFor` is an integer type, otherwise on real ones.
template <class Function, class... Constants>
Constant mapAs(DType lanesFor, std::string_view name, DType result, Function function,
               const Constants&... operands) {
    return isInteger(lanesFor) ? mapElements<Integer>(name, result, function, operands...)
                               : mapElements<double>(name, result, function, operands...);
}

template <class Kind, class... Constants>
Constant mapKind(Kind kind, DType result, const Constant& first, const Constants&... rest) {
    const std::string_view name = boost::describe::enum_to_string(kind, "");
    if (first.dtype() == DType::U64) {
        const auto function = [kind](auto... lanes) {
            return apply(kind, static_cast<Unsigned>(lanes)...);
        };
        return mapElements<Integer>(name, result, function, first, rest...);
    }
    const auto function = [kind](auto... lanes) { return apply(kind, lanes...); };
    return mapAs(first.dtype(), name, result, function, first, rest...);
}

std::optional<Dim> truncatingDiv(const Dim& a, const Dim& b) {
    if (!provablyLessEqual(0, b)) {
        return std::nullopt;
    }
    return provablyLessEqual(0, a) ? floorDiv(a, b)
                                   : floorDiv(max(a, 0), b) - floorDiv(max(-a, 0), b);
}

} // namespace

Constant UnaryOp::evaluate(Operands operands, const Type& result) const {
    return mapKind(kind, result.dtype, operands[0]);
}

std::optional<Dim> UnaryOp::evaluateDim(std::span<const Dim> operands, DType /*dtype*/) const {
    const Dim& x = operands[0];
    switch (kind) {
    case UnaryKind::Abs:
        return max(x, -x);
    case UnaryKind::Neg:
        return -x;
    case UnaryKind::Sign:
        return clamp(x, -1, 1);
    case UnaryKind::Floor:
    case UnaryKind::Ceil:
    case UnaryKind::Round:
        return x;
    case UnaryKind::Not:
        return 1 - x;
    default:
        return std::nullopt;
    }
}

std::optional<Constant> BinaryOp::evaluate(Operands operands, const Type& result) const {
    if (!is(kind)) {
        return std::nullopt;
    }
    // Whole weights get scaled, so that loop is kept free of the choice of kind, and vectorises.
    if (kind == BinaryKind::Mul && isFloat(result.dtype)) {
        return mapElements<double>("Mul", result.dtype, std::multiplies(), operands[0],
                                   operands[1]);
    }
    return mapKind(kind, result.dtype, operands[0], operands[1]);
}

std::optional<Dim> BinaryOp::evaluateDim(std::span<const Dim> operands, DType dtype) const {
    const Dim& a = operands[0];
    const Dim& b = operands[1];
    if (!is(kind)) {
        return std::nullopt;
    }
    switch (kind) {
    case BinaryKind::Add:
        return a + b;
    case BinaryKind::Sub:
        return a - b;
    case BinaryKind::Mul:
        return a * b;
    case BinaryKind::Div:
        return isFloat(dtype) || b == 0 ? divideExactly(a, b) : truncatingDiv(a, b);
    case BinaryKind::FloorDiv:
        return b != 0 ? std::optional(floorDiv(a, b)) : std::nullopt;
    case BinaryKind::FloorMod:
        return b != 0 ? std::optional(floorMod(a, b)) : std::nullopt;
    case BinaryKind::Min:
    case BinaryKind::And:
        return min(a, b);
    case BinaryKind::Max:
    case BinaryKind::Or:
        return max(a, b);
    default:
        return std::nullopt;
    }
}

Constant BitwiseXorOp::evaluate(Operands operands, const Type& result) {
    return mapElements<std::int64_t>("xor", result.dtype, std::bit_xor(), operands[0], operands[1]);
}

Constant CompareOp::evaluate(Operands operands, const Type& result) const {
    return mapKind(kind, result.dtype, operands[0], operands[1]);
}

Dim CompareOp::evaluateDim(std::span<const Dim> operands, DType /*dtype*/) const {
    const Dim& a = operands[0];
    const Dim& b = operands[1];
    switch (kind) {
    case CompareKind::Equal:
        return isEqual(a, b);
    case CompareKind::NotEqual:
        return 1 - isEqual(a, b);
    case CompareKind::Less:
        return isLess(a, b);
    default:
        return 1 - isLess(b, a);
    }
}

Constant SelectOp::evaluate(Operands operands, const Type& result) {
    const auto pick = [](auto chosen, auto a, auto b) { return chosen != 0 ? a : b; };
    return mapAs(result.dtype, traits.name, result.dtype, pick, operands[0], operands[1],
                 operands[2]);
}

Dim SelectOp::evaluateDim(std::span<const Dim> operands, DType /*dtype*/) {
    return choose(operands[0], operands[1], operands[2]);
}

Constant ClampOp::evaluate(Operands operands, const Type& result) const {
    const auto limit = [low = lo, high = hi](double x) { return std::clamp(x, low, high); };
    return mapElements<double>(fmt::format("clamp {} {}", lo, hi), result.dtype, limit,
                               operands[0]);
}

std::optional<Constant> CastOp::evaluate(Operands operands, const Type& result) const {
    if (quantization) {
        return std::nullopt;
    }
    // Integer lanes are signed, so they hold the upper half of u64 as negative numbers.
    const DType from = operands[0].dtype();
    if (dtype == DType::U64 && isFloat(from)) {
        const auto wrapped = [](double x) { return x < 0x1p63 ? x : x - 0x1p64; };
        return mapElements<double>("cast to u64", dtype, wrapped, operands[0]);
    }
    return mapAs(from == DType::U64 && isFloat(dtype) ? dtype : from, traits.name, result.dtype,
                 std::identity(), operands[0]);
}

std::optional<Dim> CastOp::evaluateDim(std::span<const Dim> operands, DType /*from*/) const {
    if (dtype == DType::Bool) {
        return 1 - isEqual(operands[0], 0);
    }
    // Sizes fit any signed type of 32 bits or more by their nature.
    const bool wide =
        dtype == DType::I32 || dtype == DType::I64 || dtype == DType::F32 || dtype == DType::F64;
    const bool fits =
        (wide && !operands[0].isStatic()) || exactIntegers(dtype).contains(operands[0].bounds());
    return fits && !quantization ? std::optional(operands[0]) : std::nullopt;
}

} // namespace circlet
