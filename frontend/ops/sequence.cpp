// Sequences and optionals. They exist only during import; see Datum.
#include "frontend/control/sequence.h"

#include "frontend/catalog/importers.h"
#include "frontend/control/loop.h"
#include "frontend/graph/graph_importer.h"
#include "ir/analysis/value_range.h"
#include "ir/build/control_flow.h"
#include "ir/ops/sizes.h"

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

/// The one value of all elements, where the ops that lead to them show it.
std::optional<std::int64_t> commonValue(const Expr& x) {
    const auto [lo, hi] = valueRange(x);
    return lo == hi ? std::optional(lo) : std::nullopt;
}

Sequence listOfParts(const Expr& x, int axis, const Dims& sizes, bool dropsAxis) {
    Exprs parts;
    Dim begin = 0;
    for (const Dim& size : sizes) {
        require(!provablyLess(size, 0), "the size of a part is negative");
        const Expr part = slice(x, axis, begin, size);
        parts.push_back(dropsAxis ? squeeze(part, axis) : part);
        begin = begin + size;
    }
    require(!provablyDifferent(begin, x.dim(axis)), "the parts add up to {}, not {}", begin,
            x.dim(axis));
    return Sequence(std::move(parts));
}

Sequence equalParts(const Expr& x, int axis, const Dim& count, const Dim& size, bool dropsAxis) {
    Shape shape = withElement(x.shape(), axis, size);
    shape.insert(shape.begin() + axis, count);
    const Expr rows = moveAxis(reshape(x, shape), axis, 0);
    return Sequence::ofRows(dropsAxis ? squeeze(rows, axis + 1) : rows);
}

/// Into parts of the sizes that the second input lists.
Sequence splitBySizes(OnnxNode& node, const Expr& x, int axis) {
    const Expr sizes = node.input(1);
    require(sizes.rank() == 1, "the sizes must be a vector");
    const Dim& count = sizes.dim(0);
    if (sizes.constant() || (count.isStatic() && count.value() <= ShapeExprOp::kMaxElements)) {
        return listOfParts(x, axis, node.sizesInput(1), false);
    }
    if (const auto size = commonValue(sizes)) {
        return equalParts(x, axis, count, *size, false);
    }
    const Expr narrow = cast(sizes, DType::I32);
    const Expr orOne = concat({narrow, node.builder().integers(DType::I32, {1})}, 0);
    return Sequence::ofSplit(x, axis, narrow,
                             bindSize(reduce(ReduceKind::Max, orOne, {0}), {1, limits::kDim}));
}

/// Into parts of one size, but for the last, which may be smaller.
Sequence splitIntoChunks(OnnxNode& node, const Expr& x, int axis, bool keepsAxis) {
    const Dim size = node.hasInput(1) ? node.sizesInput(1, {1, limits::kDim}).front() : 1;
    require(!provablyLess(size, 1), "the size of a part must be positive");
    // ONNX's text lets any split override keepdims, but PyTorch's unbind gives a split of 1.
    const bool dropsAxis = !keepsAxis && size == 1;
    const Dim& total = x.dim(axis);
    const Dim count = ceilDiv(total, size);
    if (count.isStatic()) {
        node.importer().budget().spend(count.value());
        Dims sizes(count.value(), size);
        if (!sizes.empty()) {
            sizes.back() = total - size * (count - 1);
        }
        return listOfParts(x, axis, sizes, dropsAxis);
    }
    if (const auto whole = divideExactly(total, size)) {
        return equalParts(x, axis, *whole, size, dropsAxis);
    }
    const Expr starts = iota(node.builder(), DType::I32, count) * size;
    return Sequence::ofSplit(x, axis, minimum(total - starts, size), min(size, total));
}

Results importSplitToSequence(OnnxNode& node) {
    const Expr x = node.input(0);
    const int axis = node.axis("axis", x.rank(), 0);
    const bool keepsAxis = node.flag("keepdims", true);
    const bool listsSizes = node.hasInput(1) && node.input(1).rank() > 0;
    return Data{listsSizes ? splitBySizes(node, x, axis)
                           : splitIntoChunks(node, x, axis, keepsAxis)};
}

Results importConcatFromSequence(OnnxNode& node) {
    return sequenceInput(node, 0).concatenation(node.integer("axis"), node.flag("new_axis"));
}

Results importSequenceMap(OnnxNode& node) {
    const Dim length = sequenceInput(node, 0).length();
    Data inputs;
    for (int position = 0; position < node.inputCount(); ++position) {
        inputs.push_back(node.datumInput(position));
    }
    const auto mapElement = [&](const Expr& index) {
        Exprs arguments;
        for (const Datum& input : inputs) {
            arguments.push_back(input.isTensor() ? input.tensor() : input.sequence().at(index));
        }
        Exprs outputs = node.subgraph("body", arguments);
        require(std::ssize(outputs) == node.outputCount(), "the body gives {} outputs, not {}",
                outputs.size(), node.outputCount());
        return outputs;
    };

    node.ignore("body"); // An empty sequence never reads it.
    if (!length.isStatic()) {
        const auto append = [&](const Expr& index, const Data& sofar, const Exprs& /*rows*/) {
            Iteration iteration;
            for (const Expr& output : mapElement(index)) {
                const Sequence& results = sofar[iteration.carried.size()].sequence();
                iteration.carried.emplace_back(results.inserting(results.length(), output));
            }
            return iteration;
        };
        const Data empty(node.outputCount(), Sequence(Exprs{}));
        return buildLoop(node,
                         {.count = length, .initial = empty, .collectsRows = false, .body = append})
            .carried;
    }
    // The elements of a list may differ in rank, so each gets a copy of the body.
    std::vector<Exprs> lists(node.outputCount());
    for (std::int64_t index = 0; index < length.value(); ++index) {
        const Exprs outputs = mapElement(node.builder().size(DType::I32, index));
        for (std::size_t output = 0; output < lists.size(); ++output) {
            lists[output].push_back(outputs[output]);
        }
    }
    Data results;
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
                "With a run-time position, all elements need one rank."),
        {"SequenceConstruct", 11, importSequenceConstruct},
        {"SequenceEmpty", 11, importSequenceEmpty},
        {"SequenceErase", 11, importSequenceErase},
        {"SequenceInsert", 11, importSequenceInsert},
        {"SequenceLength", 11, importSequenceLength},
        {"SequenceMap", 17, importSequenceMap},
        {"SplitToSequence", 11, importSplitToSequence},
    };
}

} // namespace circlet::frontend
