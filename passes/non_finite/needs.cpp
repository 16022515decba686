// Two data-flow analyses over one graph of values: backwards for what readers want, then forwards
// for what can arrive. A value must keep what is in both.
#include "passes/non_finite/needs.h"

#include "ir/build/builder.h"
#include "ir/ops/ops.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <ranges>
#include <utility>

namespace circlet::passes {
namespace {

/// A set of non-finite values, told apart by their origin.
using Kinds = unsigned;
constexpr Kinds kAnyInfinity = 1U;
constexpr Kinds kPoleInfinity = 2U; ///< From a pole or a constant.
constexpr Kinds kAnyNaN = 4U;
constexpr Kinds kPoleNaN = 8U;
constexpr Kinds kInputNaN = 16U;
constexpr Kinds kHugeMask = 32U;
constexpr float kLeastHugeMask = 1e25F;

constexpr Kinds kInfinities = kAnyInfinity | kPoleInfinity;
constexpr Kinds kNaNs = kAnyNaN | kPoleNaN | kInputNaN;
constexpr Kinds kFromPoles = kPoleInfinity | kPoleNaN;

bool isPlainFloat(const Type& type) {
    return type.dtype == DType::F32 && !type.quantization;
}

bool moves(const Op& op) {
    return op.traits().movedOperands > 0 || op.is<SelectOp>() || op.is<CopyOp>() ||
           op.is<MakeDynamicOp>();
}

bool combinesElements(const Op& op) {
    return op.is<ReduceOp>() || op.is<PoolOp>() || op.is<SoftmaxOp>() || op.is<CumSumOp>() ||
           op.is<SegmentSumOp>() || op.is<TopKOp>() || op.is<ResizeOp>();
}

/// Whether it gives the same for the largest float as for infinity.
bool levelsOff(const Op& op) {
    if (const auto* unary = op.as<UnaryOp>()) {
        using enum UnaryKind;
        return std::ranges::count(std::array{Sign, Erf, Tanh, Sigmoid}, unary->kind) > 0;
    }
    const auto* clamp = op.as<ClampOp>();
    return clamp && std::isfinite(clamp->lo) && std::isfinite(clamp->hi);
}

/// The image within a padding that no window's maximum can come from.
Value withoutIdlePadding(const PoolOp& op, const Graph& graph) {
    const auto* padding = graph.producer<PadOp>(op.input);
    const auto isIdle = [&](std::int64_t axis) {
        return provablyLess(padding->before[axis + 1], op.size[axis]) &&
               provablyLess(padding->after[axis + 1], op.size[axis]);
    };
    const bool idle = op.kind == PoolKind::Max && padding &&
                      graph.uniformValue(padding->fill) == -kInfinity && !padding->pads(0) &&
                      !padding->pads(graph.type(op.input).rank() - 1) &&
                      std::ranges::all_of(range(0, std::ssize(op.size)), isIdle);
    return idle ? padding->input : op.input;
}

bool continuesPaths(const Op& op) {
    return moves(op) || combinesElements(op) || op.traits().layout == Layout::Elementwise;
}

/// The operands whose infinity or NaN the op passes on.
OperandList carriedOperands(const Op& op, const Graph& graph) {
    if (const auto* pool = op.as<PoolOp>()) {
        return {withoutIdlePadding(*pool, graph)};
    }
    OperandList operands = continuesPaths(op) ? op.operands() : OperandList();
    erase_if(operands, [&](Value operand) { return !isPlainFloat(graph.type(operand)); });
    return operands;
}

/// The operands by which a comparison bears on the op: those that it compares, and truth values,
/// which may have become integers. A comparison fails for NaN, and may hold for a number in its
/// place.
OperandList decidingOperands(const Op& op, const Graph& graph) {
    OperandList operands = continuesPaths(op) ? op.operands() : OperandList();
    erase_if(operands, [&](Value operand) {
        return !op.is<CompareOp>() && isFloat(graph.type(operand).dtype);
    });
    return operands;
}

bool isInfiniteNumber(Value value, const Graph& graph) {
    const auto* broadcast = graph.producer<BroadcastOp>(value);
    return std::isinf(graph.uniformValue(broadcast ? broadcast->input : value).value_or(0));
}

/// What an op wants of its operands, whatever becomes of its result.
Kinds wantedBy(const Op& op, const Graph& graph) {
    if (const auto* unary = op.as<UnaryOp>()) {
        return unary->kind == UnaryKind::Sigmoid ? kHugeMask : 0;
    }
    const auto* test = op.as<CompareOp>();
    if (!test || !isPlainFloat(graph.type(test->lhs))) {
        return 0;
    }
    if (isInfiniteNumber(test->lhs, graph) || isInfiniteNumber(test->rhs, graph)) {
        return kAnyInfinity | kAnyNaN;
    }
    return test->lhs == test->rhs ? kAnyNaN : 0;
}

/// One value of the model or of a region.
struct Vertex {
    const Graph* graph = nullptr;
    /// Null if the value is just one of its sources, as where control flow joins.
    const Node* node = nullptr;
    Need* need = nullptr;
    std::vector<Vertex*> sources;
    std::vector<Vertex*> deciders;
    bool isLoopCarried = false; ///< If so, its range stays unknown.
    bool isVisited = false;
    Kinds wanted = 0;
    Kinds found = 0;
};

Kinds wantedOfSources(const Vertex& vertex) {
    const Kinds wanted = vertex.wanted;
    if (!vertex.node || moves(vertex.node->op)) {
        return wanted;
    }
    const Op& op = vertex.node->op;
    if (levelsOff(op)) {
        return wanted & kNaNs;
    }
    // Arithmetic makes NaN of infinity, as in 0 * infinity.
    const Kinds causes = ((wanted & kAnyNaN) != 0 ? kAnyInfinity : 0) |
                         ((wanted & kPoleNaN) != 0 ? kPoleInfinity : 0);
    return (combinesElements(op) ? wanted & ~kInputNaN : wanted) | causes;
}

/// The kinds that start at a node.
Kinds madeBy(const Vertex& vertex, FloatRanges operands) {
    const Op& op = vertex.node->op;
    if (op.is<InputOp>()) {
        return kInputNaN;
    }
    if (op.is<ConstOp>()) {
        return kFromPoles | kHugeMask;
    }
    // Quotients and powers of an input overflow so readily that they count as poles.
    const auto isFromInput = [](const Vertex* source) { return (source->found & kInputNaN) != 0; };
    const auto* binary = op.as<BinaryOp>();
    const bool overflows = binary &&
                           (binary->kind == BinaryKind::Div || binary->kind == BinaryKind::Pow) &&
                           std::ranges::any_of(vertex.sources, isFromInput);
    return overflows || (!operands.empty() && mayMeetPole(op, operands)) ? kFromPoles : 0;
}

/// Also sets the vertex's range.
Kinds foundAt(const Vertex& vertex) {
    std::vector<FloatRange> ranges;
    Kinds found = kAnyInfinity | kAnyNaN;
    for (const Vertex* source : vertex.sources) {
        ranges.push_back(source->need->range);
        found |= source->found;
    }
    FloatRange& range = vertex.need->range;
    if (vertex.node) {
        range = rangeOf(*vertex.node, *vertex.graph, ranges);
        found |= madeBy(vertex, ranges);
        found |= (found & kPoleInfinity) != 0 && !moves(vertex.node->op) ? kPoleNaN : 0;
        found &= combinesElements(vertex.node->op) ? ~kInputNaN : ~0U;
    } else if (!vertex.isLoopCarried) {
        range = hull(ranges);
    }
    return found & ((range.mayBeInfinite() ? kInfinities : 0) | (range.mayBeNaN ? kNaNs : 0) |
                    (range.magnitude() >= kLeastHugeMask ? kHugeMask : 0));
}

/// Adds to a set, and says whether it grew.
bool grow(Kinds& kinds, Kinds more) {
    return std::exchange(kinds, kinds | more) != (kinds | more);
}

class Analysis {
public:
    GraphNeeds run(const Graph& graph) && {
        GraphNeeds needs;
        for (Vertex* output : addGraph(graph, needs, {})) {
            output->wanted |= kFromPoles | kInputNaN;
        }
        // Only loops take more than one round to settle.
        while (spreadWanted()) {
        }
        while (spreadFound()) {
        }
        for (const Vertex& vertex : vertices_) {
            vertex.need->infinity = (vertex.wanted & vertex.found & kInfinities) != 0;
            vertex.need->nan = (vertex.wanted & vertex.found & kNaNs) != 0;
            vertex.need->hugeMask = (vertex.wanted & vertex.found & kHugeMask) != 0;
        }
        return needs;
    }

private:
    using Vertices = std::vector<Vertex*>;

    /// Returns the graph's outputs. A region's inputs are its `arguments`.
    Vertices addGraph(const Graph& graph, GraphNeeds& needs, const Vertices& arguments) {
        std::vector<Vertices> results(graph.size());
        const auto verticesOf = [&](std::span<const Value> values) {
            Vertices found;
            for (const Value value : values) {
                found.push_back(results[value.node][value.index]);
            }
            return found;
        };
        needs.results.resize(graph.size());
        for (NodeId id = 0; id < graph.size(); ++id) {
            const Node& node = graph.node(id);
            std::vector<Vertices> joins;
            if (id < arguments.size()) {
                joins = {{arguments[id]}};
            } else if (const auto* branch = node.op.as<IfOp>()) {
                joins = addBranches(*branch, verticesOf(branch->captures), needs.regions[id]);
            } else if (const auto* loop = node.op.as<WhileOp>()) {
                joins = addLoop(*loop, verticesOf(loop->initial), verticesOf(loop->captures),
                                needs.regions[id]);
            } else if (const Kinds wanted = wantedBy(node.op, graph); wanted != 0) {
                for (Vertex* operand : verticesOf(node.op.operands())) {
                    operand->wanted |= wanted;
                }
            }
            needs.results[id].resize(node.types.size());
            for (std::size_t index = 0; index < node.types.size(); ++index) {
                Vertex vertex{.graph = &graph, .need = &needs.results[id][index]};
                if (!joins.empty()) {
                    vertex.sources = joins[index];
                } else if (isPlainFloat(node.types[index])) {
                    vertex.node = &node;
                    vertex.sources = verticesOf(carriedOperands(node.op, graph));
                }
                vertex.deciders = verticesOf(decidingOperands(node.op, graph));
                results[id].push_back(&vertices_.emplace_back(std::move(vertex)));
            }
        }
        Values outputs;
        for (const Output& output : graph.outputs) {
            outputs.push_back(output.value);
        }
        return verticesOf(outputs);
    }

    /// Returns the sources of each result.
    std::vector<Vertices> addBranches(const IfOp& op, const Vertices& captures,
                                      std::vector<GraphNeeds>& regions) {
        regions.resize(2);
        const Vertices whenTrue = addGraph(*op.thenBranch, regions[0], captures);
        const Vertices whenFalse = addGraph(*op.elseBranch, regions[1], captures);
        std::vector<Vertices> joins;
        for (std::size_t index = 0; index < whenTrue.size(); ++index) {
            joins.push_back({whenTrue[index], whenFalse[index]});
        }
        return joins;
    }

    std::vector<Vertices> addLoop(const WhileOp& op, const Vertices& initial,
                                  const Vertices& captures, std::vector<GraphNeeds>& regions) {
        Vertices carried;
        for (Vertex* first : initial) {
            carried.push_back(&vertices_.emplace_back(Vertex{
                .need = &carriedNeeds_.emplace_back(), .sources = {first}, .isLoopCarried = true}));
        }
        regions.resize(2);
        addGraph(*op.condition, regions[0], concatenated(carried, captures));
        const Vertices next = addGraph(*op.body, regions[1], concatenated(carried, captures));
        std::vector<Vertices> joins;
        for (std::size_t index = 0; index < carried.size(); ++index) {
            carried[index]->sources.push_back(next[index]);
            joins.push_back(carried[index]->sources);
        }
        return joins;
    }

    bool spreadWanted() {
        bool grew = false;
        for (const Vertex& vertex : vertices_ | std::views::reverse) {
            for (Vertex* decider : vertex.deciders) {
                const Kinds nans = vertex.wanted & kNaNs;
                decider->wanted |= nans != 0 ? nans | kPoleNaN | kInputNaN : 0;
            }
            for (Vertex* source : vertex.sources) {
                grew =
                    (grow(source->wanted, wantedOfSources(vertex)) && vertex.isLoopCarried) || grew;
            }
        }
        return grew;
    }

    /// Passes over what nobody asks about, so that it does not read the weights.
    bool spreadFound() {
        bool grew = false;
        for (Vertex& vertex : vertices_) {
            const bool isSettled = vertex.sources.empty() && vertex.isVisited;
            if (vertex.wanted != 0 && !isSettled) {
                grew = grow(vertex.found, foundAt(vertex)) || grew;
                vertex.isVisited = true;
            }
        }
        return grew;
    }

    std::deque<Vertex> vertices_; ///< Each after its sources, except round a loop.
    std::deque<Need> carriedNeeds_;
};

} // namespace

GraphNeeds findNeeds(const Graph& graph) {
    return Analysis().run(graph);
}

} // namespace circlet::passes
