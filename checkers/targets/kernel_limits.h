#pragma once

#include "checkers/target.h"

// The limits that a kernel's narrow fields, fixed buffers and running totals set. onert's kernels
// descend from LiteRT's, so the two share most of them.
namespace circlet::checkers {

/// Strides and dilations have 16 bits, and so has the count of a concatenation's operands.
void addFieldLimits(Target& target);

/// One running total of floats drifts, since each term is rounded to the total's precision.
void addSumLimits(Target& target);

/// The leading padding of a convolution or a pool.
Predicate paddingAtMost(std::int64_t limit);

/// The channels of a convolution's result.
Predicate channelsAtMost(std::int64_t limit);

/// On ARM, gemmlowp adds two products of bytes in 16 bits. That overflows if both weights are the
/// least byte, and both inputs too.
Predicate weightsFitPairedProducts();

} // namespace circlet::checkers
