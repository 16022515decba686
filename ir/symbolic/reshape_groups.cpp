#include "ir/symbolic/reshape_groups.h"

#include <algorithm>

namespace circlet {
namespace {

Ints significantAxes(const Shape& shape) {
    return Permutation::identity(static_cast<int>(shape.size())).significantAxes(shape);
}

Dims runningProducts(const Shape& shape, const Ints& axes) {
    Dims products;
    for (const std::int64_t axis : axes) {
        products.push_back(products.empty() ? shape[axis] : products.back() * shape[axis]);
    }
    return products;
}

} // namespace

ReshapeGroups::ReshapeGroups(Shape from, Shape to) : from_(std::move(from)), to_(std::move(to)) {
    const Ints fromAxes = significantAxes(from_);
    const Ints toAxes = significantAxes(to_);
    const Dims fromProducts = runningProducts(from_, fromAxes);
    const Dims toProducts = runningProducts(to_, toAxes);

    // A group ends wherever both shapes have covered the same number of elements.
    std::ptrdiff_t fromStart = 0;
    std::ptrdiff_t toStart = 0;
    for (std::ptrdiff_t end = 1; end < std::ssize(fromAxes); ++end) {
        const auto match =
            std::find(toProducts.begin() + toStart, toProducts.end(), fromProducts[end - 1]);
        const std::ptrdiff_t toEnd = match - toProducts.begin() + 1;
        if (toEnd < std::ssize(toAxes) && *match != 0) {
            groups_.push_back(
                {subrange(fromAxes, fromStart, end), subrange(toAxes, toStart, toEnd)});
            fromStart = end;
            toStart = toEnd;
        }
    }
    groups_.push_back({subrange(fromAxes, fromStart, std::ssize(fromAxes)),
                       subrange(toAxes, toStart, std::ssize(toAxes))});
}

std::optional<Permutation> ReshapeGroups::carryOrder(const Permutation& order) const {
    const Ints wanted = order.significantAxes(from_);
    Ints carried;
    for (auto next = wanted.begin(); next != wanted.end();) {
        const auto group = std::ranges::find_if(groups_, [&](const Group& candidate) {
            return wanted.end() - next >= std::ssize(candidate.from) &&
                   std::equal(candidate.from.begin(), candidate.from.end(), next);
        });
        if (group == groups_.end()) {
            return std::nullopt;
        }
        carried = concatenated(std::move(carried), group->to);
        next += std::ssize(group->from);
    }

    // Axes of size 1 keep their places, and the others fill the rest.
    const Ints places = significantAxes(to_);
    if (carried.size() != places.size()) {
        return std::nullopt;
    }
    Permutation result = Permutation::identity(static_cast<int>(to_.size()));
    for (std::size_t index = 0; index < places.size(); ++index) {
        result.axes[places[index]] = carried[index];
    }
    return result;
}

std::optional<Shape> ReshapeGroups::carryOperand(const Shape& operand) const {
    Shape result(to_.size(), 1);
    for (const Group& group : groups_) {
        const auto spans = [&](std::int64_t axis) { return operand[axis] == from_[axis]; };
        const auto repeats = [&](std::int64_t axis) { return operand[axis] == 1; };
        if (std::ranges::all_of(group.from, spans)) {
            for (const std::int64_t axis : group.to) {
                result[axis] = to_[axis];
            }
        } else if (!std::ranges::all_of(group.from, repeats)) {
            return std::nullopt;
        }
    }
    return result;
}

std::optional<int> ReshapeGroups::carryAxis(int axis) const {
    for (const Group& group : groups_) {
        if (group.from == Ints{axis} && group.to.size() == 1) {
            return static_cast<int>(group.to.front());
        }
    }
    return std::nullopt;
}

} // namespace circlet
