#pragma once

#include "ir/graph/graph.h"
#include "ir/source_node.h"

// What a profile can ask about a node. docs/profiles.md lists the facts.
namespace circlet::checkers {

/// A value that only running the model tells.
struct RunTimeValue {
    bool operator==(const RunTimeValue&) const = default;
};

/// Truth values are 0 and 1, as in ONNX.
using FactValue = std::variant<RunTimeValue, Dim, double, std::string>;
/// A single value is a list of one. What a node does not have is an empty list.
using Fact = std::vector<FactValue>;
using Facts = std::map<std::string, Fact, std::less<>>;

Facts factsOf(const Node& node, const GraphView& graph);
Facts factsOf(const SourceNode& node);

/// Whether the op is a constant, or unpacks weights from constants. Every other op gives an
/// activation.
bool isWeight(const GraphView& graph, const Op& op);

/// The values that a fact can have: one of `words` or, if there are none, numbers.
struct Domain {
    std::vector<std::string> words;
    bool isOpen = false; ///< Any word and any number.
};
using Vocabulary = std::map<std::string, Domain>;

/// The facts that every op has.
Vocabulary commonVocabulary();
/// The further ones of a core op.
Vocabulary vocabularyOf(const OpInfo& op);
/// The further ones of an ONNX op, apart from its attributes and inputs.
Vocabulary derivedVocabularyOf(std::string_view onnxOp);

std::string toString(const FactValue& value);
/// `3`, `[1, 32]` or `none`.
std::string toString(const Fact& fact);

} // namespace circlet::checkers
