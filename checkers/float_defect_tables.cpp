// Which kernels of each runtime mishandle infinity, NaN or large angles, from their source and from
// probes. A file must be right whichever of its kernels a runtime picks.
#include "checkers/float_defects.h"

#include "ir/ops/elementwise.h"

#include <functional>

namespace circlet::checkers {
namespace {

using enum Builtin;
using enum FloatDefect;

/// An exception to a defect; why it does not apply is never reported.
Predicate where(std::function<bool(const Candidate&)> holds) {
    return check(Reason::NoKernel, "", std::move(holds));
}

/// Whether `inner` is repeated along one run of axes at most, and `outer` along one before that.
bool areRepeatedInTurn(const Dims& outer, const Dims& inner) {
    std::size_t axis = 0;
    const auto skipWhile = [&](const auto& holds) {
        while (axis < outer.size() && holds(outer[axis], inner[axis])) {
            ++axis;
        }
    };
    skipWhile(std::equal_to());
    skipWhile([](const Dim& size, const Dim&) { return size == 1; });
    skipWhile(std::equal_to());
    skipWhile([](const Dim&, const Dim& size) { return size == 1; });
    skipWhile(std::equal_to());
    return axis == outer.size();
}

/// onert has a fast loop for these. Its general one limits the result, to apply an activation.
Predicate broadcastsSimply() {
    return where([](const Candidate& candidate) {
        const BinaryOp& op = *candidate.node.op.as<BinaryOp>();
        const Dims& a = candidate.graph.type(op.lhs).shape;
        const Dims& b = candidate.graph.type(op.rhs).shape;
        return a.empty() || b.empty() || areRepeatedInTurn(a, b) || areRepeatedInTurn(b, a);
    });
}

/// XNNPACK takes no tensor of more axes, and leaves the operator to LiteRT's own kernel.
Predicate isNotDelegated() {
    constexpr int kMaxDelegatedRank = 6;
    return where(
        [](const Candidate& candidate) { return candidate.dataType().rank() > kMaxDelegatedRank; });
}

} // namespace

std::vector<DefectiveKernels> litertFloatDefects() {
    return {
        // LiteRT's own kernels.
        {Saturates, {Add, Sub, Mul, Div, AveragePool2D, MaxPool2D}},
        {Saturates, {Pow}, noBroadcast()},
        // Those and XNNPACK's, which may swap the operands.
        {DropsNaN, {Maximum, Minimum, ReduceMax, ReduceMin, MaxPool2D}},
        {Flushes, {Add, Sub, Mul, Div, AveragePool2D, MaxPool2D}},
        // XNNPACK's. What Log makes of NaN and infinity depends on the processor.
        {DropsNaN, {AveragePool2D}},
        {ShortRange, {Exp, Log, Sqrt, Logistic}, isNotDelegated()},
        {CoarseAngles, {Sin, Cos}, isNotDelegated()},
    };
}

std::vector<DefectiveKernels> onertFloatDefects() {
    return {
        {Saturates, {Add, Sub, Mul}, broadcastsSimply()},
        {Saturates, {Pow}, noBroadcast()},
        // MEAN itself does not, but the faster forms that take its place do.
        {Saturates, {Div, Mean, ReduceMax, AveragePool2D, MaxPool2D}},
        {DropsFirstNaN, {Maximum, Minimum}},
        {DropsNaN, {ReduceMax, MaxPool2D}},
    };
}

} // namespace circlet::checkers
