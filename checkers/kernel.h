#pragma once

#include "checkers/builtin.h"
#include "ir/graph/graph.h"

namespace circlet::checkers {

/// An i32 tensor that tells a kernel its axes, bounds or shape. If a value is symbolic, shape
/// lowering computes the tensor and lists it in Node::sizes.
struct Sizes {
    std::string_view role;
    Dims values;
    std::optional<Ints> shape = std::nullopt; ///< Unless it is a vector.

    Ints tensorShape() const { return shape.value_or(Ints{std::ssize(values)}); }
};

/// One operator of the file.
struct Kernel {
    Builtin builtin;
    std::vector<std::variant<Value, Sizes>> operands; ///< An absent Value is an omitted input.

    /// The Sizes that are not static, in order.
    std::vector<const Sizes*> dynamicSizes() const;
};

enum class Obstacle : std::uint8_t; // See obstacle.h.
using Obstacles = std::vector<Obstacle>;

struct Rejection {
    Obstacle obstacle;
    std::string detail;
    /// Set if the kernel is valid, and only a tool that reads the file later fails on it. A node
    /// that no remedy repairs then keeps its kernel, with this warning. A loss needs consent.
    std::optional<Reason> warning = std::nullopt;
};

/// A kernel that could run a node, for a predicate to judge.
struct Candidate {
    const Node& node;
    const GraphView& graph;
    const Kernel& kernel;

    /// The type that the kernel works on: its first operand's, not counting a condition.
    const Type& dataType() const;
    /// The types of all operands and results.
    SmallVector<const Type*> tensorTypes() const;
    /// Whether all operands have the shape of the result.
    bool hasOneShape() const;
};

/// Singles out some uses of a kernel.
using Test = std::function<bool(const Candidate&)>;

} // namespace circlet::checkers
