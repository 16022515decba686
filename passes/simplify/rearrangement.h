#pragma once

#include "ir/build/builder.h"

namespace circlet::passes {

/// A chain of reshapes and transposes, as a value to compute with.
class Rearrangement {
public:
    /// A reshape to a shape, or a transpose.
    using Step = std::variant<Shape, Permutation>;

    Rearrangement(Shape from, std::vector<Step> steps)
        : from_(std::move(from)), steps_(std::move(steps)) {}
    /// The step that `op` is, if it is one.
    static std::optional<Step> stepOf(const Op& op);
    /// A transpose counts for more than the two reshapes around it.
    static int costOf(const Step& step) {
        return std::holds_alternative<Permutation>(step) ? 3 : 1;
    }

    int cost() const;
    Shape result() const;
    bool isEmpty() const { return steps_.empty(); }
    /// Whether every shape on the way is static. A constant folds through no other chain.
    bool isStatic() const;
    /// `step`, applied to a tensor of `from`, and then this.
    Rearrangement after(Shape from, Step step) const;
    /// The cheapest equal chain: nothing, a reshape, or one transpose with a reshape before or
    /// after it where needed. A chain that no single transpose can express stays as it is.
    Rearrangement shortened() const;
    /// As `shortened`, but the transpose has as few axes as it can, whatever reshapes that takes.
    Rearrangement withFewestAxes() const;

    /// What must be done to an operand that broadcasts to the source, if anything can be.
    std::optional<Rearrangement> forOperand(const Shape& operand) const;
    /// Where an axis of the source ends up, if it stays whole.
    std::optional<int> carryAxis(int axis) const;

    Expr applyTo(Expr x) const;

private:
    /// The chain as one transpose of the longest runs of elements that stay together.
    struct Factored {
        Shape factors;
        Permutation order;
    };

    std::optional<Factored> factored() const;
    Rearrangement around(const Shape& shape, const Permutation& order) const;

    Shape from_;
    std::vector<Step> steps_;
};

} // namespace circlet::passes
