#include "checkers/targets/run_time.h"

#include "ir/ops/network.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>
#include <set>

namespace circlet::checkers {
namespace {

constexpr std::string_view kFailsOnEmpty = "fails on an empty tensor";

Values operandsFrom(std::ptrdiff_t first, const Candidate& candidate) {
    const Values operands = candidate.node.op.operands();
    return subrange(operands, std::min(first, std::ssize(operands)), std::ssize(operands));
}

/// Whether the runtime may put off sizing the node's results, whatever its operands are.
bool isSizedLate(const Node& node) {
    const auto* input = node.op.as<InputOp>();
    if ((input && input->name.empty()) || node.op.is<MakeDynamicOp>() || !node.sizes.empty() ||
        !node.op.regions().empty()) {
        return true;
    }
    bool isSymbolic = !std::ranges::all_of(node.types, &Type::isStatic);
    node.op.withDims([&](const Dim& dim) {
        isSymbolic = isSymbolic || !dim.isStatic();
        return dim;
    });
    return isSymbolic;
}

bool mayBeAllocatedLate(Values pending, const GraphView& graph) {
    std::set<NodeId> seen;
    while (!pending.empty()) {
        const NodeId id = pending.back().node;
        pending.pop_back();
        if (!seen.insert(id).second) {
            continue;
        }
        if (isSizedLate(graph.node(id))) {
            return true;
        }
        pending = joined(std::move(pending), graph.node(id).op.operands());
    }
    return false;
}

} // namespace

void alsoRequire(Target& target, std::initializer_list<Builtin> builtins,
                 const Predicate& predicate) {
    for (const Builtin builtin : builtins) {
        target.kernels.at(builtin) = target.kernels.at(builtin) && predicate;
    }
}

Predicate dataIsNeverEmpty() {
    return check(Reason::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        return std::ranges::none_of(candidate.dataType().shape, mayTurnEmpty);
    });
}

Predicate batchIsNeverEmpty() {
    return check(Reason::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        return !mayTurnEmpty(candidate.dataType().shape.front());
    });
}

Predicate channelsAreNeverEmpty() {
    return check(Reason::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        return !mayTurnEmpty(candidate.dataType().shape.back());
    });
}

Predicate imageIsNeverFedEmpty() {
    return check(Reason::EmptyTensor, kFailsOnEmpty, [](const Candidate& candidate) {
        const auto spatial = [](const Type& type) {
            return subrange(type.shape, 1, type.rank() - 1);
        };
        return std::ranges::none_of(
            joined(spatial(candidate.dataType()), spatial(candidate.node.types.front())),
            mayBeFedEmpty);
    });
}

Predicate operandsAreNeverEmpty(int first) {
    return check(Reason::EmptyTensor, kFailsOnEmpty, [first](const Candidate& candidate) {
        return std::ranges::none_of(operandsFrom(first, candidate), [&](Value operand) {
            return std::ranges::any_of(candidate.graph.type(operand).shape, mayTurnEmpty);
        });
    });
}

Predicate biasMeetsAProduct() {
    return checkOp<DenseOp>(Reason::EmptyTensor, "drops its bias if it sums over nothing",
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
    return check(Reason::EmptyTensor, "broadcasts wrongly if the result is empty", holds);
}

Predicate allocatedEarly(int first) {
    return check(Reason::DynamicShape, "crashes on an operand that follows a dynamic size",
                 [first](const Candidate& candidate) {
                     return !mayBeAllocatedLate(operandsFrom(first, candidate), candidate.graph);
                 });
}

Predicate firstOperandIsAllocatedLate() {
    return check(Reason::DynamicShape, "crashes unless its first operand is as dynamic as the rest",
                 [](const Candidate& candidate) {
                     const Value first = candidate.node.op.operands().front();
                     return candidate.graph.producer<MakeDynamicOp>(first) != nullptr;
                 });
}

} // namespace circlet::checkers
