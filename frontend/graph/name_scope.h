#pragma once

#include "frontend/graph/datum.h"

#include <unordered_map>

namespace onnx {
class AttributeProto;
class GraphProto;
class SparseTensorProto;
class TensorProto;
class TypeProto;
} // namespace onnx

namespace circlet::frontend {

/// The names that the nodes of one graph or function body can use.
struct NameScope {
    struct Binding {
        /// An initializer is imported when a node first needs it. Nothing stands for an optional
        /// input that a function's caller left out.
        std::variant<std::monostate, Datum, const onnx::TensorProto*,
                     const onnx::SparseTensorProto*>
            value;
        bool guessed = false; ///< See Origin.
    };

    const NameScope* parent = nullptr; ///< Null for the main graph and for function bodies.
    std::unordered_map<std::string_view, Binding> values;
    std::unordered_map<std::string_view, const onnx::TypeProto*> declaredTypes;
    std::map<std::string_view, std::int64_t> opsets;
    std::map<std::string_view, const onnx::AttributeProto*> arguments; ///< Of the function call.
    /// The node that a standard op's body stands for. Its nodes all come from there.
    OriginPtr expanding;
    /// The scope of the call to a model's own function.
    std::string path;

    /// A scope for a subgraph of this one.
    NameScope nested() const {
        return {.parent = this,
                .opsets = opsets,
                .arguments = arguments,
                .expanding = expanding,
                .path = path};
    }
    /// Adds the graph's initializers and its declared types.
    void declare(const onnx::GraphProto& graph);
    void define(std::string_view name, Binding binding);

    /// Fails if no enclosing scope defines the name.
    const Binding& lookUp(std::string_view name) const;
    /// The attribute itself or, in a function body, the caller's that it refers to, if any.
    const onnx::AttributeProto* resolve(const onnx::AttributeProto& attribute) const;
};

/// The standard domain has two spellings.
inline std::string_view canonicalDomain(std::string_view domain) {
    return domain == "ai.onnx" ? "" : domain;
}

} // namespace circlet::frontend
