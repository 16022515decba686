#pragma once

#include "checkers/kernel.h"

// What kernels get wrong at the edge of the floats. Unlike a target's other limits, these reject no
// node: the repairs cost time, so they are made only where such values can come and do matter.
namespace circlet::checkers {

struct Target;

enum class FloatDefect : std::uint8_t {
    Saturates,     ///< Gives the largest float in place of infinity.
    DropsNaN,      ///< May give a number in place of NaN.
    DropsFirstNaN, ///< Likewise, but only for a NaN in its first operand.
    ShortRange,    ///< Is wrong for NaN, infinity, or huge floats.
    Flushes,       ///< Takes subnormal floats for zero.
    CoarseAngles,  ///< Takes whole turns off an angle with too few digits.
};

struct DefectiveKernels {
    FloatDefect defect;
    std::vector<Builtin> builtins;
    Test unless = nullptr;
};

/// Whether the kernel that the target runs the node with has the defect.
bool hasDefect(const Node& node, const GraphView& graph, const Target& target, FloatDefect defect);

} // namespace circlet::checkers
