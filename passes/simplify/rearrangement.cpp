#include "passes/simplify/rearrangement.h"

#include "ir/build/expr.h"
#include "ir/ops/movement.h"
#include "ir/symbolic/reshape_groups.h"
#include "ir/symbolic/traversal.h"

#include <algorithm>

namespace circlet::passes {
namespace {

Shape shapeAfter(const Rearrangement::Step& step, const Shape& shape) {
    const auto* order = std::get_if<Permutation>(&step);
    return order ? order->apply(shape) : std::get<Shape>(step);
}

/// Whether no cheaper step does the same to a tensor of `shape`.
bool isNeeded(const Rearrangement::Step& step, const Shape& shape) {
    const auto* order = std::get_if<Permutation>(&step);
    return order ? !std::ranges::is_sorted(order->significantAxes(shape))
                 : std::get<Shape>(step) != shape;
}

/// `order`, with the axes of size 1 placed so that it turns `from` into `to`, if they can be.
Permutation aligned(const Permutation& order, const Shape& from, const Shape& to) {
    Ints sized = order.significantAxes(from);
    Ints units = range(0, order.rank());
    std::erase_if(units, [&](std::int64_t axis) { return from[axis] != 1; });
    if (from.size() != to.size() || std::ranges::count(to, Dim(1)) != std::ssize(units)) {
        return order;
    }
    Permutation result;
    for (const Dim& size : to) {
        Ints& source = size == 1 ? units : sized;
        result.axes.push_back(source.front());
        source.erase(source.begin());
    }
    return result;
}

} // namespace

std::optional<Rearrangement::Step> Rearrangement::stepOf(const Op& op) {
    if (const auto* reshape = op.as<ReshapeOp>()) {
        return reshape->shape;
    }
    if (const auto* transpose = op.as<TransposeOp>()) {
        return transpose->permutation;
    }
    return std::nullopt;
}

int Rearrangement::cost() const {
    int total = 0;
    for (const Step& step : steps_) {
        total += costOf(step);
    }
    return total;
}

Shape Rearrangement::result() const {
    Shape shape = from_;
    for (const Step& step : steps_) {
        shape = shapeAfter(step, shape);
    }
    return shape;
}

bool Rearrangement::isStatic() const {
    const auto isKnown = [](const Shape& shape) {
        return std::ranges::all_of(shape, &Dim::isStatic);
    };
    return isKnown(from_) && std::ranges::all_of(steps_, [&](const Step& step) {
               const auto* shape = std::get_if<Shape>(&step);
               return !shape || isKnown(*shape);
           });
}

Rearrangement Rearrangement::after(Shape from, Step step) const {
    const auto* first = std::get_if<Permutation>(&step);
    const auto* second = isEmpty() ? nullptr : std::get_if<Permutation>(&steps_.front());
    if (!first || !second) {
        return {std::move(from), concatenated({std::move(step)}, steps_)};
    }
    // Two transposes merge without the arithmetic on sizes that `shortened` would need.
    Permutation both = first->then(*second);
    return {std::move(from), both.isIdentity() ? withoutElement(steps_, 0)
                                               : withElement(steps_, 0, std::move(both))};
}

std::optional<Rearrangement::Factored> Rearrangement::factored() const {
    const Dim count = product(from_);
    if (count == 0) {
        return std::nullopt;
    }
    // Follow the walk through the source that reading the result in order would take.
    Traversal runs = merged(Traversal{{count, 1}});
    Shape shape = from_;
    for (const Step& step : steps_) {
        const auto* order = std::get_if<Permutation>(&step);
        if (order && !std::ranges::is_sorted(order->significantAxes(shape))) {
            const auto axes = splitIntoAxes(runs, shape);
            if (!axes) {
                return std::nullopt;
            }
            runs = merged(order->apply(*axes));
        }
        shape = shapeAfter(step, shape);
    }

    // In the source, each run's stride is the product of the runs inside it.
    Factored result{Shape(runs.size()), {Ints(runs.size())}};
    Dim stride = 1;
    for (std::int64_t position = std::ssize(runs) - 1; position >= 0; --position) {
        const auto run = std::ranges::find(runs, stride, &Run::stride);
        if (run == runs.end()) {
            return std::nullopt;
        }
        result.factors[position] = run->size;
        result.order.axes[run - runs.begin()] = position;
        stride = stride * run->size;
    }
    return result;
}

/// Reshape to `shape`, transpose by `order`, reshape to the result, less the steps that do nothing.
Rearrangement Rearrangement::around(const Shape& shape, const Permutation& order) const {
    const Shape to = result();
    std::vector<Step> steps;
    if (!order.isIdentity()) {
        if (shape != from_) {
            steps.emplace_back(shape);
        }
        steps.emplace_back(order);
    }
    if (to != (order.isIdentity() ? from_ : order.apply(shape))) {
        steps.emplace_back(to);
    }
    return {from_, std::move(steps)};
}

Rearrangement Rearrangement::withFewestAxes() const {
    const auto form = factored();
    return form ? around(form->factors, form->order) : *this;
}

Rearrangement Rearrangement::shortened() const {
    // Most chains are one step that does something, which nothing shortens.
    if (isEmpty() || (steps_.size() == 1 && isNeeded(steps_.front(), from_))) {
        return *this;
    }
    // One that moves no element is a reshape at most.
    if (steps_.size() == 1 && std::ranges::count(from_, Dim(0)) == 0) {
        return around(from_, Permutation());
    }
    const auto form = factored();
    if (!form) {
        return *this;
    }
    const Shape to = result();
    std::vector<Rearrangement> candidates{*this};
    candidates.push_back(around(form->factors, form->order));
    if (const auto order = ReshapeGroups(form->factors, from_).carryOrder(form->order)) {
        candidates.push_back(around(from_, aligned(*order, from_, to)));
    }
    if (const auto back =
            ReshapeGroups(form->order.apply(form->factors), to).carryOrder(form->order.inverse())) {
        candidates.push_back(around(back->apply(to), back->inverse()));
    }
    return std::move(*std::ranges::min_element(candidates, {}, &Rearrangement::cost));
}

std::optional<Rearrangement> Rearrangement::forOperand(const Shape& operand) const {
    if (operand.empty() || operand == from_) {
        return operand.empty() ? Rearrangement({}, {}) : *this;
    }
    std::vector<Step> steps;
    Shape whole = from_;
    Shape part = operand;
    for (const Step& step : steps_) {
        if (std::holds_alternative<Permutation>(step)) {
            steps.push_back(step);
        } else if (const auto carried =
                       ReshapeGroups(whole, std::get<Shape>(step)).carryOperand(part)) {
            steps.emplace_back(*carried);
        } else {
            return std::nullopt;
        }
        whole = shapeAfter(step, whole);
        part = shapeAfter(steps.back(), part);
    }
    return Rearrangement(operand, std::move(steps));
}

std::optional<int> Rearrangement::carryAxis(int axis) const {
    Shape shape = from_;
    for (const Step& step : steps_) {
        if (const auto* order = std::get_if<Permutation>(&step)) {
            axis = static_cast<int>(order->inverse().axes[axis]);
        } else if (const auto carried =
                       ReshapeGroups(shape, std::get<Shape>(step)).carryAxis(axis)) {
            axis = *carried;
        } else {
            return std::nullopt;
        }
        shape = shapeAfter(step, shape);
    }
    return axis;
}

Expr Rearrangement::applyTo(Expr x) const {
    for (const Step& step : steps_) {
        const auto* order = std::get_if<Permutation>(&step);
        x = order ? transpose(x, *order) : reshape(x, std::get<Shape>(step));
    }
    return x;
}

} // namespace circlet::passes
