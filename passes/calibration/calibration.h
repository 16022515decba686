#pragma once

#include "passes/quantize/quantized_type.h"
#include "passes/schedule/context.h"

namespace circlet::passes {

/// How to quantise a float model: the numbers that running it on samples has led to. All of them go
/// by the keys of `Activations`.
struct Calibration {
    /// The scales and the zero points broadcast against the values. Without integer activations,
    /// each scale covers a block of a row instead.
    struct Weights {
        Constant values;
        Constant scales;
        Constant zeroPoints;
        std::optional<Constant> biasCorrection;
    };
    template <class T>
    using ByKey = std::map<std::string, T, std::less<>>;

    /// `fingerprintOf` the graph that it is for. None while that graph is first measured.
    std::optional<Digest> graph;
    /// If it only rounds weights, the contents of those that it is for. The graph around them may
    /// differ, as it does with `--cache`.
    ByKey<Digest> matrices;
    DType activations = DType::F32; ///< F32 if it only rounds weights, for `--weights`.
    ByKey<Constant> factors;        ///< What each channel of a `ChannelGroup` is divided by.
    ByKey<RealRange> ranges;
    ByKey<Weights> weights;  ///< A layer that is not here keeps its float weights.
    ByKey<DType> precisions; ///< The ops that do not compute in `activations`.
};

class Activations;

/// Whether the node's weights are one of `matrices`. Another graph may fold other factors into
/// them.
bool isMatrixOf(const Calibration& calibration, const Activations& activations, NodeId id);

// These three do nothing without a calibration.

/// Makes each scale and shift of an image's channels a depthwise convolution, which rounds once and
/// keeps its constants precise. Fails if the calibration is not for the resulting graph.
Graph prepareQuantization(Graph graph, const PassContext& context);
/// Rescales channels between layers, so that one scale suits all of a tensor.
Graph equalizeChannels(Graph graph, const PassContext& context);
/// Surrounds ops with Quantize and Dequantize, as a quantised ONNX model does.
Graph insertQuantization(Graph graph, const PassContext& context);

/// `image * weights + biases`, with two vectors as long as the last axis.
Expr channelwiseAffine(const Expr& image, const Expr& weights, const Expr& biases);

} // namespace circlet::passes
