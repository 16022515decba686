#include "passes/decoder/decoder.h"

#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "ir/symbolic/symbol.h"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <set>

namespace circlet::passes {
namespace {

const std::string& nameOfInput(const Graph& graph, NodeId input) {
    return graph.producer<InputOp>({input})->name;
}

/// The cache that `value` extends, if it is an input with something appended.
std::optional<Cache> cacheExtendedBy(Value value, const Graph& graph) {
    std::optional<Cache> cache;
    if (const auto* joined = graph.producer<ConcatOp>(value);
        joined && joined->inputs.size() == 2) {
        cache = {joined->inputs.front().node, value.node, joined->axis};
    } else if (const auto* updated = graph.producer<UpdateCacheOp>(value);
               updated && updated->mode == CacheMode::Append) {
        cache = {updated->cache.node, value.node, updated->axis};
    }
    return cache && cache->input < graph.inputCount() && isFloat(graph.type(value).dtype) &&
                   !graph.type({cache->input}).shape[cache->axis].isStatic()
               ? cache
               : std::nullopt;
}

/// The cache of which `cut` keeps the latest entries, as PyTorch's does for a sliding window.
std::optional<Cache> cacheTrimmedBy(const SliceOp& cut, const Graph& graph) {
    auto cache = cacheExtendedBy(cut.input, graph);
    if (!cache || !graph.producer<ConcatOp>(cut.input)) {
        return std::nullopt;
    }
    const Shape& whole = graph.type(cut.input).shape;
    cache->window = cut.size[cache->axis].bounds().hi;
    const Dim dropped = max(whole[cache->axis] - *cache->window, 0);
    const bool keepsLatest =
        cut.begin == withElement(Dims(whole.size()), cache->axis, dropped) &&
        cut.size == withElement(whole, cache->axis, whole[cache->axis] - dropped) &&
        cut.step == Ints(whole.size(), 1);
    return keepsLatest ? cache : std::nullopt;
}

/// The cache whose old entries `lookup` evicts so that it keeps its size, as GroupQueryAttention
/// does for a sliding window. That size is the caller's choice, so it may be one that evicts none.
std::optional<Cache> cacheEvictedBy(const GatherOp& lookup, const Type& result,
                                    const Graph& graph) {
    const auto* rows = graph.producer<ReshapeOp>(lookup.input);
    const auto cache = rows && graph.producer<UpdateCacheOp>(rows->input)
                           ? cacheExtendedBy(rows->input, graph)
                           : std::nullopt;
    return cache && graph.type({cache->input}) == result ? cache : std::nullopt;
}

std::optional<Cache> cacheBehind(Value output, const Graph& graph) {
    if (const auto* cut = graph.producer<SliceOp>(output)) {
        return cacheTrimmedBy(*cut, graph);
    }
    const auto* lookup = graph.producer<GatherOp>(output);
    return lookup ? cacheEvictedBy(*lookup, graph.type(output), graph)
                  : cacheExtendedBy(output, graph);
}

/// Visits the nodes that read `source`, and goes on through those for which `visit` says so.
void follow(NodeId source, const Graph& graph,
            const std::function<bool(const Node& reader, const std::set<NodeId>& reached)>& visit) {
    std::set<NodeId> reached{source};
    for (NodeId id = source + 1; id < graph.size(); ++id) {
        const Node& node = graph.node(id);
        const bool reads = std::ranges::any_of(
            node.op.operands(), [&](Value operand) { return reached.contains(operand.node); });
        if (reads && visit(node, reached)) {
            reached.insert(id);
        }
    }
}

bool keepsElementsApart(const Op& op) {
    return op.traits().layout == Layout::Elementwise || op.traits().movedOperands > 0;
}

/// Scores have an element for each key, while the product with the values sums over them.
bool holdsKeys(const Cache& cache, const Graph& graph) {
    const Symbols length = symbolsIn(graph.type({cache.input}).shape[cache.axis]);
    const auto grows = [&](const Dim& size) {
        return symbolsIn(size).contains(length.begin()->first);
    };
    std::optional<bool> isKeys;
    follow(cache.extended, graph, [&](const Node& reader, const auto& /*reached*/) {
        if (const auto* product = reader.op.as<MatMulOp>(); product && !isKeys) {
            const Shape& rhs = graph.type(product->rhs).shape;
            isKeys = !grows(rhs[rhs.size() - (product->transposeRhs ? 1 : 2)]);
        }
        return !isKeys && keepsElementsApart(reader.op);
    });
    if (!isKeys) {
        fail(Reason::NoFixedCache, "the input '{}' grows, but no attention reads it",
             nameOfInput(graph, cache.input));
    }
    return *isKeys;
}

/// What the graph does with the elements of an integer input, before it sums or counts them.
struct Uses {
    std::int64_t tableRows = 0; ///< Of the longest table that they pick rows from.
    bool areAngles = false;
};

Uses usesOf(NodeId input, const Graph& graph) {
    Uses uses;
    follow(input, graph, [&](const Node& reader, const std::set<NodeId>& reached) {
        if (const auto* lookup = reader.op.as<GatherOp>();
            lookup && !reached.contains(lookup->input.node)) {
            const Dim& rows = graph.type(lookup->input).shape[lookup->axis];
            uses.tableRows = std::max(uses.tableRows, rows.isStatic() ? rows.value() : 1);
            return false;
        }
        if (const auto* function = reader.op.as<UnaryOp>();
            function && (function->kind == UnaryKind::Sin || function->kind == UnaryKind::Cos)) {
            uses.areAngles = true;
            return false;
        }
        // Rotary angles are an outer product of the positions and the frequencies.
        const auto* product = reader.op.as<MatMulOp>();
        return keepsElementsApart(reader.op) ||
               (product && graph.type(product->lhs).shape.back() == 1);
    });
    return uses;
}

std::size_t logitsOf(const Graph& graph) {
    auto found = std::ranges::find(graph.outputs, "logits", &Output::name);
    if (found == graph.outputs.end()) {
        found = std::ranges::find_if(
            graph.outputs, [&](const Output& output) { return !cacheBehind(output.value, graph); });
    }
    if (found == graph.outputs.end() || graph.type(found->value).rank() < 2) {
        fail(Reason::NoFixedCache, "the model has no output of logits");
    }
    return found - graph.outputs.begin();
}

/// Tells the tokens, the positions and the mask apart. A name counts only where their uses cannot.
void findIntegerInputs(const Graph& graph, Decoder& decoder) {
    std::map<NodeId, Uses> candidates;
    for (NodeId id = 0; id < graph.inputCount(); ++id) {
        const Type& type = graph.type({id});
        const bool isMask = boost::icontains(nameOfInput(graph, id), "mask");
        if (isInteger(type.dtype) && type.rank() > 0 &&
            boost::icontains(nameOfInput(graph, id), "pos")) {
            decoder.positions.push_back(id);
        } else if (type.rank() == 2 && (!isFloat(type.dtype) || isMask)) {
            candidates[id] = isMask ? Uses{} : usesOf(id, graph);
        }
    }
    const Dim& words = graph.type(graph.outputs[decoder.logits].value).shape.back();
    const auto tokens = std::ranges::max_element(candidates, {}, [&](const auto& candidate) {
        const std::int64_t rows = candidate.second.tableRows;
        return std::pair(words == rows, rows);
    });
    if (tokens == candidates.end() || tokens->second.tableRows == 0) {
        fail(Reason::NoFixedCache, "no input holds tokens that an embedding looks up");
    }
    decoder.tokens = tokens->first;
    const std::int64_t vocabulary = tokens->second.tableRows;
    candidates.erase(tokens);

    for (const auto& [id, uses] : candidates) {
        // A table of token types has a few rows, or is the vocabulary's.
        constexpr std::int64_t kFewestPositions = 17;
        const bool isMask = !uses.areAngles && uses.tableRows == 0;
        if (isMask && !decoder.mask && !graph.type({id}).shape.back().isStatic()) {
            decoder.mask = id;
        } else if (decoder.positions.empty() &&
                   (uses.areAngles ||
                    (uses.tableRows >= kFewestPositions && uses.tableRows != vocabulary))) {
            decoder.positions.push_back(id);
        }
    }
}

} // namespace

Decoder findDecoder(const Graph& graph) {
    std::map<NodeId, Cache> byInput;
    for (std::size_t position = 0; position < graph.outputs.size(); ++position) {
        if (auto cache = cacheBehind(graph.outputs[position].value, graph)) {
            cache->output = position;
            byInput.emplace(cache->input, *cache);
        }
    }
    if (byInput.empty()) {
        fail(Reason::NoFixedCache,
             "no output is an input of a dynamic length with new entries appended");
    }
    Decoder decoder;
    for (auto& [input, cache] : byInput) {
        cache.holdsKeys = holdsKeys(cache, graph);
        decoder.caches.push_back(cache);
    }
    decoder.logits = logitsOf(graph);
    findIntegerInputs(graph, decoder);
    return decoder;
}

} // namespace circlet::passes
