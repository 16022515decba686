// TfIdfVectorizer, on integer tokens.
#include "frontend/ops/indexing/selection.h"
#include "ir/algorithms/scatter.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

/// Each skip takes nodes of its own.
constexpr std::int64_t kMaxSkips = 256;

/// How often each row of `grams` occurs in each row of `tokens`, with its items `stride` apart:
/// [gram, row]. `absent` is a token that no gram holds.
Expr occurrences(const Expr& tokens, const Expr& grams, std::int64_t stride, std::int64_t absent) {
    const std::int64_t length = grams.dim(1).value();
    const Expr padded = pad(tokens, {0, 0}, {0, (length - 1) * stride}, absent);
    Expr matches = tokens.builder().scalar(DType::Bool, 1);
    for (std::int64_t item = 0; item < length; ++item) {
        const Expr wanted = unsqueeze(slice(grams, 1, item, 1), 2);
        matches =
            logicalAnd(matches, equal(wanted, slice(padded, 1, item * stride, tokens.dim(1))));
    }
    return squeeze(reduce(ReduceKind::Sum, cast(matches, DType::F32), {2}), 2);
}

/// How often each gram of the pool occurs in each row of `tokens`: [gram, row].
Expr countGrams(OnnxNode& node, const Expr& tokens) {
    Builder& b = node.builder();
    const Ints pool = node.integers("pool_int64s");
    const Ints starts = concatenated(node.integers("ngram_counts"), {std::ssize(pool)});
    const std::int64_t shortest = node.integer("min_gram_length");
    const std::int64_t longest = node.integer("max_gram_length");
    const std::int64_t skips = node.integer("max_skip_count");
    require(!pool.empty() && starts.front() >= 0 && std::ranges::is_sorted(starts),
            "ngram_counts does not fit the pool");
    require(skips >= 0, "max_skip_count is negative");
    if (skips > kMaxSkips) {
        fail(Reason::LimitExceeded, "max_skip_count is above {}", kMaxSkips);
    }
    std::int64_t absent = -1;
    while (std::ranges::find(pool, absent) != pool.end()) {
        --absent;
    }

    Exprs counts;
    for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
        const Expr items =
            b.integers(DType::I64, subrange(pool, starts[length - 1], starts[length]));
        const Expr grams = reshape(items, {floorDiv(items.dim(0), length), length});
        Expr total = filled(b, DType::F32, {grams.dim(0), tokens.dim(0)}, 0);
        if (length >= shortest && length <= longest && grams.dim(0) != 0) {
            for (std::int64_t skip = 0; skip <= (length == 1 ? 0 : skips); ++skip) {
                total = total + occurrences(tokens, grams, skip + 1, absent);
            }
        }
        counts.push_back(total);
    }
    return concat(counts, 0);
}

} // namespace

Results importTfIdfVectorizer(OnnxNode& node) {
    enum class Mode : std::uint8_t { Tf, Idf, TfIdf };
    Builder& b = node.builder();
    const Expr x = node.input(0);
    require(x.rank() == 1 || x.rank() == 2, "expected one or several sequences, not {}", x.type());
    Expr counts = countGrams(node, withRank(cast(x, DType::I64), 2));
    // The weights are in the order of the pool, not of the result.
    const Expr weights = unsqueeze(b.reals(DType::F32, node.reals("weights", std::vector{1.0})), 1);
    const auto mode =
        node.choice<Mode>("mode", {{"TF", Mode::Tf}, {"IDF", Mode::Idf}, {"TFIDF", Mode::TfIdf}});
    if (mode != Mode::Tf) {
        counts = (mode == Mode::Idf ? minimum(counts, 1) : counts) * weights;
    }

    const Ints places = node.integers("ngram_indexes");
    require(!places.empty() && counts.dim(0) == std::ssize(places) &&
                Interval{0, limits::kDim - 1}.contains(
                    {std::ranges::min(places), std::ranges::max(places)}),
            "ngram_indexes does not fit the pool");
    const Expr zeros = filled(b, DType::F32, {std::ranges::max(places) + 1, counts.dim(1)}, 0);
    const Expr placed = scatterRows(zeros, b.integers(DType::I32, places), counts, BinaryKind::Add);
    return x.rank() == 1 ? squeeze(placed, 1) : moveAxis(placed, 0, 1);
}

} // namespace circlet::frontend
