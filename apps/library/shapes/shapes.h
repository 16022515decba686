#pragma once

#include "apps/library/options/options.h"

namespace circlet {

struct ShapedTensor {
    std::string name;
    std::optional<Type> type; ///< None if it follows a node that was refused.
    bool isConstant = false;
};
using ShapedTensors = std::vector<ShapedTensor>;

struct ShapeReport {
    Diagnostics diagnostics;
    ShapedTensors inputs;
    ShapedTensors outputs;
    ShapedTensors tensors;              ///< Inputs and outputs too. Each name comes once.
    std::map<std::string, Dim> symbols; ///< The inputs'.
    std::vector<std::string> conditions;
    std::vector<std::string> program;
};

/// The ONNX model's own shapes, which depend on no target. Throws an Error for a file or options
/// that cannot be used at all.
ShapeReport inferModelShapes(const ConvertOptions& options);

/// The least and the greatest value of a size. `hi` is INT64_MAX if it grows with a symbol that
/// has no bound of its own.
Interval rangeOf(const Dim& size);

} // namespace circlet
