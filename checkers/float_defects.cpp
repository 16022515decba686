#include "checkers/float_defects.h"

#include "checkers/select.h"

#include <algorithm>

namespace circlet::checkers {

bool hasDefect(const Node& node, const GraphView& graph, const Target& target, FloatDefect defect) {
    const auto kernel = select(node, graph, target).kernel;
    return kernel && std::ranges::any_of(target.floatDefects, [&](const DefectiveKernels& row) {
               return row.defect == defect &&
                      std::ranges::count(row.builtins, kernel->builtin) > 0 &&
                      (!row.unless || !row.unless({node, graph, *kernel}));
           });
}

} // namespace circlet::checkers
