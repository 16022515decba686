// The facts of a core op: the fields of its record, and a few that follow from them.
#include "checkers/profile/tensor_facts.h"
#include "ir/ops/ops.h"

#include <algorithm>
#include <cctype>

namespace circlet::checkers {
namespace {

Fact listOf(const Dims& sizes) {
    return {sizes.begin(), sizes.end()};
}

template <class T, class Items>
concept ListOf = std::derived_from<Items, std::vector<T>>;

/// None for a field that a profile cannot speak of. `graph` is null when only that matters.
std::optional<Fact> factOf(FieldRef field, const GraphView* graph) {
    using Result = std::optional<Fact>;
    const auto ofOperand = [&](Value* operand) -> Result {
        if (!*operand || !graph) {
            return Fact();
        }
        const auto value = graph->uniformValue(*operand);
        return Fact{value ? FactValue(*value) : RunTimeValue{}};
    };
    const auto ofOther = []<class T>(T* value) -> Result {
        if constexpr (ListOf<Dim, T>) {
            return listOf(*value);
        } else if constexpr (ListOf<std::int64_t, T>) {
            return listOf(toDims(*value));
        } else if constexpr (std::integral<T> || std::same_as<T, Axis>) {
            return Fact{Dim(static_cast<std::int64_t>(*value))};
        } else if constexpr (std::same_as<T, Dim> || std::same_as<T, double>) {
            return Fact{*value};
        } else {
            return std::nullopt;
        }
    };
    return std::visit(Overloaded{
                          ofOperand,
                          ofOther,
                          [](Permutation* order) -> Result { return listOf(toDims(order->axes)); },
                          [](DType* dtype) -> Result { return Fact{toString(*dtype)}; },
                          [](EnumField choice) -> Result {
                              return Fact{std::string(choice.names[*choice.value])};
                          },
                      },
                      field);
}

const Op& behindRearrangements(const GraphView& graph, Value value) {
    const Op& op = graph.node(value.node).op;
    return op.is<ReshapeOp>() || op.is<TransposeOp>()
               ? behindRearrangements(graph, op.operands().front())
               : op;
}

/// The mean of a squared difference, which is how every model spells it.
Fact isVariance(const ReduceOp& op, const GraphView& graph) {
    const auto* square = behindRearrangements(graph, op.input).as<BinaryOp>();
    const bool isSquare =
        square && ((square->is(BinaryKind::Mul) && square->lhs == square->rhs) ||
                   (square->is(BinaryKind::Pow) && graph.uniformValue(square->rhs) == 2));
    const auto* base = isSquare ? behindRearrangements(graph, square->lhs).as<BinaryOp>() : nullptr;
    return {Dim(op.kind == ReduceKind::Mean && base && base->is(BinaryKind::Sub) ? 1 : 0)};
}

Fact windowOf(const ConvOp& op, const GraphView& graph) {
    const Type& weight = graph.type(op.weight);
    return listOf(subrange(weight.shape, 1, weight.rank() - 1));
}

template <OpRecord WindowOp>
Fact followsPad(const WindowOp& op, const GraphView& graph) {
    return {Dim(graph.producer<PadOp>(op.input) ? 1 : 0)};
}

Fact channelBoundsOf(const SliceOp& op, const GraphView& graph) {
    const Type& input = graph.type(op.input);
    return input.rank() < 2 || op.keeps(input.rank() - 1, input.shape)
               ? Fact()
               : Fact{op.begin.back(), op.begin.back() + op.size.back() * op.step.back()};
}

Fact multiplierOf(const ConvOp& op, const GraphView& graph) {
    return op.depthwise ? Fact{floorDiv(graph.type(op.weight).shape.back(),
                                        max(graph.type(op.input).shape.back(), 1))}
                        : Fact();
}

Fact indexRankOf(const GatherOp& op, const GraphView& graph) {
    return {Dim(graph.type(op.indices).rank())};
}

struct DerivedFact {
    template <OpRecord T>
    DerivedFact(const char* factName, Fact (*function)(const T&, const GraphView&))
        : name(factName), owner(&opInfo<T>()), of([function](const Op& op, const GraphView& graph) {
              return function(*op.as<T>(), graph);
          }) {}

    const char* name;
    const OpInfo* owner;
    std::function<Fact(const Op&, const GraphView&)> of;
};

const std::vector<DerivedFact>& derivedFacts() {
    static const std::vector<DerivedFact> facts{
        {"window", windowOf},
        {"multiplier", multiplierOf},
        {"index_rank", indexRankOf},
        {"follows_pad", followsPad<ConvOp>},
        {"follows_pad", followsPad<PoolOp>},
        {"variance", isVariance},
        {"channel_bounds", channelBoundsOf},
    };
    return facts;
}

bool isElementwiseOrBroadcast(const Op& op) {
    return op.traits().layout == Layout::Elementwise || op.is<BroadcastOp>();
}

bool worksAlong(int axis, const Node& node, const GraphView& graph) {
    const Op& op = node.op;
    if (const auto* binary = op.as<BinaryOp>(); binary && binary->kind == BinaryKind::PRelu) {
        const Type& slope = graph.type(binary->rhs);
        return slope.rank() > 0 && slope.shape[axis] != 1;
    }
    if (isElementwiseOrBroadcast(op)) {
        return std::ranges::any_of(op.operands(), [&](Value operand) {
            const Shape& shape = graph.type(operand).shape;
            return !shape.empty() && shape[axis] != node.types.front().shape[axis];
        });
    }
    if (const auto* transpose = op.as<TransposeOp>()) {
        return transpose->permutation.axes[axis] != axis;
    }
    if (const auto* slice = op.as<SliceOp>()) {
        return !slice->keeps(axis, graph.type(slice->input).shape);
    }
    if (const auto* pad = op.as<PadOp>()) {
        return pad->pads(axis);
    }
    if (const auto* pad = op.as<MirrorPadOp>()) {
        return pad->pads(axis);
    }
    if (op.is<ResizeNearestOp>() || op.is<DepthToSpaceOp>() || op.is<SpaceToDepthOp>()) {
        return graph.type(op.operands().front()).shape[axis] != node.types.front().shape[axis];
    }
    bool isNamed = false;
    op.readFields([&](std::string_view, FieldRef field) {
        const auto* one = std::get_if<Axis*>(&field);
        const auto* several = std::get_if<Axes*>(&field);
        isNamed = isNamed || (one && **one == axis) || (several && (*several)->contains(axis));
    });
    return isNamed;
}

/// Widening, scaling and rearranging take no more.
constexpr int kMaxUnpackingSteps = 6;

bool isUnpackedWithin(int steps, const GraphView& graph, const Op& op) {
    if (op.is<ConstOp>() || op.is<PackedWeightOp>()) {
        return true;
    }
    const bool unpacks = op.is<CastOp>() || op.is<BinaryOp>() || op.is<ReshapeOp>() ||
                         op.is<TransposeOp>() || op.is<CopyOp>();
    return unpacks && steps > 0 && std::ranges::all_of(op.operands(), [&](Value operand) {
               return isUnpackedWithin(steps - 1, graph, graph.node(operand.node).op);
           });
}

TensorView viewOf(const Node& node, const GraphView& graph) {
    const OperandList operands = node.op.operands();
    TensorView view{.op = std::string(node.op.traits().name),
                    .channelAxis = -1,
                    .inputCount = std::ssize(operands),
                    .result = node.types.empty() ? Shape() : node.types.front().shape};
    // The axes of a layer's weights and bias have no roles, even if the run computes them.
    const bool isLayer =
        node.op.is<ConvOp>() || node.op.is<ConvTransposeOp>() || node.op.is<DenseOp>();
    for (std::size_t index = 0; index < operands.size(); ++index) {
        const Type& type = graph.type(operands[index]);
        view.operands.push_back(type);
        if (!isWeight(graph, graph.node(operands[index].node).op)) {
            (isLayer && index > 0 ? view.parameters : view.activations).push_back(type);
        }
    }
    view.results = node.types;
    view.extent = operands.empty() || isElementwiseOrBroadcast(node.op)
                      ? view.result
                      : graph.type(operands.front()).shape;
    for (int axis = 0; axis < std::ssize(view.extent); ++axis) {
        if (worksAlong(axis, node, graph)) {
            view.axes.push_back(axis);
        }
    }
    return view;
}

} // namespace

std::string snakeCase(std::string_view name) {
    std::string text;
    for (const unsigned char letter : name) {
        text += std::isupper(letter) != 0 ? "_" : "";
        text += static_cast<char>(std::tolower(letter));
    }
    return text;
}

bool isWeight(const GraphView& graph, const Op& op) {
    return isUnpackedWithin(kMaxUnpackingSteps, graph, op);
}

Facts factsOf(const Node& node, const GraphView& graph) {
    Facts facts = factsOf(viewOf(node, graph));
    facts.merge(operandFactsOf(node, graph));
    node.op.readFields([&](std::string_view name, FieldRef field) {
        if (auto fact = factOf(field, &graph)) {
            facts[snakeCase(name)] = std::move(*fact);
        }
    });
    for (const DerivedFact& derived : derivedFacts()) {
        if (derived.owner == &node.op.info()) {
            facts[derived.name] = derived.of(node.op, graph);
        }
    }
    return facts;
}

Vocabulary vocabularyOf(const OpInfo& op) {
    Vocabulary vocabulary;
    Op(op).readFields([&](std::string_view name, FieldRef field) {
        if (const auto* choice = std::get_if<EnumField>(&field)) {
            vocabulary[snakeCase(name)].words = {choice->names.begin(), choice->names.end()};
        } else if (std::holds_alternative<DType*>(field)) {
            vocabulary[snakeCase(name)] = commonVocabulary().at("input_dtypes");
        } else if (factOf(field, nullptr)) {
            vocabulary[snakeCase(name)] = {};
        }
    });
    for (const DerivedFact& derived : derivedFacts()) {
        if (derived.owner == &op) {
            vocabulary[derived.name] = {};
        }
    }
    return vocabulary;
}

} // namespace circlet::checkers
