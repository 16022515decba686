#pragma once

#include "ir/ops/packed_weight.h"
#include "passes/weights/weight_log.h"

#include <string>

namespace circlet::passes {

/// The compressed forms of an f32 weight, whose rows are its slices along axis 0. They are computed
/// as they are read, a few rows at a time, and reading fails if a value is beyond the format.
struct Encoder {
    Constant weight;
    std::string layer; ///< For messages.
    WeightLog log;

    /// In the row's scale, from -127 to 127. As U8, they are raised by 128.
    Constant quantizedValues(DType storage) const;
    Constant rowScales() const;
    /// Whether its rows consist of whole blocks, if the format has any.
    bool fits(WeightFormat format) const;
    PackedWeightOp packed(WeightFormat format) const;
};

/// Whether each element of an f32 constant is an f16 too. It stops reading at one that is not.
bool holdsOnlyHalves(const Constant& weight);

} // namespace circlet::passes
