#include "passes/sizes/infer_shapes.h"

#include "ir/graph/editor.h"
#include "ir/ops/control.h"
#include "ir/ops/network.h"
#include "ir/support/parallel.h"
#include "ir/symbolic/emptiness.h"
#include "ir/symbolic/polynomial.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

namespace circlet::passes {
namespace {

/// Each round has the whole graph inferred again, and real models need few.
constexpr int kMaxRounds = 8;

/// The nodes grouped by their distance from the inputs; those of one group are independent.
std::vector<std::vector<NodeId>> wavefronts(const Graph& graph) {
    std::vector<std::size_t> depths(graph.size());
    std::vector<std::vector<NodeId>> fronts;
    for (NodeId id = 0; id < graph.size(); ++id) {
        for (const Value operand : graph.node(id).dependencies()) {
            depths[id] = std::max(depths[id], depths[operand.node] + 1);
        }
        fronts.resize(std::max(fronts.size(), depths[id] + 1));
        fronts[depths[id]].push_back(id);
    }
    return fronts;
}

/// A graph, and the equalities that its ops imply.
struct InferredGraph {
    Graph graph;
    std::vector<Equality> equalities;
};

/// Infers a node's types, and sets `equalities` to what it implies.
Types inferNode(const Node& node, const Graph& graph, std::vector<Equality>& equalities) {
    InferContext context(graph);
    Types types = context.infer(node.op);
    if (!node.origin || !node.origin->guessed) {
        equalities = context.equalities();
    }
    return types;
}

std::vector<Equality> joined(const std::vector<std::vector<Equality>>& byNode) {
    const auto all = std::views::join(byNode);
    return {all.begin(), all.end()};
}

InferredGraph inferred(Graph graph) {
    std::vector<Equality> equalities = impliedEqualities(graph);
    return {std::move(graph), std::move(equalities)};
}

InferredGraph withSizes(Graph graph, const std::function<Dim(const Dim&)>& change) {
    graph = transformRegions(
        std::move(graph), [&](Graph region) { return withSizes(std::move(region), change).graph; });
    std::vector<std::vector<Equality>> byNode(graph.size());
    for (const std::vector<NodeId>& front : wavefronts(graph)) {
        parallelFor(front.size(), kNodesPerTask, [&](std::size_t slot) {
            Node& node = graph.nodes[front[slot]];
            node.op = node.op.withDims(change);
            node.types = inferNode(node, graph, byNode[front[slot]]);
        });
    }
    return {std::move(graph), joined(byNode)};
}

InferredGraph substituted(Graph graph, const Symbols& values) {
    return withSizes(std::move(graph), [&](const Dim& size) { return size.substitute(values); });
}

/// Which symbols may be replaced.
struct Unknowns {
    Symbols symbols;
    bool mayBecomeStatic = true;
};

/// A replacement that may be smaller than the symbol would weaken later proofs, and one that is
/// presumed positive would drop the guards that the symbol calls for.
bool mayReplace(const Dim& symbol, const Dim& value) {
    return provablyLessEqual(symbol.bounds().lo, value) &&
           (!mayTurnEmpty(symbol) || mayTurnEmpty(value) || provablyLess(0, value));
}

/// Solves `difference == 0` for one of the unknowns, in terms of the others.
std::optional<Symbols> solve(Dim difference, const Unknowns& unknowns) {
    const auto isUnknown = [&](const auto& symbol) {
        return unknowns.symbols.contains(symbol.first);
    };
    if (difference.isStatic() || !std::ranges::all_of(symbolsIn(difference), isUnknown)) {
        return std::nullopt;
    }
    difference = withoutCommonFactors(difference);
    // Where there is a choice, the symbols that have the model's own names stay.
    std::vector<Term> terms(difference.terms().begin(), difference.terms().end());
    std::ranges::stable_partition(terms, [](const Term& term) {
        return term.factors.front()->name != term.factors.front()->declaredName;
    });
    for (const Term& term : terms) {
        const Dim symbol(0, {Term{1, term.factors}});
        const Dim rest = difference - Dim(0, {term});
        const std::string* name = symbol.symbolName();
        if (!name || symbolsIn(rest).contains(*name)) {
            continue;
        }
        const auto value = divideExactly(-rest, term.coefficient);
        if (value && mayReplace(symbol, *value) &&
            (unknowns.mayBecomeStatic || !value->isStatic())) {
            return Symbols{{*name, *value}};
        }
    }
    return std::nullopt;
}

void extend(Symbols& solved, const Symbols& later) {
    for (auto& [name, value] : solved) {
        value = value.substitute(later);
    }
    solved.insert(later.begin(), later.end());
}

/// `size` without the solved symbols. A solution may use symbols that were solved after it. Those
/// on the way are brought up to date, so that no chain is followed twice.
Dim resolved(const Dim& size, Symbols& solved) {
    std::set<std::string> entered;
    std::vector<std::pair<std::string, bool>> pending; // Whether its own symbols are up to date.
    const auto enter = [&](const Dim& value) {
        for (const auto& [name, symbol] : symbolsIn(value)) {
            if (solved.contains(name)) {
                pending.emplace_back(name, false);
            }
        }
    };
    for (enter(size); !pending.empty();) {
        const auto [name, isReady] = pending.back();
        pending.pop_back();
        Dim& value = solved.at(name);
        if (isReady) {
            value = value.substitute(solved);
        } else if (entered.insert(name).second) {
            pending.emplace_back(name, true);
            enter(value);
        }
    }
    return size.substitute(solved);
}

Symbols solveEqualities(const std::vector<Equality>& equalities, const Unknowns& unknowns) {
    Symbols solved;
    std::set<std::pair<Digest, Digest>> tried; // Each layer of a model repeats the same few.
    for (const auto& [lhs, rhs] : equalities) {
        if (!tried.emplace(lhs.digest(), rhs.digest()).second) {
            continue;
        }
        if (auto solution = solve(resolved(lhs - rhs, solved), unknowns)) {
            solved.merge(*solution);
        }
    }
    for (Dim& value : std::views::values(solved)) {
        value = resolved(value, solved);
    }
    return solved;
}

/// Returns what has replaced each symbol that is gone.
Symbols solveFor(const Unknowns& unknowns, InferredGraph& state) {
    Symbols replacements;
    // Each round removes a symbol, and may show further equalities.
    for (Symbols solved = solveEqualities(state.equalities, unknowns); !solved.empty();
         solved = solveEqualities(state.equalities, unknowns)) {
        state = substituted(std::move(state.graph), solved);
        extend(replacements, solved);
    }
    return replacements;
}

/// The divisions by a symbolic size that an op needs to give a number. Reshape's -1 is such a
/// division where the model reads the other sizes from another input.
std::map<Digest, Dim> fixedQuotients(const std::vector<Equality>& equalities) {
    std::map<Digest, Dim> quotients;
    for (const auto& [lhs, rhs] : equalities) {
        const Atom* atom = asAtom(lhs.isStatic() ? rhs : lhs);
        if (atom && atom->kind == Atom::Kind::FloorDiv && !atom->rhs.isStatic() &&
            (lhs.isStatic() || rhs.isStatic())) {
            quotients.emplace(atom->digest, lhs.isStatic() ? lhs : rhs);
        }
    }
    return quotients;
}

/// If `large == small` equates products in which each factor on the left is a broadcast of one on
/// the right, no broadcast grows its factor. This notes that on the symbols that they broadcast.
void noteBroadcasts(const Term& large, Term small, const Unknowns& unknowns, Symbols& noted) {
    std::vector<std::pair<Dim, Dim>> found;
    for (const AtomPtr& factor : large.factors) {
        const std::map<Digest, Dim> parts = broadcastParts(Dim(0, {Term{1, {factor}}}));
        const auto match = std::ranges::find_if(small.factors, [&](const AtomPtr& other) {
            return parts.contains(Dim(0, {Term{1, {other}}}).digest());
        });
        if (match == small.factors.end()) {
            return;
        }
        const Dim target(0, {Term{1, {*match}}});
        if (large.factors.size() > 1 && mayTurnEmpty(target)) {
            return;
        }
        for (const Dim& part : std::views::values(parts)) {
            found.emplace_back(part, target);
        }
        small.factors.erase(match);
    }
    for (const auto& [part, target] : found) {
        const std::string* name = part.symbolName();
        if (!small.factors.empty() || !name || !unknowns.symbols.contains(*name) ||
            part == target) {
            continue;
        }
        Atom symbol = *asAtom(noted.contains(*name) ? noted.at(*name) : part);
        if (std::ranges::find(symbol.broadcastsTo, target) == symbol.broadcastsTo.end()) {
            symbol.broadcastsTo.push_back(target);
            noted[*name] = fromAtom(std::move(symbol));
        }
    }
}

/// The symbols that turn out to be 1 or equal to another size, with that noted.
Symbols boundedBroadcasts(const std::vector<Equality>& equalities, const Unknowns& unknowns) {
    Symbols noted;
    for (const auto& [lhs, rhs] : equalities) {
        if ((lhs - rhs).isStatic()) {
            continue;
        }
        const Dim difference = withoutCommonFactors(lhs - rhs);
        const std::span<const Term> terms = difference.terms();
        if (difference.constantTerm() == 0 && terms.size() == 2 &&
            terms[0].coefficient == -terms[1].coefficient) {
            noteBroadcasts(terms[0], terms[1], unknowns, noted);
            noteBroadcasts(terms[1], terms[0], unknowns, noted);
        }
    }
    return noted;
}

/// Nodes that differed only in the symbols for one size become one.
Graph withEqualNodesMerged(Graph graph) {
    Editor editor;
    std::vector<NodeId> ids;
    const auto renumber = [&](Value value) { return Value{ids[value.node], value.index}; };
    for (Node& node : graph.nodes) {
        node.remapDependencies(renumber);
        ids.push_back(editor.insert(std::move(node)));
    }
    for (Output& output : graph.outputs) {
        editor.addOutput(std::move(output.name), renumber(output.value));
    }
    return std::move(editor).finish();
}

/// solveFor, and what else the equalities say about how the inputs' sizes go together.
Graph solveFully(const Unknowns& unknowns, Graph graph) {
    if (unknowns.symbols.empty()) {
        return graph;
    }
    InferredGraph state = inferred(std::move(graph));
    if (state.equalities.empty()) {
        return std::move(state.graph);
    }
    for (int round = 0; round < kMaxRounds; ++round) {
        solveFor(unknowns, state);
        if (const auto quotients = fixedQuotients(state.equalities); !quotients.empty()) {
            state = withSizes(std::move(state.graph),
                              [&](const Dim& size) { return substituteAtoms(size, quotients); });
        } else if (const Symbols noted = boundedBroadcasts(state.equalities, unknowns);
                   !noted.empty()) {
            state = substituted(std::move(state.graph), noted);
        } else {
            break;
        }
    }
    return withEqualNodesMerged(std::move(state.graph));
}

/// What a branch implies holds within it. Runtimes also size the branch that is not taken, so its
/// inputs stay dynamic.
Graph solveBranches(Graph graph, const Symbols& inputSymbols) {
    for (Node& node : graph.nodes) {
        if (node.op.is<IfOp>()) {
            node.op = node.op.withRegions([&](const Region& branch) {
                Graph solved = solveFully({inputSymbols, false}, *branch);
                return std::make_shared<const Graph>(
                    solveBranches(std::move(solved), inputSymbols));
            });
        }
    }
    return graph;
}

/// `symbol` without those of its least values at which `size` is certainly not positive.
Dim withSizePositive(const Dim& symbol, const Dim& size) {
    const std::string& name = *symbol.symbolName();
    const Interval bounds = symbol.bounds();
    const auto staysEmptyUpTo = [&](std::int64_t most) {
        return provablyLessEqual(size.substitute({{name, withBounds(symbol, {bounds.lo, most})}}),
                                 0);
    };
    const auto values = std::views::iota(bounds.lo, bounds.hi);
    const auto excluded = std::ranges::partition_point(values, staysEmptyUpTo) - values.begin();
    return withBounds(symbol, {bounds.lo + static_cast<std::int64_t>(excluded), bounds.hi});
}

/// An image must be large enough for each window to fit once, which bounds its size from below.
/// Only the inputs' symbols are bounded: one that a loop carries names its earlier sizes too.
Symbols boundsFromWindows(const Graph& graph) {
    const Symbols inputSymbols = inputSymbolsOf(graph);
    Symbols bounded;
    for (const Node& node : graph.nodes) {
        if (!node.op.is<ConvOp>() && !node.op.is<PoolOp>()) {
            continue;
        }
        const Shape& shape = node.types.front().shape;
        for (const Dim& declared : subrange(shape, 1, std::ssize(shape) - 1)) {
            const Dim size = declared.substitute(bounded);
            const Symbols symbols = symbolsIn(size);
            // An empty image gives an empty result, if the user has allowed for that.
            if (symbols.size() != 1 || provablyLess(0, size) || mayBeFedEmpty(size)) {
                continue;
            }
            if (const auto& [name, symbol] = *symbols.begin(); inputSymbols.contains(name)) {
                bounded[name] = withSizePositive(symbol, size);
            }
        }
    }
    return bounded;
}

} // namespace

Symbols inputSymbolsOf(const Graph& graph) {
    Symbols symbols;
    for (const Type& type : graph.inputTypes()) {
        for (const Dim& size : type.shape) {
            size.collectSymbols(symbols);
        }
    }
    return symbols;
}

Graph withSymbols(Graph graph, const Symbols& values) {
    return substituted(std::move(graph), values).graph;
}

std::vector<Equality> impliedEqualities(const Graph& graph) {
    std::vector<std::vector<Equality>> byNode(graph.size());
    parallelFor(graph.size(), kNodesPerTask,
                [&](std::size_t id) { inferNode(graph.nodes[id], graph, byNode[id]); });
    return joined(byNode);
}

Dim withoutCommonFactors(Dim difference) {
    for (const AtomPtr& atom : std::vector(difference.terms().front().factors)) {
        const Dim factor(0, {Term{1, {atom}}});
        const auto quotient = divideExactly(difference, factor);
        if (quotient && !quotient->isStatic() && !mayTurnEmpty(factor)) {
            difference = *quotient;
        }
    }
    std::int64_t common = difference.constantTerm();
    for (const Term& term : difference.terms()) {
        common = std::gcd(common, term.coefficient);
    }
    return floorDiv(difference, difference.terms().front().coefficient < 0 ? -common : common);
}

SolvedGraph solveSizes(Graph graph) {
    const Unknowns unknowns{inputSymbolsOf(graph)};
    InferredGraph state = inferred(std::move(graph));
    Symbols replacements = solveFor(unknowns, state);
    return {std::move(state.graph), std::move(replacements)};
}

Graph inferShapes(Graph graph, const PassContext& /*context*/) {
    const Unknowns unknowns{inputSymbolsOf(graph)};
    graph = solveFully(unknowns, std::move(graph));
    const Symbols inputSymbols = inputSymbolsOf(graph);
    graph = solveBranches(std::move(graph), inputSymbols);
    const Symbols bounded = boundsFromWindows(graph);
    return bounded.empty() ? std::move(graph) : withSymbols(std::move(graph), bounded);
}

} // namespace circlet::passes
