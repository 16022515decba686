#include "passes/types/lower_types.h"
#include "ir/analysis/value_range.h"
#include "ir/build/rebuild.h"
#include "ir/ops/structure.h"
#include "passes/types/doubles.h"
#include "passes/types/half_floats.h"
#include "passes/types/unsigned.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::passes {
namespace {

bool contains(const std::vector<DType>& dtypes, DType dtype) {
    return std::ranges::find(dtypes, dtype) != dtypes.end();
}

/// Makes a result that was computed in a wider type overflow as it would in `dtype`.
Expr wrapped(const Expr& x, DType dtype) {
    const Interval range = exactIntegers(dtype);
    if (dtype == DType::U64 || range.contains(valueRange(x))) {
        return x;
    }
    return flooredRemainder(x - range.lo, range.hi - range.lo + 1) + range.lo;
}

/// From this many elements on, an 8-bit constant is widened by the runtime, not in the file.
constexpr std::int64_t kLeastWeightElements = 4096;

Expr converted(const Constant& value, DType dtype, Builder& b) {
    if (byteWidth(value.dtype()) > 1 || value.size() < kLeastWeightElements) {
        return cast(b.constant(value), dtype);
    }
    const Expr stored = b.add(ConstOp{value, {.scales = {1}, .zeroPoints = {0}}});
    return cast(cast(stored, DType::F32), dtype);
}

class TypeLowering {
public:
    TypeLowering(const PassContext& context, bool (*selects)(DType))
        : context_(context), selects_(selects) {}

    Graph run(Graph graph) const {
        if (!report(graph)) {
            return graph;
        }
        return lower(std::move(graph), true);
    }

private:
    DType lowered(DType dtype) const {
        if (!selects_(dtype) || contains(context_.target.computeTypes, dtype)) {
            return dtype;
        }
        if (isFloat(dtype)) {
            return DType::F32;
        }
        return byteWidth(dtype) < 4 ? DType::I32 : DType::I64;
    }

    DType lowered(const Type& type) const {
        return type.quantization ? type.dtype : lowered(type.dtype);
    }

    DType atInterface(const Type& type) const {
        return contains(context_.target.interfaceTypes, type.dtype) ? type.dtype : lowered(type);
    }

    bool lowers(DType dtype) const { return lowered(dtype) != dtype; }

    void reportLoss(std::string message, const OriginPtr& origin = nullptr) const {
        const bool accepted = context_.options.accepts(Reason::NarrowedType);
        context_.diagnostics.add(accepted ? Reason::NarrowedType : Reason::NeedsNarrowing,
                                 std::move(message), origin);
    }

    /// Inputs and constants have no node of their own in ONNX, so their readers answer for them.
    void reportDoubles(const Graph& graph) const {
        const DoubleAnalysis doubles(graph);
        const auto isDouble = [&](Value value) { return graph.type(value).dtype == DType::F64; };
        const auto cannotHold = [](const std::string& source) {
            return fmt::format("f64 is computed in f32, which cannot hold {}", source);
        };
        for (const Node& node : graph.nodes) {
            if (const auto source = doubles.lossAt(node)) {
                reportLoss(cannotHold(*source), node.origin);
            } else if (std::ranges::any_of(node.op.operands(), isDouble) ||
                       (node.op.is<CastOp>() && node.types.front().dtype == DType::F64)) {
                context_.diagnostics.add(Reason::NarrowedType, "f64 is computed in f32",
                                         node.origin);
            }
        }
        for (const Output& output : graph.outputs) {
            if (const auto source = doubles.lossOf(output.value)) {
                reportLoss(cannotHold(*source), graph.node(output.value.node).origin);
            }
        }
    }

    void reportUnsigned(const Graph& graph) const {
        const bool accepted = context_.options.accepts(Reason::NarrowedType);
        const auto isUnsigned = [&](Value value) { return graph.type(value).dtype == DType::U64; };
        for (const Node& node : graph.nodes) {
            if (needsSignBit(node, graph)) {
                reportLoss("u64 is computed in i64, which cannot divide values from 2^63 on",
                           node.origin);
            } else if (accepted && std::ranges::any_of(node.op.operands(), isUnsigned)) {
                reportLoss("u64 is computed in i64", node.origin);
            }
        }
    }

    /// The application's kernel is written for the model's types.
    void reportCustom(const Node& node, const Graph& graph) const {
        Types types = node.types;
        for (const Value operand : node.op.operands()) {
            types.push_back(graph.type(operand));
        }
        for (const Type& type : types) {
            if (lowered(type) != type.dtype) {
                context_.diagnostics.add(Reason::KernelType,
                                         fmt::format("{} cannot pass {} to a custom operator",
                                                     context_.target.name, type.dtype),
                                         node.origin);
            }
        }
    }

    /// Warns of what will change; false if nothing will.
    bool report(const Graph& graph) const {
        const auto reportInterface = [&](std::string_view role, const std::string& name,
                                         const Type& type) {
            if (atInterface(type) != type.dtype) {
                context_.diagnostics.add(
                    Reason::InterfaceType,
                    fmt::format("{} '{}' becomes {}, since {} does not take {}", role, name,
                                atInterface(type), context_.target.name, type.dtype));
            }
        };
        for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
            reportInterface("input", node.op.as<InputOp>()->name, node.types.front());
        }
        for (const Output& output : graph.outputs) {
            reportInterface("output", output.name, graph.type(output.value));
        }

        bool changes = false;
        forEachGraph(graph, [&](const Graph& part) {
            for (const Node& node : part.nodes) {
                changes = changes || !std::ranges::all_of(node.types, [&](const Type& type) {
                              return lowered(type) == type.dtype;
                          });
                if (node.op.is<CustomOp>()) {
                    reportCustom(node, part);
                }
            }
            if (lowers(DType::F64)) {
                reportDoubles(part);
            }
            if (lowers(DType::U64)) {
                reportUnsigned(part);
            }
        });
        return changes;
    }

    Graph lower(Graph graph, bool isMain) const {
        graph = transformRegions(std::move(graph),
                                 [&](Graph region) { return lower(std::move(region), false); });
        const DoubleAnalysis doubles(graph);
        const bool rounds = lowers(DType::F16) && !context_.options.accepts(Reason::NarrowedType);
        const std::vector<bool> observed = observedRoundings(graph);
        const auto translateNode = [&](NodeId id, const Op& op, Builder& b) {
            const Node& node = graph.node(id);
            const auto* input = op.as<InputOp>();
            if (input && isMain && !input->type.quantization) {
                const Expr fed =
                    b.add(InputOp{input->name, {atInterface(input->type), input->type.shape}});
                return Exprs{cast(fed, lowered(input->type))};
            }
            if (const auto threshold = doubles.exactThreshold(node)) {
                CompareOp comparison = *op.as<CompareOp>();
                comparison.*threshold->side = b.constant(threshold->values);
                return b.addAll(comparison);
            }
            if (rounds && observed[id]) {
                return Exprs{roundedTo(translate(op, node.types, b).front(), node.types[0].dtype)};
            }
            const auto results = translateUnsigned(op, node, graph, b);
            return results ? *results : translate(op, node.types, b);
        };
        return rebuild(graph, translateNode, [&](const Output& output, const Expr& value) {
            return isMain && !value.type().quantization
                       ? cast(value, atInterface(graph.type(output.value)))
                       : value;
        });
    }

    std::optional<Exprs> translateUnsigned(const Op& op, const Node& node, const Graph& graph,
                                           Builder& b) const {
        // With consent, values are taken to be small, and may go on to be computed in i32.
        if (!lowers(DType::U64) || context_.options.accepts(Reason::NarrowedType) ||
            node.op.operands().empty() || node.types.empty()) {
            return std::nullopt;
        }
        const DType from = graph.type(node.op.operands().front()).dtype;
        const DType to = node.types.front().dtype;
        return from == DType::U64 || to == DType::U64 ? computeUnsigned(op, from, to, b)
                                                      : std::nullopt;
    }

    Exprs translate(Op op, const Types& types, Builder& b) const {
        if (std::ranges::all_of(types,
                                [&](const Type& type) { return lowered(type) == type.dtype; })) {
            return b.addAll(op);
        }
        if (const auto* stored = op.as<ConstOp>()) {
            return {converted(stored->value, lowered(types.front()), b)};
        }
        op.editFields([&](std::string_view, FieldRef field) {
            std::visit(Overloaded{
                           [&](DType* dtype) { *dtype = lowered(*dtype); },
                           [&](Type* type) { type->dtype = lowered(*type); },
                           [&](Types* list) {
                               std::ranges::for_each(
                                   *list, [&](Type& type) { type.dtype = lowered(type); });
                           },
                           [](auto) {},
                       },
                       field);
        });
        Exprs results = b.addAll(op);
        const bool computes =
            op.traits().movedOperands == 0 && !op.traits().pinned && op.regions().empty();
        if (computes && isInteger(types.front().dtype)) {
            results.front() = wrapped(results.front(), types.front().dtype);
        }
        return results;
    }

    const PassContext& context_;
    bool (*selects_)(DType);
};

} // namespace

Graph lowerFloats(Graph graph, const PassContext& context) {
    return TypeLowering(context, isFloat).run(std::move(graph));
}

Graph lowerIntegers(Graph graph, const PassContext& context) {
    return TypeLowering(context, isInteger).run(std::move(graph));
}

} // namespace circlet::passes
