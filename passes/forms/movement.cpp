#include "ir/ops/composite.h"
#include "passes/forms/forms.h"

namespace circlet::passes {
namespace {

Outcome mirrorPadByGathers(const MirrorPadOp& op, Rewriter& r) {
    return op.decompose(r);
}

} // namespace

Rules movementForms() {
    return {
        {"mirror-pad-by-gathers", Exact, mirrorPadByGathers},
    };
}

} // namespace circlet::passes
