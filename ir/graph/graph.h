#pragma once

#include "ir/graph/op.h"
#include "ir/support/diagnostics.h"

namespace circlet {

struct Node {
    Op op;
    Types types; ///< One for each result.
    OriginPtr origin;
    /// The tensors that compute the kernel's dynamic sizes. Empty until shapes are lowered.
    Values sizes;

    /// The op's operands, then `sizes`.
    OperandList dependencies() const;
    void remapDependencies(const std::function<Value(Value)>& replace);
};

/// Read access to nodes, in a finished graph or one under construction.
class GraphView {
public:
    virtual ~GraphView() = default;
    virtual const Node& node(NodeId id) const = 0;

    const Type& type(Value value) const { return node(value.node).types[value.index]; }

    template <OpRecord T>
    const T* producer(Value value) const {
        return node(value.node).op.as<T>();
    }

    /// Null unless the value is a constant of plain numbers, not quantised ones.
    const Constant* constant(Value value) const;
    /// The value of a small constant whose elements are all equal.
    std::optional<double> uniformValue(Value value) const;
    /// The elements of a small tensor that holds integers or sizes, if they are known.
    std::optional<Dims> contents(Value value) const;

protected:
    GraphView() = default;
    GraphView(const GraphView&) = default;
    GraphView& operator=(const GraphView&) = default;
};

struct Output {
    std::string name; ///< Empty in a region.
    Value value;
};

/// A finished SSA graph: its inputs come first, and every node comes after its operands.
class Graph final : public GraphView {
public:
    std::vector<Node> nodes;
    std::vector<Output> outputs;

    const Node& node(NodeId id) const override { return nodes[id]; }
    NodeId size() const { return static_cast<NodeId>(nodes.size()); }
    NodeId inputCount() const;
    Types inputTypes() const;
    Types outputTypes() const;
};

/// Visits `graph`, then the graphs of its regions, and so on down.
void forEachGraph(const Graph& graph, const std::function<void(const Graph&)>& visit);

} // namespace circlet
