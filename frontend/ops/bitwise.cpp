// Bit operations. The format has only exclusive or, so the others follow from that or from
// arithmetic.
#include "frontend/catalog/importers.h"
#include "frontend/interface/onnx_types.h"
#include "ir/analysis/value_range.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace circlet::frontend {
namespace {

constexpr int kSignBit = 63;

constexpr std::int64_t powerOfTwo(int exponent) {
    return std::int64_t{1} << exponent;
}

Expr wideInput(OnnxNode& node, int position) {
    const Expr x = node.input(position);
    require(isInteger(x.dtype()) && x.dtype() == node.input(0).dtype(),
            "the operator does not take {}", x.dtype());
    return cast(x, DType::I64);
}

Expr isSet(const Expr& x, int bit) {
    if (bit == kSignBit) {
        return less(x, 0);
    }
    if (bit < kSignBit - 1) {
        return lessEqual(powerOfTwo(bit), flooredRemainder(x, powerOfTwo(bit + 1)));
    }
    // The next power does not fit. This bit differs from the sign in the outer halves of the range.
    const Expr high = lessEqual(powerOfTwo(bit), x);
    const Expr outer = logicalOr(high, less(x, -powerOfTwo(bit)));
    return notEqual(outer, isSet(x, kSignBit));
}

Expr exclusiveOr(const Expr& a, const Expr& b) {
    const Exprs pair = alignRanks({a, b});
    return a.builder().add(BitwiseXorOp{pair[0], pair[1]});
}

/// The bits of `x` under a known mask that is one run of ones, from two remainders.
std::optional<Expr> bitField(const Expr& x, const Expr& mask) {
    const auto known =
        mask.constant() && mask.constant()->size() == 1 ? mask.contents() : std::nullopt;
    if (!known || known->front() == 0 || mask.rank() > x.rank()) {
        return std::nullopt;
    }
    const auto bits = static_cast<std::uint64_t>(known->front().value());
    const int first = std::countr_zero(bits);
    const int end = first + std::popcount(bits);
    const int highest = (8 * byteWidth(x.dtype())) - 2;
    const bool isOpen = end > kSignBit;
    if (std::cmp_not_equal(std::bit_width(bits), end) || (isOpen ? first : end) > highest) {
        return std::nullopt;
    }
    const Expr field = isOpen ? x : flooredRemainder(x, powerOfTwo(end));
    return first == 0 ? field : field - flooredRemainder(x, powerOfTwo(first));
}

Expr commonBits(const Expr& a, const Expr& b) {
    for (const auto& field : {bitField(a, b), bitField(b, a)}) {
        if (field) {
            return *field;
        }
    }
    // a + b = (a ^ b) + 2 * (a & b). Halving the terms first keeps the sum from overflowing.
    const Expr halfOfA = flooredQuotient(a, 2);
    const Expr halfOfB = flooredQuotient(b, 2);
    const Expr isOdd = a - halfOfA * 2;
    const Expr areOdd = isOdd * (b - halfOfB * 2);
    return halfOfA + halfOfB - flooredQuotient(exclusiveOr(a, b), 2) + areOdd;
}

Expr eitherBits(const Expr& a, const Expr& b) {
    return a - commonBits(a, b) + b;
}

template <Expr (*Operation)(const Expr&, const Expr&)>
Results importBitwise(OnnxNode& node) {
    const DType dtype = node.input(0).dtype();
    require(isInteger(dtype) && node.input(1).dtype() == dtype, "the operator does not take {}",
            node.input(1).dtype());
    const DType word = byteWidth(dtype) < 4 || dtype == DType::I32 ? DType::I32 : DType::I64;
    const Expr a = cast(node.input(0), word);
    return cast(Operation(a, cast(node.input(1), word)), dtype);
}

Results importBitwiseNot(OnnxNode& node) {
    return cast(-1 - wideInput(node, 0), node.input(0).dtype());
}

/// `2^amount`, or 0 unless that is one of `width` bits.
Expr shiftFactor(const Expr& amount, int width) {
    const Expr notNegative = lessEqual(0, amount);
    Expr factor = cast(logicalAnd(notNegative, less(amount, width)), DType::I64);
    for (int bit = 0; powerOfTwo(bit) < width; ++bit) {
        factor = factor * (cast(isSet(amount, bit), DType::I64) * (powerOfTwo(1 << bit) - 1) + 1);
    }
    return factor;
}

/// Takes in the bits from the top down to `amount`, since not every target can divide i64.
Expr shiftedRight(const Expr& x, const Expr& amount, DType dtype) {
    const bool isSigned = exactIntegers(dtype).lo < 0;
    if (const auto known = amount.uniformValue();
        known && *known >= 0 && *known < kSignBit && dtype != DType::U64 &&
        amount.type().elementCount() == 1 && amount.rank() <= x.rank()) {
        return flooredQuotient(x, powerOfTwo(static_cast<int>(*known)));
    }
    const Expr notNegative = lessEqual(0, amount);
    Expr result = cast(isSet(x, kSignBit), DType::I64) * (isSigned ? -1 : 0);
    for (int bit = (8 * byteWidth(dtype)) - 1; bit >= 0; --bit) {
        const Expr stays = cast(logicalAnd(notNegative, lessEqual(amount, bit)), DType::I64);
        result = result + (result + cast(isSet(x, bit), DType::I64)) * stays;
    }
    return result;
}

Results importBitShift(OnnxNode& node) {
    const DType dtype = node.input(0).dtype();
    const Expr x = wideInput(node, 0);
    const Expr amount = wideInput(node, 1);
    require(node.has("direction"), "the direction is missing");
    const bool left = node.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}});
    return cast(left ? x * shiftFactor(amount, 8 * byteWidth(dtype))
                     : shiftedRight(x, amount, dtype),
                dtype);
}

// The layout of f32.
constexpr int kExponentBits = 8;
constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;
constexpr std::int64_t kExponents = powerOfTwo(kExponentBits);
constexpr std::int64_t kFractions = powerOfTwo(kFractionBits);
constexpr std::int64_t kInfinityBits = (kExponents - 1) * kFractions;

/// What the leading digit is worth under each exponent field.
Expr unitOf(const Expr& exponent) {
    std::vector<double> units;
    for (int field = 0; field < kExponents - 1; ++field) {
        units.push_back(std::ldexp(1, std::max(field, 1) - kExponentBias));
    }
    units.push_back(kInfinity);
    return gather(exponent.builder().reals(DType::F32, units), exponent, 0);
}

Expr floatFromBits(const Expr& bits) {
    const Expr high = flooredQuotient(bits, kFractions);
    const Expr fraction = cast(bits - high * kFractions, DType::F32) / kFractions;
    const Expr exponent = flooredRemainder(high, kExponents);
    const Expr digits = fraction + cast(less(0, exponent), DType::F32);
    const Expr magnitude = digits * unitOf(exponent);
    const Expr value = magnitude * (1 - cast(less(bits, 0), DType::F32) * 2);
    const Expr isSpecial = equal(exponent, kExponents - 1);
    return where(logicalAnd(isSpecial, less(0, fraction)), std::numeric_limits<double>::quiet_NaN(),
                 value);
}

/// Arithmetic cannot tell one NaN from another, so all give the bits of the usual one.
Expr bitsOfFloat(const Expr& x) {
    const Expr magnitude = abs(x);
    Expr exponent = x.builder().scalar(DType::I32, 0);
    for (int bit = kExponentBits - 1; bit >= 0; --bit) {
        const Expr reached = lessEqual(unitOf(exponent + powerOfTwo(bit)), magnitude);
        exponent = exponent + cast(reached, DType::I32) * powerOfTwo(bit);
    }
    const Expr isFinite = less(magnitude, kInfinity);
    const Expr digits = where(isFinite, magnitude / unitOf(exponent), 1);
    const Expr fraction = cast((digits - floor(digits)) * kFractions, DType::I32);
    const Expr nan = cast(notEqual(x, x), DType::I32) * (kInfinityBits + (kFractions / 2));
    // Only the reciprocal shows the sign of a zero.
    const Expr isBelowZero = less(x, 0);
    const Expr sign = cast(logicalOr(isBelowZero, less(1 / x, 0)), DType::I32) * INT32_MIN;
    return exponent * kFractions + fraction + nan + sign;
}

Results importBitCast(OnnxNode& node) {
    const Expr x = node.input(0);
    const DType dtype = toDType(node.integer("to"));
    require(byteWidth(dtype) == byteWidth(x.dtype()), "{} and {} differ in width", x.dtype(),
            dtype);
    if (dtype == x.dtype() || (!isFloat(dtype) && !isFloat(x.dtype()))) {
        return cast(x, dtype);
    }
    if (dtype == DType::F32) {
        return floatFromBits(cast(x, DType::I32));
    }
    if (x.dtype() == DType::F32) {
        return cast(bitsOfFloat(x), dtype);
    }
    fail(Reason::UnsupportedType, "{} is computed in f32, so its bits are not available",
         isFloat(dtype) ? dtype : x.dtype());
}

} // namespace

Importers bitwiseImporters() {
    return {
        limited({"BitCast", 26, importBitCast}, "Not between integers and f16, bf16 or f64."),
        {"BitShift", 11, importBitShift},
        {"BitShift", 28, importBitShift},
        {"BitwiseAnd", 18, importBitwise<commonBits>},
        {"BitwiseNot", 18, importBitwiseNot},
        {"BitwiseOr", 18, importBitwise<eitherBits>},
        {"BitwiseXor", 18, importBitwise<exclusiveOr>},
    };
}

} // namespace circlet::frontend
