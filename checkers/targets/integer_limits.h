#pragma once

#include "checkers/predicate.h"

// The limits of fixed-point arithmetic. Beyond them, kernels lose precision, overflow or abort.
namespace circlet::checkers {

/// The factors from `least` up to, but not including, `limit`.
struct Factors {
    double least;
    double limit;
};

/// On the first operand's scale over the result's.
Predicate rescalesInput(Factors factors);
/// On each operand's scale over the result's.
Predicate rescalesTerms(Factors factors);
/// On the product of the first two operands' scales over the result's, for each channel.
Predicate rescalesProducts(Factors factors);
/// On the first operand's scale.
Predicate inputScaleIn(Factors scales);

/// A result of `dtype` has just this scale and zero point.
Predicate resultIs(DType dtype, double scale, std::int64_t zeroPoint);
/// Every quantised i16 tensor has the zero point 0.
Predicate symmetricInt16();

/// For PRELU.
Predicate slopeAloneIsRepeated();

/// How many elements a reduction, a softmax or a product of matrices adds up for one result.
Predicate termsAtMost(std::int64_t limit);

/// What ADD and SUB take in all runtimes of TFLite's family. Beyond it, the bits that they keep
/// below a step run out.
inline constexpr Factors kSumFactors{0x1p-31, 0x1p8};
/// What MUL and the layers take. From 1 on, they shift their product left, and it may overflow.
inline constexpr Factors kProductFactors{0x1p-31, 1};
/// What the kernels with one operand take.
inline constexpr Factors kModerateFactors{0x1p-8, 0x1p7};
/// What QUANTIZE takes, which includes the way from 8 bits to 16 and back.
inline constexpr Factors kConversionFactors{0x1p-16, 0x1p8};

/// So many bytes cannot overflow a sum in i32.
inline constexpr std::int64_t kMaxSummedBytes = 1 << 23;

} // namespace circlet::checkers
