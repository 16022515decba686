#include "ir/build/control_flow.h"

#include "ir/build/expr.h"
#include "ir/ops/control.h"
#include "ir/ops/sizes.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <array>

namespace circlet {
namespace {

/// Types whose sizes are widened to fresh symbols wherever they are found to vary.
class WidenedTypes {
public:
    WidenedTypes(Builder& b, Types types, const ChangingSizes& known = {})
        : b_(b), types_(std::move(types)) {
        for (const auto& [index, axis] : known) {
            if (index < types_.size() && axis < types_[index].rank()) {
                widen(index, axis);
            }
        }
    }

    const Types& types() const { return types_; }
    const ChangingSizes& widened() const { return widened_; }

    /// Makes room for `others` as well; false if there already was.
    bool include(const Types& others) {
        require(others.size() == types_.size(), "expected {} results, not {}", types_.size(),
                others.size());
        const std::size_t before = widened_.size();
        for (std::size_t index = 0; index < types_.size(); ++index) {
            const Type& other = others[index];
            require(other.dtype == types_[index].dtype, "a result is both {} and {}",
                    types_[index].dtype, other.dtype);
            if (other.rank() != types_[index].rank()) {
                fail(Reason::UnknownRank, "a result is both {} and {}", types_[index], other);
            }
            for (int axis = 0; axis < other.rank(); ++axis) {
                if (other.shape[axis] != types_[index].shape[axis]) {
                    widen(index, axis);
                }
            }
        }
        return widened_.size() > before;
    }

    /// Defines each new symbol as a size of the op's results.
    Exprs bindTo(Exprs results) const {
        for (const auto& [index, axis] : widened_) {
            const Expr size = slice(b_.add(ShapeOfOp{results[index]}), 0, axis, 1);
            b_.addAll(BindOp{size, types_[index].shape[axis]});
        }
        return results;
    }

private:
    void widen(std::size_t index, int axis) {
        if (widened_.emplace(index, axis).second) {
            types_[index].shape[axis] = b_.freshSymbol({0, limits::kDim});
        }
    }

    Builder& b_;
    Types types_;
    ChangingSizes widened_;
};

/// A runtime copies each capture in every iteration, even one that nothing reads any more.
void dropUnreadCaptures(WhileOp& op) {
    std::array regions{Editor(*op.condition), Editor(*op.body)};
    Values kept;
    auto input = static_cast<NodeId>(op.initial.size());
    for (const Value capture : op.captures) {
        if (regions[0].useCount(input) + regions[1].useCount(input) > 0) {
            kept.push_back(capture);
        } else {
            regions[0].remove(input);
            regions[1].remove(input);
        }
        ++input;
    }
    if (kept.size() < op.captures.size()) {
        op.captures = std::move(kept);
        op.condition = std::make_shared<const Graph>(std::move(regions[0]).finish());
        op.body = std::make_shared<const Graph>(std::move(regions[1]).finish());
    }
}

} // namespace

Exprs buildIf(const Expr& condition, const std::function<Exprs()>& buildThen,
              const std::function<Exprs()>& buildElse) {
    if (const auto known = condition.uniformValue()) {
        return *known != 0 ? buildThen() : buildElse();
    }
    Builder& b = condition.builder();
    IfOp op{.condition = reshape(condition, {})};
    OpenRegion thenRegion(b.graph(), op.captures, {});
    OpenRegion elseRegion(b.graph(), op.captures, {});
    const Values thenResults = b.within(thenRegion, buildThen);
    const Values elseResults = b.within(elseRegion, buildElse);
    op.thenBranch = std::move(thenRegion).close(thenResults);
    op.elseBranch = std::move(elseRegion).close(elseResults);

    // A size that only one branch binds differs from the other's, so it is widened as well.
    WidenedTypes results(b, op.thenBranch->outputTypes());
    results.include(op.elseBranch->outputTypes());
    op.results = results.types();
    return results.bindTo(b.addAll(op));
}

Exprs buildWhile(const Exprs& initial, const std::function<Expr(const Exprs&)>& buildCondition,
                 const std::function<Exprs(const Exprs&)>& buildBody, bool runsAtLeastOnce) {
    ChangingSizes changing;
    return buildWhile(initial, buildCondition, buildBody, runsAtLeastOnce, changing);
}

Exprs buildWhile(const Exprs& initial, const std::function<Expr(const Exprs&)>& buildCondition,
                 const std::function<Exprs(const Exprs&)>& buildBody, bool runsAtLeastOnce,
                 ChangingSizes& changing) {
    Builder& b = initial.front().builder();
    Types initialTypes;
    for (const Expr& value : initial) {
        initialTypes.push_back(value.type());
    }
    WidenedTypes carried(b, std::move(initialTypes), changing);
    while (true) {
        WhileOp op{.initial = {initial.begin(), initial.end()}, .runsAtLeastOnce = runsAtLeastOnce};
        OpenRegion condition(b.graph(), op.captures, carried.types());
        OpenRegion body(b.graph(), op.captures, carried.types());
        const Values keepGoing = b.within(condition, [&] {
            return Exprs{reshape(buildCondition(b[condition.parameters()]), {})};
        });
        const Values next = b.within(body, [&] { return buildBody(b[body.parameters()]); });
        op.condition = std::move(condition).close(keepGoing);
        op.body = std::move(body).close(next);
        if (!carried.include(op.body->outputTypes())) {
            changing = carried.widened();
            dropUnreadCaptures(op);
            return carried.bindTo(b.addAll(op));
        }
    }
}

Exprs buildFor(const Dim& count, const Exprs& initial,
               const std::function<Exprs(const Expr&, const Exprs&)>& buildBody) {
    const auto rest = [](const Exprs& values) { return subrange(values, 1, std::ssize(values)); };
    const Expr zero = initial.front().builder().scalar(DType::I32, 0);
    return rest(buildWhile(
        concatenated({zero}, initial),
        [&](const Exprs& state) { return less(state.front(), count); },
        [&](const Exprs& state) {
            return concatenated({state.front() + 1}, buildBody(state.front(), rest(state)));
        },
        provablyLess(0, count)));
}

Dim bindSize(const Expr& value, Interval bounds) {
    Builder& b = value.builder();
    Dim symbol = b.freshSymbol(bounds);
    b.addAll(BindOp{reshape(cast(value, DType::I32), {1}), symbol});
    return symbol;
}

} // namespace circlet
