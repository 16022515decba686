#pragma once

#include "ir/ops/record.h"
#include "ir/weight_format.h"

namespace circlet {

/// Weights in their final form, which nothing folds. Kernels read a block format as f32.
struct PackedWeightOp {
    Constant bytes;
    WeightFormat format = WeightFormat::F16;
    Ints shape;

    static constexpr OpTraits traits{.name = "packed_weight"};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(PackedWeightOp, (), (bytes, format, shape))

} // namespace circlet
