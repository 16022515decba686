#pragma once

#include "ir/ops/packed_weight.h"

#include <optional>

namespace circlet::passes {

/// Weights that are quantised already. Each stands for `(code - zeroPoint) * scale`, with the
/// parameters of the block of its row that it lies in.
struct IntegerMatrix {
    /// A matrix in a format that has no zero points, and what that leaves to add to each block.
    struct Packed {
        PackedWeightOp weight;
        std::optional<Constant> offsets; ///< f32 [rows, blocks], unless all would be 0.
    };

    Constant codes;      ///< i8 or u8, as [rows, columns].
    Constant scales;     ///< f32 [rows, blocks].
    Constant zeroPoints; ///< Likewise.

    std::int64_t blockLength() const { return codes.shape().back() / scales.shape().back(); }
    /// 4 if the codes fit that, and otherwise 8.
    int bits() const;
    /// The weights as f32.
    Constant reals() const;
    /// Whether the type of the format's scales holds these well.
    bool scalesFit(WeightFormat format) const;
    /// The same codes in an integer format with enough bits; nothing if its blocks or its scales do
    /// not fit. The scales are rounded to the format's, and a code of -128 becomes -127.
    std::optional<Packed> packed(WeightFormat format) const;
};

} // namespace circlet::passes
