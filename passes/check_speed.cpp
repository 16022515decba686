#include "passes/check_speed.h"

#include "checkers/cost.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "ir/support/scanner.h"
#include "ir/symbolic/symbol.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <unordered_map>

namespace circlet::passes {
namespace {

// Times are in additions of one element, as in the targets' costs.
constexpr double kPerMillisecond = 1.5e6;
constexpr double kNoticeable = 10 * kPerMillisecond;
/// A gather makes a call for each slice, which counts where the slices are short.
constexpr double kPerGatheredSlice = 6;
/// A branch on the data, as in a sort or a tree.
constexpr double kPerDecision = 8;
/// A kernel reads and writes floats in bulk, but integers, which are indices as a rule, one by one.
constexpr double kPerFloat = 0.5;
constexpr double kPerInteger = 4;
/// More arithmetic than this for each element is not what a fast Fourier transform would need.
constexpr double kMostFourierWork = 1 << 9;
/// Most loops of a formula double a step until it spans an axis.
constexpr double kIterations = 16;
/// What a node's dynamic sizes are taken to multiply to. The less they are, the more a formula's
/// fixed work stands out.
constexpr std::array<double, 2> kDynamicElements{1 << 16, 1 << 8};
/// A loop's copies count from this time for each iteration, and from this many times its body's.
constexpr double kNoticeableCopy = 0.1 * kPerMillisecond;
constexpr double kSlowCopyRatio = 100;
/// Fewer operators are no formula, but the node's own kernels.
constexpr std::size_t kLeastOperators = 16;

/// The time of a formula.
struct Estimate {
    double total = 0;
    double least = 0;      ///< Where the data takes the faster way at each branch.
    double arithmetic = 0; ///< The part that any kernel for the operator would need too.

    Estimate operator+(const Estimate& other) const {
        return {total + other.total, least + other.least, arithmetic + other.arithmetic};
    }
    Estimate operator*(double count) const {
        return {total * count, least * count, arithmetic * count};
    }
};

bool holdsReals(const Type& type) {
    return isFloat(type.dtype) || type.quantization;
}

/// Estimates the nodes of one formula, at nominal values of their dynamic sizes.
class Estimator {
public:
    Estimator(const Graph& graph, const std::vector<NodeId>& nodes, const checkers::Target& target,
              double dynamicElements)
        : target_(target) {
        const std::string& op = graph.node(nodes.front()).origin->op;
        sorts_ = op == "TopK" || op == "Unique";
        isFourier_ = op == "DFT" || op == "STFT";
        scatters_ = op.starts_with("Scatter");
        std::set<Value> seen;
        for (const NodeId id : nodes) {
            for (const Value operand : graph.node(id).op.operands()) {
                if (graph.node(operand.node).origin != graph.node(id).origin &&
                    seen.insert(operand).second) {
                    operands_.push_back(graph.type(operand));
                }
            }
        }
        // A formula that takes only scalars, as a random draw does, is sized by its result.
        const bool takesTensors = std::ranges::any_of(
            operands_, [](const Type& type) { return type.elementCount() != 1; });
        for (const Type& type : takesTensors ? operands_ : graph.node(nodes.back()).types) {
            for (const Dim& size : type.shape) {
                size.collectSymbols(given_);
                asDeclared(size).collectSymbols(declared_);
            }
        }
        const double symbols = std::max(static_cast<double>(declared_.size()), 1.0);
        nominalSize_ = std::llround(std::pow(dynamicElements, 1 / symbols));
    }

    std::int64_t nominalSize() const { return nominalSize_; }
    /// The dynamic sizes of the formula's operands, by the model's names.
    const Symbols& dynamicSizes() const { return declared_; }

    /// What a kernel would take to read the operands, to compute, and to write `results`.
    double ownWork(double arithmetic, const Types& results) const {
        Types tensors = concatenated(operands_, results);
        if (scatters_ && !results.empty()) { // It would leave the data in place.
            tensors = operands_;
            if (const auto data = std::ranges::find(tensors, results.front());
                data != tensors.end()) {
                tensors.erase(data);
            }
        }
        double traffic = 1;
        for (const Type& type : tensors) {
            traffic += elementsOf(type.shape) * (holdsReals(type) ? kPerFloat : kPerInteger);
        }
        return traffic +
               (isFourier_ ? std::min(arithmetic, traffic * kMostFourierWork) : arithmetic);
    }

    Estimate of(const Node& node, const Graph& graph) const {
        if (const auto* loop = node.op.as<WhileOp>()) {
            return of(*loop->body) * kIterations;
        }
        if (const auto* branch = node.op.as<IfOp>()) {
            return of(*branch, graph);
        }
        const double work = workOf(node, graph);
        const double time = checkers::rateOf(node, graph, target_) * work;
        if (const auto* test = node.op.as<CompareOp>();
            test && !sorts_ && holdsReals(graph.type(test->lhs))) {
            return {time, time, work * kPerDecision};
        }
        const bool isArithmetic =
            node.op.is<TopKOp>()
                ? sorts_
                : (time > 0 && node.op.traits().movedOperands == 0 && !node.op.is<CastOp>() &&
                   !node.op.is<SelectOp>() && holdsReals(node.types.front()));
        return {time, time, isArithmetic ? time : 0};
    }

    Estimate of(const Graph& region) const {
        Estimate sum;
        for (const Node& node : region.nodes) {
            sum = sum + of(node, region);
        }
        return sum;
    }

    double elementsOf(const Shape& shape) const {
        double count = 1;
        for (const Dim& size : shape) {
            count *= valueOf(size);
        }
        return count;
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
            return data + (results * kPerDecision * std::log2(valueOf(top->count) + 1));
        }
        // The products for each result depend on no dynamic size but the one that is summed over.
        const Shape& summed = graph.type(op.operands().front()).shape;
        const double length = summed.empty() ? 1 : std::max(valueOf(summed.back()), 1.0);
        const double products =
            checkers::multiplyAddsOf(node, graph, length) /
            std::max(checkers::nominalElements(node.types.front(), length), 1.0);
        return std::max(results * std::max(products, 1.0), data);
    }

    /// The branch that the sizes choose or, if the data does, the slower one.
    Estimate of(const IfOp& op, const Graph& graph) const {
        if (const auto condition = graph.contents(op.condition)) {
            return of(valueOf(condition->front()) != 0 ? *op.thenBranch : *op.elseBranch);
        }
        const Estimate first = of(*op.thenBranch);
        const Estimate second = of(*op.elseBranch);
        Estimate slower = std::ranges::max(first, second, {}, &Estimate::total);
        slower.least = std::min(first.least, second.least);
        return slower;
    }

    const checkers::Target& target_;
    Types operands_;
    bool sorts_ = false; ///< Whether sorting is the operator's own work.
    bool scatters_ = false;
    bool isFourier_ = false;
    Symbols given_; ///< Those of the operands.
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

/// The warning for a formula that is slow at the estimator's sizes.
std::optional<std::string> slownessOf(const Graph& graph, const std::vector<NodeId>& nodes,
                                      const std::vector<bool>& isResult, const Estimator& estimator,
                                      const checkers::Target& target) {
    Estimate sum;
    Types results;
    for (const NodeId id : nodes) {
        sum = sum + estimator.of(graph.node(id), graph);
        if (isResult[id]) {
            results.push_back(graph.node(id).types.front());
        }
    }
    const double ratio = sum.total / estimator.ownWork(sum.arithmetic, results);
    if (sum.total < kNoticeable || ratio < target.costs.slowRatio) {
        return std::nullopt;
    }
    std::string message = fmt::format("{} has no kernel for this, and its formula may take {:.0f} "
                                      "ms, {:.0f} times the operator's own work",
                                      target.name, sum.total / kPerMillisecond, ratio);
    if (sum.least < sum.total / 2) {
        message += fmt::format(" ({:.0f} ms where the data allows a shortcut)",
                               std::ceil(sum.least / kPerMillisecond));
    }
    std::vector<std::string> names;
    for (const auto& [name, symbol] : estimator.dynamicSizes()) {
        if (!name.starts_with('_')) {
            names.push_back(fmt::format("--dim {}=SIZE", quoteName(name)));
        }
    }
    if (!names.empty()) {
        message +=
            fmt::format(", if dynamic sizes are {}; static ones ({}) may allow a shorter formula",
                        estimator.nominalSize(), fmt::join(names, " "));
    }
    return message;
}

/// The warning for one of the model's loops, if it copies far more than its body reads.
std::optional<std::string> slownessOf(const Node& node, const Graph& graph,
                                      const Estimator& estimator, const checkers::Target& target) {
    const WhileOp& loop = *node.op.as<WhileOp>();
    const auto isLevelOfNest = [&](const Node& inner) {
        return inner.op.is<WhileOp>() && inner.origin == node.origin;
    };
    if (loop.captures.empty() || std::ranges::any_of(loop.body->nodes, isLevelOfNest)) {
        return std::nullopt;
    }
    const auto elementsOf = [&](Value x) { return estimator.elementsOf(graph.type(x).shape); };
    const Value largest = std::ranges::max(loop.captures, {}, elementsOf);
    const double copy = elementsOf(largest);
    const double ratio = copy / std::max(estimator.of(*loop.body).total, 1.0);
    if (copy < kNoticeableCopy || ratio < kSlowCopyRatio) {
        return std::nullopt;
    }
    return fmt::format(
        "{} copies {} into the loop in each iteration, which may take {:.0f} times as long as the "
        "body; give it to Scan, or read it only by one Gather at the counter",
        target.name, graph.type(largest), ratio);
}

/// Warns of what `judge` finds at the first of the nominal sizes at which it finds anything.
void check(const Graph& graph, const std::vector<NodeId>& nodes, const PassContext& context,
           const std::function<std::optional<std::string>(const Estimator&)>& judge) {
    for (const double elements : kDynamicElements) {
        try {
            if (auto message = judge({graph, nodes, context.target, elements})) {
                context.diagnostics.add(Reason::SlowOperator, std::move(*message),
                                        graph.node(nodes.front()).origin);
                return;
            }
        } catch (const Error& error) {
            // Nominal sizes that overflow are none that the model could run at, so they say
            // nothing.
            if (error.reason() != Reason::LimitExceeded) {
                throw;
            }
        }
    }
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
            if (node.op.is<WhileOp>() && node.origin && context.target.costs.copiesCaptures) {
                check(graph, {id}, context, [&](const Estimator& estimator) {
                    return slownessOf(node, graph, estimator, context.target);
                });
            }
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
            check(graph, formula.nodes, context, [&](const Estimator& estimator) {
                return slownessOf(graph, formula.nodes, isResult, estimator, context.target);
            });
        }
    }
}

} // namespace

Graph checkSpeed(Graph graph, const PassContext& context) {
    checkGraph(graph, context);
    return graph;
}

} // namespace circlet::passes
