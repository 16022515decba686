#pragma once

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
};

/// A limit that a node does not provably keep.
struct Violation {
    std::string code;
    std::string hint;
    Facts values; ///< The offending ones.

    bool operator==(const Violation&) const = default;
};
using Violations = std::vector<Violation>;

/// What an accelerator can run, as its user describes it. It only ever narrows a Target.
struct Profile {
    std::string name;
    /// The ONNX ops that the device takes as they were written, whatever they become in the file.
    OpNames opaqueOps;
    std::vector<Limit> limits;

    Violations judge(const Node& node, const GraphView& graph) const;
    Violations judge(const SourceNode& node) const;
};

/// Such as `strides = [32, 1]`.
std::string valuesText(const Violation& violation);

} // namespace circlet::checkers
