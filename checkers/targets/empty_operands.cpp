#include "checkers/targets/empty_operands.h"

#include "checkers/targets/vocabulary.h"
#include "ir/ops/network.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>

namespace circlet::checkers {
namespace {

constexpr std::string_view kFailsOnEmpty = "fails on an empty tensor";

} // namespace

Predicate dataIsNeverEmpty() {
    return check(Obstacle::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        return std::ranges::none_of(candidate.dataType().shape, mayTurnEmpty);
    });
}

Predicate batchIsNeverEmpty() {
    return check(Obstacle::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        return !mayTurnEmpty(candidate.dataType().shape.front());
    });
}

Predicate channelsAreNeverEmpty() {
    return check(Obstacle::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        return !mayTurnEmpty(candidate.dataType().shape.back());
    });
}

Predicate imageIsNeverFedEmpty() {
    return check(Obstacle::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        const auto spatial = [](const Type& type) {
            return subrange(type.shape, 1, type.rank() - 1);
        };
        return std::ranges::none_of(
            concatenated(spatial(candidate.dataType()), spatial(candidate.node.types.front())),
            mayBeFedEmpty);
    });
}

Predicate operandsAreNeverEmpty(int first) {
    return check(Obstacle::EmptyTensor, kFailsOnEmpty, [first](const Candidate& candidate) {
        return std::ranges::none_of(operandsFrom(first, candidate), [&](Value operand) {
            return std::ranges::any_of(candidate.graph.type(operand).shape, mayTurnEmpty);
        });
    });
}

Predicate biasMeetsAProduct() {
    return checkOp<DenseOp>(Obstacle::EmptyTensor, "drops its bias if it sums over nothing",
                            [](const DenseOp& op, const Candidate& candidate) {
                                const Dim& depth = candidate.graph.type(op.weight).shape.back();
                                return !op.bias || provablyLess(0, depth);
                            });
}

Predicate neverBroadcastsToEmpty() {
    const auto holds = [](const Candidate& candidate) {
        const Shape& result = candidate.node.types.front().shape;
        const auto isRepeated = [&](const Type* type) { return type->shape != result; };
        return std::ranges::none_of(result, mayTurnEmpty) ||
               std::ranges::none_of(candidate.tensorTypes(), isRepeated);
    };
    return check(Obstacle::EmptyTensor, "broadcasts wrongly if the result is empty", holds);
}

} // namespace circlet::checkers
