// If, Loop and Scan.
#include "ir/build/control_flow.h"

#include "frontend/catalog/importers.h"
#include "frontend/control/loop_rows.h"
#include "frontend/control/regions.h"
#include "frontend/graph/graph_importer.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

Data dataOf(const Exprs& tensors) {
    return {tensors.begin(), tensors.end()};
}

Results importIf(OnnxNode& node) {
    // With a known condition, only one branch is read.
    node.ignore("then_branch");
    node.ignore("else_branch");
    const auto branch = [&](bool holds) {
        const std::string_view name = holds ? "then_branch" : "else_branch";
        Data results = node.subgraphOfData(name, {});
        require(std::ssize(results) == node.outputCount(), "{} gives {} outputs, not {}", name,
                results.size(), node.outputCount());
        return results;
    };
    GraphImporter& b = node.importer();
    const Expr test = node.input(0);
    const auto known = test.contents();
    const Condition condition = known && known->size() == 1 ? Condition(known->front()) : test;
    if (const auto holds = b.assumptions().of(condition)) {
        return branch(*holds);
    }
    try {
        return buildBranches(b, test, branch);
    } catch (const RanksDiffer& error) {
        return branch(b.caseOf(condition, error));
    }
}

/// Splits a body's outputs, from `first` on, into the carried values and the rows.
Iteration iterationOf(const OnnxNode& node, const Data& outputs, int first,
                      std::ptrdiff_t carriedCount) {
    const std::ptrdiff_t firstRow = first + carriedCount;
    require(std::ssize(outputs) >= std::max<std::ptrdiff_t>(firstRow, first + node.outputCount()),
            "the body gives too few outputs");
    return {.carried = subrange(outputs, first, firstRow),
            .rows = tensorsOf(subrange(outputs, firstRow, std::ssize(outputs)))};
}

Iteration runLoopBody(OnnxNode& node, const Expr& index, const Data& carried) {
    // An iteration only runs while the condition is true.
    Exprs counters{cast(index, DType::I64), node.builder().scalar(DType::Bool, 1)};
    for (int position = 0; position < std::ssize(counters); ++position) {
        if (node.subgraphInputRank("body", position) > 0) {
            counters[position] = reshape(counters[position], {1});
        }
    }
    const Data outputs = node.subgraphOfData("body", concatenated(dataOf(counters), carried));
    Iteration iteration = iterationOf(node, outputs, 1, std::ssize(carried));
    // Runtimes heed the body's condition even if the loop was given none.
    iteration.goesOn = reshape(outputs.front().tensor(), {});
    return iteration;
}

Results importLoop(OnnxNode& node) {
    Loop loop;
    if (node.hasInput(1)) {
        loop.starts = reshape(node.input(1), {});
    }
    for (int position = 2; position < node.inputCount(); ++position) {
        loop.initial.push_back(node.datumInput(position));
    }

    // A trip count that is data may exceed any size, so it becomes part of the condition.
    std::optional<Expr> limit;
    if (node.hasInput(0)) {
        const Expr trips = reshape(node.input(0), {});
        if (const auto known = trips.contents()) {
            loop.count = clamp(known->front(), 0, limits::kDim);
        } else {
            limit = trips;
            loop.starts = loop.starts ? logicalAnd(*loop.starts, less(0, trips)) : less(0, trips);
        }
    }
    loop.collectsRows = node.outputCount() > std::ssize(loop.initial);
    loop.body = [&](const Expr& index, const Data& carried, const Exprs& /*rows*/) {
        Iteration iteration = runLoopBody(node, index, carried);
        if (limit && iteration.goesOn) {
            const Expr inRange = less(cast(index + 1, limit->dtype()), *limit);
            iteration.goesOn = logicalAnd(*iteration.goesOn, inRange);
        }
        return iteration;
    };
    const LoopResults results = buildLoopOverRows(node, loop);
    return concatenated(results.carried, dataOf(results.stacks));
}

/// An attribute with one entry for each of `count` inputs or outputs, 0 by default.
Ints entriesOf(OnnxNode& node, std::string_view name, std::size_t count) {
    Ints entries = node.integers(name, Ints(count, 0));
    require(entries.size() == count, "{} needs {} entries", name, count);
    return entries;
}

/// The number of a Scan's `inputs` that are states.
std::ptrdiff_t stateCountOf(OnnxNode& node, const Exprs& inputs) {
    const std::int64_t scanned = node.integer("num_scan_inputs");
    require(scanned > 0 && scanned <= std::ssize(inputs),
            "num_scan_inputs does not fit the inputs");
    return std::ssize(inputs) - scanned;
}

/// Runs the body on the first `length` slices of each of `scanned`, along its first axis.
LoopResults scan(OnnxNode& node, const Exprs& states, const Exprs& scanned, const Ints& directions,
                 const Dim& length) {
    Loop loop{.count = length, .initial = dataOf(states)};
    for (std::size_t input = 0; input < scanned.size(); ++input) {
        const Expr rows = slice(scanned[input], 0, 0, length);
        loop.scanned.push_back(directions[input] == 0 ? rows : reverse(rows, 0));
    }
    loop.body = [&](const Expr& /*index*/, const Data& carried, const Exprs& rows) {
        const Data outputs = node.subgraphOfData("body", concatenated(carried, dataOf(rows)));
        return iterationOf(node, outputs, 0, std::ssize(states));
    };
    return buildLoop(node, loop);
}

Results importScan(OnnxNode& node) {
    const Exprs inputs = node.inputsFrom(0);
    const std::ptrdiff_t stateCount = stateCountOf(node, inputs);
    Exprs scanned = subrange(inputs, stateCount, std::ssize(inputs));
    const Ints inputAxes = entriesOf(node, "scan_input_axes", scanned.size());
    for (std::size_t input = 0; input < scanned.size(); ++input) {
        const int axis = normalizeAxis(inputAxes[input], scanned[input].rank());
        scanned[input] = moveAxis(scanned[input], axis, 0);
        require(!provablyDifferent(scanned[input].dim(0), scanned.front().dim(0)),
                "the scanned inputs differ in length");
    }

    auto [results, stacks] =
        scan(node, subrange(inputs, 0, stateCount), scanned,
             entriesOf(node, "scan_input_directions", scanned.size()), scanned.front().dim(0));

    const Ints directions = entriesOf(node, "scan_output_directions", stacks.size());
    const Ints axes = entriesOf(node, "scan_output_axes", stacks.size());
    for (std::size_t output = 0; output < stacks.size(); ++output) {
        const Expr ordered = directions[output] == 0 ? stacks[output] : reverse(stacks[output], 0);
        results.emplace_back(moveAxis(ordered, 0, normalizeAxis(axes[output], ordered.rank())));
    }
    return results;
}

/// In opset 8, every tensor has a leading batch axis, and each item may have its own length.
Results importBatchedScan(OnnxNode& node) {
    const auto lengths = node.optionalInput(0);
    const Exprs inputs = node.inputsFrom(1);
    const std::ptrdiff_t stateCount = stateCountOf(node, inputs);
    const Ints directions = entriesOf(node, "directions", inputs.size() - stateCount);
    const Expr& firstScanned = inputs[stateCount];
    require(firstScanned.rank() >= 2, "{} lacks a batch or a sequence axis", firstScanned.type());
    const Dim& fullLength = firstScanned.dim(1);

    const auto scanItem = [&](const Expr& item, const Data& /*carried*/, const Exprs& /*rows*/) {
        Exprs own;
        for (const Expr& input : inputs) {
            own.push_back(gather(input, item, 0));
        }
        const Dim length =
            lengths ? bindSize(gather(*lengths, item, 0), {1, limits::kDim}) : fullLength;
        const LoopResults results =
            scan(node, subrange(own, 0, stateCount), subrange(own, stateCount, std::ssize(own)),
                 directions, length);
        Exprs rows = tensorsOf(results.carried);
        for (const Expr& stack : results.stacks) {
            const Dims none(stack.rank(), 0);
            rows.push_back(pad(stack, none, withElement(none, 0, fullLength - length), 0));
        }
        return Iteration{.rows = rows};
    };
    return buildLoop(node, {.count = firstScanned.dim(0), .body = scanItem}).stacks;
}

} // namespace

Importers controlFlowImporters() {
    return {
        limited({"If", 1, importIf},
                "Where the branches' ranks differ, later operators must fix the rank."),
        limited({"Loop", 1, importLoop},
                "Only a first iteration that always runs may change a carried tensor's rank."),
        {"Scan", 8, importBatchedScan},
        {"Scan", 9, importScan},
    };
}

} // namespace circlet::frontend
