#pragma once

#include "ir/ops/record.h"
#include "ir/weight_format.h"

namespace circlet {

/// Weights in their final form, which nothing folds. Kernels read an integer format as f32.
struct PackedWeightOp {
    Constant bytes;
    WeightFormat format = WeightFormat::F16;
    Ints shape;
    /// For Int8, an f32 for each row. For Int4, f16s as [rows, blocks]. Other formats have none.
    Constant scales = {};

    static constexpr OpTraits traits{.name = "packed_weight"};
    Type infer(InferContext& context) const;
};
BOOST_DESCRIBE_STRUCT(PackedWeightOp, (), (bytes, format, shape, scales))

} // namespace circlet
