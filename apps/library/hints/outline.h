#pragma once

#include "apps/library/convert.h"

namespace circlet {

/// What hints need to know of a refused model, under the model's own names.
struct Outline {
    struct DynamicDim {
        std::string name; ///< As --dim takes it.
        bool isLeading = false;
    };
    struct Tensor {
        std::string name;
        std::optional<int> likelyRank;
    };

    bool hasUncheckedNodes = false;
    std::vector<DynamicDim> dims;
    std::vector<Tensor> untypedInputs;
    std::vector<std::string> outputs;
    std::set<std::string> unknownOperators; ///< As --custom takes them.
    /// The results of the part that no blocker leads to, if any of it is left.
    std::vector<std::string> beforeBlockers;
    /// The results of blocked nodes that other nodes read, and those of them without a known type.
    std::vector<std::string> afterBlockers;
    std::vector<Tensor> untypedAfterBlockers;
};

/// What may keep a decoder from a fixed cache.
struct DecoderOutline {
    std::vector<std::string> switches;   ///< The inputs that hold one bool.
    std::set<std::string> sideDims;      ///< Neither the batch, nor a number of tokens.
    std::vector<std::string> ownOutputs; ///< The logits and the caches.
};

/// `graph` has its shapes solved, and no fixed cache yet.
DecoderOutline decoderOutlineOf(const Graph& graph);

/// The conversion must have described its nodes.
Outline outlineOf(const PartialConversion& refused);

} // namespace circlet
