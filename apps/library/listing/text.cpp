#include "apps/library/listing/text.h"

#include "backend/reader/elements.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet {
namespace {

using namespace backend;

/// Enough for the paddings of an image.
constexpr std::int64_t kMaxShownValues = 8;

template <class Number>
std::string valueText(const std::vector<Number>& values) {
    if (std::ssize(values) <= kMaxShownValues) {
        return fmt::format("[{}]", fmt::join(values, ", "));
    }
    const Digest hash = Digest().addBytes(std::as_bytes(std::span(values)));
    return fmt::format("[{} values #{}]", values.size(), hashText(hash));
}

std::string valueText(const std::string& text) {
    return nameText(text);
}

template <class Number>
std::string valueText(Number value) {
    return fmt::to_string(value);
}

Attributes attributesOf(const Quantization& quantization) {
    const auto& [scales, zeroPoints, axis] = quantization;
    Attributes attributes;
    if (scales.size() == 1) {
        attributes.push_back({"scale", scales.front()});
    } else if (!scales.empty()) {
        attributes.push_back({"axis", axis});
        attributes.push_back({"scales", scales});
    }
    if (!zeroPoints.empty()) {
        const bool isUniform =
            std::ranges::count(zeroPoints, zeroPoints[0]) == std::ssize(zeroPoints);
        attributes.push_back(isUniform ? Attribute{"zero", zeroPoints[0]}
                                       : Attribute{"zeros", zeroPoints});
    }
    return attributes;
}

/// The values of a scalar, or of a few sizes or axes. These say more than a name and a hash.
std::optional<std::string> valuesText(const ListedTensor& tensor) {
    const bool isReal = tensor.dtype == "f32";
    const bool isIndex = tensor.dtype == "i32" || tensor.dtype == "i64" || tensor.dtype == "bool";
    const auto elements = ElementReader::of(tensor);
    if (!(isReal || isIndex) || tensor.quantization || !elements ||
        elements->size() > (isReal ? 1 : kMaxShownValues)) {
        return std::nullopt;
    }
    const std::vector<double> values = elements->read(0, elements->size());
    if (isReal) {
        return values.empty() ? "{}" : fmt::format("{{{}}}", static_cast<float>(values.front()));
    }
    // Lanes of doubles would round the widest integers.
    if (tensor.dtype == "i64") {
        const Constant exact =
            Constant::fromBytes(DType::I64, {elements->size()}, tensor.data->contents.bytes());
        return fmt::format("{{{}}}", fmt::join(exact.integers(), ", "));
    }
    return fmt::format("{{{:.0f}}}", fmt::join(values, ", "));
}

class GraphPrinter {
public:
    explicit GraphPrinter(const ListedGraph& graph)
        : graph_(graph), isDeclared_(graph.tensors.size()) {}

    std::string print() && {
        std::string text = fmt::format("subgraph {}\n", nameText(graph_.label));
        for (const TensorIndex input : graph_.inputs) {
            text += fmt::format("  input {}\n", declaration(input));
        }
        for (const ListedOperator& op : graph_.operators) {
            text += fmt::format("  {}\n", line(op));
        }
        for (const TensorIndex output : graph_.outputs) {
            text += fmt::format("  output {}\n", declaration(output));
        }
        for (TensorIndex index = 0; index < std::ssize(graph_.tensors); ++index) {
            if (!isDeclared_[index]) {
                text += fmt::format("  unused {}\n", declaration(index));
            }
        }
        return text;
    }

private:
    std::string line(const ListedOperator& op) {
        std::vector<std::string> operands;
        for (const TensorIndex input : op.inputs) {
            operands.push_back(input == kOmitted ? "_" : operand(input));
        }
        std::vector<std::string> results;
        for (const TensorIndex output : op.outputs) {
            results.push_back(output == kOmitted ? "_" : declaration(output));
        }
        return fmt::format("{}({}){}{}{}", nameText(op.name), fmt::join(operands, ", "),
                           op.options.empty() ? "" : " {" + attributesText(op.options) + "}",
                           results.empty() ? "" : " -> ", fmt::join(results, ", "));
    }

    std::string operand(TensorIndex index) {
        const ListedTensor& tensor = graph_.tensors[index];
        // Such constants are shared widely, under a name that depends on who reads them first.
        if (const auto values = valuesText(tensor)) {
            isDeclared_[index] = true;
            return typeText(tensor) + *values;
        }
        return isDeclared_[index] && !tensor.data ? nameText(tensor.label) : declaration(index);
    }

    std::string declaration(TensorIndex index) {
        const ListedTensor& tensor = graph_.tensors[index];
        isDeclared_[index] = true;
        return fmt::format("{} {}{}{}", nameText(tensor.label), typeText(tensor),
                           tensor.data ? " " : "", dataText(tensor));
    }

    const ListedGraph& graph_;
    std::vector<bool> isDeclared_;
};

std::string signatureText(const ListedSignature& signature, const ListedGraph& graph) {
    std::string text =
        fmt::format("signature {} of {}\n", nameText(signature.key), nameText(graph.label));
    const auto add = [&](std::string_view kind, const ListedSignature::Endpoints& endpoints) {
        for (const auto& [name, tensor] : endpoints) {
            text += fmt::format("  {} {} = {}\n", kind, nameText(name),
                                nameText(graph.tensors[tensor].label));
        }
    };
    add("input", signature.inputs);
    add("output", signature.outputs);
    return text;
}

} // namespace

std::string nameText(std::string_view name) {
    const auto isPlain = [](char letter) {
        return letter > ' ' && letter <= '~' &&
               std::string_view("\"\\,(){}#=").find(letter) == std::string_view::npos;
    };
    const bool isBare = !name.empty() && name != "_" && std::ranges::all_of(name, isPlain);
    return isBare ? std::string(name) : fmt::format("{:?}", name);
}

std::string attributesText(const Attributes& attributes) {
    std::vector<std::string> parts;
    for (const auto& [name, value] : attributes) {
        parts.push_back(nameText(name) + "=" +
                        std::visit([](const auto& held) { return valueText(held); }, value));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string shapeText(const ListedTensor& tensor) {
    std::vector<std::string> dims;
    for (const auto& dim : tensor.shape) {
        dims.push_back(std::visit([](const auto& size) { return fmt::to_string(size); }, dim));
    }
    return fmt::format("{}[{}]", tensor.dtype, fmt::join(dims, ", "));
}

std::string typeText(const ListedTensor& tensor) {
    const Attributes attributes =
        concatenated(attributesOf(tensor.quantization), tensor.attributes);
    return shapeText(tensor) + (attributes.empty() ? "" : "{" + attributesText(attributes) + "}");
}

std::string dataText(const ListedTensor& tensor) {
    return tensor.data ? valuesText(tensor).value_or("#" + hashText(tensor.data->hash)) : "";
}

std::string listingText(const Listing& listing) {
    std::string text = fmt::format("format {}\n", listing.format);
    for (const ListedGraph& graph : listing.subgraphs) {
        text += GraphPrinter(graph).print();
    }
    for (const ListedSignature& signature : listing.signatures) {
        text += signatureText(signature, listing.subgraphs[signature.subgraph]);
    }
    for (const auto& [name, data] : listing.metadata) {
        text +=
            fmt::format("metadata {}{}\n", nameText(name), data ? " #" + hashText(data->hash) : "");
    }
    return text;
}

} // namespace circlet
