#include "ir/graph/graph.h"

#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"

#include <algorithm>
#include <cmath>

namespace circlet {

OperandList Node::dependencies() const {
    OperandList all = op.operands();
    for (const Value size : sizes) {
        all.push_back(size);
    }
    return all;
}

void Node::remapDependencies(const std::function<Value(Value)>& replace) {
    op.replaceOperands(replace);
    std::ranges::transform(sizes, sizes.begin(), replace);
}

const Constant* GraphView::constant(Value value) const {
    const auto* op = producer<ConstOp>(value);
    return op && !op->quantization ? &op->value : nullptr;
}

std::optional<double> GraphView::uniformValue(Value value) const {
    const Constant* known = constant(value);
    return known ? known->uniformValue() : std::nullopt;
}

std::optional<Dims> GraphView::contents(Value value) const {
    if (const auto* op = producer<ShapeExprOp>(value)) {
        return op->values;
    }
    const Constant* known = constant(value);
    if (!known || known->size() > ShapeExprOp::kMaxElements) {
        return std::nullopt;
    }
    const auto isWhole = [](double real) {
        return std::trunc(real) == real && std::abs(real) <= INT32_MAX;
    };
    if (isFloat(known->dtype()) && !std::ranges::all_of(known->reals(), isWhole)) {
        return std::nullopt;
    }
    return toDims(known->integers());
}

NodeId Graph::inputCount() const {
    const auto firstOther =
        std::ranges::partition_point(nodes, [](const Node& node) { return node.op.is<InputOp>(); });
    return static_cast<NodeId>(firstOther - nodes.begin());
}

Types Graph::inputTypes() const {
    Types types;
    for (const Node& input : std::span(nodes).first(inputCount())) {
        types.push_back(input.types.front());
    }
    return types;
}

Types Graph::outputTypes() const {
    Types types;
    for (const Output& output : outputs) {
        types.push_back(type(output.value));
    }
    return types;
}

void forEachGraph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
    visit(graph);
    for (const Node& node : graph.nodes) {
        for (const Region& region : node.op.regions()) {
            forEachGraph(*region, visit);
        }
    }
}

} // namespace circlet
