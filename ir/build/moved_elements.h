#pragma once

#include "ir/graph/graph.h"

#include <optional>
#include <vector>

namespace circlet {

/// The elements of several tensors in one list. A tensor of positions in that list then stands for
/// each of them, so that the kernels for constants move elements of any kind.
template <class Element>
class ElementPool {
public:
    Constant add(const std::vector<Element>& elements, const Type& type) {
        const std::int64_t first = std::ssize(elements_);
        elements_ = concatenated(std::move(elements_), elements);
        return Constant::fromIntegers(DType::I64, toInts(type.shape),
                                      range(first, std::ssize(elements_)));
    }

    std::vector<Element> at(const Constant& positions) const {
        return Permutation{positions.integers()}.apply(elements_);
    }

private:
    std::vector<Element> elements_;
};

/// The result of an op that only moves elements, if `elementsOf` knows those of each moved operand
/// and the other operands are constant.
template <class Element>
std::optional<std::vector<Element>> movedElements(const Op& op, const Type& result,
                                                  const GraphView& graph, auto elementsOf) {
    ElementPool<Element> pool;
    std::vector<Constant> operands;
    for (const Value operand : op.operands()) {
        if (std::ssize(operands) >= op.traits().movedOperands) {
            const Constant* known = graph.constant(operand);
            if (!known) {
                return std::nullopt;
            }
            operands.push_back(*known);
        } else if (const auto elements = elementsOf(operand)) {
            operands.push_back(pool.add(*elements, graph.type(operand)));
        } else {
            return std::nullopt;
        }
    }
    const auto positions = op.info().evaluate(op.record(), operands, {DType::I64, result.shape});
    return positions ? std::optional(pool.at(*positions)) : std::nullopt;
}

} // namespace circlet
