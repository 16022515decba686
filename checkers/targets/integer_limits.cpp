#include "checkers/targets/integer_limits.h"

#include "checkers/targets/vocabulary.h"
#include "ir/ops/reduction.h"

#include <fmt/format.h>

#include <algorithm>

namespace circlet::checkers {
namespace {

using Verdict = Predicate::Verdict;

const std::vector<float>& scalesOf(const Candidate& candidate, std::size_t operand) {
    return candidate.graph.type(candidate.node.op.operands()[operand]).quantization.scales;
}

Verdict judgeFactors(const std::vector<float>& scales, double multiplier, Factors allowed,
                     const Candidate& candidate) {
    for (const float scale : scales) {
        const double factor = scale * multiplier / candidate.node.types[0].quantization.scales[0];
        const bool isAllowed = factor >= allowed.least && factor < allowed.limit;
        if (!isAllowed) {
            return Rejection{Obstacle::QuantizationScheme,
                             fmt::format("cannot rescale by {:.3g}", factor)};
        }
    }
    return std::nullopt;
}

Dim termsOf(const Candidate& candidate) {
    const Shape& shape = candidate.dataType().shape;
    if (const auto* op = candidate.node.op.as<ReduceOp>()) {
        return product(Permutation{op->axes}.apply(shape));
    }
    const auto* op = candidate.node.op.as<MatMulOp>();
    return shape[shape.size() - (op && op->transposeLhs ? 2 : 1)];
}

} // namespace

Predicate rescalesInput(Factors factors) {
    return Predicate([factors](const Candidate& candidate) {
        return judgeFactors(scalesOf(candidate, 0), 1, factors, candidate);
    });
}

Predicate rescalesTerms(Factors factors) {
    return rescalesInput(factors) && Predicate([factors](const Candidate& candidate) {
               return judgeFactors(scalesOf(candidate, 1), 1, factors, candidate);
           });
}

Predicate rescalesProducts(Factors factors) {
    return Predicate([factors](const Candidate& candidate) {
        return judgeFactors(scalesOf(candidate, 1), scalesOf(candidate, 0)[0], factors, candidate);
    });
}

Predicate inputScaleIn(Factors scales) {
    return Predicate([scales](const Candidate& candidate) -> Verdict {
        const float scale = scalesOf(candidate, 0)[0];
        if (scale >= scales.least && scale < scales.limit) {
            return std::nullopt;
        }
        return Rejection{Obstacle::QuantizationScheme,
                         fmt::format("is imprecise at the scale {:.3g}", scale)};
    });
}

Predicate resultIs(DType dtype, double scale, std::int64_t zeroPoint) {
    return check(Obstacle::QuantizationScheme, "has a fixed scale and zero point for its result",
                 [dtype, fixed = Quantization{{static_cast<float>(scale)}, {zeroPoint}}](
                     const Candidate& candidate) {
                     const Type& result = candidate.node.types.front();
                     return result.dtype != dtype || result.quantization == fixed;
                 });
}

Predicate symmetricInt16() {
    const auto isSymmetric = [](const Type* type) {
        return Element::of(*type) != qi16 ||
               std::ranges::all_of(type->quantization.zeroPoints, std::logical_not());
    };
    return check(Obstacle::QuantizationScheme, "takes 16 bits only if they are symmetric",
                 [isSymmetric](const Candidate& candidate) {
                     return std::ranges::all_of(candidate.tensorTypes(), isSymmetric);
                 });
}

Predicate slopeAloneIsRepeated() {
    return check(Obstacle::Broadcast, "broadcasts only its slope", [](const Candidate& candidate) {
        return candidate.dataType().shape == candidate.node.types.front().shape;
    });
}

Predicate termsAtMost(std::int64_t limit) {
    return Predicate([limit](const Candidate& candidate) -> Verdict {
        const Dim terms = termsOf(candidate);
        if (provablyLessEqual(terms, limit)) {
            return std::nullopt;
        }
        return Rejection{Obstacle::LongSum, fmt::format("adds {} quantised values at most, not {}",
                                                        limit, toString(terms))};
    });
}

} // namespace circlet::checkers
