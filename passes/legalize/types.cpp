// For a kernel that lacks the op's type: compute in one that it has.
#include "passes/legalize/halves.h"
#include "passes/legalize/legalize.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::passes {
namespace {

/// Whether the operand at `position` holds what the op computes on, and not, say, indices.
bool isData(const Op& op, int position, Rewriter& r) {
    const OperandList operands = op.operands();
    const int moved = op.traits().movedOperands;
    return moved > 0 ? position < moved
                     : r[operands[position]].dtype() == r[operands.front()].dtype();
}

Exprs dataOf(const Op& op, Rewriter& r) {
    const OperandList operands = op.operands();
    Exprs data;
    for (int position = 0; position < std::ssize(operands) && !op.is<CastOp>(); ++position) {
        if (isData(op, position, r)) {
            data.push_back(r[operands[position]]);
        }
    }
    return data;
}

/// The op on its data in `dtype`, unless the kernel lacks that type too.
Outcome computeIn(const Op& op, DType dtype, Rewriter& r) {
    int position = 0;
    Exprs results = r.addAll(op.withOperands([&](Value operand) -> Value {
        return isData(op, position++, r) ? cast(r[operand], dtype) : operand;
    }));
    if (r.meets(results.front(), Obstacle::KernelType)) {
        return std::nullopt;
    }
    results.front() = r.add(CastOp{
        .input = results.front(), .dtype = r.type().dtype, .quantization = r.type().quantization});
    return results;
}

/// The types that hold every value of `element`.
std::vector<DType> substitutesFor(const Type& element, const Op& op) {
    if (element.quantization) {
        return op.traits().movedOperands > 0 ? std::vector{DType::F32} : std::vector<DType>{};
    }
    switch (element.dtype) {
    case DType::Bool:
        return {DType::I32, DType::F32};
    case DType::I32:
        return {DType::I64};
    default:
        return {};
    }
}

Outcome computeInWiderType(const Op& op, Rewriter& r) {
    const Exprs data = dataOf(op, r);
    if (data.empty()) {
        return std::nullopt;
    }
    for (const DType dtype : substitutesFor(data.front().type(), op)) {
        if (Outcome outcome = computeIn(op, dtype, r)) {
            return outcome;
        }
    }
    return std::nullopt;
}

bool isWide(const Exprs& data) {
    return !data.empty() && data.front().dtype() == DType::I64;
}

Outcome computeInProved32Bits(const Op& op, Rewriter& r) {
    const Exprs data = dataOf(op, r);
    if (!isWide(data) || !std::ranges::all_of(data, fits32Bits) || !fits32Bits(r.add(op))) {
        return std::nullopt;
    }
    return computeIn(op, DType::I32, r);
}

/// Narrows to i32 with the user's consent. That covers values that may not fit, but not constants
/// that are known not to.
Outcome computeInAccepted32Bits(const Op& op, Rewriter& r) {
    const Exprs data = dataOf(op, r);
    const auto isTooWide = [](const Expr& x) {
        return x.constant() && !exactIntegers(DType::I32).contains(x.constant()->integerRange());
    };
    if (!isWide(data) || std::ranges::any_of(data, isTooWide)) {
        return std::nullopt;
    }
    Outcome outcome = computeIn(op, DType::I32, r);
    outcome.warning = {
        Reason::NarrowedType,
        fmt::format("{} has no i64 kernel for this, so it is computed in i32", r.target().name)};
    return outcome;
}

} // namespace

Rules typeRemedies() {
    return {
        {"compute-in-wider-type", Exact, computeInWiderType, {Obstacle::KernelType}},
        {"compute-in-32-bits", Exact, computeInProved32Bits, {Obstacle::KernelType}},
        {"narrow-to-32-bits", Narrows, computeInAccepted32Bits, {Obstacle::KernelType}},
    };
}

} // namespace circlet::passes
