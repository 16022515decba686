#pragma once

#include "ir/constant/constant.h"
#include "ir/weight_format.h"
#include "passes/weights/weight_log.h"

#include <cstdint>
#include <string>

namespace circlet::passes {

/// GGML's formats share a scale among so many neighbours in a row.
inline constexpr std::int64_t kBlockLength = 32;
/// The f16 scale, which a block starts with.
inline constexpr std::int64_t kBlockScaleBytes = 2;

/// The compressed forms of an f32 weight, whose rows are its slices along axis 0. They are computed
/// as they are read, a few rows at a time, and reading fails if a value is beyond the format.
struct Encoder {
    Constant weight;
    std::string layer; ///< For messages.
    WeightLog log;

    Constant halves() const;
    /// In the row's scale, from -127 to 127. As U8, they are raised by 128.
    Constant quantizedValues(DType storage) const;
    Constant rowScales() const;
    /// [rows, bytes]. The rows must consist of whole blocks.
    Constant blocks(WeightFormat format) const;
};

} // namespace circlet::passes
