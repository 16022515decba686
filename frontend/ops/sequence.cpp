// Sequences and optionals. They exist only during import; see Datum.
#include "frontend/control/sequence.h"

#include "frontend/catalog/importers.h"
#include "frontend/control/loop.h"
#include "frontend/graph/graph_importer.h"

#include <algorithm>
#include <utility>

namespace circlet::frontend {
namespace {

Sequence sequenceInput(OnnxNode& node, int position) {
    return node.datumInput(position).sequence();
}

Dim positionInput(OnnxNode& node, int input, const Dim& fallback) {
    if (!node.hasInput(input)) {
        return fallback;
    }
    const Dims positions = node.sizesInput(input, {-limits::kDim, limits::kDim});
    require(positions.size() == 1, "the position must be one number");
    return positions.front();
}

Results importIdentity(OnnxNode& node) {
    return Data{node.datumInput(0)};
}

Results importSequenceEmpty(OnnxNode& node) {
    node.ignore("dtype");
    return Data{Sequence(Exprs{})};
}

Results importSequenceConstruct(OnnxNode& node) {
    return Data{Sequence(node.inputsFrom(0))};
}

Results importSequenceLength(OnnxNode& node) {
    return node.builder().size(DType::I64, sequenceInput(node, 0).length());
}

Results importSequenceAt(OnnxNode& node) {
    return sequenceInput(node, 0).at(reshape(node.input(1), {}));
}

Results importSequenceInsert(OnnxNode& node) {
    const Sequence sequence = sequenceInput(node, 0);
    const Expr element = node.input(1);
    return Data{sequence.inserting(positionInput(node, 2, sequence.length()), element)};
}

Results importSequenceErase(OnnxNode& node) {
    return Data{sequenceInput(node, 0).erasing(positionInput(node, 1, -1))};
}

/// The sizes of the parts that SplitToSequence makes of an axis.
Dims partSizes(OnnxNode& node, const Dim& total) {
    if (node.hasInput(1) && node.input(1).rank() > 0) {
        return node.sizesInput(1);
    }
    const Dim part = node.hasInput(1) ? node.sizesInput(1, {1, limits::kDim}).front() : 1;
    require(!provablyLess(part, 1), "the size of a part must be positive");
    const Dim count = ceilDiv(total, part);
    if (!count.isStatic()) {
        fail(Reason::DynamicShape, "the number of parts, {}, is not known at conversion", count);
    }
    node.importer().budget().spend(count.value());
    Dims sizes(count.value(), part);
    if (!sizes.empty()) {
        sizes.back() = total - part * (count - 1);
    }
    return sizes;
}

Results importSplitToSequence(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), 0);
    const bool isSliced =
        !node.hasInput(1) || (node.input(1).rank() == 0 && node.input(1).uniformValue() == 1);
    // ONNX's text lets any split override keepdims, but PyTorch's unbind gives a split of 1.
    const bool dropsAxis = !node.flag("keepdims", true) && isSliced;
    if (isSliced && !x.dim(axis).isStatic()) {
        const Expr rows = moveAxis(x, axis, 0);
        return Data{Sequence::ofRows(dropsAxis ? rows : unsqueeze(rows, axis + 1))};
    }

    Exprs parts;
    Dim begin = 0;
    for (const Dim& size : partSizes(node, x.dim(axis))) {
        require(!provablyLess(size, 0), "the size of a part is negative");
        const Expr part = slice(x, axis, begin, size);
        parts.push_back(dropsAxis ? squeeze(part, axis) : part);
        begin = begin + size;
    }
    require(!provablyDifferent(begin, x.dim(axis)), "the parts add up to {}, not {}", begin,
            x.dim(axis));
    return Data{Sequence(std::move(parts))};
}

Results importConcatFromSequence(OnnxNode& node) {
    const Sequence sequence = sequenceInput(node, 0);
    const bool addsAxis = node.flag("new_axis");
    const auto element = sequence.elementType();
    if (!element) {
        fail(Reason::InvalidNode, "the sequence is empty");
    }
    const int axis = node.axis("axis", element->rank() + (addsAxis ? 1 : 0));
    if (sequence.isList()) {
        Exprs parts;
        for (const Expr& part : sequence.elements()) {
            parts.push_back(addsAxis ? unsqueeze(part, axis) : part);
        }
        return concat(parts, axis);
    }
    const Expr stacked = moveAxis(sequence.rows(), 0, axis);
    if (addsAxis) {
        return stacked;
    }
    return reshape(stacked,
                   withElement(element->shape, axis, sequence.length() * element->shape[axis]));
}

Results importSequenceMap(OnnxNode& node) {
    const Dim length = sequenceInput(node, 0).length();
    Data inputs;
    for (int position = 0; position < node.inputCount(); ++position) {
        inputs.push_back(node.datumInput(position));
    }
    const auto mapElement = [&](const Expr& index, const Data& /*carried*/) {
        Exprs arguments;
        for (const Datum& input : inputs) {
            arguments.push_back(input.isTensor() ? input.tensor() : input.sequence().at(index));
        }
        const Exprs outputs = node.subgraph("body", arguments);
        require(std::ssize(outputs) == node.outputCount(), "the body gives {} outputs, not {}",
                outputs.size(), node.outputCount());
        return Iteration{.rows = outputs};
    };

    Data results;
    if (!length.isStatic()) {
        for (const Expr& rows : buildLoop(node, {.count = length, .body = mapElement}).stacks) {
            results.emplace_back(Sequence::ofRows(rows));
        }
        return results;
    }
    // The elements of a list may differ in shape, so each gets a copy of the body.
    node.ignore("body");
    std::vector<Exprs> lists(node.outputCount());
    for (std::int64_t index = 0; index < length.value(); ++index) {
        const Exprs outputs = mapElement(node.builder().size(DType::I32, index), {}).rows;
        for (std::size_t output = 0; output < lists.size(); ++output) {
            lists[output].push_back(outputs[output]);
        }
    }
    for (Exprs& list : lists) {
        results.emplace_back(Sequence(std::move(list)));
    }
    return results;
}

Results importOptional(OnnxNode& node) {
    node.ignore("type");
    return Data{node.hasInput(0) ? node.datumInput(0) : Datum()};
}

Results importOptionalHasElement(OnnxNode& node) {
    const bool hasElement = node.hasInput(0) && !node.datumInput(0).isAbsent();
    return node.builder().scalar(DType::Bool, hasElement ? 1 : 0);
}

Results importOptionalGetElement(OnnxNode& node) {
    const Datum optional = node.datumInput(0);
    require(!optional.isAbsent(), "the optional is empty");
    return Data{optional};
}

} // namespace

Importers sequenceImporters() {
    return {
        {"ConcatFromSequence", 11, importConcatFromSequence},
        {"Identity", 14, importIdentity},
        {"Optional", 15, importOptional},
        {"OptionalGetElement", 15, importOptionalGetElement},
        {"OptionalHasElement", 15, importOptionalHasElement},
        limited({"SequenceAt", 11, importSequenceAt},
                "With a run-time position, all elements need one shape."),
        {"SequenceConstruct", 11, importSequenceConstruct},
        {"SequenceEmpty", 11, importSequenceEmpty},
        {"SequenceErase", 11, importSequenceErase},
        {"SequenceInsert", 11, importSequenceInsert},
        {"SequenceLength", 11, importSequenceLength},
        {"SequenceMap", 17, importSequenceMap},
        limited({"SplitToSequence", 11, importSplitToSequence},
                "The number of parts must be known at conversion."),
    };
}

} // namespace circlet::frontend
