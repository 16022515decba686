#pragma once

#include <string>
#include <string_view>

namespace onnx {
class NodeProto;
}

namespace circlet::frontend {

/// The module that a node belongs to, such as `encoder/layer.0/attention`, as far as its exporter
/// recorded one; otherwise the module of `weightName`. May be empty.
std::string modulePathOf(const onnx::NodeProto& node, std::string_view weightName);

} // namespace circlet::frontend
