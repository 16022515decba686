#include "apps/library/report/node_costs.h"

#include "checkers/cost.h"
#include "checkers/select.h"

namespace circlet {

std::map<int, NodeCost> nodeCostsOf(const Module& module, const checkers::Target& target) {
    std::map<int, NodeCost> costs;
    const auto addNodesOf = [&](const Graph& graph) {
        for (const Node& node : graph.nodes) {
            if (!node.origin || node.origin->guessed) {
                continue;
            }
            if (const auto kernel = checkers::select(node, graph, target).kernel) {
                NodeCost& cost = costs[node.origin->position];
                ++cost.operators[std::string(nameOf(kernel->builtin))];
                cost.multiplyAdds += checkers::multiplyAddsOf(node, graph, 1);
            }
        }
    };
    for (const EntryPoint& entry : module.entries) {
        forEachGraph(entry.graph, addNodesOf);
    }
    return costs;
}

} // namespace circlet
