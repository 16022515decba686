#include "frontend/graph/custom_operator.h"

#include "frontend/graph/graph_importer.h"
#include "frontend/interface/onnx_types.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"

#include <flatbuffers/flexbuffers.h>
#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include <set>

namespace circlet::frontend {
namespace {

using Proto = onnx::AttributeProto;

void writeValue(const Proto& attribute, flexbuffers::Builder& out) {
    const auto list = [&](const auto& items) {
        out.Vector([&] {
            for (const auto& item : items) {
                out.Add(item);
            }
        });
    };
    switch (attribute.type()) {
    case Proto::INT:
        return out.Int(attribute.i());
    case Proto::FLOAT:
        return out.Float(attribute.f());
    case Proto::STRING:
        return out.Add(attribute.s());
    case Proto::INTS:
        return list(attribute.ints());
    case Proto::FLOATS:
        return list(attribute.floats());
    case Proto::STRINGS:
        return list(attribute.strings());
    default:
        fail(Reason::UnsupportedAttribute,
             "the attribute '{}' is of type {}; a custom operator takes numbers, texts and lists",
             attribute.name(), Proto::AttributeType_Name(attribute.type()));
    }
}

/// A FlexBuffers map, as the runtimes' own custom kernels read it.
Constant optionsOf(const onnx::NodeProto& node) {
    flexbuffers::Builder out;
    std::set<std::string_view> keys;
    out.Map([&] {
        for (const Proto& attribute : node.attribute()) {
            require(keys.insert(attribute.name().c_str()).second,
                    "the attribute '{}' is given twice", attribute.name());
            out.Key(attribute.name().c_str());
            writeValue(attribute, out);
        }
    });
    out.Finish();
    const auto bytes = std::as_bytes(std::span(out.GetBuffer()));
    return Constant::fromBytes(DType::U8, {std::ssize(bytes)}, {bytes.begin(), bytes.end()});
}

} // namespace

std::string qualifiedName(std::string_view domain, std::string_view op) {
    return canonicalDomain(domain).empty() ? std::string(op) : fmt::format("{}.{}", domain, op);
}

std::optional<Type> declaredType(std::string_view name, const NameScope& scope, GraphImporter& b) {
    const auto found = scope.declaredTypes.find(name);
    if (found == scope.declaredTypes.end()) {
        return scope.parent ? declaredType(name, *scope.parent, b) : std::nullopt;
    }
    const auto& declared = found->second->tensor_type();
    if (!declared.has_shape()) {
        return std::nullopt;
    }
    try {
        Type type{toDType(declared.elem_type())};
        for (const auto& dim : declared.shape().dim()) {
            const auto given = b.options().dims.find(dim.dim_param());
            Interval sizes =
                given != b.options().dims.end() ? given->second : Interval{0, limits::kDim};
            if (dim.dim_value() > 0) {
                sizes = Interval::exactly(dim.dim_value());
            }
            type.shape.push_back(sizes.lo == sizes.hi ? Dim(sizes.lo) : b.freshSymbol(sizes));
        }
        return type;
    } catch (const Error&) {
        return std::nullopt;
    }
}

void bindDeclaredSizes(const Expr& result) {
    Builder& b = result.builder();
    for (int axis = 0; axis < result.rank(); ++axis) {
        if (!result.dim(axis).isStatic()) {
            b.addAll(BindOp{slice(b.add(ShapeOfOp{result}), 0, axis, 1), result.dim(axis)});
        }
    }
}

Exprs importCustom(const onnx::NodeProto& node, const OnnxNode::Inputs& inputs,
                   const NameScope& scope, GraphImporter& b) {
    CustomOp op{.name = node.op_type(), .options = optionsOf(node)};
    for (std::size_t position = 0; position < inputs.size(); ++position) {
        if (const std::optional<Datum>& input = inputs[position]) {
            if (op.inputs.size() < position) {
                fail(Reason::UnsupportedInput,
                     "only a custom operator's last inputs may be absent");
            }
            op.inputs.push_back(input->tensor());
        }
    }
    for (const std::string& name : node.output()) {
        const auto type = declaredType(name, scope, b);
        if (!type) {
            fail(Reason::UndeclaredResult, "the model declares no element type and shape for '{}'",
                 name);
        }
        op.results.push_back(*type);
    }
    require(!op.results.empty(), "it has no output");
    Exprs results = b.addAll(op);
    std::ranges::for_each(results, bindDeclaredSizes);
    return results;
}

} // namespace circlet::frontend
