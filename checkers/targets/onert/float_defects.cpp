// Which kernels of onert mishandle infinity, NaN or large angles, from its source and from probes.
// A file must be right whichever of its kernels the runtime picks.
#include "checkers/targets/onert/onert.h"
#include "checkers/targets/vocabulary.h"
#include "ir/ops/elementwise.h"

#include <functional>

namespace circlet::checkers {
namespace {

using enum Builtin;
using enum FloatDefect;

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
bool broadcastsSimply(const Candidate& candidate) {
    const BinaryOp& op = *candidate.node.op.as<BinaryOp>();
    const Dims& a = candidate.graph.type(op.lhs).shape;
    const Dims& b = candidate.graph.type(op.rhs).shape;
    return a.empty() || b.empty() || areRepeatedInTurn(a, b) || areRepeatedInTurn(b, a);
}

} // namespace

std::vector<DefectiveKernels> onertFloatDefects() {
    return {
        {Saturates, {Add, Sub, Mul}, broadcastsSimply},
        {Saturates, {Pow}, &Candidate::hasOneShape},
        // MEAN itself does not saturate, but the faster forms that take its place do.
        {Saturates, {Div, Mean, ReduceMax, AveragePool2D, MaxPool2D}},
        {DropsFirstNaN, {Maximum, Minimum}},
        {DropsNaN, {ReduceMax, MaxPool2D}},
    };
}

} // namespace circlet::checkers
