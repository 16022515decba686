#include "passes/simplify/single_use_producer.h"

#include "passes/simplify/match.h"

namespace circlet::passes {

std::optional<Expr> SingleUseProducer::perChannel(const Expr& constant) const {
    return asChannelVector(constant, path.carryAxis(value.rank() - 1), value.dim(-1));
}

std::optional<SingleUseProducer> singleUseProducerOf(const Expr& x, Rewriter& r) {
    constexpr int kMaxSteps = 4;
    SingleUseProducer source{x, {x.shape(), {}}};
    for (int steps = 0; steps <= kMaxSteps && r.hasOneUse(source.value); ++steps) {
        const auto step = Rearrangement::stepOf(source.value.op());
        if (!step) {
            return source;
        }
        source.value = r[source.value.op().operands().front()];
        source.path = source.path.after(source.value.shape(), *step);
    }
    return std::nullopt;
}

} // namespace circlet::passes
