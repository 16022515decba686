#pragma once

#include "checkers/profile/facts.h"

namespace circlet::checkers {

/// The tensors of a core node or an ONNX node, from which the facts of every op follow.
struct TensorView {
    std::string op;
    int channelAxis; ///< 1, or -1 for the last.
    std::int64_t inputCount = 0;
    Types operands;
    Types activations;
    Types parameters; ///< The weights and biases that are not constants.
    Types results;
    Shape result;
    Ints axes;    ///< Those that the op works along.
    Shape extent; ///< The shape that `axes` count in.
};

Facts factsOf(const TensorView& view);

/// A field's name in a profile: `padBefore` is `pad_before`.
std::string snakeCase(std::string_view name);

/// The facts about a core op's operands, which they name by its fields.
Facts operandFactsOf(const Node& node, const GraphView& graph);
Vocabulary operandVocabulary();

} // namespace circlet::checkers
