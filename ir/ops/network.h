#pragma once

#include "ir/ops/record.h"

// Layers of neural networks. Images are channels-last: [batch, spatial axes..., channels].
namespace circlet {

/// How a window slides along one spatial axis.
struct Window {
    Dim size;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;

    /// The distance that it covers, gaps included.
    Dim extent() const { return (size - 1) * dilation + 1; }
    Dim outputSize(const Dim& paddedInput) const;
    /// The total padding that makes the output `ceil(input / stride)` long. It is negative if the
    /// last window ends before the input does.
    Dim samePadding(const Dim& input) const;
};

struct ConvOp {
    Value input;
    Value weight; ///< [out, window..., in / groups], or [1, window..., out] if `depthwise`.
    Value bias;   ///< Optional.
    Ints strides;
    Ints dilations;
    Dims padBefore;
    Dims padAfter;
    std::int64_t groups = 1;
    bool depthwise = false; ///< One group for each input channel.
    Activation activation = Activation::None;
    Quantization quantization;

    Window window(int spatialAxis, const Shape& weightShape) const {
        return {weightShape[spatialAxis + 1], strides[spatialAxis], dilations[spatialAxis]};
    }

    static constexpr OpTraits traits{.name = "conv"};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
};
BOOST_DESCRIBE_STRUCT(ConvOp, (),
                      (input, weight, bias, strides, dilations, padBefore, padAfter, groups,
                       depthwise, activation, quantization))

/// The full transposed convolution, `(input - 1) * stride + extent` long.
struct ConvTransposeOp {
    Value input;
    Value weight; ///< [out, window..., in / groups], not flipped.
    Value bias;   ///< Optional.
    Ints strides;
    Ints dilations;
    std::int64_t groups = 1;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "conv_transpose"};
    Type infer(InferContext& context) const;
    static QuantizationTrait quantizationTrait() { return {QuantizationTrait::Accumulates}; }
};
BOOST_DESCRIBE_STRUCT(ConvTransposeOp, (),
                      (input, weight, bias, strides, dilations, groups, quantization))

enum class PoolKind : std::uint8_t { Max, Average };
BOOST_DESCRIBE_ENUM(PoolKind, Max, Average)

/// Padding counts neither towards a maximum nor towards an average.
struct PoolOp {
    PoolKind kind = PoolKind::Max;
    Value input;
    Ints size;
    Ints strides;
    Ints dilations;
    Dims padBefore;
    Dims padAfter;

    Window window(int spatialAxis) const {
        return {size[spatialAxis], strides[spatialAxis], dilations[spatialAxis]};
    }

    static constexpr OpTraits traits{.name = "pool"};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
};
BOOST_DESCRIBE_STRUCT(PoolOp, (), (kind, input, size, strides, dilations, padBefore, padAfter))

/// Where an output pixel falls in the input; the scale is the ratio of the two sizes.
enum class Coordinates : std::uint8_t { Asymmetric, AlignCorners, HalfPixel };
BOOST_DESCRIBE_ENUM(Coordinates, Asymmetric, AlignCorners, HalfPixel)

/// Bilinear resizing of a 2-D image.
struct ResizeOp {
    Value input;
    Dims size;
    Coordinates coordinates = Coordinates::HalfPixel;

    static constexpr OpTraits traits{.name = "resize"};
    Type infer(InferContext& context) const;
    QuantizationTrait quantizationTrait() const;
};
BOOST_DESCRIBE_STRUCT(ResizeOp, (), (input, size, coordinates))

/// A fully connected layer over the last axis.
struct DenseOp {
    Value input;
    Value weight; ///< [out, in]
    Value bias;   ///< Optional.
    Activation activation = Activation::None;
    Quantization quantization;
    bool mayRoundInput = false; ///< Whether the model lets a kernel round the input to 8 bits.

    static constexpr OpTraits traits{.name = "dense"};
    Type infer(InferContext& context) const;
    static QuantizationTrait quantizationTrait() { return {QuantizationTrait::Accumulates}; }
};
BOOST_DESCRIBE_STRUCT(DenseOp, (), (input, weight, bias, activation, quantization, mayRoundInput))

/// Matrix products over the last two axes. The operands have one rank, and the other axes
/// broadcast.
struct MatMulOp {
    Value lhs;
    Value rhs;
    bool transposeLhs = false;
    bool transposeRhs = false;
    Quantization quantization;

    static constexpr OpTraits traits{.name = "matmul"};
    Type infer(InferContext& context) const;
    static QuantizationTrait quantizationTrait() { return {QuantizationTrait::FreeScale}; }
};
BOOST_DESCRIBE_STRUCT(MatMulOp, (), (lhs, rhs, transposeLhs, transposeRhs, quantization))

} // namespace circlet
