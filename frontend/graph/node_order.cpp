#include "frontend/graph/node_order.h"

#include "ir/support/error.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>

namespace circlet::frontend {
namespace {

using Names = std::vector<std::string_view>;

/// The names that a subgraph takes from the graphs around it.
Names freeNames(const onnx::GraphProto& graph) {
    std::unordered_set<std::string_view> own;
    Names read;
    for (const auto& input : graph.input()) {
        own.insert(input.name());
    }
    for (const auto& tensor : graph.initializer()) {
        own.insert(tensor.name());
    }
    for (const auto& node : graph.node()) {
        own.insert(node.output().begin(), node.output().end());
        std::ranges::copy(namesRead(node), std::back_inserter(read));
    }
    for (const auto& output : graph.output()) {
        read.emplace_back(output.name());
    }
    std::erase_if(read, [&](std::string_view name) { return own.contains(name); });
    return read;
}

} // namespace

Names namesRead(const onnx::NodeProto& node) {
    Names names(node.input().begin(), node.input().end());
    for (const auto& attribute : node.attribute()) {
        if (attribute.has_g()) {
            std::ranges::copy(freeNames(attribute.g()), std::back_inserter(names));
        }
    }
    return names;
}

std::vector<const onnx::NodeProto*> inDependencyOrder(Nodes nodes) {
    std::unordered_map<std::string_view, std::size_t> producers;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        for (const std::string& name : nodes[index]->output()) {
            if (!name.empty() && !producers.emplace(name, index).second) {
                fail(Reason::MalformedModel, "the value '{}' is defined twice", name);
            }
        }
    }

    std::vector<std::vector<std::size_t>> readers(nodes.size());
    std::vector<int> waitingFor(nodes.size());
    std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        for (const std::string_view name : namesRead(*nodes[index])) {
            if (const auto producer = producers.find(name); producer != producers.end()) {
                readers[producer->second].push_back(index);
                ++waitingFor[index];
            }
        }
        if (waitingFor[index] == 0) {
            ready.push(index);
        }
    }

    std::vector<const onnx::NodeProto*> order;
    while (!ready.empty()) {
        const std::size_t next = ready.top();
        ready.pop();
        order.push_back(nodes[next]);
        for (const std::size_t reader : readers[next]) {
            if (--waitingFor[reader] == 0) {
                ready.push(reader);
            }
        }
    }
    if (order.size() < nodes.size()) {
        const auto stuck = std::ranges::find_if(waitingFor, [](int count) { return count > 0; }) -
                           waitingFor.begin();
        fail(Reason::MalformedModel, "the graph has a cycle, at or before the {} node '{}'",
             nodes[stuck]->op_type(), nodes[stuck]->name());
    }
    return order;
}

} // namespace circlet::frontend
