#include "frontend/control/loop.h"

#include "frontend/control/regions.h"
#include "frontend/control/row_collector.h"
#include "frontend/control/trip_count.h"
#include "frontend/graph/graph_importer.h"
#include "ir/build/control_flow.h"

#include <algorithm>
#include <utility>

namespace circlet::frontend {
namespace {

/// The most iterations that are unrolled, so that a loop that never ends is not unrolled for ever.
constexpr std::int64_t kMaxUnrolled = 1 << 16;

bool isAlways(const std::optional<Expr>& condition, bool value) {
    return condition ? condition->uniformValue() == static_cast<double>(value) : value;
}

std::vector<RowType> rowTypesOf(const Iteration& iteration, const GraphImporter& b,
                                int firstInnerSymbol) {
    std::vector<RowType> types;
    for (const Expr& row : iteration.rows) {
        RowType& type = types.emplace_back(RowType{.dtype = row.dtype()});
        for (const Dim& size : row.shape()) {
            const bool isInner = b.usesSymbolsFrom(firstInnerSymbol, size);
            type.sizes.push_back(isInner ? std::nullopt : std::optional(size));
        }
    }
    return types;
}

/// Builds the loop as straight code. Gives nothing if the number of iterations turns out not to be
/// known at conversion.
std::optional<LoopResults> unroll(GraphImporter& b, const Loop& loop) {
    if (!isAlways(loop.starts, true) || (loop.count && !loop.count->isStatic())) {
        return std::nullopt;
    }
    LoopResults results{.carried = loop.initial};
    std::vector<Exprs> rows;
    // Exporters write the greatest i64 for a loop that has no count.
    const std::int64_t count = loop.count.value_or(limits::kDim).value();
    for (std::int64_t done = 1;; ++done) {
        // Only a loop that has gone on once is known to be static.
        const NodeBudget::Repetition repeated(b.budget(),
                                              done > 1 && count < limits::kDim ? count : 1);
        if (done > kMaxUnrolled) {
            fail(Reason::LimitExceeded, "the loop unrolls to more than {} iterations",
                 kMaxUnrolled);
        }
        b.budget().spend(1);
        Iteration iteration = loop.body(b.size(DType::I32, done - 1), results.carried);
        results.carried = std::move(iteration.carried);
        rows.resize(iteration.rows.size());
        for (std::size_t index = 0; index < rows.size(); ++index) {
            rows[index].push_back(unsqueeze(iteration.rows[index], 0));
        }
        if (loop.count == done || isAlways(iteration.goesOn, false)) {
            break;
        }
        if (!isAlways(iteration.goesOn, true)) {
            return std::nullopt;
        }
    }
    for (const Exprs& parts : rows) {
        results.stacks.push_back(concat(parts, 0));
    }
    return results;
}

/// The results of a loop that never runs.
LoopResults skip(GraphImporter& b, const Loop& loop) {
    const int firstInnerSymbol = b.symbolCount();
    std::vector<RowType> rowTypes;
    preview(b, {{DType::I32, {}}}, [&](const Exprs& index) {
        rowTypes = rowTypesOf(loop.body(index.front(), loop.initial), b, firstInnerSymbol);
    });
    LoopResults results{.carried = loop.initial};
    for (const RowType& type : rowTypes) {
        Shape shape{0};
        for (const auto& size : type.sizes) {
            shape.push_back(size.value_or(0));
        }
        results.stacks.push_back(filled(b, type.dtype, shape, 0));
    }
    return results;
}

/// A loop as a While whose state is: the index, whether to go on if that can vary, the carried
/// tensors, and the state of each collector.
class WhileLoop {
public:
    WhileLoop(GraphImporter& b, const Loop& loop, StackTypes& stacks)
        : b_(b), loop_(loop), stacks_(stacks), initial_(stacks.first(loop.initial)) {}

    LoopResults build() {
        planCollectors();
        const State last = run();
        LoopResults results{.carried = last.carried};
        if (!collectors_.empty()) {
            const auto known = exactCount();
            const Dim count = known ? *known : bindSize(last.index, countBounds());
            for (std::size_t row = 0; row < collectors_.size(); ++row) {
                results.stacks.push_back(collectors_[row].stack(last.collected[row], count));
            }
        }
        return results;
    }

private:
    struct State {
        Expr index;
        std::optional<Expr> goesOn;
        Data carried;
        std::vector<Exprs> collected;

        Exprs tensors() const {
            Exprs all =
                concatenated(goesOn ? Exprs{index, *goesOn} : Exprs{index}, flatten(carried));
            for (const Exprs& state : collected) {
                all = concatenated(std::move(all), state);
            }
            return all;
        }

        /// A state of the same structure.
        State heldIn(const Exprs& all) const {
            std::ptrdiff_t next = 0;
            const auto take = [&](std::ptrdiff_t count) {
                next += count;
                return subrange(all, next - count, next);
            };
            State other{.index = take(1).front()};
            if (goesOn) {
                other.goesOn = take(1).front();
            }
            other.carried = unflatten(carried, take(std::ssize(flatten(carried))));
            for (const Exprs& state : collected) {
                other.collected.push_back(take(std::ssize(state)));
            }
            return other;
        }
    };

    /// Builds the loop without its rows, to learn their types and whether it may stop early.
    void planCollectors() {
        firstInnerSymbol_ = b_.symbolCount();
        preview(b_, {}, [&](const Exprs&) {
            const State any = run();
            isCounted_ = startsUnlessEmpty(loop_) &&
                         (bodyAlwaysGoesOn_ || goesOnToItsCount(b_, loop_, any.carried));
        });
        for (const RowType& type : rowTypes_) {
            collectors_.emplace_back(type, exactCount());
        }
    }

    std::optional<Dim> exactCount() const { return isCounted_ ? loop_.count : std::nullopt; }

    bool runsAtLeastOnce() const {
        return isAlways(loop_.starts, true) && (!loop_.count || provablyLess(0, *loop_.count));
    }

    Interval countBounds() const { return {runsAtLeastOnce() ? 1 : 0, limits::kDim}; }

    Expr orTrue(const std::optional<Expr>& condition) const {
        return condition ? *condition : b_.scalar(DType::Bool, 1);
    }

    State run() {
        State first{.index = b_.scalar(DType::I32, 0), .carried = initial_};
        if (!isCounted_) {
            first.goesOn = orTrue(loop_.starts);
        }
        for (const RowCollector& collector : collectors_) {
            first.collected.push_back(collector.initialState(b_));
        }
        return first.heldIn(buildWhile(
            first.tensors(), [&](const Exprs& now) { return test(first.heldIn(now)); },
            [&](const Exprs& now) { return iterate(first.heldIn(now)).tensors(); },
            runsAtLeastOnce()));
    }

    Expr test(const State& now) const {
        if (!loop_.count) {
            return orTrue(now.goesOn);
        }
        const Expr inRange = less(now.index, *loop_.count);
        return now.goesOn ? logicalAnd(*now.goesOn, inRange) : inRange;
    }

    State iterate(const State& now) {
        const Iteration iteration = loop_.body(now.index, now.carried);
        note(iteration);
        State next{.index = now.index + 1,
                   .carried = stacks_.second(iteration.carried, now.carried)};
        if (now.goesOn) {
            next.goesOn = orTrue(iteration.goesOn);
        }
        for (std::size_t row = 0; row < collectors_.size(); ++row) {
            next.collected.push_back(
                collectors_[row].nextState(now.collected[row], now.index, iteration.rows[row]));
        }
        return next;
    }

    /// Records what an iteration gives. The last call counts, since it has the carried values'
    /// final types.
    void note(const Iteration& iteration) {
        bodyAlwaysGoesOn_ = isAlways(iteration.goesOn, true);
        rowTypes_ = rowTypesOf(iteration, b_, firstInnerSymbol_);
    }

    GraphImporter& b_;
    const Loop& loop_;
    StackTypes& stacks_;
    Data initial_;
    int firstInnerSymbol_ = 0;
    bool bodyAlwaysGoesOn_ = false;
    bool isCounted_ = false;
    std::vector<RowType> rowTypes_;
    std::vector<RowCollector> collectors_;
};

LoopResults buildWhileLoop(GraphImporter& b, const Loop& loop) {
    const NodeBudget::Repetition toPlanAndToBuild(b.budget(), 2);
    StackTypes stacks(b);
    while (true) {
        try {
            return WhileLoop(b, loop, stacks).build();
        } catch (const StackTypes::Widened&) {
            continue;
        }
    }
}

} // namespace

LoopResults buildLoop(OnnxNode& node, const Loop& loop) {
    const bool neverRuns = loop.count == 0 || isAlways(loop.starts, false);
    const bool carriesStructure = !std::ranges::all_of(loop.initial, &Datum::isTensor);
    if (!neverRuns && (node.unrolls() || carriesStructure || loop.count == 1)) {
        if (auto results = unroll(node.importer(), loop)) {
            return *std::move(results);
        }
    }
    try {
        return neverRuns ? skip(node.importer(), loop) : buildWhileLoop(node.importer(), loop);
    } catch (const EmptySequence&) {
        // The body cannot run even once, which is valid if the loop never starts.
        if (node.outputCount() > std::ssize(loop.initial)) {
            fail(Reason::UnknownRank, "its rows come from a sequence that is always empty");
        }
        return {.carried = loop.initial};
    }
}

} // namespace circlet::frontend
