#include "frontend/graph/module_paths.h"

#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <ranges>

namespace circlet::frontend {
namespace {

using Parts = std::vector<std::string>;

Parts split(std::string_view text, char separator) {
    Parts parts;
    for (const auto part : std::views::split(text, separator)) {
        parts.emplace_back(part.begin(), part.end());
    }
    return parts;
}

/// From a PyTorch module path: `layers.0.attn` is `layers.0`, `attn`.
Parts fromDottedPath(std::string_view path) {
    Parts parts;
    for (std::string& part : split(path, '.')) {
        if (!parts.empty() && part.find_first_not_of("0123456789") == std::string::npos) {
            parts.back() += "." + part;
        } else {
            parts.push_back(std::move(part));
        }
    }
    return parts;
}

/// From the dynamo exporter's `['', 'layers', 'layers.0', 'relu_3']`, whose last entry is the op.
Parts fromNameScopes(std::string_view list) {
    const Parts pieces = split(list, '\'');
    return pieces.size() >= 5 ? fromDottedPath(pieces[pieces.size() - 4]) : Parts{};
}

/// From `/layer2/layer2.0/Conv`, where TorchScript repeats a container's name in its children's.
Parts fromNodeName(std::string_view name) {
    Parts parts;
    for (std::string& part : split(name.substr(0, name.rfind('/')), '/')) {
        if (!parts.empty() && part.starts_with(parts.back() + ".")) {
            parts.pop_back();
        }
        parts.push_back(std::move(part));
    }
    return parts;
}

Parts partsOf(const onnx::NodeProto& node, std::string_view weightName) {
    for (const auto& entry : node.metadata_props()) {
        if (entry.key() == "pkg.torch.onnx.name_scopes") {
            return fromNameScopes(entry.value());
        }
    }
    if (node.name().find('/') != std::string::npos) {
        return fromNodeName(node.name());
    }
    const std::size_t lastDot = weightName.rfind('.');
    return lastDot != std::string_view::npos ? fromDottedPath(weightName.substr(0, lastDot))
                                             : Parts{};
}

} // namespace

std::string modulePathOf(const onnx::NodeProto& node, std::string_view weightName) {
    Parts parts = partsOf(node, weightName);
    std::erase(parts, "");
    return fmt::to_string(fmt::join(parts, "/"));
}

} // namespace circlet::frontend
