#include "checkers/targets/composite_kernels.h"

#include "checkers/obstacle.h"
#include "ir/ops/composite.h"
#include "ir/symbolic/emptiness.h"

#include <algorithm>
#include <cmath>

namespace circlet::checkers {
namespace {

constexpr std::int64_t kFixedPointOne = 1 << 16;
/// Up to here, f32 tells the centre of a pixel from its edges.
constexpr std::int64_t kMaxCentres = 1 << 22;

std::int64_t pixelInFloats(std::int64_t output, std::int64_t from, std::int64_t to,
                           Coordinates coordinates) {
    const bool alignsCorners = coordinates == Coordinates::AlignCorners;
    const std::int64_t ends = alignsCorners && to > 1 ? 1 : 0;
    const float scale = static_cast<float>(from - ends) / static_cast<float>(to - ends);
    const float offset = coordinates == Coordinates::HalfPixel ? 0.5F : 0.0F;
    const float position = (static_cast<float>(output) + offset) * scale;
    return std::min(
        static_cast<std::int64_t>(alignsCorners ? std::round(position) : std::floor(position)),
        from - 1);
}

std::int64_t pixelInFixedPoint(std::int64_t output, std::int64_t from, std::int64_t to) {
    return std::min(output * ((from * kFixedPointOne / to) + 1) / kFixedPointOne, from - 1);
}

/// Both ways must be right, since the data may yet be quantised.
bool agreesOnEachPixel(std::int64_t from, std::int64_t to, Coordinates coordinates) {
    const Ints wanted = nearestPixels(from, to, coordinates);
    return std::ranges::all_of(range(0, to), [&](std::int64_t output) {
        return pixelInFloats(output, from, to, coordinates) == wanted[output] &&
               (coordinates != Coordinates::Asymmetric ||
                pixelInFixedPoint(output, from, to) == wanted[output]);
    });
}

bool isRightAlong(const Dim& from, const Dim& to, Coordinates coordinates) {
    const bool repeats = wholeFactor(from, to) && coordinates != Coordinates::AlignCorners;
    if (repeats && coordinates == Coordinates::HalfPixel) {
        return !provablyLess(kMaxCentres, to);
    }
    // A whole factor gives the same scale at every size, so the greatest size stands for all.
    const bool hasOneScale = repeats || (from.isStatic() && to.isStatic());
    return hasOneScale && !mayTurnEmpty(from) && !mayTurnEmpty(to) &&
           provablyLessEqual(to, kFixedPointOne) &&
           agreesOnEachPixel(from.bounds().hi, to.bounds().hi, coordinates);
}

} // namespace

Predicate blocksAreDcr() {
    constexpr std::string_view kProblem = "takes only the order DCR";
    const auto isDcr = [](const auto& op, const Candidate&) { return op.order == BlockOrder::DCR; };
    return checkOp<DepthToSpaceOp>(Obstacle::ChannelOrder, kProblem, isDcr) &&
           checkOp<SpaceToDepthOp>(Obstacle::ChannelOrder, kProblem, isDcr);
}

Predicate findsTheNearestPixels() {
    return checkOp<ResizeNearestOp>(Obstacle::RoundedPositions, "may round to the wrong pixel",
                                    [](const ResizeNearestOp& op, const Candidate& candidate) {
                                        const Dims& from = candidate.dataType().shape;
                                        return isRightAlong(from[1], op.size[0], op.coordinates) &&
                                               isRightAlong(from[2], op.size[1], op.coordinates);
                                    });
}

Predicate reflectsOnce() {
    return checkOp<MirrorPadOp>(
        Obstacle::ExplicitPadding, "needs amounts from 0 to below the size of their axis",
        [](const MirrorPadOp& op, const Candidate& candidate) {
            const Dims& shape = candidate.dataType().shape;
            return std::ranges::all_of(range(0, std::ssize(shape)), [&](std::int64_t axis) {
                const auto fits = [&](const Dim& amount) {
                    return amount == 0
                               ? !mayTurnEmpty(shape[axis])
                               : provablyLessEqual(0, amount) && provablyLess(amount, shape[axis]);
                };
                return fits(op.before[axis]) && fits(op.after[axis]);
            });
        });
}

} // namespace circlet::checkers
