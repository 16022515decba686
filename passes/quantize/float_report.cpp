// Tells the user what a quantised model still computes in floats, and why.
#include "ir/ops/ops.h"
#include "passes/quantize/quantize.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

constexpr std::string_view kNeverQuantized = "its result is not quantised";

void warnOf(const FloatIsland& island, const FloatReasons& reasons, const PassContext& context) {
    std::vector<std::string> ops;
    for (const OriginPtr& origin : island) {
        if (std::ranges::find(ops, origin->op) == ops.end()) {
            ops.push_back(origin->op);
        }
    }
    const auto blamed =
        std::ranges::find_if(island, [&](const OriginPtr& each) { return reasons.contains(each); });
    const bool isKnown = blamed != island.end();
    const std::string_view why = isKnown ? reasons.at(*blamed) : kNeverQuantized;
    const std::string at = ops.size() == 1 ? "" : (isKnown ? *blamed : island.back())->op + ": ";
    context.diagnostics.add(Reason::FloatIsland,
                            fmt::format("{} of the quantised model {} in f32 on {}: {}{}",
                                        fmt::join(ops, ", "), ops.size() == 1 ? "runs" : "run",
                                        context.target.name, at, why),
                            island.front());
}

bool touchesFloats(const Node& node, const Graph& graph) {
    const auto isReal = [](const Type& type) { return isFloat(type.dtype); };
    const OperandList operands = node.op.operands();
    return !operands.empty() && !node.op.is<PlaceholderOp>() &&
           (std::ranges::any_of(node.types, isReal) ||
            std::ranges::any_of(operands, [&](Value each) { return isReal(graph.type(each)); }));
}

/// Refuses each ONNX node once for which `why` has something to say.
void refuseFloatOps(const Graph& main, const PassContext& context,
                    const std::function<std::optional<std::string_view>(const Node&)>& why) {
    std::set<OriginPtr> refused;
    forEachGraph(main, [&](const Graph& graph) {
        for (const Node& node : graph.nodes) {
            const auto text = touchesFloats(node, graph) ? why(node) : std::nullopt;
            if (text && refused.insert(node.origin).second) {
                context.diagnostics.add(Reason::FloatOperator,
                                        fmt::format("it would run in f32: {}", *text), node.origin);
            }
        }
    });
}

/// Whether there was one.
bool refuseFloatInterface(const Graph& graph, const PassContext& context) {
    bool found = false;
    const auto refuse = [&](std::string_view role, std::string_view name, const Type& type) {
        if (isFloat(type.dtype)) {
            found = true;
            context.diagnostics.add(
                Reason::FloatOperator,
                fmt::format("{} '{}' would stay {}: the model does not quantise it with one scale",
                            role, name, type.dtype));
        }
    };
    for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
        refuse("input", node.op.as<InputOp>()->name, node.types.front());
    }
    for (const Output& output : graph.outputs) {
        refuse("output", output.name, graph.type(output.value));
    }
    return found;
}

} // namespace

void reportFloatOps(const Graph& graph, const FloatReasons& reasons, const PassContext& context) {
    if (!context.options.fullInteger) {
        for (const FloatIsland& island : findFloatIslands(graph)) {
            warnOf(island, reasons, context);
        }
        return;
    }
    refuseFloatOps(graph, context, [&](const Node& node) -> std::optional<std::string_view> {
        // These only follow their neighbours into floats.
        if (node.op.is<QuantizeOp>() || node.op.is<DequantizeOp>()) {
            return std::nullopt;
        }
        if (const auto known = reasons.find(node.origin); known != reasons.end()) {
            return known->second;
        }
        return node.op.traits().movedOperands > 0 ? std::nullopt : std::optional(kNeverQuantized);
    });
}

Graph checkFullInteger(Graph graph, const PassContext& context) {
    if (!context.options.fullInteger) {
        return graph;
    }
    const bool isExplained = context.diagnostics.blocked();
    if (!refuseFloatInterface(graph, context) && !isExplained) {
        refuseFloatOps(graph, context, [](const Node&) {
            return "the target has no integer kernel for these types or sizes";
        });
    }
    return graph;
}

} // namespace circlet::passes
