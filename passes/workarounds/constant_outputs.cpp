// Runtime: LiteRT 2.4.1, with XNNPACK.
// Symptom: An output is never written. The delegate takes a dequantised constant for a weight, and
//          stores it in no tensor.
// Graph:   w = DequantizeLinear(constant); y = Sub(w, x), with both w and y as outputs.
// Cure:    A copy of the dequantised constant is the output.
#include "ir/ops/ops.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {

bool isConstantOutput(Value output, const GraphView& graph, const checkers::Target& target) {
    const auto* cast = graph.producer<CastOp>(output);
    return target.has(checkers::Defect::ConstantOutputs) && cast &&
           graph.producer<ConstOp>(cast->input);
}

} // namespace circlet::passes
