#pragma once

#include "ir/type.h"

#include <string>
#include <string_view>
#include <vector>

namespace onnx {
class GraphProto;
}

// Cuts a graph at named tensors before it is imported, so what is cut off need not be convertible.
namespace circlet::frontend {

/// The names in `lists`, in order and without repeats. Commas divide a list unless it is the name
/// of a tensor itself. Fails with a usage error if the graph lacks one.
std::vector<std::string> tensorsListed(const onnx::GraphProto& graph,
                                       const std::vector<std::string>& lists,
                                       std::string_view flag);

/// Makes these the outputs, in this order.
void setOutputs(onnx::GraphProto& graph, const std::vector<std::string>& names);

/// Makes these the first inputs, in this order. `types` has what is known of those that are not
/// inputs yet; the others keep what the model declares.
void setInputs(onnx::GraphProto& graph, const std::vector<std::string>& names,
               const std::map<std::string, Type>& types);

/// Drops the nodes and inputs that no output depends on, but for the inputs in `kept`. Returns
/// those of `kept` that it would have dropped.
std::vector<std::string> dropUnused(onnx::GraphProto& graph, const std::vector<std::string>& kept);

} // namespace circlet::frontend
