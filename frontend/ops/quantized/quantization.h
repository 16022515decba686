#pragma once

#include "frontend/catalog/importers.h"

#include <cstdint>
#include <optional>

// What the importers of quantised ops share. They all write Dequantize, a float formula and
// Quantize; a pass finds the integer kernels in that.
namespace circlet::frontend {

inline constexpr std::string_view kMicrosoftDomain = "com.microsoft";

/// Integers, and the parameters that make them reals.
struct Quantized {
    Expr integers;
    Expr scale;
    Expr zeroPoint;

    /// The parameters broadcast against the integers.
    Expr reals() const;
};

/// Reads the integers, scale and zero point at these input positions. The scale is f32, and 1 if it
/// has no position. The zero point is 0 if it is absent. Parameters that are vectors run along
/// `axis`.
Quantized quantizedInput(OnnxNode& node, int integers, std::optional<int> scale, int zeroPoint,
                         int axis = -1);

/// Quantises to u8, over the range that the elements of `x` and zero span.
Quantized quantizeDynamically(const Expr& x);

/// The real values of integers with a scale and a zero point for each block along `axis`.
Expr dequantizeBlocks(const Quantized& x, int axis, std::int64_t blockSize);

/// The convolution that the node's attributes describe. All three are channels-last.
Expr convolveChannelsLast(OnnxNode& node, const Expr& image, const Expr& weight);

// Parts of the table of qlinear.cpp.
Importers blockWeightImporters();
Importers integerProductImporters();

} // namespace circlet::frontend
