// ONE's two schemes, as its quantiser writes them: u8, and i16 with weights of i16 too.
// MEAN is left out: the interpreter's corrupts its heap.
#include "checkers/targets/integer_limits.h"
#include "checkers/targets/one/one.h"
#include "checkers/targets/tflite_kernels.h"
#include "checkers/targets/vocabulary.h"

namespace circlet::checkers {

void addIntegerKernelsOfOne(Target& t) {
    using enum Builtin;
    t.schemes = {
        {.activation = DType::U8, .weight = DType::U8, .bias = DType::I32, .perChannel = true},
        {.activation = DType::I16,
         .weight = DType::I16,
         .bias = DType::I64,
         .sumBits = 48,
         .symmetric = true,
         .perChannel = true},
    };
    const Predicate any = types({qu8, qi16}) && symmetricInt16() && rankAtMost(kMaxTfLiteRank);
    const Predicate bytes = types({qu8}) && rankAtMost(4);

    const Predicate arithmetic = any && perTensorQuantization() && rankAtMost(4);
    t.supportQuantized({Add, Sub}, arithmetic && rescalesTerms(kSumFactors));
    t.supportQuantized({Mul}, arithmetic && rescalesProducts(kProductFactors));
    t.supportQuantized({Maximum, Minimum}, bytes);
    t.supportQuantized({PadV2}, bytes && perTensorQuantization());
    t.require({Quantize, Dequantize}, symmetricInt16());
    t.supportQuantized({Quantize},
                       any && resultTypes({qu8, qi16}) && rescalesInput(kConversionFactors));

    t.supportQuantized({Logistic}, bytes && resultIs(DType::U8, 0x1p-8, 0));
    t.supportQuantized({Tanh}, bytes && resultIs(DType::U8, 0x1p-7, -INT8_MIN));
    t.supportQuantized({Softmax}, bytes && resultIs(DType::U8, 1.0 / UINT8_MAX, 0));
    t.supportQuantized({LeakyRelu}, bytes && rescalesInput(kModerateFactors));
    t.supportQuantized({PRelu}, bytes && slopeAloneIsRepeated() &&
                                    rescalesInput(kModerateFactors) &&
                                    rescalesProducts(kProductFactors));

    const Predicate layer = any && rescalesProducts(kProductFactors);
    t.supportQuantized({Conv2D}, ungrouped("has no groups") && layer);
    t.supportQuantized({DepthwiseConv2D, TransposeConv, FullyConnected}, layer);
    t.supportQuantized({AveragePool2D, MaxPool2D}, any);
}

} // namespace circlet::checkers
