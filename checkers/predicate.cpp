#include "checkers/predicate.h"

#include "checkers/obstacle.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::checkers {
namespace {

using Verdict = Predicate::Verdict;

Verdict requireElement(const std::vector<Element>& allowed, const Type& type,
                       std::string_view verb) {
    if (std::ranges::find(allowed, Element::of(type)) != allowed.end()) {
        return std::nullopt;
    }
    return Rejection{
        Obstacle::KernelType,
        fmt::format("does not {} {}{}", verb, type.quantization ? "quantised " : "", type.dtype)};
}

template <class Holds>
Predicate checkEachTensor(Obstacle obstacle, std::string_view problem, Holds holds) {
    return check(obstacle, problem, [holds](const Candidate& candidate) {
        return std::ranges::all_of(candidate.tensorTypes(), holds);
    });
}

} // namespace

Predicate operator&&(Predicate first, Predicate second) {
    return Predicate(
        [first = std::move(first), second = std::move(second)](const Candidate& candidate) {
            const Verdict verdict = first(candidate);
            return verdict ? verdict : second(candidate);
        });
}

Predicate operator||(Predicate first, Predicate second) {
    return Predicate(
        [first = std::move(first), second = std::move(second)](const Candidate& candidate) {
            return first(candidate) ? second(candidate) : std::nullopt;
        });
}

Predicate check(Obstacle obstacle, std::string_view problem, Test holds) {
    return Predicate([obstacle, problem, holds = std::move(holds)](const Candidate& candidate) {
        return holds(candidate) ? Verdict() : Rejection{obstacle, std::string(problem)};
    });
}

Predicate anything() {
    return Predicate([](const Candidate&) { return Verdict(); });
}

Predicate types(std::vector<Element> allowed) {
    return Predicate([allowed = std::move(allowed)](const Candidate& candidate) {
        return requireElement(allowed, candidate.dataType(), "take");
    });
}

Predicate resultTypes(std::vector<Element> allowed) {
    return Predicate([allowed = std::move(allowed)](const Candidate& candidate) {
        return requireElement(allowed, candidate.node.types.front(), "give");
    });
}

Predicate rankAtMost(int limit) {
    return Predicate([limit](const Candidate& candidate) -> Verdict {
        for (const Type* type : candidate.tensorTypes()) {
            if (type->rank() > limit) {
                return Rejection{Obstacle::RankTooHigh,
                                 fmt::format("takes rank {} at most, not {}", limit, type->rank())};
            }
        }
        return std::nullopt;
    });
}

Predicate staticShapes() {
    return checkEachTensor(Obstacle::DynamicShape, "needs static shapes",
                           [](const Type* type) { return type->isStatic(); });
}

Predicate noBroadcast() {
    return check(Obstacle::RankTooHigh, "cannot broadcast at this rank", &Candidate::hasOneShape);
}

Predicate staticSizes() {
    return check(
        Obstacle::RuntimeBounds, "needs bounds that are known at conversion",
        [](const Candidate& candidate) { return candidate.kernel.dynamicSizes().empty(); });
}

Predicate perTensorQuantization() {
    return checkEachTensor(Obstacle::QuantizationScheme, "takes one scale for each tensor",
                           [](const Type* type) { return !type->quantization.isPerChannel(); });
}

} // namespace circlet::checkers
