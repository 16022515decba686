#include "passes/masks.h"

#include "ir/build/rebuild.h"
#include "ir/constant/map_elements.h"
#include "ir/ops/reduction.h"
#include "ir/ops/structure.h"
#include "passes/schedule/scheduler.h"

#include <fmt/format.h>

namespace circlet::passes {
namespace {

/// Whether it is -inf, or the lowest value of f32, bf16 or f16. All are held in f32 by now.
bool isLowest(double value) {
    constexpr double kLowestBf16 = -0x1.FEp127;
    constexpr double kLowestF16 = -65504;
    return value <= kLowestBf16 || value == kLowestF16;
}

/// Reductions count, since a model finds the rows that are wholly masked by comparing their
/// maximum with the mask.
bool passesMasksOn(const Op& op) {
    return op.traits().layout == Layout::Elementwise || op.traits().movedOperands > 0 ||
           op.is<ReduceOp>();
}

Expr withMaskValue(const Expr& x, double mask) {
    if (!x.constant() || x.dtype() != DType::F32) {
        return x;
    }
    const auto replace = [mask](double value) { return isLowest(value) ? mask : value; };
    return x.builder().constant(
        mapElements<double>(fmt::format("mask {}", mask), DType::F32, replace, *x.constant()));
}

} // namespace

std::vector<bool> findMaskReaders(const Graph& graph) {
    std::vector<bool> isRead(graph.size());
    std::vector<bool> readers(graph.size());
    for (NodeId id = graph.size(); id-- > 0;) {
        const Op& op = graph.node(id).op;
        readers[id] = op.is<SoftmaxOp>() || (isRead[id] && passesMasksOn(op));
        for (const Value operand : readers[id] ? op.operands() : OperandList()) {
            isRead[operand.node] = true;
        }
    }
    return readers;
}

Graph replaceMasks(Graph graph, const PassContext& context) {
    const std::optional<double> mask = context.options.maskValue;
    if (!mask) {
        return graph;
    }
    graph = transformRegions(
        std::move(graph), [&](Graph region) { return replaceMasks(std::move(region), context); });
    const std::vector<bool> readers = findMaskReaders(graph);
    return rebuild(graph, [&](NodeId id, const Op& op, Builder& b) {
        const auto replace = [&](Value operand) -> Value {
            return withMaskValue(b[operand], *mask);
        };
        return b.addAll(readers[id] ? op.withOperands(replace) : op);
    });
}

} // namespace circlet::passes
