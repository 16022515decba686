#include "checkers/select.h"

#include "checkers/obstacle.h"
#include "checkers/profile/profile.h"
#include "checkers/selectors.h"
#include "ir/ops/movement.h"
#include "ir/ops/network.h"
#include "ir/ops/packed_weight.h"
#include "ir/ops/sizes.h"
#include "ir/ops/structure.h"

#include <fmt/format.h>

namespace circlet::checkers {
namespace {

bool needsNoOperator(const Op& op) {
    return op.is<InputOp>() || op.is<ConstOp>() || op.is<ShapeExprOp>() || op.is<BindOp>() ||
           op.is<PlaceholderOp>() || op.is<PackedWeightOp>();
}

/// Packed integers have the type f32, so any other kernel would take their bytes for floats.
bool misreadsPackedWeight(const Node& node, const GraphView& graph) {
    const OperandList operands = node.op.operands();
    const auto* lookup = node.op.as<GatherOp>();
    for (std::size_t position = 0; position < operands.size(); ++position) {
        const auto* packed = graph.producer<PackedWeightOp>(operands[position]);
        const bool isRead =
            position == 0 ? lookup && lookup->axis == 0 : position == 1 && node.op.is<DenseOp>();
        if (packed && packed->format != WeightFormat::F16 && !isRead) {
            return true;
        }
    }
    return false;
}

std::optional<Rejection> judge(const Candidate& candidate, const Target& target) {
    const std::string_view name = nameOf(candidate.kernel.builtin);
    const auto row = target.kernels.find(candidate.kernel.builtin);
    if (row == target.kernels.end()) {
        return Rejection{Obstacle::NoKernel, fmt::format("{} has no {} kernel", target.name, name)};
    }
    auto rejection = row->second(candidate);
    if (rejection) {
        rejection->detail = fmt::format("{}'s {} {}", target.name, name, rejection->detail);
    }
    return rejection;
}

} // namespace

Decision select(const Node& node, const GraphView& graph, const Target& target) {
    if (needsNoOperator(node.op)) {
        return {};
    }
    if (misreadsPackedWeight(node, graph)) {
        return {.rejection = Rejection{Obstacle::QuantizationScheme,
                                       "only products and lookups read packed weights"}};
    }
    Choices choices = kernelsFor(node, graph);
    if (auto* rejection = std::get_if<Rejection>(&choices)) {
        return {.rejection = std::move(*rejection)};
    }
    // The last kernel is the most general, so its rejection is the one to repair, unless an earlier
    // one got off with a warning.
    Decision decision;
    for (Kernel& kernel : std::get<std::vector<Kernel>>(choices)) {
        auto rejection = judge({node, graph, kernel}, target);
        const bool isValid = !rejection || rejection->warning;
        if (isValid || !decision.kernel) {
            decision.rejection = std::move(rejection);
        }
        if (isValid) {
            decision.kernel = std::move(kernel);
        }
        if (!decision.rejection) {
            break;
        }
    }
    return decision;
}

Obstacles obstaclesOf(const Node& node, const GraphView& graph, const Target& target) {
    const Decision decision = select(node, graph, target);
    Obstacles obstacles =
        decision.rejection ? Obstacles{decision.rejection->obstacle} : Obstacles();
    if (target.device && decision.kernel) {
        obstacles = concatenated(std::move(obstacles),
                                 target.device->obstaclesOf({node, graph, *decision.kernel}));
    }
    return obstacles;
}

} // namespace circlet::checkers
