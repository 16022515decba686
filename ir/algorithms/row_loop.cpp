#include "ir/algorithms/row_loop.h"

#include "ir/ops/movement.h"
#include "ir/support/limits.h"

#include <algorithm>
#include <array>
#include <utility>

namespace circlet {
namespace {

/// How many iterations the inner loops of a nest make, the innermost first. With these, copying
/// outweighs the rest only beyond tens of thousands of rows.
constexpr std::array<std::int64_t, 3> kStripLengths{16, 8, 8};
/// A loop that is no longer than this needs no nest.
constexpr std::int64_t kMaxPlainLength = 64;
/// The outermost loop of a nest gets no further loop around it up to this length.
constexpr std::int64_t kMaxOuterLength = 16;
/// A loop that may stop at any time sets aside a strip of rows only if they are no longer.
constexpr std::int64_t kMaxReservedRow = 1 << 16;

std::optional<Dim> lengthOf(const RowType& type) {
    Dim length = 1;
    for (const auto& size : type.sizes) {
        if (!size) {
            return std::nullopt;
        }
        length = length * *size;
    }
    return length;
}

Expr withRows(const Expr& x, const Dim& count) {
    const Dims none(x.rank(), 0);
    return pad(x, none, withElement(none, 0, count - x.dim(0)), 0);
}

/// Collects one piece from each iteration of a loop: a row, or all that an inner loop has
/// collected. A piece is a vector of elements, followed by the row's missing sizes.
///
/// If their number and length are known, the pieces are written into a buffer. Otherwise they are
/// appended to a vector, which starts with a spare element since a runtime may not take an empty
/// tensor.
class Collector {
public:
    Collector(RowType type, std::optional<Shape> buffer)
        : type_(std::move(type)), buffer_(std::move(buffer)) {}

    bool grows() const { return !buffer_; }
    std::ptrdiff_t stateSize() const {
        return 1 + std::ranges::count(type_.sizes, std::optional<Dim>());
    }

    Exprs initialState(Builder& b) const {
        // Kernels repeat a stored row much faster than one element.
        const Shape shape = buffer_.value_or(Shape{1});
        const Expr row = filled(b, type_.dtype, withElement(shape, 0, 1), 0);
        return concatenated({broadcastTo(row, shape)},
                            Exprs(stateSize() - 1, b.integers(DType::I32, {0})));
    }

    Exprs nextState(const Exprs& state, const Expr& slot, Exprs piece) const {
        Builder& b = slot.builder();
        Expr& elements = piece.front();
        if (buffer_) {
            const Expr update = reshape(elements, withElement(*buffer_, 0, 1));
            const Expr start = slot * b.integers(DType::I32, {1, 0});
            elements = b.add(UpdateSliceOp{state.front(), update, start});
        } else {
            elements = concat({state.front(), elements}, 0);
        }
        return piece;
    }

    Exprs pieceOfRow(const Expr& row) const {
        Exprs piece{reshape(row, {row.type().elementCount()})};
        for (int axis = 0; axis < row.rank(); ++axis) {
            if (!type_.sizes[axis]) {
                piece.push_back(row.builder().sizes(DType::I32, {row.dim(axis)}));
            }
        }
        return piece;
    }

    Exprs pieceOfState(Exprs state) const {
        Expr& all = state.front();
        all =
            buffer_ ? reshape(all, {product(*buffer_)}) : slice(all, 0, 1, max(all.dim(0) - 1, 0));
        return state;
    }

    /// The first `count` rows, along a new first axis unless they are joined.
    Expr stack(const Exprs& state, const Dim& count) const {
        if (type_.isJoined) {
            return pieceOfState(state).front();
        }
        Shape shape{count};
        auto carriedSize = state.begin() + 1;
        for (const auto& size : type_.sizes) {
            shape.push_back(size ? *size : bindSize(*carriedSize++, {0, limits::kDim}));
        }
        const Expr& all = state.front();
        const Expr elements = reshape(all, {all.type().elementCount()});
        return reshape(slice(elements, 0, buffer_ ? 0 : 1, product(shape)), shape);
    }

private:
    RowType type_;
    std::optional<Shape> buffer_;
};

/// Level 0 is the innermost loop. Each While carries the body's values, the index, its own counter
/// if there are several levels, and the state of its collectors.
class LoopNest {
public:
    LoopNest(Builder& b, const RowLoop& loop, ChangingSizes& changing)
        : b_(b), loop_(loop), changing_(changing),
          most_(loop.count || loop.scanned.empty() ? loop.count : loop.scanned.front().dim(0)) {
        std::int64_t strip = 1;
        for (const std::int64_t length : kStripLengths) {
            if (!needsLoopAround(most_.value_or(limits::kDim), strip)) {
                break;
            }
            lengths_.push_back(most_ ? clamp(ceilDiv(*most_, strip), 1, length) : length);
            strip *= length;
        }
        top_ = lengths_.size();
        if (most_) {
            lengths_.push_back(max(ceilDiv(*most_, strip), 1));
        }
    }

    RowLoop::Step build() const {
        Exprs strips;
        for (const Expr& x : loop_.scanned) {
            strips.push_back(inStrips(x));
        }
        const State last = run(top_, b_.scalar(DType::I32, 0), loop_.initial, strips);
        RowLoop::Step results{last.carried, {}};
        if (!loop_.rowTypes.empty()) {
            const Dim count =
                loop_.count ? *loop_.count
                            : bindSize(last.index, {loop_.runsAtLeastOnce ? 1 : 0, limits::kDim});
            for (std::size_t row = 0; row < loop_.rowTypes.size(); ++row) {
                results.rows.push_back(collector(top_, row).stack(last.collected[row], count));
            }
        }
        return results;
    }

private:
    struct State {
        Exprs carried;
        Expr index;
        Expr slot; ///< The iteration of this level's loop.
        std::vector<Exprs> collected;
    };

    /// Whether a loop over `count` rows, `strip` in each iteration, would copy too much.
    bool needsLoopAround(const Dim& count, std::int64_t strip) const {
        const auto isLarge = [](const Dim& size) { return !provablyLessEqual(size, kCheapCopy); };
        const auto writesMuch = [&](const RowType& type) {
            return isLarge(count * lengthOf(type).value_or(limits::kDim));
        };
        const auto readsMuch = [&](const Expr& x) { return isLarge(x.type().elementCount()); };
        const std::int64_t most = strip == 1 ? kMaxPlainLength : strip * kMaxOuterLength;
        return loop_.stripMines && !provablyLessEqual(count, most) &&
               (std::ranges::any_of(loop_.rowTypes, writesMuch) ||
                std::ranges::any_of(loop_.scanned, readsMuch));
    }

    Collector collector(std::size_t level, std::size_t row) const {
        const RowType& type = loop_.rowTypes[row];
        const auto length = lengthOf(type);
        const bool reserves =
            length && (loop_.count ||
                       (level == 0 && top_ > 0 && provablyLessEqual(*length, kMaxReservedRow)));
        if (!reserves) {
            return {type, std::nullopt};
        }
        return {type,
                Shape{lengths_[level], product(lengths_, 0, static_cast<int>(level)) * *length}};
    }

    /// `x` with an axis for each level in place of its first, the outermost first.
    Expr inStrips(const Expr& x) const {
        if (top_ == 0) {
            return x;
        }
        constexpr int kMaxRank = 3;
        const Expr rows =
            x.rank() <= kMaxRank ? x : reshape(x, {x.dim(0), product(x.shape(), 1, x.rank())});
        Shape levels = subrange(lengths_, 0, static_cast<std::ptrdiff_t>(top_));
        levels.push_back(x.dim(0) == most_ ? lengths_.back()
                                           : max(ceilDiv(x.dim(0), product(levels)), 1));
        std::ranges::reverse(levels);
        return reshape(withRows(rows, product(levels)),
                       concatenated(levels, withoutElement(rows.shape(), 0)));
    }

    Exprs packed(const State& state) const {
        Exprs all = concatenated(state.carried, {state.index});
        if (top_ > 0) {
            all.push_back(state.slot);
        }
        for (const Exprs& part : state.collected) {
            all = concatenated(std::move(all), part);
        }
        return all;
    }

    State unpacked(const Exprs& all) const {
        std::ptrdiff_t next = 0;
        const auto take = [&](std::ptrdiff_t count) {
            next += count;
            return subrange(all, next - count, next);
        };
        const Exprs carried = take(std::ssize(loop_.initial));
        const Expr index = take(1).front();
        State state{carried, index, top_ > 0 ? take(1).front() : index, {}};
        for (std::size_t row = 0; row < loop_.rowTypes.size(); ++row) {
            state.collected.push_back(take(collector(0, row).stateSize()));
        }
        return state;
    }

    State run(std::size_t level, const Expr& index, const Exprs& carried,
              const Exprs& strips) const {
        State first{carried, index, b_.scalar(DType::I32, 0), {}};
        ChangingSizes changing = changing_;
        for (std::size_t row = 0; row < loop_.rowTypes.size(); ++row) {
            if (collector(level, row).grows()) {
                changing.emplace(packed(first).size(), 0);
            }
            first.collected.push_back(collector(level, row).initialState(b_));
        }
        const auto continues = [&](const Exprs& all) {
            const State now = unpacked(all);
            const Expr goesOn = loop_.condition(now.index, now.carried);
            return level == top_ ? goesOn : logicalAnd(goesOn, less(now.slot, lengths_[level]));
        };
        const auto advance = [&](const Exprs& all) {
            return packed(iterate(level, unpacked(all), strips));
        };
        // An inner loop starts only where the condition has just held.
        const Exprs last = buildWhile(packed(first), continues, advance,
                                      level < top_ || loop_.runsAtLeastOnce, changing);
        changing_.insert(changing.begin(), changing.lower_bound({carried.size(), 0}));
        return unpacked(last);
    }

    State iterate(std::size_t level, const State& now, const Exprs& strips) const {
        Exprs parts;
        for (const Expr& strip : strips) {
            parts.push_back(gather(strip, now.slot, 0));
        }
        State next =
            level == 0 ? runBody(now, parts) : run(level - 1, now.index, now.carried, parts);
        next.slot = now.slot + 1;
        for (std::size_t row = 0; row < next.collected.size(); ++row) {
            Exprs& piece = next.collected[row];
            if (level > 0) {
                piece = collector(level - 1, row).pieceOfState(piece);
            }
            piece = collector(level, row).nextState(now.collected[row], now.slot, piece);
        }
        return next;
    }

    /// The state after one iteration, but with its pieces in place of the collectors' states.
    State runBody(const State& now, Exprs rows) const {
        for (std::size_t input = 0; input < rows.size(); ++input) {
            rows[input] = reshape(rows[input], withoutElement(loop_.scanned[input].shape(), 0));
        }
        const RowLoop::Step step = loop_.body(now.index, now.carried, rows);
        State next{step.carried, now.index + 1, now.slot, {}};
        for (std::size_t row = 0; row < loop_.rowTypes.size(); ++row) {
            next.collected.push_back(collector(0, row).pieceOfRow(step.rows[row]));
        }
        return next;
    }

    Builder& b_;
    const RowLoop& loop_;
    ChangingSizes& changing_;
    std::optional<Dim> most_; ///< A bound on the number of iterations.
    std::size_t top_ = 0;
    Dims lengths_; ///< The most iterations of each level; of the top one, only with a bound.
};

} // namespace

RowLoop::Step buildRowLoop(Builder& b, const RowLoop& loop, ChangingSizes& changing) {
    return LoopNest(b, loop, changing).build();
}

Expr mapBlocks(const Exprs& inputs, const Dim& count, const Dim& size, const Type& row,
               const std::function<Expr(const Exprs&)>& map) {
    const Shape block = concatenated({size}, row.shape);
    RowLoop loop{
        .count = count,
        .runsAtLeastOnce = provablyLess(0, count),
        .rowTypes = {{row.dtype, {block.begin(), block.end()}}},
        .condition = [&](const Expr& index, const Exprs&) { return less(index, count); },
        .body = [&](const Expr&, const Exprs&,
                    const Exprs& blocks) { return RowLoop::Step{{}, {map(blocks)}}; },
    };
    for (const Expr& x : inputs) {
        loop.scanned.push_back(reshape(withRows(x, count * size),
                                       concatenated({count}, withElement(x.shape(), 0, size))));
    }
    ChangingSizes none;
    const Expr blocks = buildRowLoop(inputs.front().builder(), loop, none).rows.front();
    return slice(reshape(blocks, withElement(block, 0, count * size)), 0, 0, inputs.front().dim(0));
}

} // namespace circlet
