// onert's kernels for quantised tensors. Only u8 has enough of them to run a model.
// RESIZE_BILINEAR is left out: it truncates, and is up to two steps off.
#include "checkers/targets/integer_limits.h"
#include "checkers/targets/onert/onert.h"
#include "checkers/targets/vocabulary.h"

namespace circlet::checkers {
namespace {

Predicate resultStartsAtZero() {
    return check(Obstacle::QuantizationScheme, "ignores the zero point of its result",
                 [](const Candidate& candidate) {
                     return candidate.node.types.front().quantization.zeroPoints.front() == 0;
                 });
}

} // namespace

void addIntegerKernelsOfOnert(Target& target) {
    using enum Builtin;
    target.schemes = {{.activation = DType::U8, .weight = DType::U8, .bias = DType::I32}};
    const Predicate bytes = types({qu8}) && perTensorQuantization();
    target.supportQuantized({Add, Sub}, bytes && rankAtMost(6) && rescalesTerms(kSumFactors));
    target.supportQuantized({Mul}, bytes && rankAtMost(6) && rescalesProducts(kProductFactors));
    target.supportQuantized({Maximum, Minimum}, bytes && rankAtMost(4));
    target.supportQuantized({ArgMax, ArgMin}, types({qu8}) && rankAtMost(6));
    // These three look floats up in tables, so their results may have any scale.
    target.supportQuantized({Logistic, Tanh}, bytes && rankAtMost(6));
    target.supportQuantized({Softmax}, bytes && rankAtMost(6) && resultStartsAtZero());
    target.supportQuantized({Mean}, bytes && rankAtMost(4) && termsAtMost(kMaxSummedBytes));
    target.require({Conv2D, DepthwiseConv2D, FullyConnected},
                   types({f32}) || rescalesProducts(kProductFactors));
}

} // namespace circlet::checkers
