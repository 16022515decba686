// Runtime: onert 0.2.0.dev250922.
// Symptom: An output holds another tensor's values. onert frees a tensor after its last reader,
//          even if that tensor is an output.
// Graph:   y = Neg(x); z = Exp(Abs(Sin(y))), with both y and z as outputs.
// Cure:    An output that is also read is copied, and nothing reads the copy.
#include "passes/workarounds/workarounds.h"

namespace circlet::passes {

bool isFreedOutput(Value output, const Editor& editor, const checkers::Target& target) {
    return target.has(checkers::Defect::FreedOutputs) && editor.useCount(output.node) > 1;
}

} // namespace circlet::passes
