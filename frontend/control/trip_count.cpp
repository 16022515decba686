#include "frontend/control/trip_count.h"

namespace circlet::frontend {
namespace {

constexpr Interval kCounterRange{INT32_MIN, INT32_MAX};
constexpr Interval kCounterSteps{-1, 1};

std::optional<Dim> numberIn(const Datum& datum) {
    const auto contents =
        datum.isTensor() && datum.tensor().rank() == 0 ? datum.tensor().contents() : std::nullopt;
    return contents ? std::optional(contents->front()) : std::nullopt;
}

bool mayBeCounter(const Datum& initial) {
    const auto number = numberIn(initial);
    return number && kCounterRange.contains(number->bounds()) &&
           (initial.tensor().dtype() == DType::I32 || initial.tensor().dtype() == DType::I64);
}

} // namespace

bool startsUnlessEmpty(const Loop& loop) {
    const auto starts = loop.starts ? numberIn(*loop.starts) : 1;
    return loop.count && starts && provablyLessEqual(isLess(0, *loop.count), *starts);
}

bool goesOnToItsCount(Builder& b, const Loop& loop, Data carried) {
    std::map<std::size_t, Dim> counters;
    for (std::size_t slot = 0; slot < carried.size(); ++slot) {
        if (mayBeCounter(loop.initial[slot])) {
            counters[slot] = b.freshSymbol(kCounterRange);
            carried[slot] = b.size(carried[slot].tensor().dtype(), counters[slot]);
        }
    }
    const Dim index = b.freshSymbol({0, limits::kDim});
    const Iteration iteration = loop.iterate(b.size(DType::I32, index), carried);
    const auto goesOn = iteration.goesOn ? numberIn(*iteration.goesOn) : 1;
    if (!goesOn || !loop.count) {
        return false;
    }

    // Any iteration but the last, counted from the end so that the count cancels.
    const Dim early = *loop.count - 2 - b.freshSymbol({0, limits::kDim});
    std::map<std::string, Dim> values{{*index.symbolName(), early}};
    for (const auto& [slot, counter] : counters) {
        const auto next = numberIn(iteration.carried[slot]);
        const auto first = numberIn(loop.initial[slot]);
        if (next && first && (*next - counter).isStatic() &&
            kCounterSteps.contains((*next - counter).bounds())) {
            values[*counter.symbolName()] = *first + (*next - counter) * early;
        }
    }
    return goesOn->substitute(values) == 1;
}

} // namespace circlet::frontend
