#include "frontend/control/loop.h"

#include "frontend/control/regions.h"
#include "frontend/control/trip_count.h"
#include "frontend/graph/graph_importer.h"
#include "ir/algorithms/row_loop.h"

#include <boost/scope/scope_exit.hpp>

#include <algorithm>
#include <functional>
#include <utility>

namespace circlet::frontend {
namespace {

/// The most iterations that are unrolled, so that a loop that never ends is not unrolled for ever.
constexpr std::int64_t kMaxUnrolled = 1 << 16;

bool isAlways(const std::optional<Expr>& condition, bool value) {
    return condition ? condition->uniformValue() == static_cast<double>(value) : value;
}

bool runsAtLeastOnce(const Loop& loop) {
    return isAlways(loop.starts, true) && (!loop.count || provablyLess(0, *loop.count));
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
    for (const std::int64_t row : iteration.joined) {
        types[row] = {.dtype = types[row].dtype, .sizes = {std::nullopt}, .isJoined = true};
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
        Iteration iteration = loop.iterate(b.size(DType::I32, done - 1), results.carried);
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
        rowTypes = rowTypesOf(loop.iterate(index.front(), loop.initial), b, firstInnerSymbol);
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

/// A loop as a While. It carries the loop's tensors, and then whether to go on, if that can vary.
class WhileLoop {
public:
    WhileLoop(OnnxNode& node, const Loop& loop, StackTypes& stacks, ChangingSizes& changing)
        : b_(node.importer()), loop_(loop), stacks_(stacks), changing_(changing),
          stripMines_(!node.unrolls()), initial_(stacks.first(loop.initial)) {}

    LoopResults build() {
        const NodeBudget::Repetition toPlanAndToBuild(b_.budget(), loop_.collectsRows ? 2 : 1);
        if (loop_.collectsRows) {
            plan();
        }
        RowLoop whole = withoutRows();
        whole.rowTypes = rowTypes_;
        whole.stripMines = stripMines_;
        const RowLoop::Step last = buildRowLoop(b_, whole, changing_);
        return {unflatten(initial_, last.carried), last.rows};
    }

private:
    /// Builds the loop without its rows, to learn their types and whether it may stop early.
    void plan() {
        firstInnerSymbol_ = b_.symbolCount();
        preview(b_, {}, [&](const Exprs&) {
            const Data any =
                unflatten(initial_, buildRowLoop(b_, withoutRows(), changing_).carried);
            isCounted_ =
                startsUnlessEmpty(loop_) && (bodyAlwaysGoesOn_ || goesOnToItsCount(b_, loop_, any));
        });
    }

    Expr orTrue(const std::optional<Expr>& condition) const {
        return condition ? *condition : b_.scalar(DType::Bool, 1);
    }

    RowLoop withoutRows() {
        RowLoop plain{
            .count = isCounted_ ? loop_.count : std::nullopt,
            .runsAtLeastOnce = runsAtLeastOnce(loop_),
            .stripMines = false,
            .initial = flatten(initial_),
            .scanned = loop_.scanned,
            .condition = std::bind_front(&WhileLoop::test, this),
            .body = std::bind_front(&WhileLoop::iterate, this),
        };
        if (!isCounted_) {
            plain.initial.push_back(orTrue(loop_.starts));
        }
        return plain;
    }

    Expr test(const Expr& index, const Exprs& carried) const {
        if (!loop_.count) {
            return carried.back();
        }
        const Expr inRange = less(index, *loop_.count);
        return isCounted_ ? inRange : logicalAnd(carried.back(), inRange);
    }

    RowLoop::Step iterate(const Expr& index, const Exprs& tensors, const Exprs& rows) {
        const Data carried = unflatten(initial_, tensors);
        const Iteration iteration = loop_.body(index, carried, rows);
        // The last call counts, since it has the carried values' final types.
        bodyAlwaysGoesOn_ = isAlways(iteration.goesOn, true);
        rowTypes_ = rowTypesOf(iteration, b_, firstInnerSymbol_);

        RowLoop::Step step{flatten(stacks_.second(iteration.carried, carried)), iteration.rows};
        if (!isCounted_) {
            step.carried.push_back(orTrue(iteration.goesOn));
        }
        return step;
    }

    GraphImporter& b_;
    const Loop& loop_;
    StackTypes& stacks_;
    ChangingSizes& changing_;
    bool stripMines_;
    Data initial_;
    int firstInnerSymbol_ = 0;
    bool bodyAlwaysGoesOn_ = false;
    bool isCounted_ = false;
    std::vector<RowType> rowTypes_;
};

LoopResults buildWhileLoop(OnnxNode& node, const Loop& loop) {
    auto& known = node.importer().changingSizes();
    const boost::scope::scope_exit forget([&, isOutermost = known.empty()] {
        if (isOutermost) {
            known.clear();
        }
    });
    ChangingSizes& changing = known[&node.proto()];
    StackTypes stacks(node.importer());
    while (true) {
        // A sequence is not held in the same tensors each time.
        if (!std::ranges::all_of(loop.initial, &Datum::isTensor)) {
            changing.clear();
        }
        try {
            return WhileLoop(node, loop, stacks, changing).build();
        } catch (const StackTypes::Widened&) {
            continue;
        }
    }
}

/// Puts the first iteration before the loop if that changes a rank, as it does for a sum of tensors
/// that starts as a scalar.
LoopResults buildPeelingIfNeeded(OnnxNode& node, const Loop& loop) {
    try {
        return buildWhileLoop(node, loop);
    } catch (const Error& error) {
        if (error.reason() != Reason::UnknownRank || loop.collectsRows || !runsAtLeastOnce(loop)) {
            throw;
        }
    }
    node.importer().changingSizes()[&node.proto()].clear();
    const Iteration first = loop.iterate(node.builder().size(DType::I32, 0), loop.initial);
    const Loop rest{
        .count = loop.count ? std::optional(*loop.count - 1) : std::nullopt,
        .starts = first.goesOn,
        .initial = first.carried,
        .collectsRows = false,
        .body = [&](const Expr& index, const Data& carried,
                    const Exprs& /*rows*/) { return loop.iterate(index + 1, carried); },
    };
    return buildWhileLoop(node, rest);
}

} // namespace

Iteration Loop::iterate(const Expr& index, const Data& carried) const {
    Exprs rows;
    for (const Expr& x : scanned) {
        rows.push_back(gather(x, index, 0));
    }
    return body(index, carried, rows);
}

LoopResults buildLoop(OnnxNode& node, const Loop& loop) {
    const bool neverRuns = loop.count == 0 || isAlways(loop.starts, false);
    const bool carriesStructure = !std::ranges::all_of(loop.initial, &Datum::isTensor);
    if (!neverRuns && (node.unrolls() || carriesStructure || loop.count == 1)) {
        if (auto results = unroll(node.importer(), loop)) {
            return *std::move(results);
        }
    }
    try {
        return neverRuns ? skip(node.importer(), loop) : buildPeelingIfNeeded(node, loop);
    } catch (const EmptySequence&) {
        // The body cannot run even once, which is valid if the loop never starts.
        if (node.outputCount() > std::ssize(loop.initial)) {
            fail(Reason::UnknownRank, "its rows come from a sequence that is always empty");
        }
        return {.carried = loop.initial};
    }
}

} // namespace circlet::frontend
