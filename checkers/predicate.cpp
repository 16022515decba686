#include "checkers/predicate.h"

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
        Reason::KernelType,
        fmt::format("does not {} {}{}", verb, type.quantization ? "quantised " : "", type.dtype)};
}

template <class Holds>
Predicate checkEachTensor(Reason reason, std::string_view problem, Holds holds) {
    return check(reason, problem, [holds](const Candidate& candidate) {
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

Predicate check(Reason reason, std::string_view problem,
                std::function<bool(const Candidate&)> holds) {
    return Predicate([reason, problem, holds = std::move(holds)](const Candidate& candidate) {
        return holds(candidate) ? Verdict() : Rejection{reason, std::string(problem)};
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
                return Rejection{Reason::RankTooHigh,
                                 fmt::format("takes rank {} at most, not {}", limit, type->rank())};
            }
        }
        return std::nullopt;
    });
}

Predicate staticShapes() {
    return checkEachTensor(Reason::DynamicShape, "needs static shapes",
                           [](const Type* type) { return type->isStatic(); });
}

Predicate noBroadcast() {
    return check(
        Reason::RankTooHigh, "cannot broadcast at this rank", [](const Candidate& candidate) {
            const Shape& result = candidate.node.types.front().shape;
            return std::ranges::all_of(candidate.tensorTypes(),
                                       [&](const Type* type) { return type->shape == result; });
        });
}

Predicate staticSizes() {
    return check(
        Reason::RuntimeBounds, "needs bounds that are known at conversion",
        [](const Candidate& candidate) { return candidate.kernel.dynamicSizes().empty(); });
}

Predicate perTensorQuantization() {
    return checkEachTensor(Reason::QuantizationScheme, "takes one scale for each tensor",
                           [](const Type* type) { return !type->quantization.isPerChannel(); });
}

} // namespace circlet::checkers
