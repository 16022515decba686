#pragma once

#include "ir/graph/editor.h"

namespace circlet::passes {

/// The kernel that makes a copy. A CopyOp is a RESHAPE, which a runtime may let share its operand's
/// memory; each of these writes a tensor of its own.
enum class CopyKernel : std::uint8_t {
    Concatenation, ///< Of one operand. Its result is in planned memory, and is no scalar.
    Cast,          ///< To the same type. It takes every type and rank.
    Broadcast,     ///< To a reshape's own run-time shape. It allocates its result as it runs.
};

/// Goes past the builder, which would fold the node away. No pass may rebuild the graph after it.
Value insertCopy(Value value, CopyKernel kernel, Editor& editor);

} // namespace circlet::passes
