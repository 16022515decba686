// Which kernels of LiteRT mishandle infinity, NaN or large angles, from its source and from probes.
// A file must be right whichever of its kernels the runtime picks.
#include "checkers/targets/litert/litert.h"
#include "checkers/targets/vocabulary.h"

namespace circlet::checkers {
namespace {

using enum Builtin;
using enum FloatDefect;

/// XNNPACK takes no tensor of more axes, and leaves the operator to LiteRT's own kernel.
bool isNotDelegated(const Candidate& candidate) {
    constexpr int kMaxDelegatedRank = 6;
    return candidate.dataType().rank() > kMaxDelegatedRank;
}

} // namespace

std::vector<DefectiveKernels> litertFloatDefects() {
    return {
        // Defects of LiteRT's own kernels.
        {Saturates, {Add, Sub, Mul, Div, AveragePool2D, MaxPool2D}},
        {Saturates, {Pow}, &Candidate::hasOneShape},
        // Defects of both those and XNNPACK's kernels, which may swap the operands.
        {DropsNaN, {Maximum, Minimum, ReduceMax, ReduceMin, MaxPool2D}},
        {Flushes, {Add, Sub, Mul, Div, AveragePool2D, MaxPool2D}},
        // Defects of XNNPACK's kernels. What Log makes of NaN and infinity depends on the
        // processor.
        {DropsNaN, {AveragePool2D}},
        {ShortRange, {Exp, Log, Sqrt, Logistic}, isNotDelegated},
        {CoarseAngles, {Sin, Cos}, isNotDelegated},
    };
}

} // namespace circlet::checkers
