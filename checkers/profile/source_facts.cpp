// The facts of an ONNX op as the user wrote it: its attributes and constant inputs, and a few that
// follow from them.
#include "checkers/profile/tensor_facts.h"

#include <algorithm>
#include <array>

namespace circlet::checkers {
namespace {

/// Those of a setting's values that are of type T.
template <class T>
std::vector<T> settingOf(const SourceNode& node, std::string_view name) {
    std::vector<T> values;
    if (const auto found = node.settings.find(name); found != node.settings.end()) {
        for (const auto& value : found->second.value_or(std::vector<SourceNode::Setting>())) {
            if (const T* wanted = std::get_if<T>(&value)) {
                values.push_back(*wanted);
            }
        }
    }
    return values;
}

Shape firstShapeOf(const std::vector<SourceTensor>& tensors) {
    return tensors.empty() ? Shape() : tensors.front().type.value_or(Type()).shape;
}

bool isDepthwise(const SourceNode& node) {
    const Ints groups = settingOf<std::int64_t>(node, "group");
    const Shape image = firstShapeOf(node.inputs);
    return groups.size() == 1 && groups.front() > 1 && image.size() > 1 &&
           image[1] == groups.front();
}

/// Whether each label is in two or three of the terms, once in each, and one is summed over.
bool isMatrixProduct(const SourceNode& node) {
    const std::vector<std::string> equations = settingOf<std::string>(node, "equation");
    if (equations.size() != 1 || node.inputs.size() != 2) {
        return false;
    }
    std::map<char, std::array<int, 3>> counts;
    std::size_t term = 0;
    for (const char letter : equations.front()) {
        if (letter == ',' || letter == '>') {
            ++term;
        } else if (std::isalpha(static_cast<unsigned char>(letter)) != 0) {
            ++counts[letter].at(std::min<std::size_t>(term, 2));
        }
    }
    const bool isImplicit = term < 2; // Then the result has the labels that come once.
    bool contracts = false;
    for (const auto& [label, count] : counts) {
        const auto [left, right, result] = count;
        if (left > 1 || right > 1 || (left + right + result < 2 && !isImplicit)) {
            return false;
        }
        contracts = contracts || (left + right == 2 && result == 0);
    }
    return contracts;
}

struct DerivedFact {
    std::string_view op;
    const char* name;
    bool (*holds)(const SourceNode&);
};

constexpr auto kDerivedFacts = std::to_array<DerivedFact>({
    {"Conv", "depthwise", isDepthwise},
    {"ConvTranspose", "depthwise", isDepthwise},
    {"Einsum", "matrix_product", isMatrixProduct},
});

/// The axes along which a PRelu's slope varies, counted from the end.
Ints slopeAxesOf(const SourceNode& node) {
    const Shape slope = node.inputs.back().type.value_or(Type()).shape;
    Ints axes = range(-std::ssize(slope), 0);
    std::erase_if(axes, [&](std::int64_t axis) { return slope[std::ssize(slope) + axis] == 1; });
    return axes;
}

Ints axesOf(const SourceNode& node, const Shape& input) {
    Ints axes =
        concatenated(settingOf<std::int64_t>(node, "axis"), settingOf<std::int64_t>(node, "axes"));
    const Ints order = settingOf<std::int64_t>(node, "perm");
    const bool isUnstated = axes.empty() && order.empty();
    const std::string& op = node.origin.op;
    for (std::int64_t axis = 0; axis < std::ssize(input); ++axis) {
        const bool byDefault = op.starts_with("Reduce") || (op == "Squeeze" && input[axis] == 1) ||
                               (op == "Transpose" && (2 * axis) + 1 != std::ssize(input));
        if (isUnstated ? byDefault : axis < std::ssize(order) && order[axis] != axis) {
            axes.push_back(axis);
        }
    }
    if (op == "PRelu" && !node.inputs.empty()) {
        axes = slopeAxesOf(node);
    }
    for (std::int64_t& axis : axes) {
        axis += axis < 0 ? std::ssize(input) : 0;
    }
    return axes;
}

TensorView viewOf(const SourceNode& node) {
    TensorView view{.op = node.origin.op,
                    .channelAxis = 1,
                    .result = firstShapeOf(node.outputs),
                    .extent = firstShapeOf(node.inputs)};
    view.axes = axesOf(node, view.extent);
    for (const SourceTensor& output : node.outputs) {
        if (output.type) {
            view.results.push_back(*output.type);
        }
    }
    const bool isConvolution = view.op == "Conv" || view.op == "ConvTranspose";
    for (const SourceTensor& input : node.inputs) {
        view.inputCount += input.name.empty() ? 0 : 1;
        if (input.type) {
            view.operands.push_back(*input.type);
        }
        if (input.type && !input.isConstant) {
            const bool isParameter = isConvolution && &input != &node.inputs.front();
            (isParameter ? view.parameters : view.activations).push_back(*input.type);
        }
    }
    return view;
}

} // namespace

Facts factsOf(const SourceNode& node) {
    Facts facts = factsOf(viewOf(node));
    for (const auto& [name, values] : node.settings) {
        Fact fact = values ? Fact() : Fact{RunTimeValue{}};
        for (const auto& value : values.value_or(std::vector<SourceNode::Setting>())) {
            fact.push_back(std::visit(Overloaded{
                                          [](std::int64_t whole) { return FactValue(Dim(whole)); },
                                          [](const auto& other) { return FactValue(other); },
                                      },
                                      value));
        }
        facts.try_emplace(name, std::move(fact));
    }
    for (const auto& [op, name, holds] : kDerivedFacts) {
        if (op == node.origin.op) {
            facts[name] = {Dim(holds(node) ? 1 : 0)};
        }
    }
    return facts;
}

Vocabulary derivedVocabularyOf(std::string_view onnxOp) {
    Vocabulary vocabulary;
    for (const DerivedFact& derived : kDerivedFacts) {
        if (derived.op == onnxOp) {
            vocabulary[derived.name] = {};
        }
    }
    return vocabulary;
}

} // namespace circlet::checkers
