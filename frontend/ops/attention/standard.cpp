// ONNX's own Attention. The function body in libonnx predates the rules for windows, for causal
// masks over an outside cache, and for queries that see no key.
#include "frontend/ops/attention/heads.h"
#include "frontend/ops/indexing/flat_indices.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

constexpr int kMaskInput = 3;
constexpr int kLengthsInput = 6;
constexpr int kScoresOutput = 3;

/// What the fourth output shows.
enum class Stage : std::uint8_t { Product, Capped, Biased, Weights };

Expr headsInput(OnnxNode& node, int position, std::string_view countName) {
    const Expr x = node.input(position);
    node.ignore(countName);
    return x.rank() == 4 ? x : splitHeads(x, node.integer(countName));
}

Expr afterPast(OnnxNode& node, int position, const Expr& heads) {
    return node.hasInput(position) ? concat({node.input(position), heads}, 2) : heads;
}

/// The mask as a bias. Keys beyond its end are hidden.
Expr maskBias(OnnxNode& node, const Dim& keyCount) {
    Builder& b = node.builder();
    if (!node.hasInput(kMaskInput)) {
        return b.scalar(DType::F32, 0);
    }
    const Expr mask = withRank(node.input(kMaskInput), 4);
    const Expr bias = mask.dtype() == DType::Bool ? where(mask, b.scalar(DType::F32, 0), -kInfinity)
                                                  : cast(mask, DType::F32);
    if (node.opset() < 24) {
        return bias;
    }
    const Expr padded =
        pad(bias, Dims(4, 0), {0, 0, 0, max(keyCount - bias.dim(3), 0)}, -kInfinity);
    return reshape(padded, withElement(bias.shape(), 3, keyCount));
}

/// Which keys each query may see, by their positions alone.
Expr visibleKeys(OnnxNode& node, const Shape& scores, const Dim& pastLength) {
    Builder& b = node.builder();
    const Expr keys = positionsAlong(b, scores, 3);
    Expr queries = positionsAlong(b, scores, 2) + pastLength;
    std::optional<Expr> visible;
    const auto onlyWhere = [&](const Expr& holds) {
        visible = visible ? logicalAnd(*visible, holds) : holds;
    };
    if (node.hasInput(kLengthsInput)) {
        // The queries are the last of the keys that count.
        const Expr lengths = alongAxis(cast(node.input(kLengthsInput), DType::I32), 0, 4);
        queries = positionsAlong(b, scores, 2) + (lengths - scores[2]);
        onlyWhere(less(keys, lengths));
    }
    if (node.flag("is_causal")) {
        onlyWhere(lessEqual(keys, queries));
    }
    if (const std::int64_t left = node.integer("left_window_size", -1); left >= 0) {
        onlyWhere(lessEqual(queries - keys, std::min(left, limits::kDim)));
    }
    if (const std::int64_t right = node.integer("right_window_size", -1); right >= 0) {
        onlyWhere(lessEqual(keys - queries, std::min(right, limits::kDim)));
    }
    return visible ? *visible : b.scalar(DType::Bool, 1);
}

/// Whether each query has a key. A causal mask alone always leaves it the first.
Expr seesAnyKey(OnnxNode& node, const Expr& bias) {
    if (!node.hasInput(kMaskInput) && !node.hasInput(kLengthsInput) &&
        node.integer("left_window_size", -1) < 0) {
        return node.builder().scalar(DType::Bool, 1);
    }
    return reduce(ReduceKind::Any, notEqual(withRank(bias, 4), -kInfinity), {3});
}

} // namespace

Results importStandardAttention(OnnxNode& node) {
    const Expr queries = headsInput(node, 0, "q_num_heads");
    const Expr newKeys = headsInput(node, 1, "kv_num_heads");
    const Expr keys = afterPast(node, 4, newKeys);
    const Expr values = afterPast(node, 5, headsInput(node, 2, "kv_num_heads"));
    node.ignore("softmax_precision"); // It is f32 in any case.
    const std::int64_t mode = node.integer("qk_matmul_output_mode", 0);
    require(mode >= 0 && mode <= 3, "qk_matmul_output_mode cannot be {}", mode);

    if (node.real("scale", 1) == 0) {
        fail(Reason::UnsupportedAttribute, "a scale of 0 is not supported");
    }
    const Expr masked = maskBias(node, keys.dim(2));
    const Expr visible = visibleKeys(node, withElement(queries.shape(), 3, keys.dim(2)),
                                     keys.dim(2) - newKeys.dim(2));
    const Expr bias = where(visible, masked, -kInfinity);

    // A query without keys gives zeros. It first sees all of them, so that softmax gives no NaN.
    const Expr hasKeys = seesAnyKey(node, bias);
    const Scoring scoring{.scale = node.real("scale", 0),
                          .softcap = node.real("softcap", 0),
                          .biases = {where(hasKeys, bias, 0)},
                          .hasKeys = hasKeys};
    const Expr y = attend(queries, keys, values, scoring);
    Exprs results{node.input(0).rank() == 4 ? splitHeads(y, queries.dim(1)) : y, keys, values};
    if (!node.wantsOutput(kScoresOutput)) {
        return results;
    }

    const auto stage = static_cast<Stage>(mode);
    Expr scores =
        scoresOf(queries, keys, {scoring.scale, stage == Stage::Product ? 0 : scoring.softcap});
    if (stage == Stage::Biased) {
        scores = scores + cast(bias, scores.dtype());
    } else if (stage == Stage::Weights) {
        const Expr weights = softmax(scores + cast(scoring.biases.front(), scores.dtype()), -1);
        scores = weights * cast(hasKeys, weights.dtype());
    }
    results.push_back(cast(scores, queries.dtype()));
    return results;
}

} // namespace circlet::frontend
