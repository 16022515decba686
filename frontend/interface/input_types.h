#pragma once

#include "frontend/import.h"
#include "ir/ops/structure.h"

namespace onnx {
class GraphProto;
class ValueInfoProto;
} // namespace onnx

namespace circlet::frontend {

/// The symbol for a dynamic dim that the model does not name.
std::string blankDimName(std::string_view input, int axis);

/// A graph's inputs, less those that only restate an initializer.
std::vector<const onnx::ValueInfoProto*> fedInputs(const onnx::GraphProto& graph);

InputNames namesIn(const onnx::GraphProto& graph, const ImportOptions& options);

/// Fails with a usage error if --dim, --shape or --value names what the graph's inputs do not have.
void requireSizesApply(const onnx::GraphProto& graph, const ImportOptions& options);

/// The model's inputs, with the user's sizes filled in and a symbol for each other axis.
/// One that cannot be imported adds to `diagnostics` and leaves a gap.
std::vector<std::optional<InputOp>>
inputsOf(const onnx::GraphProto& graph, const ImportOptions& options, Diagnostics& diagnostics);

} // namespace circlet::frontend
