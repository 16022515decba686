// LiteRT's GPU accelerator folds a scale or a shift into the layer beside it if their tensor has
// one reader. It does not count the readers outside its segment, which then get the wrong values.
#include "ir/ops/structure.h"
#include "passes/place/place.h"

#include <algorithm>
#include <map>

namespace circlet::passes {
namespace {

/// The device's results that are read both in their own turn, and later or as an output.
std::set<Value> findSharedResults(const Graph& graph, const std::vector<Side>& sides,
                                  const std::vector<std::size_t>& turns) {
    std::set<Value> inside;
    std::set<Value> outside;
    for (NodeId id = 0; id < graph.size(); ++id) {
        for (const Value operand : graph.node(id).dependencies()) {
            (turns[id] == turns[operand.node] ? inside : outside).insert(operand);
        }
    }
    for (const Output& output : graph.outputs) {
        outside.insert(output.value);
    }
    std::erase_if(inside, [&](Value value) {
        return sides[value.node] != Side::Device || !outside.contains(value);
    });
    return inside;
}

} // namespace

Graph copySharedResults(Graph graph, const PassContext& context) {
    if (!context.placement || !context.placement->profile.floats) {
        return graph;
    }
    const std::vector<Side> sides = sidesOfOperators(graph, graph, context);
    const std::vector<std::size_t> turns = turnsOf(graph, sides);
    const std::set<Value> shared = findSharedResults(graph, sides, turns);

    Graph result;
    std::vector<NodeId> newIds;
    std::map<Value, Value> copies;
    const auto seenFrom = [&](Value value, bool isOutside) {
        return isOutside && shared.contains(value) ? copies.at(value)
                                                   : Value{newIds[value.node], value.index};
    };
    for (NodeId id = 0; id < graph.size(); ++id) {
        Node node = graph.node(id);
        node.remapDependencies(
            [&](Value operand) { return seenFrom(operand, turns[id] != turns[operand.node]); });
        newIds.push_back(result.size());
        result.nodes.push_back(node);
        for (std::uint32_t index = 0; index < node.types.size(); ++index) {
            if (shared.contains({id, index})) {
                copies[{id, index}] = {result.size()};
                result.nodes.push_back(
                    {CopyOp{{newIds.back(), index}, -1}, {node.types[index]}, node.origin, {}});
            }
        }
    }
    for (const Output& output : graph.outputs) {
        result.outputs.push_back({output.name, seenFrom(output.value, true)});
    }
    return result;
}

} // namespace circlet::passes
