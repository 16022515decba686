#include "passes/legalize/halves.h"

#include "ir/analysis/value_range.h"

namespace circlet::passes {
namespace {

constexpr std::int64_t kWord = std::int64_t{1} << 32;
constexpr std::int64_t kHalfWord = kWord / 2;

} // namespace

Halves split(const Expr& x) {
    const Expr low = flooredRemainder(x, kWord);
    // Modulo 2^32 + 1, a multiple of 2^32 is the negative of its factor. That saves a division.
    const Expr negatedHigh = flooredRemainder(x - low, kWord + 1);
    const Expr high = flooredRemainder(kHalfWord - negatedHigh, kWord + 1) - kHalfWord;
    return {cast(high, DType::I32), cast(low - kHalfWord, DType::I32)};
}

Expr join(const Halves& halves) {
    const Expr upper = cast(halves.high, DType::I64) * kWord;
    return upper + (cast(halves.low, DType::I64) + kHalfWord);
}

bool fits32Bits(const Expr& x) {
    return exactIntegers(DType::I32).contains(valueRange(x));
}

} // namespace circlet::passes
