#include "passes/check_speed.h"

#include "checkers/cost.h"
#include "ir/ops/ops.h"
#include "ir/symbolic/symbol.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace circlet::passes {
namespace {

// Times are in additions of one element, as in the targets' costs.
constexpr double kPerMillisecond = 1.5e6;
constexpr double kNoticeable = 10 * kPerMillisecond;
constexpr double kSlowRatio = 20;
/// A gather makes a call for each slice, which counts where the slices are short.
constexpr double kPerGatheredSlice = 6;
/// For each element of a row and each bit of the count.
constexpr double kPerSortStep = 8;
/// Most loops of a formula double a step until it spans an axis.
constexpr double kIterations = 16;
/// What a node's dynamic sizes are taken to multiply to.
constexpr double kDynamicElements = 1 << 16;
/// Fewer operators are no formula, but the node's own kernels.
constexpr std::size_t kLeastOperators = 16;

/// The time of a formula.
struct Estimate {
    double total = 0;
    double arithmetic = 0; ///< The part that any kernel for the operator would need too.
};

/// Estimates the nodes of one formula, at nominal values of their dynamic sizes.
class Estimator {
public:
    Estimator(const Graph& graph, const std::vector<NodeId>& nodes, const checkers::Target& target)
        : target_(target) {
        const std::string& op = graph.node(nodes.front()).origin->op;
        sorts_ = op == "TopK" || op == "Unique";
        for (const NodeId id : nodes) {
            for (const Value operand : graph.node(id).op.operands()) {
                if (graph.node(operand.node).origin != graph.node(id).origin) {
                    operands_.push_back(graph.type(operand));
                }
            }
        }
        for (const Type& type : operands_) {
            for (const Dim& size : type.shape) {
                size.collectSymbols(given_);
                asDeclared(size).collectSymbols(declared_);
            }
        }
        const double symbols = std::max(static_cast<double>(declared_.size()), 1.0);
        nominalSize_ = std::llround(std::pow(kDynamicElements, 1 / symbols));
    }

    std::int64_t nominalSize() const { return nominalSize_; }
    /// The dynamic sizes of the formula's operands, by the model's names.
    const Symbols& dynamicSizes() const { return declared_; }

    double elementsOf(const Shape& shape) const {
        double count = 1;
        for (const Dim& size : shape) {
            count *= valueOf(size);
        }
        return count;
    }

    double largestOperand() const {
        double largest = 1;
        for (const Type& type : operands_) {
            largest = std::max(largest, elementsOf(type.shape));
        }
        return largest;
    }

    Estimate of(const Node& node, const Graph& graph) const {
        if (const auto* loop = node.op.as<WhileOp>()) {
            const Estimate body = of(*loop->body);
            return {body.total * kIterations, body.arithmetic * kIterations};
        }
        if (const auto* branch = node.op.as<IfOp>()) {
            return of(*branch, graph);
        }
        const double time = checkers::rateOf(node, graph, target_) * workOf(node, graph);
        const bool isArithmetic =
            node.op.is<TopKOp>()
                ? sorts_
                : (time > 0 && node.op.traits().movedOperands == 0 && !node.op.is<CastOp>() &&
                   !node.op.is<SelectOp>() &&
                   (isFloat(node.types.front().dtype) || node.types.front().quantization));
        return {time, isArithmetic ? time : 0};
    }

private:
    double valueOf(const Dim& size) const {
        Symbols values = symbolsIn(size);
        for (auto& [name, symbol] : values) {
            // A size that the formula finds, as a count of matches, is as a rule far below its
            // bound.
            const Interval bounds = symbol.bounds();
            const std::int64_t root = std::llround(std::sqrt(bounds.hi));
            symbol = std::clamp(given_.contains(name) ? nominalSize_ : std::min(root, nominalSize_),
                                bounds.lo, bounds.hi);
        }
        return static_cast<double>(std::max<std::int64_t>(size.substitute(values).bounds().lo, 0));
    }

    double workOf(const Node& node, const Graph& graph) const {
        const Op& op = node.op;
        if (node.types.empty() || op.is<ReshapeOp>() || op.is<ShapeOfOp>()) {
            return 0;
        }
        const Shape& shape = node.types.front().shape;
        const double results = elementsOf(shape);
        if (const auto* picked = op.as<GatherOp>()) {
            const int axes = picked->axis + graph.type(picked->indices).rank();
            return results + (kPerGatheredSlice * elementsOf(subrange(shape, 0, axes)));
        }
        if (op.traits().movedOperands > 0 || op.operands().empty()) {
            return results;
        }
        const double data = elementsOf(graph.type(op.operands().front()).shape);
        if (const auto* top = op.as<TopKOp>()) {
            return data + (results * kPerSortStep * std::log2(valueOf(top->count) + 1));
        }
        const double products =
            checkers::multiplyAddsOf(node, graph, static_cast<double>(nominalSize_));
        return std::max({results, data, products});
    }

    Estimate of(const Graph& region) const {
        Estimate sum;
        for (const Node& node : region.nodes) {
            const Estimate part = of(node, region);
            sum = {sum.total + part.total, sum.arithmetic + part.arithmetic};
        }
        return sum;
    }

    /// The branch that the sizes choose or, if the data does, the slower one.
    Estimate of(const IfOp& op, const Graph& graph) const {
        if (const auto condition = graph.contents(op.condition)) {
            return of(valueOf(condition->front()) != 0 ? *op.thenBranch : *op.elseBranch);
        }
        return std::ranges::max(of(*op.thenBranch), of(*op.elseBranch), {}, &Estimate::total);
    }

    const checkers::Target& target_;
    Types operands_;
    bool sorts_ = false; ///< Whether sorting is the operator's own work.
    Symbols given_;      ///< Those of the operands.
    Symbols declared_;
    std::int64_t nominalSize_ = 1;
};

/// Whether the regions are the model's own, and so hold other ONNX nodes.
bool holdsOtherNodes(const Node& node) {
    const auto isOther = [&](const Node& inner) {
        return (inner.origin && inner.origin != node.origin && !inner.op.operands().empty()) ||
               holdsOtherNodes(inner);
    };
    return std::ranges::any_of(node.op.regions(), [&](const Region& region) {
        return std::ranges::any_of(region->nodes, isOther);
    });
}

void checkFormula(const Graph& graph, const std::vector<NodeId>& nodes,
                  const std::vector<bool>& isResult, const PassContext& context) {
    const Estimator estimator(graph, nodes, context.target);
    Estimate sum;
    double largest = estimator.largestOperand();
    for (const NodeId id : nodes) {
        const Estimate part = estimator.of(graph.node(id), graph);
        sum = {sum.total + part.total, sum.arithmetic + part.arithmetic};
        if (isResult[id]) {
            largest = std::max(largest, estimator.elementsOf(graph.node(id).types.front().shape));
        }
    }
    const double ratio = sum.total / (sum.arithmetic + largest);
    if (sum.total < kNoticeable || ratio < kSlowRatio) {
        return;
    }
    std::string message = fmt::format("{} has no kernel for this, and its formula may take {:.0f} "
                                      "ms, {:.0f} times the operator's own work",
                                      context.target.name, sum.total / kPerMillisecond, ratio);
    std::vector<std::string> names;
    for (const auto& [name, symbol] : estimator.dynamicSizes()) {
        if (!name.starts_with('_')) {
            names.push_back(fmt::format("--dim {}=SIZE", name));
        }
    }
    if (!names.empty()) {
        message +=
            fmt::format(", if dynamic sizes are {}; static ones ({}) allow a shorter formula",
                        estimator.nominalSize(), fmt::join(names, " "));
    }
    context.diagnostics.add(Reason::SlowOperator, std::move(message),
                            graph.node(nodes.front()).origin);
}

void checkGraph(const Graph& graph, const PassContext& context) {
    struct Formula {
        std::vector<NodeId> nodes;
        bool hasRegions = false;
    };
    std::vector<Formula> formulas;
    std::unordered_map<const Origin*, std::size_t> places;
    std::vector<bool> isResult(graph.size());
    for (const Output& output : graph.outputs) {
        isResult[output.value.node] = true;
    }
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        for (const Value operand : node.op.operands()) {
            if (graph.node(operand.node).origin != node.origin) {
                isResult[operand.node] = true;
            }
        }
        if (holdsOtherNodes(node)) {
            for (const Region& region : node.op.regions()) {
                checkGraph(*region, context);
            }
        } else if (node.origin && !node.origin->guessed) {
            const auto [place, isNew] = places.try_emplace(node.origin.get(), formulas.size());
            Formula& formula = isNew ? formulas.emplace_back() : formulas[place->second];
            formula.nodes.push_back(id);
            formula.hasRegions = formula.hasRegions || !node.op.regions().empty();
        }
    }
    for (const Formula& formula : formulas) {
        if (formula.hasRegions || formula.nodes.size() >= kLeastOperators) {
            checkFormula(graph, formula.nodes, isResult, context);
        }
    }
}

} // namespace

Graph checkSpeed(Graph graph, const PassContext& context) {
    checkGraph(graph, context);
    return graph;
}

} // namespace circlet::passes
