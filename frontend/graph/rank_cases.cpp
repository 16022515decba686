#include "frontend/graph/rank_cases.h"

#include "frontend/control/regions.h"
#include "frontend/graph/graph_importer.h"
#include "ir/ops/movement.h"

#include <boost/scope/scope_exit.hpp>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace circlet::frontend {
namespace {

// Each node that is held back imports those behind it again, in every case.
constexpr std::size_t kMaxHeldNodes = 256;
constexpr int kMaxCases = 32;
/// How far back two cases are compared.
constexpr int kMaxComparedOps = 8;

/// Gives what `work` does while the condition is fixed.
auto assuming(Assumptions& assumptions, const Condition& condition, bool holds, const auto& work) {
    assumptions.fixed.emplace_back(condition, holds);
    const boost::scope::scope_exit forget([&] { assumptions.fixed.pop_back(); });
    return work();
}

Data outputsOf(const onnx::NodeProto& node, const NameScope& scope) {
    Data outputs;
    for (const std::string& name : node.output()) {
        outputs.push_back(name.empty() ? Datum() : std::get<Datum>(scope.lookUp(name).value));
    }
    return outputs;
}

/// Whether an If can give either. Until the last chance, values that later nodes may need at
/// conversion are kept apart: known numbers, and different static sizes.
bool canMeet(const Datum& a, const Datum& b, bool isLastChance) {
    if (a.isSequence() && b.isSequence()) {
        const auto first = a.sequence().elementType();
        const auto second = b.sequence().elementType();
        return !first || !second || first->rank() == second->rank();
    }
    if (!a.isTensor() || !b.isTensor()) {
        return haveSameStructure(a, b);
    }
    const Expr& x = a.tensor();
    const Expr& y = b.tensor();
    const auto mayBeEqual = [](const Dim& p, const Dim& q) {
        return p == q || !p.isStatic() || !q.isStatic();
    };
    return isLastChance ? x.rank() == y.rank()
                        : std::ranges::equal(x.shape(), y.shape(), mayBeEqual) &&
                              x.contents() == y.contents();
}

/// Whether the same elementwise ops lead to both from the same tensors, whatever their shapes.
bool haveSameElements(const GraphView& graph, Value a, Value b, int depth = 0) {
    for (Value* value : {&a, &b}) {
        while (const auto* reshape = graph.producer<ReshapeOp>(*value)) {
            *value = reshape->input;
        }
    }
    const auto isPlain = [&](Value result) {
        const Op& op = graph.node(result.node).op;
        return op.traits().layout == Layout::Elementwise &&
               std::ranges::all_of(op.operands(), [&](Value operand) {
                   const Shape& shape = graph.type(operand).shape;
                   return shape.empty() || shape == graph.type(result).shape;
               });
    };
    if (a == b || depth == kMaxComparedOps || !isPlain(a) || !isPlain(b)) {
        return a == b;
    }
    const Op& first = graph.node(a.node).op;
    const Op& second = graph.node(b.node).op;
    const auto blank = [](Value) { return Value{0}; };
    return first.withOperands(blank).digest() == second.withOperands(blank).digest() &&
           std::ranges::equal(first.operands(), second.operands(), [&](Value p, Value q) {
               return haveSameElements(graph, p, q, depth + 1);
           });
}

/// Whether the condition is that a symbol is 1, and the general results are right for that too.
bool coversSpecialCase(const Data& general, const Data& special, const Condition& condition) {
    const Dim* test = std::get_if<Dim>(&condition);
    const Symbols symbols = test ? symbolsIn(*test) : Symbols();
    if (symbols.size() != 1 || *test != isEqual(symbols.begin()->second, 1)) {
        return false;
    }
    const Symbols atOne{{symbols.begin()->first, 1}};
    const auto agree = [&](const Dim& p, const Dim& q) {
        return p.substitute(atOne) == q.substitute(atOne);
    };
    return std::ranges::equal(general, special, [&](const Datum& a, const Datum& b) {
        return a.isTensor() && b.isTensor() &&
               std::ranges::equal(a.tensor().shape(), b.tensor().shape(), agree) &&
               haveSameElements(a.tensor().builder().graph(), a.tensor(), b.tensor());
    });
}

} // namespace

std::optional<bool> Assumptions::of(const Condition& condition) const {
    const Dim* test = std::get_if<Dim>(&condition);
    for (const auto& [known, holds] : fixed) {
        if (known == condition) {
            return holds;
        }
        if (test && known == Condition(1 - *test)) {
            return !holds;
        }
    }
    return std::nullopt;
}

/// A tree with a leaf for each case.
struct RankCases::Plan {
    std::optional<OpenCondition> question; ///< None in a leaf.
    std::vector<Plan> sides;               ///< Where the condition fails, then where it holds.
    std::optional<bool> only;              ///< The side, if one is enough.
    std::optional<Error> invalidity;       ///< Set if no case is valid.
    bool meets = true;                     ///< Whether one If can give the results of all cases.
    Data results; ///< Of a valid case. They last only as long as the trial.
};

RankCases::RankCases(GraphImporter& b, NameScope& scope, Import import)
    : b_(b), scope_(scope), import_(std::move(import)),
      outerAssumptions_(b.assumptions().fixed.size()), firstInnerSymbol_(b.symbolCount()) {}

RankCases::~RankCases() {
    auto& fixed = b_.assumptions().fixed;
    fixed.erase(fixed.begin() + static_cast<std::ptrdiff_t>(outerAssumptions_), fixed.end());
}

void RankCases::add(const onnx::NodeProto& node) {
    const auto isHeld = [&](std::string_view name) { return producers_.contains(name); };
    if (producers_.empty() || std::ranges::none_of(namesRead(node), isHeld)) {
        try {
            import_(node, scope_, nullptr);
            return;
        } catch (const OpenCondition&) { // NOLINT(bugprone-empty-catch): the trial meets it again.
        }
    }
    hold(node);
    settle(node);
}

/// Its outputs have no value meanwhile.
void RankCases::hold(const onnx::NodeProto& node) {
    held_.push_back(&node);
    for (const std::string& name : node.output()) {
        if (!name.empty()) {
            scope_.define(name, {});
            producers_[name] = &node;
        }
    }
}

void RankCases::release(const onnx::NodeProto& node) {
    std::erase(held_, &node);
    for (const std::string& name : node.output()) {
        scope_.values.erase(name);
        producers_.erase(name);
    }
}

void RankCases::addHeldNodesAgain() {
    const NodeList nodes = held_;
    for (const onnx::NodeProto* node : nodes) {
        release(*node);
    }
    for (const onnx::NodeProto* node : nodes) {
        add(*node);
    }
}

/// In order, and with the node itself.
RankCases::NodeList RankCases::heldNodesBehind(const onnx::NodeProto& node) const {
    std::set<const onnx::NodeProto*> needed{&node};
    NodeList nodes;
    for (const onnx::NodeProto* held : std::views::reverse(held_)) {
        if (needed.contains(held)) {
            nodes.push_back(held);
            for (const std::string_view name : namesRead(*held)) {
                if (const auto producer = producers_.find(name); producer != producers_.end()) {
                    needed.insert(producer->second);
                }
            }
        }
    }
    std::ranges::reverse(nodes);
    return nodes;
}

void RankCases::settle(const onnx::NodeProto& node) {
    Plan plan;
    try {
        plan = planFor(node, false);
    } catch (const Error& error) {
        release(node);
        import_(node, scope_, &error);
        return;
    }
    // The first question comes from a node whose operands are built, so it outlasts the trial.
    if (plan.question && (plan.sides[0].invalidity || plan.sides[1].invalidity)) {
        b_.relyOn(plan.question->condition, plan.only.value());
        addHeldNodesAgain();
    } else if (plan.meets) {
        carryOut(plan, node);
    } else if (held_.size() > kMaxHeldNodes) {
        refuseFirstBehind(node, plan.question.value().refusal);
    }
}

void RankCases::require(std::string_view output, bool mayDefer) {
    while (producers_.contains(output)) {
        const onnx::NodeProto& node = *producers_.at(output);
        const Plan plan = planFor(node, true);
        if (plan.meets) {
            carryOut(plan, node);
            continue;
        }
        const OpenCondition& question = plan.question.value();
        const Dim* test = std::get_if<Dim>(&question.condition);
        if (mayDefer && test && !b_.usesSymbolsFrom(firstInnerSymbol_, *test)) {
            throw OpenCondition(question);
        }
        refuseFirstBehind(node, question.refusal);
    }
}

void RankCases::refuseFirstBehind(const onnx::NodeProto& node, const Error& refusal) {
    const onnx::NodeProto& first = *heldNodesBehind(node).front();
    release(first);
    import_(first, scope_, &refusal);
    addHeldNodesAgain();
}

/// Fails if the node is refused in some case, or is valid in none.
RankCases::Plan RankCases::planFor(const onnx::NodeProto& node, bool isLastChance) {
    const GraphView*& trial = b_.assumptions().trial;
    const boost::scope::scope_exit restore([&trial, outer = trial] { trial = outer; });
    Plan plan;
    preview(b_, {}, [&](const Exprs&) {
        trial = &b_.graph();
        NameScope scope = scope_.nested();
        int casesLeft = kMaxCases;
        plan = explore(heldNodesBehind(node), scope, isLastChance, casesLeft);
    });
    if (plan.invalidity) {
        throw Error(*plan.invalidity);
    }
    return plan;
}

RankCases::Plan RankCases::explore(Nodes nodes, NameScope& scope, bool isLastChance,
                                   int& casesLeft) {
    Plan plan;
    const onnx::NodeProto& last = *nodes.back();
    try {
        for (; !nodes.empty(); nodes = nodes.subspan(1)) {
            import_(*nodes.front(), scope, nullptr);
        }
        plan.results = outputsOf(last, scope);
        return plan;
    } catch (const OpenCondition& question) {
        plan.question = question;
    } catch (const Error& error) {
        if (error.reason() != Reason::InvalidNode) {
            throw;
        }
        return {.invalidity = error};
    }

    const auto& [condition, refusal] = *plan.question;
    if (--casesLeft == 0) {
        throw Error(refusal);
    }
    // The general case goes last, so that reports on the nodes show its types.
    plan.sides.resize(2);
    for (const bool holds : {true, false}) {
        NameScope inner = scope.nested();
        plan.sides[holds ? 1 : 0] = assuming(b_.assumptions(), condition, holds, [&] {
            return explore(nodes, inner, isLastChance, casesLeft);
        });
    }
    const Plan& general = plan.sides[0];
    const Plan& special = plan.sides[1];
    if (general.invalidity || special.invalidity) {
        plan.only = general.invalidity.has_value();
    } else if (!general.question && !special.question &&
               coversSpecialCase(general.results, special.results, condition)) {
        plan.only = false;
    }
    const Plan& chosen = plan.only.value_or(false) ? special : general;
    plan.results = chosen.results;
    plan.invalidity = special.invalidity ? general.invalidity : std::nullopt;
    const auto meet = [&](const Datum& a, const Datum& b) { return canMeet(a, b, isLastChance); };
    plan.meets = chosen.meets &&
                 (plan.only ||
                  (special.meets && std::ranges::equal(general.results, special.results, meet)));
    return plan;
}

void RankCases::carryOut(const Plan& plan, const onnx::NodeProto& node) {
    NameScope scope = scope_.nested();
    const Data results = build(plan, heldNodesBehind(node), scope);
    release(node);
    for (int position = 0; position < node.output_size(); ++position) {
        scope_.define(node.output(position), {results[position], b_.origin()->guessed});
    }
}

Data RankCases::build(const Plan& plan, Nodes nodes, NameScope& scope) {
    const onnx::NodeProto& last = *nodes.back();
    Condition condition;
    try {
        for (; !nodes.empty(); nodes = nodes.subspan(1)) {
            import_(*nodes.front(), scope, nullptr);
        }
        return outputsOf(last, scope);
    } catch (const OpenCondition& question) {
        condition = question.condition;
    }
    const auto buildSide = [&](bool holds) {
        NameScope inner = scope.nested();
        return assuming(b_.assumptions(), condition, holds,
                        [&] { return build(plan.sides.at(holds ? 1 : 0), nodes, inner); });
    };
    if (plan.only) {
        return buildSide(*plan.only);
    }
    const Dim* test = std::get_if<Dim>(&condition);
    return buildBranches(
        b_, test ? notEqual(b_.size(DType::I32, *test), 0) : std::get<1>(condition), buildSide);
}

} // namespace circlet::frontend
