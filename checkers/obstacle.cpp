#include "checkers/obstacle.h"

#include <array>

namespace circlet::checkers {
namespace {

#define CIRCLET_ROW(enumerator, name, reason) {Obstacle::enumerator, name, Reason::reason},
constexpr auto kObstacles = std::to_array<ObstacleInfo>({CIRCLET_FOR_EACH_OBSTACLE(CIRCLET_ROW)});

} // namespace

std::span<const ObstacleInfo> allObstacles() {
    return kObstacles;
}

const ObstacleInfo& describe(Obstacle obstacle) {
    return kObstacles[static_cast<std::size_t>(obstacle)];
}

} // namespace circlet::checkers
