#pragma once

#include "ir/constant/constant.h"
#include "ir/support/diagnostics.h"
#include "ir/type.h"

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace circlet {

/// A tensor of the ONNX model, under its own name.
struct SourceTensor {
    std::string name;
    std::optional<Type> type; ///< None if it is no tensor, or follows a node that was refused.
    std::optional<Constant> value;
    bool isConstant = false; ///< Also true, without a value, for weights that are dequantised.
    bool isTensor = true;    ///< False for a sequence, and for an optional that is empty.
};

/// An ONNX node as the user wrote it, for the reports and limits that speak of the model and not
/// of what it is converted to.
struct SourceNode {
    using Setting = std::variant<std::int64_t, double, std::string>;

    Origin origin;
    /// Each `Origin::position` that it has had: a loop's body is imported several times.
    std::vector<int> positions;
    /// The node of whose subgraph or function it is a part, as an index into the same list.
    std::optional<std::size_t> parent;
    std::vector<SourceTensor> inputs;
    std::vector<SourceTensor> outputs;
    /// Its attributes, with their defaults, and its small constant inputs, by ONNX's names for
    /// them. An input that is not a small constant has no list.
    std::map<std::string, std::optional<std::vector<Setting>>, std::less<>> settings;
    std::string domain; ///< Empty for ONNX's own.
};

} // namespace circlet
