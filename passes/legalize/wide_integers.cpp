// Exact forms of the i64 ops that a target has kernels for only in i32 or f32.
#include "ir/algorithms/scan.h"
#include "ir/analysis/value_range.h"
#include "passes/legalize/halves.h"
#include "passes/legalize/legalize.h"

#include <algorithm>
#include <bit>

namespace circlet::passes {
namespace {

bool isWide(const Expr& x) {
    return x.dtype() == DType::I64;
}

Outcome moveHalves(const Op& op, Rewriter& r) {
    const int moved = op.traits().movedOperands;
    if (moved == 0 || r.type().dtype != DType::I64) {
        return std::nullopt;
    }
    const auto move = [&](Expr Halves::* half) {
        int position = 0;
        return r.add(op.withOperands([&](Value operand) -> Value {
            return position++ < moved ? split(r[operand]).*half : operand;
        }));
    };
    return join({move(&Halves::high), move(&Halves::low)});
}

// Reductions

constexpr std::int64_t kLimb = 1 << 16;

/// The sum, in i64, of at most 2^16 elements of i32. Sums of their signed 16-bit limbs fit i32.
Expr sumOfWords(const Expr& words, const Ints& axes, const Expr& count) {
    const auto total = [&](const Expr& limbs) {
        return cast(reduce(ReduceKind::Sum, limbs, axes), DType::I64);
    };
    const Expr upper = flooredQuotient(words, kLimb);
    const Expr lower = words - upper * kLimb - (kLimb / 2);
    const Expr upperTotal = total(upper) * kLimb;
    const Expr lowerTotal = total(lower);
    return upperTotal + (lowerTotal + count * (kLimb / 2));
}

Dim countAlong(const Expr& x, const Ints& axes) {
    return product(Permutation{axes}.apply(x.shape()));
}

/// The exact sum of at most 2^16 elements of i64.
Expr shortSum(const Expr& x, const Ints& axes) {
    const Expr count = x.builder().size(DType::I64, countAlong(x, axes));
    if (fits32Bits(x)) {
        return sumOfWords(cast(x, DType::I32), axes, count);
    }
    const Halves halves = split(x);
    const Expr upper = sumOfWords(halves.high, axes, count) * (kLimb * kLimb);
    const Expr lower = sumOfWords(halves.low, axes, count);
    return upper + (lower + count * (kLimb * kLimb / 2));
}

/// No axis is longer than 2^31, so two short sums serve for any.
Expr longSum(const Expr& values, int axis) {
    if (provablyLessEqual(values.dim(axis), kLimb)) {
        return shortSum(values, {axis});
    }
    const Expr x = nonEmpty(values, axis, 0);
    const Dim& size = x.dim(axis);
    const Dim length = min(size, kLimb);
    const Dim runs = floorDiv(size + (kLimb - 1), kLimb);
    // One more element is added and cut off again, since the kernels dislike empty tensors.
    const Expr zeros = filled(x.builder(), x.dtype(),
                              withElement(x.shape(), axis, max(runs * length - size, 1)), 0);
    Shape shape = withElement(x.shape(), axis, length);
    shape.insert(shape.begin() + axis, runs);
    const Expr rows = reshape(slice(concat({x, zeros}, axis), axis, 0, runs * length), shape);
    return shortSum(squeeze(shortSum(rows, {axis + 1}), axis + 1), {axis});
}

Expr sumOf(Expr x, const Ints& axes) {
    if (provablyLessEqual(countAlong(x, axes), kLimb)) {
        return shortSum(x, axes);
    }
    for (const std::int64_t axis : axes) {
        x = longSum(x, static_cast<int>(axis));
    }
    return x;
}

Expr productOf(Expr x, const Ints& axes) {
    for (const std::int64_t position : axes) {
        const int axis = static_cast<int>(position);
        x = slice(scan(BinaryKind::Mul, nonEmpty(x, axis, 1), axis, {.reverse = true}), axis, 0, 1);
    }
    return x;
}

/// The greatest or least high half, and the like low half among the elements that have it.
Expr extremeOf(ReduceKind kind, const Expr& x, const Ints& axes) {
    const Halves halves = split(x);
    const Expr high = reduce(kind, halves.high, axes);
    const int loser = kind == ReduceKind::Max ? INT32_MIN : INT32_MAX;
    return join({high, reduce(kind, where(equal(halves.high, high), halves.low, loser), axes)});
}

Outcome reduceHalves(const ReduceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (!isWide(x)) {
        return std::nullopt;
    }
    switch (op.kind) {
    case ReduceKind::Sum:
        return sumOf(x, op.axes);
    case ReduceKind::Prod:
        return productOf(x, op.axes);
    case ReduceKind::Min:
    case ReduceKind::Max:
        return extremeOf(op.kind, x, op.axes);
    default:
        return std::nullopt;
    }
}

Outcome findExtreme(const ArgReduceOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (!isWide(x)) {
        return std::nullopt;
    }
    const Expr extreme = reduce(op.least ? ReduceKind::Min : ReduceKind::Max, x, {op.axis});
    return r.add(ArgReduceOp{cast(equal(x, extreme), DType::I32), op.axis, false, op.dtype});
}

/// A radix sort: by the low halves, then by the high ones. Equal keys keep their order.
Outcome sortHalves(const TopKOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    if (!isWide(x)) {
        return std::nullopt;
    }
    const Dim& length = x.dim(-1);
    const Dim rows = product(x.shape(), 0, x.rank() - 1);
    const Expr starts = unsqueeze(iota(r, DType::I32, rows) * length, 1);
    const auto pick = [&](const Expr& table, const Expr& positions) {
        return gather(reshape(table, {rows * length}), positions + starts, 0);
    };
    const Halves halves = split(reshape(x, {rows, length}));
    const Expr byLow = r.addAll(TopKOp{halves.low, length}).back();
    const Exprs byHigh = r.addAll(TopKOp{pick(halves.high, byLow), op.count});
    const Expr positions = pick(byLow, byHigh.back());
    const Expr values = join({byHigh.front(), pick(halves.low, positions)});
    return Exprs{reshape(values, r.type().shape), reshape(positions, r.type().shape)};
}

// Division

/// Long division, whose digits are quotients in f32. Each is made a little too small, so that no
/// product overflows. The last is rounded, since the exact remainder has been taken off.
Outcome divideByDigits(const BinaryOp& op, Rewriter& r) {
    constexpr int kDigitBits = 19;
    constexpr double kUndershoot = 1 - 0x1p-20;
    Expr rest = r[op.lhs];
    if (op.kind != BinaryKind::FloorDiv || !isWide(rest)) {
        return std::nullopt;
    }
    const Expr divisor = r[op.rhs];
    const Expr realDivisor = cast(divisor, DType::F32);
    const Interval range = valueRange(rest);
    Expr quotient = r.scalar(DType::I64, 0);
    for (auto bits = std::bit_width(static_cast<std::uint64_t>(std::max(range.hi, ~range.lo)));
         bits > kDigitBits; bits -= kDigitBits) {
        const Expr digit = cast(cast(rest, DType::F32) / realDivisor * kUndershoot, DType::I64);
        rest = rest - digit * divisor;
        quotient = quotient + digit;
    }
    const Expr remainder = cast(flooredRemainder(rest, divisor), DType::F32);
    return quotient + cast(round((cast(rest, DType::F32) - remainder) / realDivisor), DType::I64);
}

} // namespace

Rules wideIntegerRemedies() {
    return {
        {"move-halves", Exact, moveHalves, {Obstacle::KernelType}},
        {"reduce-halves", Exact, reduceHalves, {Obstacle::KernelType}},
        {"find-extreme", Exact, findExtreme, {Obstacle::KernelType}},
        {"sort-halves", Exact, sortHalves, {Obstacle::KernelType}},
        {"divide-by-digits", Exact, divideByDigits, {Obstacle::KernelType}},
    };
}

} // namespace circlet::passes
