#include "apps/library/listing/compare.h"

#include "apps/library/listing/pairing.h"
#include "apps/library/listing/text.h"
#include "ir/support/parallel.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>

namespace circlet {
namespace {

using namespace backend;
using enum OperatorChange::Kind;
using TensorPair = std::pair<const ListedTensor*, const ListedTensor*>;

/// Null if there is none at that position.
const ListedTensor* tensorAt(const ListedGraph& graph, const std::vector<TensorIndex>& indices,
                             std::size_t position) {
    const bool isPresent = position < indices.size() && indices[position] != kOmitted;
    return isPresent ? &graph.tensors[indices[position]] : nullptr;
}

std::string declarationOf(const ListedTensor* tensor) {
    return tensor ? nameText(tensor->label) + " " + typeText(*tensor) : "";
}

void note(std::vector<Change>& changes, Change change) {
    if (change.before != change.after) {
        changes.push_back(std::move(change));
    }
}

std::string resultOf(const ListedGraph& graph, const ListedOperator& op) {
    const ListedTensor* result = tensorAt(graph, op.outputs, 0);
    return result ? result->label : "";
}

/// For each tensor that DEQUANTIZE makes of a constant, that constant.
using Sources = std::map<const ListedTensor*, const ListedTensor*>;

Sources compressedWeightsOf(const ListedGraph& graph) {
    Sources sources;
    for (const ListedOperator& op : graph.operators) {
        const ListedTensor* stored = tensorAt(graph, op.inputs, 0);
        if (op.name == "DEQUANTIZE" && stored && stored->data) {
            sources[tensorAt(graph, op.outputs, 0)] = stored;
        }
    }
    return sources;
}

/// What an operator does, whatever its tensors are called.
std::string behaviourOf(const ListedGraph& graph, const ListedOperator& op) {
    std::string text = op.name + attributesText(op.options);
    for (const TensorIndex index : concatenated(op.inputs, op.outputs)) {
        text += index == kOmitted ? "_"
                                  : typeText(graph.tensors[index]) + dataText(graph.tensors[index]);
    }
    return text;
}

/// From the best evidence that two operators are one to the weakest. Names alone would not do: a
/// new operator shifts the numbers in its neighbours' names, and another exporter changes them all.
using OperatorKey = std::string (*)(const ListedGraph&, const ListedOperator&);
constexpr auto kOperatorKeys = std::to_array<OperatorKey>({
    [](const auto& graph, const auto& op) { return resultOf(graph, op) + behaviourOf(graph, op); },
    [](const auto& graph, const auto& op) { return op.scope + behaviourOf(graph, op); },
    [](const auto& graph, const auto& op) { return op.name + resultOf(graph, op); },
    [](const auto&, const auto& op) { return op.name + " " + op.scope; },
    behaviourOf,
    [](const auto& graph, const auto& op) {
        const ListedTensor* result = tensorAt(graph, op.outputs, 0);
        return op.name + (result ? shapeText(*result) : "");
    },
});

class GraphComparer {
public:
    GraphComparer(const ListedGraph& before, const ListedGraph& after,
                  std::vector<OperatorChange>& changes, std::vector<TensorPair>& weights)
        : before_(before), after_(after), changes_(changes), weights_(weights),
          pairing_(before.operators.size(), after.operators.size()),
          sources_(compressedWeightsOf(before)) {
        sources_.merge(compressedWeightsOf(after));
    }

    void run() {
        for (const OperatorKey key : kOperatorKeys) {
            pairing_.pairBy(
                [&](std::size_t index) { return key(before_, before_.operators[index]); },
                [&](std::size_t index) { return key(after_, after_.operators[index]); });
        }
        link(before_.inputs, after_.inputs);
        for (std::size_t index = 0; index < before_.operators.size(); ++index) {
            if (const auto partner = pairing_.partnerOf(index)) {
                link(before_.operators[index].outputs, after_.operators[*partner].outputs);
            }
        }
        for (std::size_t index = 0; index < before_.operators.size(); ++index) {
            const ListedOperator& op = before_.operators[index];
            const auto partner = pairing_.partnerOf(index);
            auto details =
                partner ? detailsOf(op, after_.operators[*partner]) : std::vector<Change>{};
            if (!partner || !details.empty()) {
                changes_.push_back({partner ? Changed : Removed, op.scope, op.name,
                                    resultOf(before_, op), std::move(details)});
            }
        }
        for (std::size_t index = 0; index < after_.operators.size(); ++index) {
            if (const ListedOperator& op = after_.operators[index]; !pairing_.isTaken(index)) {
                changes_.push_back({Added, op.scope, op.name, resultOf(after_, op)});
            }
        }
        for (std::size_t position = 0; position < before_.outputs.size(); ++position) {
            addIfWeights(tensorAt(before_, before_.outputs, position),
                         tensorAt(after_, after_.outputs, position));
        }
    }

private:
    void link(const std::vector<TensorIndex>& before, const std::vector<TensorIndex>& after) {
        for (std::size_t position = 0; position < before.size(); ++position) {
            linked_.emplace(tensorAt(before_, before, position), tensorAt(after_, after, position));
        }
    }

    const ListedTensor* asStored(const ListedTensor* tensor) const {
        return tensor && sources_.contains(tensor) ? sources_.at(tensor) : tensor;
    }

    bool addIfWeights(const ListedTensor* a, const ListedTensor* b) {
        if (!a || !b || !a->data || !b->data) {
            return false;
        }
        const bool differ = a->data->hash != b->data->hash || typeText(*a) != typeText(*b);
        if (differ && linked_.emplace(a, b).second) {
            weights_.emplace_back(a, b);
        }
        return true;
    }

    std::vector<Change> detailsOf(const ListedOperator& a, const ListedOperator& b) {
        std::vector<Change> details;
        note(details, {"options", attributesText(a.options), attributesText(b.options)});
        for (std::size_t at = 0; at < std::max(a.inputs.size(), b.inputs.size()); ++at) {
            const ListedTensor* x = asStored(tensorAt(before_, a.inputs, at));
            const ListedTensor* y = asStored(tensorAt(after_, b.inputs, at));
            const std::string subject = fmt::format("operand {}", at);
            if (!addIfWeights(x, y)) {
                if (!linked_.contains({x, y})) {
                    note(details, {subject, declarationOf(x), declarationOf(y)});
                }
            } else if (!dataText(*x).starts_with('#') && !dataText(*y).starts_with('#')) {
                note(details, {subject, dataText(*x), dataText(*y)});
            }
        }
        for (std::size_t at = 0; at < std::max(a.outputs.size(), b.outputs.size()); ++at) {
            note(details,
                 {fmt::format("result {}", at), declarationOf(tensorAt(before_, a.outputs, at)),
                  declarationOf(tensorAt(after_, b.outputs, at))});
        }
        return details;
    }

    const ListedGraph& before_;
    const ListedGraph& after_;
    std::vector<OperatorChange>& changes_;
    std::vector<TensorPair>& weights_;
    Pairing pairing_;
    Sources sources_;
    std::set<TensorPair> linked_; ///< Tensors that are known to be one another's counterparts.
};

std::vector<Change> compareInterfaces(const Listing& before, const Listing& after) {
    std::vector<Change> changes;
    note(changes, {"format", before.format, after.format});
    const ListedGraph& a = before.subgraphs.front();
    const ListedGraph& b = after.subgraphs.front();
    for (const auto& [kind, list] :
         {std::pair{"input", &ListedGraph::inputs}, {"output", &ListedGraph::outputs}}) {
        for (std::size_t at = 0; at < std::max((a.*list).size(), (b.*list).size()); ++at) {
            note(changes, {fmt::format("{} {}", kind, at), declarationOf(tensorAt(a, a.*list, at)),
                           declarationOf(tensorAt(b, b.*list, at))});
        }
    }
    return changes;
}

std::vector<Change> compareCounts(const Listing& before, const Listing& after) {
    std::map<std::string, std::array<std::int64_t, 2>> counts;
    for (std::size_t side = 0; const Listing* listing : {&before, &after}) {
        for (const ListedGraph& graph : listing->subgraphs) {
            for (const ListedOperator& op : graph.operators) {
                ++counts[op.name][side];
            }
        }
        ++side;
    }
    std::vector<Change> changes;
    for (const auto& [op, both] : counts) {
        note(changes, {op, std::to_string(both[0]), std::to_string(both[1])});
    }
    return changes;
}

/// Also finds the pairs of weights that differ.
std::vector<OperatorChange> compareOperators(const std::vector<ListedGraph>& before,
                                             const std::vector<ListedGraph>& after,
                                             std::vector<TensorPair>& weights) {
    Pairing pairing(before.size(), after.size());
    pairing.pairBy([&](std::size_t index) { return index == 0 ? "" : before[index].label; },
                   [&](std::size_t index) { return index == 0 ? "" : after[index].label; });
    const auto anyWillDo = [](std::size_t) { return std::string(); };
    pairing.pairBy(anyWillDo, anyWillDo);

    std::vector<OperatorChange> changes;
    const ListedGraph none;
    for (std::size_t index = 0; index < before.size(); ++index) {
        const auto partner = pairing.partnerOf(index);
        GraphComparer(before[index], partner ? after[*partner] : none, changes, weights).run();
    }
    for (std::size_t index = 0; index < after.size(); ++index) {
        if (!pairing.isTaken(index)) {
            GraphComparer(none, after[index], changes, weights).run();
        }
    }

    std::map<std::string, std::size_t> ranks;
    for (const OperatorChange& change : changes) {
        ranks.try_emplace(change.scope, ranks.size());
    }
    std::ranges::stable_sort(changes, {}, [&](const auto& change) { return ranks[change.scope]; });
    return changes;
}

std::vector<WeightChange> measure(const std::vector<TensorPair>& weights) {
    std::vector<WeightChange> changes(weights.size());
    parallelFor(weights.size(), 1, [&](std::size_t index) {
        const auto [a, b] = weights[index];
        changes[index] = {a->label, typeText(*a), typeText(*b), distanceBetween(*a, *b)};
    });
    std::ranges::stable_sort(changes, std::greater(), [](const WeightChange& change) {
        return change.distance ? change.distance->relative : std::numeric_limits<double>::max();
    });
    return changes;
}

} // namespace

Comparison compare(const Listing& before, const Listing& after) {
    if (listingText(before) == listingText(after)) {
        return {};
    }
    Comparison comparison{.same = false,
                          .interface = compareInterfaces(before, after),
                          .counts = compareCounts(before, after)};
    std::vector<TensorPair> weights;
    comparison.operators = compareOperators(before.subgraphs, after.subgraphs, weights);
    comparison.weights = measure(weights);
    return comparison;
}

} // namespace circlet
