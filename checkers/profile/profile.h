#pragma once

#include "checkers/kernel.h"
#include "checkers/profile/condition.h"

#include <set>

namespace circlet::checkers {

using OpNames = std::set<std::string, std::less<>>;

struct Limit {
    OpNames ops; ///< Core ops and ONNX ops. If there are none, all that the device is given.
    std::string code;
    std::string hint;
    Condition when;
    Condition require;
    Obstacles obstacles;    ///< If there are none, they follow from the offending facts.
    bool bindsHost = false; ///< Whether the host has it too, so that breaking it is a blocker.
};

/// A limit that a node does not provably keep.
struct Violation {
    std::string code;
    std::string hint;
    Facts values; ///< The offending ones.
    Obstacles obstacles;
    bool bindsHost = false;

    bool operator==(const Violation&) const = default;
};
using Violations = std::vector<Violation>;

/// What an accelerator can run, as its user describes it. It only ever narrows a Target.
struct Profile {
    std::string name;
    std::string target; ///< The one that it describes a device of; empty for any.
    /// Whether a processor beside the device runs what it rejects, and all control flow.
    bool hasHost = true;
    /// The ONNX ops that the device takes as they were written, whatever they become in the file.
    OpNames opaqueOps;
    std::vector<Limit> limits;
    /// Whether loops of static length become straight code, unless the user keeps them.
    bool unrollsLoops = false;
    /// The narrowest type that it computes floats in, if it has float kernels of its own.
    std::optional<DType> floats = std::nullopt;
    /// Its widest integers, to which the user may let the model's be narrowed.
    DType integers = DType::I64;
    /// If it runs only so many segments, those with the most operators.
    std::optional<std::int64_t> maxSegments = std::nullopt;

    /// `kernel` is the target's for the node, if it has one.
    Violations judge(const Node& node, const GraphView& graph,
                     const std::optional<Kernel>& kernel) const;
    Violations judge(const SourceNode& node) const;
    /// Those of all the limits that the kernel breaks, in the order in which to try remedies.
    Obstacles obstaclesOf(const Candidate& candidate) const;
};

/// Such as `strides = [32, 1]`.
std::string valuesText(const Violation& violation);

} // namespace circlet::checkers
