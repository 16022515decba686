// Exclusive or, where the target has no kernel for it or none for i64.
#include "ir/analysis/value_range.h"
#include "passes/legalize/halves.h"
#include "passes/legalize/legalize.h"

#include <algorithm>
#include <bit>

namespace circlet::passes {
namespace {

Expr exclusiveOr(const Expr& a, const Expr& b) {
    return a.builder().add(BitwiseXorOp{a, b});
}

Outcome xorHalves(const BitwiseXorOp& op, Rewriter& r) {
    constexpr std::int64_t kWord = std::int64_t{1} << 32;
    const Expr a = r[op.lhs];
    const Expr b = r[op.rhs];
    if (a.dtype() != DType::I64) {
        return std::nullopt;
    }
    if (fits32Bits(a) && fits32Bits(b)) {
        return cast(exclusiveOr(cast(a, DType::I32), cast(b, DType::I32)), DType::I64);
    }
    const Halves first = split(a);
    const Halves second = split(b);
    // The offset of a low half flips its top bit, and the two flips cancel.
    const Expr low = flooredRemainder(cast(exclusiveOr(first.low, second.low), DType::I64), kWord);
    if (Interval{0, kWord - 1}.contains(valueRange(r.add(op)))) {
        return low;
    }
    return cast(exclusiveOr(first.high, second.high), DType::I64) * kWord + low;
}

/// Looks up a few bits of both operands at a time.
Outcome xorByTable(const BitwiseXorOp& op, Rewriter& r) {
    constexpr int kDigitBits = 6;
    constexpr std::uint64_t kBase = 1U << kDigitBits;
    if (r.type().dtype != DType::I32) {
        return std::nullopt;
    }
    Ints entries;
    for (std::uint64_t pair = 0; pair < kBase * kBase; ++pair) {
        entries.push_back(static_cast<std::int64_t>((pair / kBase) ^ (pair % kBase)));
    }
    const Expr table = r.integers(DType::I32, entries);
    const auto lookUp = [&](const Expr& a, const Expr& b) {
        return gather(table, a * kBase + b, 0);
    };

    Expr a = r[op.lhs];
    Expr b = r[op.rhs];
    Exprs digits;
    const Interval range = valueRange(r.add(op));
    for (auto bits = std::bit_width(static_cast<std::uint64_t>(range.hi)); bits >= kDigitBits;
         bits -= kDigitBits) {
        const Expr higherOfA = flooredQuotient(a, kBase);
        const Expr higherOfB = flooredQuotient(b, kBase);
        const Expr digitOfA = a - higherOfA * kBase;
        digits.push_back(lookUp(digitOfA, b - higherOfB * kBase));
        a = higherOfA;
        b = higherOfB;
    }
    // The top digits have signs. An offset flips the sign bit of one, and so that of the result.
    const Expr offset = a + (kBase / 2);
    Expr result = lookUp(offset, wrapIndices(b, kBase)) - (kBase / 2);
    for (; !digits.empty(); digits.pop_back()) {
        result = result * kBase + digits.back();
    }
    return result;
}

} // namespace

Rules bitwiseRemedies() {
    return {
        {"xor-halves", Exact, xorHalves, {Obstacle::NoKernel, Obstacle::KernelType}},
        {"xor-by-table", Exact, xorByTable, {Obstacle::NoKernel}},
    };
}

} // namespace circlet::passes
