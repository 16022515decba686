#include "frontend/interface/fixed_inputs.h"

#include "ir/build/expr.h"
#include "ir/support/error.h"
#include "ir/symbolic/symbol.h"

#include <algorithm>
#include <cmath>

namespace circlet::frontend {
namespace {

Dim namesakeOf(const Dim& size, const InputOp& input, const Types& others) {
    for (const Type& other : others) {
        for (const Dim& candidate : other.shape) {
            if (asDeclared(candidate) == asDeclared(size)) {
                return candidate;
            }
        }
    }
    fail(Reason::BadUsage, "--value: no other input has the dim '{}' of '{}'; fix it with --dim",
         asDeclared(size), input.name);
}

void collectSymbols(const Op& op, Symbols& symbols) {
    op.withDims([&](const Dim& size) {
        size.collectSymbols(symbols);
        return size;
    });
    for (const Region& region : op.regions()) {
        for (const Node& node : region->nodes) {
            collectSymbols(node.op, symbols);
        }
    }
}

} // namespace

Expr fixedInput(const InputOp& input, double value, const Types& others, Builder& b) {
    const DType dtype = input.type.dtype;
    const Interval range = dtype == DType::Bool ? Interval{0, 1} : exactIntegers(dtype);
    if (!isFloat(dtype) && (value != std::trunc(value) || value < static_cast<double>(range.lo) ||
                            value > static_cast<double>(range.hi))) {
        fail(Reason::BadUsage, "--value: '{}' is {}, which cannot be {}", input.name, dtype, value);
    }
    Shape shape = input.type.shape;
    for (Dim& size : shape) {
        size = size.isStatic() ? size : namesakeOf(size, input, others);
    }
    return filled(b, dtype, shape, value);
}

Graph withoutUnusedInputs(Graph graph) {
    const NodeId inputCount = graph.inputCount();
    Editor editor(std::move(graph));
    Symbols needed;
    for (NodeId id = 0; id < editor.size(); ++id) {
        if (id >= inputCount || editor.useCount(id) > 0) {
            collectSymbols(editor.node(id).op, needed);
        }
    }
    const auto isNeeded = [&](const Dim& size) {
        return size.symbolName() && needed.contains(*size.symbolName());
    };
    for (NodeId id = 0; id < inputCount; ++id) {
        if (editor.useCount(id) == 0 && std::ranges::none_of(editor.type({id}).shape, isNeeded)) {
            editor.remove(id);
        }
    }
    return std::move(editor).finish();
}

} // namespace circlet::frontend
