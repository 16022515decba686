#pragma once

#include "ir/ops/record.h"

namespace circlet {

/// A vector of `count` fresh draws in f32, spread evenly over the fractions `k / kLevels` below 1.
struct RandomOp {
    /// With so many levels, the middle of each is an exact f32.
    static constexpr std::int64_t kLevels = 1 << 23;
    /// A prime whose square fits i64.
    static constexpr std::int64_t kModulus = 2147483647;
    static constexpr int kKeyCount = 5;

    Dim count;
    Ints keys; ///< Below the modulus. They select the draws where a hash makes them.
    std::int64_t instance = 0; ///< Keeps nodes with equal keys apart.

    static constexpr OpTraits traits{.name = "random"};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(RandomOp, (), (count, keys, instance))

} // namespace circlet
