#pragma once

#include "backend/writer.h"
#include "ir/graph/module.h"

#include <unordered_map>

namespace circlet::backend {

/// Hands out tensor names of the form `scope::role`, unique within the file.
class Names {
public:
    /// Keeps the names of the entry points' inputs and outputs for them.
    explicit Names(const Module& module);

    /// A name for a tensor that `node` makes or is served by. Later ones get `_1`, `_2`, ...
    std::string claim(const Node& node, std::string_view role);

    /// For each name that was claimed, the ONNX node behind it.
    TensorOrigins origins() && { return std::move(origins_); }

private:
    std::string unique(const std::string& wanted);

    TensorOrigins origins_;
    std::unordered_map<std::string, int> timesWanted_;
};

/// What `operand` is to `node`: `weight`, `bias`, or the op and its field, as in `mul.rhs`.
std::string roleOfOperand(const Node& node, Value operand, std::string_view operatorRole);

} // namespace circlet::backend
