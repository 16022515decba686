#include "checkers/target.h"

#include "checkers/obstacle.h"
#include "checkers/profile/profile.h"
#include "checkers/targets/litert/litert.h"
#include "checkers/targets/one/one.h"
#include "checkers/targets/onert/onert.h"
#include "ir/ops/elementwise.h"
#include "ir/support/error.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace circlet::checkers {
namespace {

/// Some defects are conditions in the table of kernels, so the tables are built anew.
std::vector<Target> makeTargets(const Defects& ignored) {
    const auto remaining = [&](Defects defects) {
        std::erase_if(defects, [&](Defect defect) { return ignored.contains(defect); });
        return defects;
    };
    return {onertTarget(remaining(onertDefects())), oneTarget(),
            litertTarget(remaining(litertDefects()))};
}

} // namespace

void Target::support(const std::vector<Builtin>& builtins, const Predicate& predicate) {
    for (const Builtin builtin : builtins) {
        if (!kernels.emplace(builtin, predicate).second) {
            fail(Reason::InternalError, "{} has two rows for {}", name, nameOf(builtin));
        }
    }
}

void Target::supportQuantized(const std::vector<Builtin>& builtins, const Predicate& predicate) {
    for (const Builtin builtin : builtins) {
        Predicate& row = kernels.at(builtin);
        row = Predicate([predicate, plain = row](const Candidate& candidate) {
            return candidate.dataType().quantization ? predicate(candidate) : plain(candidate);
        });
    }
}

const QuantizationScheme* Target::schemeFor(DType activation) const {
    const auto found = std::ranges::find(schemes, activation, &QuantizationScheme::activation);
    return found == schemes.end() ? nullptr : &*found;
}

void Target::require(const std::vector<Builtin>& builtins, const Predicate& predicate) {
    for (const Builtin builtin : builtins) {
        Predicate& row = kernels.at(builtin);
        row = row && predicate;
    }
}

std::vector<Builtin> Target::builtins() const {
    const auto keys = std::views::keys(kernels);
    return {keys.begin(), keys.end()};
}

const std::vector<Target>& allTargets() {
    static const std::vector<Target> kTargets = makeTargets({});
    return kTargets;
}

const Target& targetNamed(std::string_view name) {
    const auto found = std::ranges::find(allTargets(), name, &Target::name);
    if (found == allTargets().end()) {
        fail(Reason::BadUsage, "there is no target '{}'; the targets are: {}", name,
             fmt::join(std::views::transform(allTargets(), &Target::name), ", "));
    }
    return *found;
}

Target withoutDefects(const Target& target, const Defects& ignored) {
    const std::vector<Target> targets = makeTargets(ignored);
    return *std::ranges::find(targets, target.name, &Target::name);
}

Target withKernelsOf(const Profile& device, Target target) {
    const auto shared = std::make_shared<const Profile>(device);
    for (DefectiveKernels& row : target.floatDefects) {
        row.unless = [shared, unless = row.unless](const Candidate& candidate) {
            return (unless && unless(candidate)) ||
                   (shared->floats && shared->obstaclesOf(candidate).empty());
        };
    }
    // Only in floats can a formula replace a function that neither the device nor its host has.
    const auto exists = [shared](const UnaryOp& op, const Candidate& candidate) {
        const auto isMissing = [](const Violation& violation) {
            return violation.bindsHost && violation.obstacles == Obstacles{Obstacle::NoKernel};
        };
        return !op.quantization ||
               std::ranges::none_of(
                   shared->judge(candidate.node, candidate.graph, candidate.kernel), isMissing);
    };
    target.require(target.builtins(),
                   checkOp<UnaryOp>(Obstacle::NoKernel, "is missing on the device", exists));
    return target;
}

} // namespace circlet::checkers
