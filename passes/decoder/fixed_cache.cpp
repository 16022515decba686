#include "passes/decoder/fixed_cache.h"

#include "checkers/cost.h"
#include "ir/algorithms/scan.h"
#include "ir/build/rebuild.h"
#include "ir/ops/ops.h"
#include "ir/support/error.h"
#include "ir/symbolic/symbol.h"
#include "passes/decoder/decoder.h"
#include "passes/decoder/padding.h"
#include "passes/sizes/infer_shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace circlet::passes {
namespace {

constexpr std::int64_t kDefaultPrefill = 128;
constexpr std::string_view kLogits = "logits";
constexpr std::string_view kCachePrefix = "kv_cache_";

StepSizes stepSizesOf(const Graph& graph, const Decoder& decoder, std::int64_t capacity) {
    // The graph has been simplified on the bounds of its sizes, so a step must keep to them.
    for (const Cache& cache : decoder.caches) {
        const std::int64_t longest = graph.type({cache.input}).shape[cache.axis].bounds().hi;
        if (longest < std::min(cache.window.value_or(capacity), capacity - 1)) {
            fail(Reason::NoFixedCache, "the model takes a cache of at most {} entries", longest);
        }
    }
    const auto [fewest, most] = graph.type({decoder.tokens}).shape.back().bounds();
    const std::int64_t hi = std::min(most, capacity);
    const std::int64_t lo = std::min(std::max<std::int64_t>(fewest, 1), hi);
    const Dim fresh = lo == hi ? hi : symbolFor({"@tokens", "tokens", {lo, hi}});
    return {symbolFor({"@past", "past", {0, capacity}}), fresh, capacity};
}

/// How many entries the model is fed.
Dim lengthOf(const Cache& cache, const StepSizes& sizes) {
    return cache.window ? sizes.simplified(min(sizes.past, *cache.window)) : sizes.past;
}

/// The graph for one sequence, with all of its sizes in terms of the step's two. It gives each
/// cache untrimmed.
Graph inStepSizes(Graph graph, const Decoder& decoder, const StepSizes& sizes) {
    Symbols values;
    const auto assign = [&](NodeId input, int axis, const Dim& value) {
        const Shape& shape = graph.type({input}).shape;
        if (const std::string* name =
                shape[normalizeAxis(axis, static_cast<int>(shape.size()))].symbolName()) {
            values.emplace(*name, value);
        }
    };
    for (const Cache& cache : decoder.caches) {
        assign(cache.input, cache.axis, lengthOf(cache, sizes));
        graph.outputs[cache.output].value = {cache.extended};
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

/// Whether each table of positions has a row for the last token of a text of `length`. That token's
/// step is folded, and is invalid otherwise.
bool tablesReach(std::int64_t length, const Graph& graph, const Decoder& decoder,
                 const StepSizes& sizes) {
    const Dim fresh = sizes.fresh.bounds().lo;
    Symbols values{{*sizes.past.symbolName(), max(length - fresh, 0)}};
    if (const std::string* name = sizes.fresh.symbolName()) {
        values.emplace(*name, fresh);
    }
    const auto fold = [&](NodeId id, const Op& general, Builder& b) -> Exprs {
        const Op op = general.withDims([&](const Dim& size) { return size.substitute(values); });
        if (id == decoder.mask || std::ranges::count(decoder.positions, id) > 0) {
            const Type& type = op.as<InputOp>()->type;
            const auto value = static_cast<double>(id == decoder.mask ? 1 : length - 1);
            return {filled(b, type.dtype, type.shape, value)};
        }
        if (const auto* sums = op.as<CumSumOp>()) {
            return {cumulativeSum(b[sums->input], sums->axis, {sums->exclusive, sums->reverse})};
        }
        const auto* lookup = op.as<GatherOp>();
        if (const Constant* rows = lookup ? b[lookup->indices].constant() : nullptr) {
            require(rows->size() == 0 || !provablyLessEqual(b[lookup->input].dim(lookup->axis),
                                                            rows->integerRange().hi),
                    "the table is too short");
        }
        return b.addAll(op);
    };
    try {
        rebuild(graph, fold);
        return true;
    } catch (const Error& error) {
        if (error.reason() != Reason::InvalidNode) {
            throw;
        }
        return false;
    }
}

void requireLongTables(const Graph& graph, const Decoder& decoder, const StepSizes& sizes) {
    const auto reach = [&](std::int64_t length) {
        return tablesReach(length, graph, decoder, sizes);
    };
    if (!reach(sizes.capacity)) {
        const auto lengths = std::views::iota(std::int64_t{1}, sizes.capacity);
        fail(Reason::NoFixedCache,
             "the model has a table of only {0} positions; give --cache {0} at most",
             std::ranges::partition_point(lengths, reach) - lengths.begin());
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
                update(*cache, op);
                results_.push_back({latest(*cache, sizes_.fresh)});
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
            if (!type.isStatic() || input.type.shape[cache.axis] != lengthOf(cache, sizes_)) {
                fail(Reason::NoFixedCache,
                     "the cache '{}' is {}, and needs static sizes beside its length", input.name,
                     input.type);
            }
            const std::string name = fmt::format(
                "{}{}_{}", kCachePrefix, cache.holdsKeys ? 'k' : 'v', counts[cache.holdsKeys]++);
            const Type held = type.withShape(orderOf(cache).apply(type.shape));
            buffers_.emplace(cache.input, Output{name, b_.add(InputOp{name, held})});
        }
    }

    /// The entries that the model is fed, and `added` more.
    Expr latest(const Cache& cache, const Dim& added) {
        const Expr all = transpose(b_[buffers_.at(cache.input).value], orderOf(cache));
        const Dim length = lengthOf(cache, sizes_);
        const Dim first = length == sizes_.past ? 0 : max(sizes_.past - *cache.window, 0);
        return padder_.sliceOf({.input = all,
                                .begin = withElement(Dims(all.rank()), cache.axis, first),
                                .size = withElement(all.shape(), cache.axis, length + added),
                                .step = Ints(all.rank(), 1)});
    }

    Expr translateInput(NodeId id, const InputOp& input) {
        const auto& [dtype, shape, quantization] = input.type;
        if (const auto cache = std::ranges::find(decoder_.caches, id, &Cache::input);
            cache != decoder_.caches.end()) {
            return latest(*cache, 0);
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
            fail(Reason::NoFixedCache, "the input '{}', which is {}, {}", input.name,
                 input.type.withShape(asDeclared(shape)),
                 id == decoder_.tokens
                     ? "is not one sequence of tokens"
                     : "holds no positions, mask or cache, so it needs a static shape");
        }
        return b_.add(input);
    }

    void update(const Cache& cache, const Op& op) {
        Value& current = buffers_.at(cache.input).value;
        const Expr buffer = b_[current];
        const Expr fresh = b_[op.operands()[1]];
        if (source_.type({cache.extended}).shape[cache.axis] !=
            lengthOf(cache, sizes_) + sizes_.fresh) {
            fail(Reason::NoFixedCache, "the cache does not grow by one entry for each token");
        }
        const auto* fused = op.as<UpdateCacheOp>();
        const Permutation order = orderOf(cache);
        const std::int64_t axis = order.axes[cache.axis];
        const Expr start = concat({b_.integers(DType::I32, Ints(axis, 0)),
                                   fused ? cast(b_[fused->starts], DType::I32) : past_,
                                   b_.integers(DType::I32, Ints(buffer.rank() - axis - 1, 0))},
                                  0);
        current = b_.add(UpdateSliceOp{buffer, transpose(fresh, order), start});
    }

    void addOutputs() {
        const Value allLogits = source_.outputs[decoder_.logits].value;
        b_.setOrigin(source_.node(allLogits.node).origin);
        const Expr logits = resultOf(allLogits);
        const Shape rows{1, logits.rank() > 2 ? logits.dim(1) : logits.dim(0), logits.dim(-1)};
        editor_.addOutput(std::string(kLogits), forLastToken(reshape(logits, rows)));
        for (const Cache& cache : decoder_.caches) {
            const auto& [name, updated] = buffers_.at(cache.input);
            editor_.addOutput(name, updated);
        }
        for (const auto& [name, value] : source_.outputs) {
            // An encoder's cache comes out again as it went in, or as an empty constant.
            if (value == allLogits || value.node < source_.inputCount() ||
                source_.constant(value) ||
                std::ranges::count(decoder_.caches, value.node, &Cache::extended) > 0) {
                continue;
            }
            if (sizes_.grows(source_.type(value))) {
                b_.setOrigin(source_.node(value.node).origin);
                fail(Reason::NoFixedCache, "the output '{}' grows, but is no cache", name);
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
    /// By the input that each replaces. The value is the file's input, and later its update.
    std::map<NodeId, Output> buffers_;
    std::vector<Exprs> results_;
};

/// The runtimes move an update that would pass the end of a cache back, over earlier entries. So
/// the whole step moves back instead: the filling that does not fit goes in front of the tokens,
/// where the cache keeps what it has.
class MovedStep {
public:
    MovedStep(const Graph& graph, std::int64_t capacity, Builder& b)
        : count_(graph.type({0}).shape.back()), tokens_(b.add(graph.node(0).op)),
          first_(slice(b.add(graph.node(1).op), 0, 0, 1)), places_(iota(b, DType::I32, count_)),
          excess_(maximum(first_ - (capacity - count_), 0)) {}

    Exprs translate(NodeId id, const Op& op, Builder& b) const {
        if (id <= 1) {
            return {id == 0 ? gather(tokens_, maximum(places_ - excess_, 0), 1) : positions()};
        }
        const auto* write = op.as<UpdateSliceOp>();
        const auto* cache = write ? b[write->input].producer<InputOp>() : nullptr;
        if (!cache || !cache->name.starts_with(kCachePrefix)) {
            return b.addAll(op);
        }
        const Expr fresh = b[write->update];
        const int axis = tokenAxisOf(fresh);
        const Expr both = concat({gather(b[write->input], positions(), axis), fresh}, axis);
        const Expr sources = where(less(places_, excess_), places_, places_ + count_);
        return b.addAll(UpdateSliceOp{write->input, gather(both, sources, axis), write->start});
    }

    /// With each token's row where the caller has put the token.
    Expr restored(const Expr& output) const {
        const int axis = tokenAxisOf(output);
        return axis < output.rank() ? gather(output, minimum(places_ + excess_, count_ - 1), axis)
                                    : output;
    }

private:
    Expr positions() const { return first_ - excess_ + places_; }

    int tokenAxisOf(const Expr& x) const {
        return static_cast<int>(std::ranges::find(x.shape(), count_) - x.shape().begin());
    }

    Dim count_;
    Expr tokens_;
    Expr first_;
    Expr places_;
    Expr excess_;
};

Graph withFillingKeptInside(const Graph& graph, std::int64_t capacity) {
    std::optional<MovedStep> step;
    return rebuild(
        graph,
        [&](NodeId id, const Op& op, Builder& b) {
            return (step ? *step : step.emplace(graph, capacity, b)).translate(id, op, b);
        },
        [&](const Output&, const Expr& value) { return step.value().restored(value); });
}

Graph withTokenCount(const Graph& graph, std::int64_t count) {
    const Dim& tokens = graph.type({0}).shape.back();
    if (provablyDifferent(tokens, count)) {
        fail(Reason::NoFixedCache, "the model cannot take {} tokens at a time", count);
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
        Decoder decoder = findDecoder(graph);
        const StepSizes sizes = stepSizesOf(graph, decoder, context.options.cachePositions);
        const Graph stepped = inStepSizes(graph, decoder, sizes);
        for (Cache& cache : decoder.caches) {
            cache.extended = stepped.outputs[cache.output].value.node;
        }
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
        lengths.insert(std::min(kDefaultPrefill, graph.type({0}).shape.back().bounds().hi));
    }
    Module module;
    module.entries.push_back({"decode", withTokenCount(graph, 1)});
    // The last token of a prompt goes through `decode`, which saves most of the last layer here.
    Graph cachesOnly = graph;
    std::erase_if(cachesOnly.outputs, [](const Output& output) { return output.name == kLogits; });
    if (!graph.type({0}).isStatic()) {
        cachesOnly = withFillingKeptInside(cachesOnly, options.cachePositions);
    }
    for (const std::int64_t length : lengths) {
        module.entries.push_back(
            {fmt::format("prefill_{}", length), withTokenCount(cachesOnly, length)});
    }
    return module;
}

} // namespace circlet::passes
