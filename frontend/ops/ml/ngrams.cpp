// TfIdfVectorizer, on integer tokens.
#include "frontend/ops/indexing/flat_indices.h"
#include "frontend/ops/indexing/selection.h"
#include "ir/algorithms/sort.h"
#include "ir/ops/composite.h"

#include <algorithm>

namespace circlet::frontend {
namespace {

/// Each skip takes nodes of its own.
constexpr std::int64_t kMaxSkips = 256;

/// Numbers some integers from 1 on, in ascending order. Any other integer gets 0.
class Numbering {
public:
    explicit Numbering(Ints keys) : keys_(std::move(keys)) {
        std::ranges::sort(keys_);
        keys_.erase(std::ranges::unique(keys_).begin(), keys_.end());
    }

    /// How many numbers there are, with 0.
    std::int64_t size() const { return std::ssize(keys_) + 1; }
    std::int64_t of(std::int64_t key) const {
        return std::ranges::upper_bound(keys_, key) - keys_.begin();
    }
    Expr of(const Expr& keys) const {
        return findInSorted(keys.builder().integers(DType::I64, keys_), cast(keys, DType::I64));
    }

private:
    Ints keys_;
};

/// The grams of one length, as a trie. A prefix has a number, which follows from that of the prefix
/// before it and from that of its last token.
class Grams {
public:
    Grams(const Ints& items, std::int64_t length, const Numbering& tokens)
        : tokenCount_(tokens.size()), numbers_(items.size() / length) {
        for (std::int64_t item = 0; item < length; ++item) {
            for (std::size_t gram = 0; gram < numbers_.size(); ++gram) {
                numbers_[gram] =
                    (numbers_[gram] * tokenCount_) + tokens.of(items[(gram * length) + item]);
            }
            if (item > 0) {
                const Numbering& prefixes = prefixes_.emplace_back(numbers_);
                for (std::int64_t& number : numbers_) {
                    number = prefixes.of(number);
                }
            }
        }
    }

    /// The number of each gram, in the order of the pool.
    const Ints& numbers() const { return numbers_; }

    /// The number of the gram that starts at each of the numbered tokens, with its items `stride`
    /// apart.
    Expr find(const Expr& tokens, std::int64_t stride) const {
        const Expr padded = pad(tokens, {0, 0}, {0, std::ssize(prefixes_) * stride}, 0);
        Expr found = tokens;
        std::int64_t offset = 0;
        for (const Numbering& prefixes : prefixes_) {
            const Expr next = cast(slice(padded, 1, offset += stride, tokens.dim(1)), DType::I64);
            found = prefixes.of(cast(found, DType::I64) * tokenCount_ + next);
        }
        return found;
    }

private:
    std::int64_t tokenCount_;
    Ints numbers_;
    std::vector<Numbering> prefixes_; ///< Those of two items, of three, and so on.
};

/// The grams that some tokens hold: a matrix with a row for each sequence. An entry is a position
/// in the pool of grams plus 1, or 0. Of equal grams in the pool, the last counts.
Expr findGrams(OnnxNode& node, const Expr& sequences, std::int64_t gramCount) {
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

    const Numbering numbering(pool);
    const Expr tokens = numbering.of(sequences);
    Exprs found{filled(b, DType::I32, {tokens.dim(0), 1}, 0)};
    std::int64_t position = 0;
    for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
        const Ints items = subrange(pool, starts[length - 1], starts[length]);
        require(std::ssize(items) % length == 0, "ngram_counts does not fit the pool");
        if (items.empty()) {
            continue;
        }
        const Grams grams(items, length, numbering);
        Ints positions(length == 1 ? numbering.size() : std::ranges::max(grams.numbers()) + 1);
        for (const std::int64_t number : grams.numbers()) {
            positions[number] = ++position;
        }
        if (length < shortest || length > longest) {
            continue;
        }
        for (std::int64_t skip = 0; skip <= (length == 1 ? 0 : skips); ++skip) {
            found.push_back(
                gather(b.integers(DType::I32, positions), grams.find(tokens, skip + 1), 0));
        }
    }
    require(position == gramCount, "ngram_indexes does not fit the pool");
    return concat(found, 1);
}

/// How often each row of `numbers` holds each of 1, 2, ... up to `count`.
Expr histograms(const Expr& numbers, std::int64_t count) {
    Builder& b = numbers.builder();
    const Dim& rows = numbers.dim(0);
    const Expr bins = flatten(numbers + positionsAlong(b, numbers.shape(), 0) * (count + 1));
    const Expr ones = filled(b, DType::F32, bins.shape(), 1);
    const Expr sums = b.add(SegmentSumOp{ones, unsqueeze(bins, 1), rows * (count + 1)});
    return slice(reshape(sums, {rows, count + 1}), 1, 1, count);
}

} // namespace

Results importTfIdfVectorizer(OnnxNode& node) {
    enum class Mode : std::uint8_t { Tf, Idf, TfIdf };
    Builder& b = node.builder();
    const Expr x = node.input(0);
    require(x.rank() == 1 || x.rank() == 2, "expected one or several sequences, not {}", x.type());
    const Ints places = node.integers("ngram_indexes");
    require(!places.empty() && Interval{0, limits::kDim - 1}.contains(
                                   {std::ranges::min(places), std::ranges::max(places)}),
            "ngram_indexes does not fit the pool");
    Expr counts =
        histograms(findGrams(node, withRank(x, 2), std::ssize(places)), std::ssize(places));
    // The weights are in the order of the pool, not of the result.
    const Expr weights = b.reals(DType::F32, node.reals("weights", std::vector{1.0}));
    const auto mode =
        node.choice<Mode>("mode", {{"TF", Mode::Tf}, {"IDF", Mode::Idf}, {"TFIDF", Mode::TfIdf}});
    if (mode != Mode::Tf) {
        counts = (mode == Mode::Idf ? minimum(counts, 1) : counts) * weights;
    }
    if (places != range(0, std::ssize(places))) {
        const Expr column = unsqueeze(b.integers(DType::I32, places), 1);
        counts = moveAxis(
            b.add(SegmentSumOp{moveAxis(counts, 1, 0), column, std::ranges::max(places) + 1}), 0,
            1);
    }
    return x.rank() == 1 ? squeeze(counts, 0) : counts;
}

} // namespace circlet::frontend
