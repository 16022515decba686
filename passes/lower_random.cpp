// Draws without a kernel for them. A converted model has no state, so each draw is a hash of its
// position, its node's keys and a seed. A loop carries a seed that changes in every iteration.
#include "ir/ops/random.h"

#include "ir/build/expr.h"
#include "ir/ops/control.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"
#include "passes/lower_random.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::passes {
namespace {

constexpr std::int64_t kModulus = RandomOp::kModulus;
/// It generates all residues of the modulus, so a loop's seeds do not repeat.
constexpr std::int64_t kMultiplier = 48271;

Expr scrambled(const Expr& state, const Operand& key) {
    return flooredRemainder(state * state + key, kModulus);
}

Expr nextSeed(const Expr& seed) {
    return flooredRemainder(seed * kMultiplier + 1, kModulus);
}

Expr hashedDraws(const RandomOp& op, const Expr& seed) {
    const Expr spread = iota(seed.builder(), DType::I64, op.count) * op.keys[0];
    Expr state = flooredRemainder(spread + (seed + op.keys[1]), kModulus);
    for (const std::int64_t key : std::span(op.keys).subspan(2)) {
        state = scrambled(state, seed + key);
    }
    const Expr level = cast(flooredRemainder(state, RandomOp::kLevels), DType::F32);
    return level * (1.0 / RandomOp::kLevels);
}

void forEachDraw(const Graph& graph, const std::function<void(const Node&)>& visit) {
    forEachGraph(graph, [&](const Graph& part) {
        for (const Node& node : part.nodes) {
            if (node.op.is<RandomOp>()) {
                visit(node);
            }
        }
    });
}

bool draws(const Graph& graph) {
    bool found = false;
    forEachDraw(graph, [&](const Node&) { found = true; });
    return found;
}

class Seeder {
public:
    explicit Seeder(Builder& b) : b_(b) {}

    /// Builds `graph` again on `inputs`, with hashes for its draws, and gives its outputs.
    Exprs copy(const Graph& graph, const Exprs& inputs, const Expr& seed) {
        std::vector<Exprs> results;
        for (const Expr& input : inputs) {
            results.push_back({input});
        }
        const auto copyOf = [&](Value old) { return results[old.node][old.index]; };
        for (const Node& node : std::span(graph.nodes).subspan(inputs.size())) {
            const Op op = node.op.withOperands([&](Value old) -> Value { return copyOf(old); });
            results.push_back(translate(op, node.origin, seed));
        }
        Exprs outputs;
        for (const Output& output : graph.outputs) {
            outputs.push_back(copyOf(output.value));
        }
        return outputs;
    }

private:
    Exprs translate(Op op, const OriginPtr& origin, const Expr& seed) {
        b_.setOrigin(origin);
        if (const auto* random = op.as<RandomOp>()) {
            // The copies of a node with a seed attribute, in an unrolled loop, have the same keys.
            return {hashedDraws(*random, seed + earlierUses_[random->keys]++ * kMultiplier)};
        }
        if (std::ranges::none_of(op.regions(), [](const Region& part) { return draws(*part); })) {
            return b_.addAll(op);
        }
        if (const auto* loop = op.as<WhileOp>()) {
            const WhileOp seededLoop = seeded(*loop, seed);
            b_.setOrigin(origin);
            return withoutElement(b_.addAll(seededLoop), 0);
        }
        op = seeded(*op.as<IfOp>(), seed);
        b_.setOrigin(origin);
        return b_.addAll(op);
    }

    IfOp seeded(IfOp op, const Expr& seed) {
        const Exprs captured = b_[std::exchange(op.captures, {})];
        OpenRegion thenRegion(b_.graph(), op.captures, {});
        OpenRegion elseRegion(b_.graph(), op.captures, {});
        const Values thenResults =
            b_.within(thenRegion, [&] { return copy(*op.thenBranch, captured, seed); });
        const Values elseResults =
            b_.within(elseRegion, [&] { return copy(*op.elseBranch, captured, seed); });
        op.thenBranch = std::move(thenRegion).close(thenResults);
        op.elseBranch = std::move(elseRegion).close(elseResults);
        return op;
    }

    /// The loop's own seed is its first carried value.
    WhileOp seeded(WhileOp op, const Expr& seed) {
        const Exprs captured = b_[std::exchange(op.captures, {})];
        const Types carried =
            concatenated({seed.type()}, subrange(op.body->inputTypes(), 0, std::ssize(op.initial)));
        // If it went on from the outer seed, it would take the values that an outer loop does.
        op.initial.insert(op.initial.begin(), scrambled(seed, kMultiplier));

        OpenRegion condition(b_.graph(), op.captures, carried);
        OpenRegion body(b_.graph(), op.captures, carried);
        const auto copyInto = [&](const OpenRegion& region, const Graph& source) {
            const Exprs state = b_[region.parameters()];
            return copy(source, concatenated(withoutElement(state, 0), captured), state.front());
        };
        const Values keepGoing =
            b_.within(condition, [&] { return copyInto(condition, *op.condition); });
        const Values next = b_.within(body, [&] {
            const Expr advanced = nextSeed(b_[body.parameters().front()]);
            return concatenated({advanced}, copyInto(body, *op.body));
        });
        op.condition = std::move(condition).close(keepGoing);
        op.body = std::move(body).close(next);
        return op;
    }

    Builder& b_;
    std::map<Ints, std::int64_t> earlierUses_;
};

void requireUnusedName(const Graph& graph, const std::string& name) {
    const bool isInput =
        std::ranges::any_of(std::span(graph.nodes).first(graph.inputCount()),
                            [&](const Node& node) { return node.op.as<InputOp>()->name == name; });
    if (isInput || std::ranges::count(graph.outputs, name, &Output::name) > 0) {
        fail(Reason::BadUsage, "--seed-input needs a new name, and the model has an {} '{}'",
             isInput ? "input" : "output", name);
    }
}

/// With no name for its input, the seed is 0.
Graph withHashedDraws(const Graph& graph, const std::string& seedInput) {
    Editor editor;
    Builder b(editor);
    Exprs inputs;
    for (const Node& node : std::span(graph.nodes).first(graph.inputCount())) {
        b.setOrigin(node.origin);
        inputs.push_back(b.add(node.op));
    }
    b.setOrigin(nullptr);
    const Expr given =
        seedInput.empty() ? b.scalar(DType::I32, 0) : b.add(InputOp{seedInput, {DType::I32, {1}}});
    const Expr seed = flooredRemainder(cast(reshape(given, {}), DType::I64), kModulus);
    const Exprs outputs = Seeder(b).copy(graph, inputs, seed);
    for (std::size_t position = 0; position < outputs.size(); ++position) {
        editor.addOutput(graph.outputs[position].name, outputs[position]);
    }
    return std::move(editor).finish();
}

} // namespace

Graph lowerRandom(Graph graph, const PassContext& context) {
    if (const std::string& name = context.options.seedInput; !name.empty()) {
        requireUnusedName(graph, name);
        return withHashedDraws(graph, name);
    }
    const bool fixed = context.options.accepts(Reason::SeededRandom);
    if (!draws(graph) ||
        (!fixed && context.target.kernels.contains(checkers::Builtin::RandomUniform))) {
        return graph;
    }
    forEachDraw(graph, [&](const Node& node) {
        if (fixed) {
            context.diagnostics.add(Reason::SeededRandom, "the draws are the same on every run",
                                    node.origin);
        } else {
            context.diagnostics.add(
                Reason::NeedsFixedDraws,
                fmt::format("{} has no kernel that draws afresh on each run", context.target.name),
                node.origin);
        }
    });
    return withHashedDraws(graph, {});
}

} // namespace circlet::passes
