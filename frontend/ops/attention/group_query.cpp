// onnxruntime's GroupQueryAttention. Each sequence of the batch has its own length, so the cache
// may grow with each step, be a buffer of a fixed size, or hold only a sliding window.
#include "frontend/ops/attention/heads.h"

#include "frontend/ops/indexing/flat_indices.h"
#include "ir/ops/composite.h"

#include <cfloat>

namespace circlet::frontend {
namespace {

/// Where the tokens of a step lie. The tensors are i32. A token's slot in the cache is its position
/// in the sequence, less the number of entries that have been evicted.
struct Step {
    Dim total;      ///< The length of the longest sequence.
    Dim capacity;   ///< The length of the cache with the new tokens.
    Expr positions; ///< [batch, sequence]: of the new tokens.
    Expr own;       ///< [batch, sequence]: their slots.
    Expr begins;    ///< [batch, 1]: the slot of the first.
    Expr ends;      ///< [batch, 1]: the number of slots in use.
    /// [batch, 1]: the entries that a windowed cache drops after this step.
    std::optional<Expr> evictions;
};

/// How many entries a windowed cache of `size` has dropped after `count` tokens. When it is full,
/// it drops all at once that the next token's window does not reach.
Expr evictedAfter(const Expr& count, const Dim& size, std::int64_t window) {
    const Dim atOnce = max(size - window + 1, 1);
    return flooredQuotient(maximum(count - size, 0) + (atOnce - 1), atOnce) * atOnce;
}

Step stepOf(OnnxNode& node, const Expr& queries) {
    Builder& b = node.builder();
    const Dims total = node.sizesInput(6, {1, limits::kDim});
    require(total.size() == 1, "expected one total_sequence_length");
    const Dim past = node.hasInput(3) ? node.input(3).dim(2) : 0;
    const Expr ends = reshape(cast(node.input(5), DType::I32), {queries.dim(0), 1}) + 1;
    // A prompt that is padded on the right has fewer tokens than queries.
    const Expr begins = maximum(ends - queries.dim(2), 0);
    const Expr positions = begins + iota(b, DType::I32, queries.dim(2));
    if (!node.flag("sliding_window_cache")) {
        const Dim capacity = max(total.front(), past);
        return {total.front(), capacity, positions, positions, begins, ends};
    }
    const std::int64_t window = node.integer("local_window_size", -1);
    require(window > 0 && node.hasInput(3), "a windowed cache needs a window and a past");
    const Expr evicted = evictedAfter(begins, past, window);
    return {.total = total.front(),
            .capacity = past + queries.dim(2),
            .positions = positions,
            .own = positions - evicted,
            .begins = begins - evicted,
            .ends = ends - evicted,
            .evictions = evictedAfter(ends, past, window) - evicted};
}

/// The position of each token for the rotary embedding. Of those that are given for a first prompt,
/// only the very first counts.
Expr rotaryPositions(const std::optional<Expr>& given, const Step& step) {
    if (!given) {
        return step.positions;
    }
    require(given->rank() == 2, "expected a matrix of positions, not {}", given->type());
    Builder& b = given->builder();
    const Expr listed = cast(*given, DType::I32);
    const Expr first = slice(slice(listed, 0, 0, 1), 1, 0, 1);
    const Expr counted = first + iota(b, DType::I32, listed.dim(1));
    return where(equal(b.size(DType::I32, step.total - listed.dim(1)), 0), counted, listed);
}

/// The valid part of `past`, then `fresh`, then zeros.
Expr updatedCache(const std::optional<Expr>& past, const Expr& fresh, const Step& step) {
    Builder& b = fresh.builder();
    const Expr cache = past ? *past : filled(b, fresh.dtype(), withElement(fresh.shape(), 2, 0), 0);
    const Expr starts = squeeze(step.begins, 1);
    return b.add(UpdateCacheOp{cache, fresh, starts, 2, step.capacity, CacheMode::Append});
}

/// The cache for the next step. A windowed one is as long as it came.
Expr keptCache(const Expr& cache, const std::optional<Expr>& past, const Step& step) {
    if (!step.evictions || !past) {
        return cache;
    }
    Builder& b = cache.builder();
    const Expr slots =
        minimum(*step.evictions + iota(b, DType::I32, past->dim(2)), step.capacity - 1);
    const Expr heads =
        reshape(iota(b, DType::I32, cache.dim(0) * cache.dim(1)), {cache.dim(0), cache.dim(1), 1});
    return gather(mergeLeading(cache, 3), heads * step.capacity + unsqueeze(slots, 1), 0);
}

/// [batch, 1, sequence, capacity]
Expr visibleKeys(OnnxNode& node, const Step& step) {
    const Expr own = unsqueeze(step.own, -1);
    const Expr slots = iota(node.builder(), DType::I32, step.capacity);
    Expr visible = unsqueeze(less(slots, step.ends), 1);
    if (node.flag("causal", true)) {
        visible = logicalAnd(visible, lessEqual(slots, own));
    }
    if (const std::int64_t window = node.integer("local_window_size", -1); window >= 0) {
        visible = logicalAnd(visible, less(own - window, slots));
    }
    return unsqueeze(visible, 1);
}

std::optional<Expr> biasOf(OnnxNode& node, const Step& step) {
    const auto bias = node.optionalInput(10);
    if (!bias) {
        return std::nullopt;
    }
    if (step.evictions) {
        fail(Reason::UnsupportedInput, "a bias with a windowed cache is not supported");
    }
    require(bias->rank() == 4, "expected a bias of rank 4, not {}", bias->type());
    const Dim missing = max(step.capacity - bias->dim(3), 0);
    return cast(pad(*bias, {0, 0, 0, 0}, {0, 0, 0, missing}, 0), DType::F32);
}

Scoring scoringOf(OnnxNode& node, const Step& step, std::int64_t heads) {
    Scoring scoring{.scale = node.real("scale", 0), .softcap = node.real("softcap", 0)};
    Expr visible = visibleKeys(node, step);
    const auto bias = biasOf(node, step);
    if (bias) {
        // onnxruntime takes the least float for minus infinity.
        visible = logicalAnd(visible, less(-FLT_MAX, *bias));
        scoring.biases.push_back(where(visible, *bias, 0));
    }
    scoring.hideUnless(visible);
    if (bias || node.integer("local_window_size", -1) >= 0) {
        scoring.hasKeys = reduce(ReduceKind::Any, visible, {3});
    }
    scoring.sinks = node.optionalInput(11);
    if (node.integer("smooth_softmax", 0) == 1 && !scoring.sinks) {
        scoring.sinks = filled(node.builder(), DType::F32, {heads}, 0);
    }
    return scoring;
}

/// Exporters spell out the defaults of features that they do not use.
void requirePlainCache(OnnxNode& node) {
    if (node.text("k_quant_type", "NONE") != "NONE" ||
        node.text("v_quant_type", "NONE") != "NONE") {
        fail(Reason::UnsupportedAttribute, "a quantised cache is not supported");
    }
    for (const std::string_view unused : {"kv_cache_bit_width", "qk_norm_epsilon", "qk_output"}) {
        node.ignore(unused);
    }
}

} // namespace

Results importGroupQueryAttention(OnnxNode& node) {
    requirePlainCache(node);
    const std::int64_t heads = node.integer("num_heads");
    const std::int64_t shared = node.integer("kv_num_heads");
    require(heads > 0 && shared > 0, "the numbers of heads must be positive");
    const bool isPacked = !node.hasInput(1);
    const Expr first = splitHeads(node.input(0), isPacked ? Dim(shared) * 2 + heads : Dim(heads));
    Expr queries = slice(first, 1, 0, heads);
    Expr keys = isPacked ? slice(first, 1, heads, shared) : splitHeads(node.input(1), shared);
    Expr values =
        isPacked ? slice(first, 1, Dim(heads) + shared, shared) : splitHeads(node.input(2), shared);
    if (provablyDifferent(queries.dim(2), keys.dim(2))) {
        fail(Reason::UnsupportedInput, "there must be as many new keys as queries");
    }

    const Step step = stepOf(node, queries);
    const bool interleaved = node.flag("rotary_interleaved");
    const auto cosines = node.optionalInput(7);
    const auto sines = node.optionalInput(8);
    const Expr positions = rotaryPositions(node.optionalInput(9), step);
    if (node.flag("do_rotary")) {
        require(cosines && sines, "do_rotary needs tables of cosines and sines");
        queries = rotate(queries, positions, node.input(7), node.input(8), interleaved);
        keys = rotate(keys, positions, node.input(7), node.input(8), interleaved);
    }
    keys = updatedCache(node.optionalInput(3), keys, step);
    values = updatedCache(node.optionalInput(4), values, step);
    return Exprs{attend(queries, keys, values, scoringOf(node, step, heads)),
                 keptCache(keys, node.optionalInput(3), step),
                 keptCache(values, node.optionalInput(4), step)};
}

} // namespace circlet::frontend
