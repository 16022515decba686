#pragma once

#include "passes/quantize/quantized_type.h"

#include <map>

namespace circlet::passes {

/// The float tensors that a graph computes or takes, and what quantising needs to know of each.
/// It refers to the graph, and does not look into regions.
class Activations {
public:
    explicit Activations(const Graph& graph);

    const Graph& graph() const { return graph_; }
    bool contains(Value value) const;
    /// Names the tensor in a calibration, by its ONNX node, its op and a count. A node goes by the
    /// key of its first result. Empty for a tensor that `rearranges` another.
    const std::string& keyOf(Value value) const { return at(value).key; }
    /// Each reader once, in order.
    const std::vector<NodeId>& readersOf(Value value) const { return at(value).readers; }
    bool isOutput(Value value) const { return at(value).isOutput; }
    /// The one node that reads it, unless it is an output.
    std::optional<NodeId> soleReaderOf(Value value) const;

    /// Whether the node gives all of an activation's values and no others, but for padding.
    bool rearranges(NodeId id) const;
    /// Whether it is a layer or a matrix product: an op that gains much from integers.
    bool isProduct(NodeId id) const;
    /// Whether it is a convolution that only scales and shifts each channel.
    bool isChannelwiseAffine(NodeId id) const;
    /// Whether it makes floats of 8-bit integers, which are quantised values with the scale 1.
    bool widensBytes(NodeId id) const;
    /// The float weights of a layer, or the learned table that a Gather takes rows from.
    std::optional<Value> weightsOf(NodeId id) const;
    /// The key of those weights: that of the first layer to have them, whose kernel decides how
    /// they are rounded, or else of the first Gather. Empty if there are none.
    std::string weightsKeyOf(NodeId id) const;
    /// Whether the node's kernel also does the clamp that reads it, so that it needs no range.
    bool fusesWithReader(NodeId id) const;
    /// Whether it is a sigmoid whose only use is `x * sigmoid(x)`.
    bool isSwishGate(NodeId id) const;
    /// Beyond these limits, the tensor's readers give all but the same results.
    RealRange limitsOf(Value value) const;

private:
    struct Tensor {
        std::string key;
        std::vector<NodeId> readers;
        bool isOutput = false;
    };

    const Tensor& at(Value value) const { return tensors_[value.node][value.index]; }
    RealRange limitsFor(NodeId reader) const;

    const Graph& graph_;
    std::vector<std::vector<Tensor>> tensors_;
};

/// A hash of the keys and of the constants that their ops read. It does not depend on the layout of
/// the inputs and outputs.
Digest fingerprintOf(const Activations& activations);

/// A hash of each dense layer's weights, by their key.
std::map<std::string, Digest> matricesOf(const Activations& activations);

} // namespace circlet::passes
