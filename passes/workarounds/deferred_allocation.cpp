// Runtime: onert 0.2.0.dev250922.
// Symptom: A kernel crashes on a result that has no memory. Whatever follows a dynamic size or
//          control flow is allocated during the run, even if its shape is static. Some kernels do
//          not notice that such an operand defers their result too.
// Graph:   y = LogSoftmax(If(c, Neg(x), Abs(x))).
// Cure:    The first operand, which these kernels do look at, is made dynamic. TOPK_V2 and
//          LOG_SOFTMAX look at none, so their formulas in passes/legalize/ replace them.
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/sizes.h"
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {
namespace {

template <OpRecord T>
Outcome makeInputDynamic(const T& op, Rewriter& r) {
    T changed = op;
    changed.input = r.add(MakeDynamicOp{op.input, r.add(ShapeOfOp{op.input})});
    return r.add(std::move(changed));
}

} // namespace

Rules deferredAllocationRemedies() {
    return {
        {"make-input-dynamic",
         Exact,
         {makeInputDynamic<ConvOp>, makeInputDynamic<DenseOp>, makeInputDynamic<UpdateSliceOp>},
         {Obstacle::DeferredAllocation}},
    };
}

} // namespace circlet::passes
