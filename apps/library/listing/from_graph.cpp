#include "apps/library/listing/from_graph.h"

#include "backend/names.h"
#include "checkers/cost.h"
#include "ir/ops/network.h"
#include "ir/ops/packed_weight.h"
#include "ir/ops/structure.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet {
namespace {

using namespace backend;
using AttributeValue = decltype(Attribute::value);

/// A symbol's name is the model's text, and may hold anything.
std::string dimText(const Dim& size) {
    std::string text = toString(size);
    const bool isPlain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
    return isPlain ? text : fmt::format("{:?}", text);
}

AttributeValue valueOf(const Dims& sizes) {
    if (!isStatic(sizes)) {
        return toString(sizes);
    }
    Ints numbers;
    std::ranges::transform(sizes, std::back_inserter(numbers), &Dim::value);
    return numbers;
}

/// Nothing for operands, regions and what only repeats the types of the results.
std::optional<AttributeValue> valueOf(FieldRef field) {
    using Result = std::optional<AttributeValue>;
    return std::visit(
        Overloaded{
            [](const EnumField& choice) -> Result { return choice.names[*choice.value]; },
            [](Axis* axis) -> Result { return std::int64_t{axis->index}; },
            [](Permutation* order) -> Result { return order->axes; },
            [](Dim* size) -> Result {
                return size->isStatic() ? AttributeValue(size->value()) : toString(*size);
            },
            [](double* number) -> Result { return static_cast<float>(*number); },
            []<class T>(T* value) -> Result {
                if constexpr (std::derived_from<T, Dims>) {
                    return valueOf(*value);
                } else if constexpr (std::constructible_from<AttributeValue, T>) {
                    return *value;
                } else {
                    return std::nullopt;
                }
            },
        },
        field);
}

/// With the op's name and its settings. A kind joins the name, as in `binary.Add`.
ListedOperator operatorFor(const Op& op) {
    std::map<std::string_view, std::optional<AttributeValue>> defaults;
    Op(op.info()).readFields(
        [&](std::string_view name, FieldRef field) { defaults[name] = valueOf(field); });

    ListedOperator listed{.name = std::string(op.traits().name)};
    op.readFields([&](std::string_view name, FieldRef field) {
        const auto value = valueOf(field);
        // An axis or a real number says something even at its default.
        const bool isTelling =
            std::holds_alternative<Axis*>(field) || std::holds_alternative<double*>(field);
        if (name == "kind") {
            listed.name += "." + std::get<std::string>(value.value());
        } else if (isTelling || value != defaults[name]) {
            listed.options.push_back({std::string(name), value.value()});
        }
    });
    return listed;
}

ListedTensor tensorFor(const Type& type) {
    ListedTensor tensor{.dtype = std::string(toString(type.dtype)),
                        .quantization = type.quantization};
    for (const Dim& size : type.shape) {
        if (size.isStatic()) {
            tensor.shape.emplace_back(size.value());
        } else {
            tensor.shape.emplace_back(dimText(size));
        }
    }
    return tensor;
}

class GraphLister {
public:
    GraphLister(const Graph& graph, Listing& listing, Names& names, std::size_t& buffers)
        : graph_(graph), listing_(listing), names_(names), buffers_(buffers) {}

    /// Adds the graph to the listing, before its regions, and returns its index.
    std::size_t list(std::string label) {
        const std::size_t index = listing_.subgraphs.size();
        listing_.subgraphs.emplace_back();
        listed_.label = std::move(label);
        for (const Output& output : graph_.outputs) {
            outputNames_.try_emplace(output.value, output.name);
        }
        for (NodeId id = 0; id < graph_.size(); ++id) {
            const Node& node = graph_.node(id);
            if (const auto* input = node.op.as<InputOp>()) {
                const bool isNamed = !input->name.empty();
                listed_.inputs.push_back(
                    add({id}, isNamed ? input->name : names_.claim(node, "input")));
            } else if (!node.op.is<ConstOp>() && !node.op.is<PackedWeightOp>()) {
                addOperator(id);
            }
        }
        for (const auto& [name, value] : graph_.outputs) {
            listed_.outputs.push_back(operand(value, graph_.node(value.node), "result"));
        }
        listing_.subgraphs[index] = std::move(listed_);
        return index;
    }

private:
    void addOperator(NodeId id) {
        const Node& node = graph_.node(id);
        const std::string_view role = node.op.traits().name;
        ListedOperator op = operatorFor(node.op);
        // A dynamic dim counts as 1, as it does in the listing of a file.
        op.multiplyAdds = checkers::multiplyAddsOf(node, graph_, 1);
        if (node.origin) {
            op.scope = node.origin->modulePath;
            op.origin = node.origin->op.empty()
                            ? ""
                            : fmt::format("{} '{}'", node.origin->op, node.origin->node);
        }
        for (const Value value : node.dependencies()) {
            op.inputs.push_back(operand(value, node, role));
        }
        for (std::uint32_t index = 0; index < node.types.size(); ++index) {
            op.outputs.push_back(add({id, index}, nameFor({id, index}, node, role)));
        }
        node.op.readFields([&](std::string_view name, FieldRef field) {
            if (Region* const* region = std::get_if<Region*>(&field)) {
                const std::string label = names_.claim(node, name);
                op.subgraphs.push_back(
                    GraphLister(***region, listing_, names_, buffers_).list(label));
                op.options.push_back({std::string(name), label});
            }
        });
        listed_.operators.push_back(std::move(op));
    }

    /// Only a constant is not yet there; it is named after its first reader.
    TensorIndex operand(Value value, const Node& reader, std::string_view role) {
        if (const auto known = indices_.find(value); known != indices_.end()) {
            return known->second;
        }
        const TensorIndex index =
            add(value, nameFor(value, reader, roleOfOperand(reader, value, role)));
        ListedTensor& tensor = listed_.tensors[index];
        if (const auto* encoded = graph_.producer<PackedWeightOp>(value)) {
            tensor.dtype = nameOf(encoded->format);
            tensor.data = {encoded->bytes, buffers_++};
        } else {
            tensor.data = {graph_.producer<ConstOp>(value)->value, buffers_++};
        }
        return index;
    }

    std::string nameFor(Value value, const Node& owner, std::string_view role) {
        const auto output = outputNames_.find(value);
        const bool isPublic = output != outputNames_.end() && !output->second.empty();
        return isPublic ? output->second : names_.claim(owner, role);
    }

    TensorIndex add(Value value, const std::string& name) {
        ListedTensor& tensor = listed_.tensors.emplace_back(tensorFor(graph_.type(value)));
        tensor.name = name;
        tensor.label = name;
        return indices_[value] = static_cast<TensorIndex>(listed_.tensors.size() - 1);
    }

    const Graph& graph_;
    Listing& listing_;
    Names& names_;
    std::size_t& buffers_; ///< How many constants the listing has so far.
    ListedGraph listed_;
    std::map<Value, TensorIndex> indices_;
    std::map<Value, std::string> outputNames_;
};

} // namespace

Listing listGraph(const Graph& graph) {
    Listing listing{.format = "ir"};
    Names names(graph);
    std::size_t buffers = 0;
    GraphLister(graph, listing, names, buffers).list("main");
    return listing;
}

} // namespace circlet
