// onnxruntime's Attention, MultiHeadAttention and RotaryEmbedding. ONNX's own attention ops have
// function bodies.
#include "frontend/ops/attention/heads.h"
#include "frontend/ops/quantized/quantization.h"
#include "ir/symbolic/symbol.h"

namespace circlet::frontend {
namespace {

/// True for the keys that are not padding. A vector holds the end of each sequence, and then
/// perhaps the start of each.
Expr keptKeys(const Expr& mask, const Expr& keys) {
    if (mask.rank() == 2 || mask.rank() == 3) {
        const Expr kept = unsqueeze(less(0, mask), 1);
        return mask.rank() == 2 ? unsqueeze(kept, 1) : kept;
    }
    const Dim& batch = keys.dim(0);
    const bool hasStarts = asDeclared(mask.shape()) == Shape{asDeclared(batch * 2)};
    if (!hasStarts && asDeclared(mask.shape()) != Shape{asDeclared(batch)}) {
        fail(Reason::UnsupportedInput, "a mask of {} is not supported for a batch of {}",
             mask.type(), batch);
    }
    // The run fails here if dims of one name turn out to differ.
    const Expr bounds = reshape(mask, {hasStarts ? batch * 2 : batch});
    const Expr positions = iota(mask.builder(), mask.dtype(), keys.dim(2));
    const auto bound = [&](const Dim& first) {
        return alongAxis(slice(bounds, 0, first, batch), 0, 4);
    };
    const Expr beforeEnd = less(positions, bound(0));
    return hasStarts ? logicalAnd(beforeEnd, lessEqual(bound(batch), positions)) : beforeEnd;
}

/// From the attributes, the padding mask, and the bias. `keys` include the past ones.
Scoring scoringOf(OnnxNode& node, const Expr& queries, const Expr& keys,
                  const std::optional<Expr>& mask, const std::optional<Expr>& bias) {
    Scoring scoring{.scale = node.real("scale", 0)};
    const double penalty = node.real("mask_filter_value", -10000);
    if (mask) {
        scoring.biases.push_back(
            where(keptKeys(*mask, keys), node.builder().scalar(DType::F32, 0), penalty));
    }
    if (bias) {
        scoring.biases.push_back(*bias);
    }
    if (node.flag("unidirectional")) {
        const Dim past = keys.dim(2) - queries.dim(2);
        const Expr own = iota(node.builder(), DType::I32, queries.dim(2)) + past;
        scoring.hideUnless(
            lessEqual(iota(node.builder(), DType::I32, keys.dim(2)), unsqueeze(own, 1)));
    }
    return scoring;
}

/// `projected` holds the queries, keys and values side by side, and `past` the keys on the values.
Results selfAttention(OnnxNode& node, const Expr& projected, const std::optional<Expr>& mask,
                      const std::optional<Expr>& past, const std::optional<Expr>& bias) {
    if (node.flag("do_rotary") || node.flag("past_present_share_buffer")) {
        fail(Reason::UnsupportedAttribute,
             "do_rotary and past_present_share_buffer are not supported");
    }
    node.ignore("rotary_embedding_dim");
    const Dims sizes = node.has("qkv_hidden_sizes") ? toDims(node.integers("qkv_hidden_sizes"))
                                                    : Dims(3, floorDiv(projected.dim(-1), 3));
    require(sizes.size() == 3 &&
                !provablyDifferent(sizes[0] + sizes[1] + sizes[2], projected.dim(-1)),
            "the weights do not hold queries, keys and values");
    const auto part = [&](const Dim& begin, const Dim& size) {
        return splitHeads(slice(projected, -1, begin, size), node.integer("num_heads"));
    };
    const Expr queries = part(0, sizes[0]);
    Expr keys = part(sizes[0], sizes[1]);
    Expr values = part(sizes[0] + sizes[1], sizes[2]);
    if (past) {
        require(past->rank() == 5, "expected past keys and values, not {}", past->type());
        keys = concat({squeeze(slice(*past, 0, 0, 1), 0), keys}, 2);
        values = concat({squeeze(slice(*past, 0, 1, 1), 0), values}, 2);
    }
    const Expr y = attend(queries, keys, values, scoringOf(node, queries, keys, mask, bias));
    if (!node.wantsOutput(1)) {
        return y;
    }
    return Exprs{y, concat({unsqueeze(keys, 0), unsqueeze(values, 0)}, 0)};
}

Results importAttention(OnnxNode& node) {
    const Expr product = matmul(node.input(0), node.input(1));
    return selfAttention(node, node.hasInput(2) ? product + node.input(2) : product,
                         node.optionalInput(3), node.optionalInput(4), node.optionalInput(5));
}

Results importQAttention(OnnxNode& node) {
    const Expr x = quantizedInput(node, 0, 3, 6).reals();
    const Expr bias = node.input(2);
    const Expr product = cast(matmul(x, quantizedInput(node, 1, 4, 7).reals()), bias.dtype());
    return selfAttention(node, product + bias, node.optionalInput(5), node.optionalInput(8),
                         std::nullopt);
}

Results importMultiHeadAttention(OnnxNode& node) {
    if (!node.hasInput(1) || !node.hasInput(2)) {
        fail(Reason::UnsupportedInput, "packed queries, keys and values are not supported");
    }
    // Operands that are heads already come from a cache, and have their bias.
    Dim biasBegin = 0;
    const auto headsOf = [&](int position) {
        Expr x = node.input(position);
        if (position > 0 && x.rank() == 4) {
            return x;
        }
        if (node.hasInput(3)) {
            x = x + slice(node.input(3), 0, biasBegin, x.dim(-1));
            biasBegin = biasBegin + x.dim(-1);
        }
        return splitHeads(x, node.integer("num_heads"));
    };
    const Expr queries = headsOf(0);
    Expr keys = headsOf(1);
    Expr values = headsOf(2);
    if (node.flag("unidirectional")) {
        if (asDeclared(queries.dim(2)) != asDeclared(keys.dim(2))) {
            fail(Reason::UnsupportedAttribute, "unidirectional needs as many new keys as queries");
        }
        keys = reshape(keys, withElement(keys.shape(), 2, queries.dim(2)));
    }
    if (node.hasInput(6)) {
        keys = concat({node.input(6), keys}, 2);
        values = concat({node.input(7), values}, 2);
    }
    const Scoring scoring =
        scoringOf(node, queries, keys, node.optionalInput(4), node.optionalInput(5));
    return Exprs{attend(queries, keys, values, scoring), keys, values};
}

Results importRotaryEmbedding(OnnxNode& node) {
    if (node.flag("is_packed_batching") || node.real("scale", 1) != 1) {
        fail(Reason::UnsupportedAttribute, "is_packed_batching and scale are not supported");
    }
    const Expr x = node.input(0);
    const Expr cosines = node.input(2);
    const Dim width = cosines.dim(-1) * 2;
    const std::int64_t rotated = node.integer("rotary_embedding_dim", 0);
    if (rotated != 0 && width != rotated) {
        fail(Reason::UnsupportedAttribute, "the tables must be half of rotary_embedding_dim wide");
    }
    const std::int64_t count = node.integer("num_heads", 0);
    const Expr heads =
        x.rank() == 4 ? x : splitHeads(x, count != 0 ? Dim(count) : floorDiv(x.dim(-1), width));

    Expr positions = node.input(1);
    if (positions.rank() < 2) { // The first position alone.
        const Expr offsets = iota(node.builder(), positions.dtype(), heads.dim(2));
        positions = unsqueeze(offsets + reshape(positions, {}), 0);
    }
    const Expr y = rotate(heads, positions, cosines, node.input(3), node.flag("interleaved"));
    return x.rank() == 4 ? y : mergeHeads(y);
}

constexpr std::string_view kPlainAttention = "No do_rotary or past_present_share_buffer.";

} // namespace

Importers attentionImporters() {
    return {
        limited(layer({"Attention", 23, importStandardAttention}), "The scale is not 0."),
        limited(layer({"Attention", 1, importAttention, kMicrosoftDomain}), kPlainAttention),
        limited({"GroupQueryAttention", 1, importGroupQueryAttention, kMicrosoftDomain},
                "No quantised cache."),
        limited({"MultiHeadAttention", 1, importMultiHeadAttention, kMicrosoftDomain},
                "Queries, keys and values are separate inputs."),
        limited({"QAttention", 1, importQAttention, kMicrosoftDomain}, kPlainAttention),
        limited({"RotaryEmbedding", 1, importRotaryEmbedding, kMicrosoftDomain},
                "No is_packed_batching or scale."),
    };
}

} // namespace circlet::frontend
