#pragma once

#include "passes/calibration/activations.h"
#include "passes/calibration/calibration.h"

namespace circlet::passes {

/// The type that each node computes in. It is F32 for all that are not to be quantised.
using Precisions = std::vector<DType>;

/// Follows the calibration where the target has the kernels, and warns where it has not.
Precisions choosePrecisions(const Activations& activations, const PassContext& context);

/// `graph` with Quantize and Dequantize around its integer ops, and with the calibration's weights.
/// It has the nodes that `activations` describes, but may have other origins or more outputs.
Graph withQuantization(const Graph& graph, const Activations& activations,
                       const Precisions& precisions, const PassContext& context);

/// The rounded weights that the calibration has for a node, or null if it keeps its own.
const Calibration::Weights* storedWeightsOf(NodeId id, const Activations& activations,
                                            const PassContext& context);

/// The range that the calibration gives a tensor.
RealRange rangeOf(Value value, const Activations& activations, const Calibration& calibration);

} // namespace circlet::passes
