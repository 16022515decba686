#pragma once

#include "passes/schedule/rewriter.h"
#include "passes/simplify/rearrangement.h"

namespace circlet::passes {

/// A value that reaches another through reshapes and transposes alone, and is used nowhere else. A
/// rule may change the op that produces it, and then apply `path` again.
struct SingleUseProducer {
    Expr value;
    Rearrangement path;

    /// A constant that is applied after `path`, as one value for each of the source's channels.
    std::optional<Expr> perChannel(const Expr& constant) const;
};

std::optional<SingleUseProducer> singleUseProducerOf(const Expr& x, Rewriter& r);

} // namespace circlet::passes
