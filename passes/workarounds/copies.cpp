#include "passes/workarounds/copies.h"

#include "ir/ops/ops.h"

namespace circlet::passes {

Value insertCopy(Value value, CopyKernel kernel, Editor& editor) {
    const Node& producer = editor.node(value.node);
    const Type& type = editor.type(value);
    Node copy{.op = ConcatOp{{value}, 0}, .types = {type}, .origin = producer.origin};
    if (kernel == CopyKernel::Cast) {
        copy.op = CastOp{.input = value, .dtype = type.dtype, .quantization = type.quantization};
    } else if (kernel == CopyKernel::Broadcast) {
        copy.op = BroadcastOp{value, type.shape};
        copy.sizes = producer.sizes;
    }
    return {editor.insert(std::move(copy))};
}

} // namespace circlet::passes
