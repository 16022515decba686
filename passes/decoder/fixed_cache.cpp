#include "passes/decoder/fixed_cache.h"

#include "checkers/cost.h"
#include "ir/analysis/value_range.h"
#include "ir/build/rebuild.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "ir/symbolic/symbol.h"
#include "passes/decoder/decoder.h"
#include "passes/decoder/padding.h"
#include "passes/sizes/infer_shapes.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::passes {
namespace {

constexpr std::int64_t kDefaultPrefill = 128;
constexpr std::string_view kLogits = "logits";

StepSizes stepSizesOf(const Graph& graph, const Decoder& decoder, std::int64_t capacity) {
    const Dim& declared = graph.type({decoder.tokens}).shape.back();
    const Dim fresh = declared.isStatic() || capacity == 1
                          ? min(declared.bounds().hi, capacity)
                          : symbolFor({"@tokens", "tokens", {1, capacity}});
    return {symbolFor({"@past", "past", {0, capacity}}), fresh, capacity};
}

/// The graph for one sequence, with all of its sizes in terms of the step's two.
Graph inStepSizes(const Graph& graph, const Decoder& decoder, const StepSizes& sizes) {
    Symbols values;
    const auto assign = [&](NodeId input, int axis, const Dim& value) {
        const Shape& shape = graph.type({input}).shape;
        if (const std::string* name =
                shape[normalizeAxis(axis, static_cast<int>(shape.size()))].symbolName()) {
            values.emplace(*name, value);
        }
    };
    for (const Cache& cache : decoder.caches) {
        assign(cache.input, cache.axis, sizes.past);
    }
    for (const NodeId input : concatenated({decoder.tokens}, decoder.positions)) {
        assign(input, -1, sizes.fresh);
    }
    if (decoder.mask) {
        assign(*decoder.mask, -1, sizes.past + sizes.fresh);
    }
    for (NodeId input = 0; input < graph.inputCount(); ++input) {
        if (graph.type({input}).rank() > 1) {
            assign(input, 0, 1);
        }
    }
    return rebuild(withSymbols(graph, values), [&](NodeId, const Op& op, Builder& b) {
        return b.addAll(op.withDims([&](const Dim& size) { return sizes.simplified(size); }));
    });
}

/// What gives `x` for the last token alone. Its axis 1 runs over the tokens. The output layer is by
/// far the largest, so the cut goes before that.
Expr forLastToken(const Expr& x, int depth = 0) {
    constexpr int kMaxDepth = 8;
    Builder& b = x.builder();
    if (x.rank() < 2 || x.dim(1) == 1) {
        return x;
    }
    const auto last = [](const Expr& rows) { return slice(rows, 1, rows.dim(1) - 1, 1); };
    if (const auto* dense = x.producer<DenseOp>()) {
        DenseOp layer = *dense;
        layer.input = last(b[dense->input]);
        return b.add(layer);
    }
    if (x.op().traits().layout != Layout::Elementwise || depth == kMaxDepth) {
        return last(x);
    }
    return b.add(x.op().withOperands(
        [&](Value operand) -> Value { return forLastToken(b[operand], depth + 1); }));
}

/// A lookup whose indices follow from the position alone must have a row for each position.
void requireLongTables(const Graph& graph, const Decoder& decoder, const StepSizes& sizes) {
    enum Source : std::uint8_t { Nothing, Position, Data };
    std::vector<Source> sources(graph.size(), Nothing);
    for (NodeId id = 0; id < graph.size(); ++id) {
        const Op& op = graph.node(id).op;
        if (const auto* known = op.as<ShapeExprOp>()) {
            const auto grows = [&](const Dim& size) { return sizes.grows(size); };
            sources[id] = std::ranges::any_of(known->values, grows) ? Position : Nothing;
        } else if (op.is<InputOp>()) {
            const bool isPosition =
                id == decoder.mask || std::ranges::count(decoder.positions, id) > 0;
            sources[id] = isPosition ? Position : Data;
        }
        for (const Value operand : op.operands()) {
            sources[id] = std::max(sources[id], sources[operand.node]);
        }
        const auto* lookup = op.as<GatherOp>();
        if (!lookup || !isFloat(graph.type(lookup->input).dtype) ||
            sources[lookup->indices.node] != Position || sizes.grows(graph.type(lookup->indices))) {
            continue;
        }
        const Dim& rows = graph.type(lookup->input).shape[lookup->axis];
        if (rows.isStatic() && rows.value() < sizes.capacity &&
            valueRange(graph, lookup->indices).hi >= rows.value()) {
            fail(Reason::NoFixedCache,
                 "the model has a table of only {} positions; choose a smaller --cache", rows);
        }
    }
}

/// Whether the target multiplies faster by values that have their positions along the last axis.
bool prefersTransposedValues(const checkers::Target& target) {
    constexpr std::int64_t kSide = 64;
    Editor editor;
    Builder b(editor);
    const Expr square = b.add(InputOp{"square", {DType::F32, {1, kSide, kSide}}});
    const auto costWith = [&](bool transposed) {
        const Value product =
            b.add(MatMulOp{.lhs = square, .rhs = square, .transposeRhs = transposed});
        return checkers::costOf(editor.node(product.node), editor, target);
    };
    return costWith(true) < costWith(false);
}

class CacheFixer {
public:
    CacheFixer(const Graph& source, StepSizes sizes, const Decoder& decoder, bool transposesValues)
        : source_(source), sizes_(std::move(sizes)), decoder_(decoder),
          transposesValues_(transposesValues), b_(editor_),
          tokens_(b_.add(InputOp{"tokens", {DType::I32, {1, sizes_.fresh}}})),
          positions_(b_.add(InputOp{"input_pos", {DType::I32, {sizes_.fresh}}})),
          // LiteRT-LM fills up a short prompt with position 0, so only the first counts.
          past_(slice(positions_, 0, 0, 1)), padder_(source, sizes_, past_) {}

    /// Where it has got to, for messages.
    const OriginPtr& origin() const { return b_.origin(); }

    Graph run() {
        addCacheInputs();
        for (NodeId id = 0; id < source_.size(); ++id) {
            const Node& node = source_.node(id);
            b_.setOrigin(node.origin);
            const Op op = node.op.withOperands([&](Value old) -> Value { return resultOf(old); });
            const auto cache = std::ranges::find(decoder_.caches, id, &Cache::extended);
            if (const auto* input = op.as<InputOp>()) {
                results_.push_back({translateInput(id, *input)});
            } else if (cache != decoder_.caches.end()) {
                results_.push_back({updated(*cache, op)});
            } else {
                results_.push_back(padder_.translate(id, op));
            }
        }
        addOutputs();
        return std::move(editor_).finish();
    }

private:
    const Expr& resultOf(Value old) const { return results_[old.node][old.index]; }

    /// The order in which the file holds a cache's axes. It is its own inverse.
    Permutation orderOf(const Cache& cache) const {
        const int rank = source_.type({cache.input}).rank();
        return transposesValues_ && !cache.holdsKeys
                   ? Permutation::swapping(rank, cache.axis, rank - 1)
                   : Permutation::identity(rank);
    }

    void addCacheInputs() {
        std::map<bool, int> counts;
        for (const Cache& cache : decoder_.caches) {
            const InputOp& input = *source_.producer<InputOp>({cache.input});
            const Type type =
                input.type.withShape(withElement(input.type.shape, cache.axis, sizes_.capacity));
            if (!type.isStatic() || input.type.shape[cache.axis] != sizes_.past) {
                fail(Reason::NoFixedCache, "the cache '{}' is {}; fix its other sizes with --dim",
                     input.name, input.type);
            }
            const std::string name = fmt::format("kv_cache_{}_{}", cache.holdsKeys ? 'k' : 'v',
                                                 counts[cache.holdsKeys]++);
            buffers_.emplace(
                cache.input,
                b_.add(InputOp{name, type.withShape(orderOf(cache).apply(type.shape))}));
        }
    }

    Expr translateInput(NodeId id, const InputOp& input) {
        const auto& [dtype, shape, quantization] = input.type;
        if (const auto cache = std::ranges::find(decoder_.caches, id, &Cache::input);
            cache != decoder_.caches.end()) {
            return slice(transpose(buffers_.at(id), orderOf(*cache)), cache->axis, 0,
                         sizes_.padded(sizes_.past));
        }
        if (id == decoder_.tokens && shape == tokens_.shape()) {
            return cast(tokens_, dtype);
        }
        if (std::ranges::count(decoder_.positions, id) > 0 && shape.back() == sizes_.fresh) {
            return broadcastTo(withRank(cast(positions_, dtype), input.type.rank()), shape);
        }
        if (id == decoder_.mask && shape == Shape{1, sizes_.past + sizes_.fresh}) {
            return filled(b_, dtype, {1, sizes_.capacity}, 1);
        }
        if (id == decoder_.tokens || !input.type.isStatic()) {
            fail(Reason::NoFixedCache,
                 "the input '{}', which is {}, is not one sequence's tokens, positions, mask or "
                 "cache; fix it "
                 "with --value, or its sizes with --dim",
                 input.name, input.type.withShape(asDeclared(shape)));
        }
        return b_.add(input);
    }

    Expr updated(const Cache& cache, const Op& op) {
        const Expr buffer = buffers_.at(cache.input);
        const Expr fresh = b_[op.operands()[1]];
        if (source_.type({cache.extended}).shape[cache.axis] != sizes_.past + sizes_.fresh) {
            fail(Reason::NoFixedCache, "the cache does not grow by one entry for each token");
        }
        const auto* fused = op.as<UpdateCacheOp>();
        const Permutation order = orderOf(cache);
        const std::int64_t axis = order.axes[cache.axis];
        const Expr start = concat({b_.integers(DType::I32, Ints(axis, 0)),
                                   fused ? cast(b_[fused->starts], DType::I32) : past_,
                                   b_.integers(DType::I32, Ints(buffer.rank() - axis - 1, 0))},
                                  0);
        return transpose(b_.add(UpdateSliceOp{buffer, transpose(fresh, order), start}), order);
    }

    void addOutputs() {
        b_.setOrigin(source_.node(decoder_.logits.node).origin);
        const Expr logits = resultOf(decoder_.logits);
        const Shape rows{1, logits.rank() > 2 ? logits.dim(1) : logits.dim(0), logits.dim(-1)};
        editor_.addOutput(std::string(kLogits), forLastToken(reshape(logits, rows)));
        for (const Cache& cache : decoder_.caches) {
            editor_.addOutput(buffers_.at(cache.input).producer<InputOp>()->name,
                              transpose(resultOf({cache.extended}), orderOf(cache)));
        }
        for (const auto& [name, value] : source_.outputs) {
            // An encoder's cache comes out again as it went in, or as an empty constant.
            if (value == decoder_.logits || value.node < source_.inputCount() ||
                source_.constant(value) ||
                std::ranges::count(decoder_.caches, value.node, &Cache::extended) > 0) {
                continue;
            }
            if (sizes_.grows(source_.type(value))) {
                b_.setOrigin(source_.node(value.node).origin);
                fail(Reason::NoFixedCache,
                     "the output '{}' grows, but is no cache; leave it out with --outputs", name);
            }
            editor_.addOutput(name, resultOf(value));
        }
    }

    const Graph& source_;
    StepSizes sizes_;
    const Decoder& decoder_;
    bool transposesValues_;
    Editor editor_;
    Builder b_;
    Expr tokens_;
    Expr positions_;
    Expr past_;
    Padder padder_;
    std::map<NodeId, Expr> buffers_; ///< By the input that each replaces.
    std::vector<Exprs> results_;
};

/// `decoder` in a graph that has been rebuilt, which keeps the order of its inputs and outputs.
Decoder renumbered(Decoder decoder, const Graph& from, const Graph& to) {
    const auto moved = [&](Value output) {
        const auto found = std::ranges::find(from.outputs, output, &Output::value);
        return to.outputs[found - from.outputs.begin()].value;
    };
    decoder.logits = moved(decoder.logits);
    for (Cache& cache : decoder.caches) {
        cache.extended = moved({cache.extended}).node;
    }
    return decoder;
}

Graph withTokenCount(const Graph& graph, std::int64_t count) {
    const Dim& tokens = graph.type({0}).shape.back();
    if (tokens.isStatic() && tokens != count) {
        fail(Reason::NoFixedCache, "the model takes {} tokens at a time, not {}", tokens, count);
    }
    const Symbols values = tokens.isStatic() ? Symbols{} : Symbols{{*tokens.symbolName(), count}};
    return rebuild(withSymbols(graph, values),
                   [](NodeId, const Op& op, Builder& b) { return b.addAll(op); });
}

} // namespace

Graph fixCache(Graph graph, const PassContext& context) {
    // After a refusal, the graph's structure is not known.
    if (context.options.cachePositions == 0 || context.diagnostics.blocked()) {
        return graph;
    }
    std::optional<CacheFixer> fixer;
    try {
        const Decoder found = findDecoder(graph);
        const StepSizes sizes = stepSizesOf(graph, found, context.options.cachePositions);
        const Graph stepped = inStepSizes(graph, found, sizes);
        const Decoder decoder = renumbered(found, graph, stepped);
        requireLongTables(stepped, decoder, sizes);
        return fixer.emplace(stepped, sizes, decoder, prefersTransposedValues(context.target))
            .run();
    } catch (const Error& error) {
        if (error.reason() != Reason::NoFixedCache && error.reason() != Reason::InvalidNode) {
            throw;
        }
        context.diagnostics.add(Reason::NoFixedCache, error.what(),
                                fixer ? fixer->origin() : nullptr);
        return graph;
    }
}

Module decoderEntryPoints(const Graph& graph, const PassOptions& options) {
    std::set<std::int64_t> lengths = options.prefillLengths;
    if (lengths.empty() && !graph.type({0}).isStatic()) {
        lengths.insert(std::min(kDefaultPrefill, options.cachePositions));
    }
    Module module;
    module.entries.push_back({"decode", withTokenCount(graph, 1)});
    // The last token of a prompt goes through `decode`, which saves most of the last layer here.
    Graph cachesOnly = graph;
    std::erase_if(cachesOnly.outputs, [](const Output& output) { return output.name == kLogits; });
    for (const std::int64_t length : lengths) {
        module.entries.push_back(
            {fmt::format("prefill_{}", length), withTokenCount(cachesOnly, length)});
    }
    return module;
}

} // namespace circlet::passes
