#pragma once

#include "ir/build/builder.h"

// No runtime computes in u64, so its values are carried as the i64 with the same bits.
namespace circlet::passes {

/// Builds an op that read or made u64, on such operands. `from` is the type that its data had and
/// `to` that of its result. Gives nothing for an op that is the same with and without a sign.
std::optional<Exprs> computeUnsigned(const Op& op, DType from, DType to, Builder& b);

/// Whether the node may be wrong from 2^63 on, as a division is.
bool needsSignBit(const Node& node, const GraphView& graph);

} // namespace circlet::passes
